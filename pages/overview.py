import streamlit as st

from pacviz import ui
from pacviz.certificate.claims import risk
from pacviz.common import formatting as fmt
from pacviz.report import coefficient_wording, wording
from pacviz.report.figures import bounds

ui.open_page()
view, pin = ui.shown_view(), ui.pinned()
certificate, pinned = view.certificate, pin.certificate if pin else None
headline, error = certificate.headline, certificate.errors[0]

if certificate.problem.unknowns:
    ui.learnt(certificate)
ui.answer(risk.sentence(certificate))
if certificate.problem.unknowns:
    ui.text(coefficient_wording.price(certificate))
ui.standing(certificate)
ui.alerts(certificate)
chart, facts = st.columns([3.2, 1], gap="medium")
with chart:
    withheld = wording.no_gradient_bounds(certificate)
    reading = wording.changes(pinned, certificate) if pinned else "Shorter bars are tighter."
    reading += f"{'' if withheld else ' † rests on estimated constants.'} {wording.key(certificate)}"
    ui.chart(bounds.overview(certificate, pinned), reading.strip(), "overview")
    ui.text(wording.against_baseline(certificate))
    if withheld:
        ui.text(withheld)
with facts:
    tightness = ("Tightness", fmt.ratio(headline.tightness), f"the test risk of {fmt.number(headline.test_risk)}")
    accuracy = ("unknown", "no solution or data to compare")
    if error is not None:
        worst = "the worst field of " if len(certificate.problem.fields) > 1 else ""
        network = fmt.exponents_for_page(certificate.error_network).replace(
            " = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"
        )
        accuracy = (fmt.number(error, 2), f"for {worst}{network}")
    above = ("Above the cap", fmt.percent(headline.risk_above_caps), "of the test risk is not covered")
    ui.facts([tightness, ("Relative L2 error", *accuracy), above, ("Reduce first", *wording.largest_part(certificate))])
ui.unmeasured(view)
ui.certification(ui.current_view(), view)
ui.caveats(certificate)
