"""The Overview page: what is guaranteed, how tight that is, and the button that certifies it."""

import streamlit as st

from pacviz import ui
from pacviz.certificate.certificate import Certificate
from pacviz.common import formatting as fmt
from pacviz.report import wording
from pacviz.report.figures import bounds


def show_bounds(certificate: Certificate) -> None:
    pin = ui.pinned()
    pinned = pin.certificate if pin else None
    reading = wording.changes(pinned, certificate) if pinned else "Shorter bars are tighter."
    ui.chart(bounds.overview(certificate, pinned), f"{reading} {wording.key(certificate, dagger=True)}", "overview")
    ui.text(f"{wording.against_baseline(certificate)} {wording.no_gradient_bounds(certificate)}")


def accuracy(certificate: Certificate) -> tuple[str, str]:
    """The relative error, and the network that it belongs to."""
    error = certificate.errors[0]
    if error is None:
        return "unknown", "no solution or data to compare"
    worst = "the worst field of " if len(certificate.problem.fields) > 1 else ""
    network = fmt.exponents_for_page(certificate.error_network)
    unbroken = network.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return fmt.number(error, 2), f"for {worst}{unbroken}"


def show_facts(certificate: Certificate) -> None:
    headline = certificate.headline
    facts = [
        ("Tightness", fmt.ratio(headline.tightness), f"the test risk of {fmt.number(headline.test_risk)}"),
        ("Relative L2 error", *accuracy(certificate)),
        ("Above the cap", fmt.percent(headline.risk_above_caps), "of the test risk is not covered"),
        ("Reduce first", *wording.largest_part(certificate)),
    ]
    ui.facts(facts)


view = ui.certified_or_current_view()
certificate = view.certificate

ui.headline(certificate)
left, right = st.columns([3.2, 1], gap="medium")
with left:
    show_bounds(certificate)
with right:
    show_facts(certificate)
ui.unmeasured(view)
ui.certification(ui.current_view(), view)
ui.caveats(certificate)
