"""The Bounds page: every bound, what the headline is made of, and how the bounds follow each setting."""

from pacviz import ui
from pacviz.bounds.gradient import POOLED
from pacviz.bounds.protocol import Bound
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.slack import climbable
from pacviz.certificate.what_if import Knob, WhatIf
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report import tables, wording
from pacviz.report.figures import bounds, pooling, slack
from pacviz.report.lessons import Lesson
from pacviz.ui import teaching
from pacviz.ui.frames import Place
from pacviz.ui.view import View


def show_every_bound(certificate: Certificate) -> None:
    pin = ui.pinned()
    pinned = pin.certificate if pin else None
    reading = wording.changes(pinned, certificate) if pinned else "Shorter bars are tighter."
    reading += f" {wording.key(certificate, dagger=True)}"
    headline = certificate.headline
    facts = [
        ("Tightness", fmt.ratio(headline.tightness), f"the test risk of {fmt.number(headline.test_risk)}"),
        ("Above the cap", fmt.percent(headline.risk_above_caps), "of the test risk is not covered"),
        ("Reduce first", *wording.largest_part(certificate)),
    ]
    chart, beside = ui.columns([3.2, 1], gap="medium")
    ui.chart(bounds.overview(certificate, pinned), reading, "overview", place=chart)
    with beside:
        ui.facts(facts)
    confidence = f"Each bound is for a probability of {fmt.confidence(certificate.settings.delta)}."
    ui.note(f"{confidence} {wording.against_baseline(certificate)} {wording.proved_beside_baseline(certificate)}")


def dashed_curves(view: View, knob: Knob, drawn: list[Bound]) -> tuple[WhatIf | None, str, str]:
    """The curves to compare with, if any, their name, and a line on how to read the chart."""
    pinned = ui.pinned()
    if pinned and (knob != "m_d" or pinned.setup.most_labels):
        try:
            curves = pinned.what_if(knob, [bound for bound in drawn if bound.name in pinned.certificate.results])
        except MissingError:
            return None, "", "The pinned run has not been measured over this whole range."
        return curves, "pinned", f"Dashed is pinned. {wording.changes(pinned.certificate, view.certificate)}"
    if knob == "m_d" and not wording.no_gradient_bounds(view.certificate):
        other = "calibrated" if view.certificate.settings.borrowed else "borrowed"
        reading = f"Dots mark the current setting. Dashed: with {other} constants."
        return view.what_if(knob, drawn, constants=other), other, reading
    return None, "", "Dots mark the current setting. Everything else is held still."


def show_what_if(view: View, place: Place) -> None:
    with ui.container(horizontal=True, vertical_alignment="center"):
        knob = ui.page_control("along", view.records, hide_label=True)
        with ui.container(width=160):
            count = ui.page_control("curves", hide_label=True)
        relative = ui.page_control("relative")
    drawn = bounds.leading(view.certificate, count)
    dashed, dashed_name, reading = dashed_curves(view, knob, drawn)
    further_labels = view.certificate.headline.calibration_labels
    if knob == "m_d" and further_labels:
        reading += f" Calibrating spends {further_labels:,} further labels."
    found = view.what_if(knob, drawn)
    figure = bounds.what_if(found, dashed, dashed_name, relative)
    ui.chart(figure, f"{reading} {wording.why_it_rises(found)}".strip(), "what-if", f"{knob} {relative}", place=place)


def show_curves_and_parts(view: View) -> None:
    curves, parts = (ui.container(), ui.container()) if ui.presenting() else ui.columns([1.4, 1], gap="medium")
    reading = "Grey is measured; colour is the price of certainty."
    ui.chart(bounds.decomposition(view.certificate), reading, "parts", place=parts)
    show_what_if(view, curves)


def show_gap_and_posterior(certificate: Certificate) -> None:
    left, right = ui.columns([1, 1], gap="medium")
    reading = "Parts under one square root are shown as shares of its square."
    ui.chart(bounds.gap_shares(certificate), reading, "gap", place=left)
    with right:
        headline = certificate.headline
        if not headline.noisy:
            ui.text("This bound is on the network as it was trained, so there is no posterior, and no KL to pay.")
        elif headline.weights.objective or headline.evidence.fit:
            reading = "Learning from the sample can lower the risk, but moving from the prior has a price."
            ui.chart(bounds.prior_and_posterior(certificate), reading, "trained")
        else:
            ui.text("This bound keeps the prior's weights, so it pays nothing for learning.")


def show_slack(certificate: Certificate) -> None:
    results = climbable(certificate)
    fold = ui.details("Where the paper's bounds get their slack", "slack") if results else None
    if not fold:
        return
    with fold:
        for result, column in zip(results, ui.columns([1] * len(results), gap="medium"), strict=True):
            ui.chart(*slack.ladder(result), f"slack-{result.bound.name}", place=column)
        ui.note(slack.HOW_TO_READ)


view = ui.current_view()
certificate = view.certificate

ui.verdict(view, is_answer=False)
ui.answer(wording.split_of_bound(certificate))
ui.alerts(certificate)
lesson = teaching.current()
if isinstance(lesson, Lesson) and "along" in lesson.set:  # The lesson is about the curves, so they come first.
    show_curves_and_parts(view)
    show_every_bound(certificate)
else:
    show_every_bound(certificate)
    show_curves_and_parts(view)
if why_no_gradient_bounds := wording.no_gradient_bounds(certificate):
    ui.note(why_no_gradient_bounds)
ui.formula(wording.formula(certificate), in_handout=False)  # A handout ends with it.
ui.note(f"{wording.symbols(certificate)} Bounds are rounded up, so digits may not add up.", in_handout=False)
ui.standing(certificate)
if certificate.headline.bound is POOLED or wording.uneven_split(certificate):
    ui.chart(*pooling.split(certificate), "split")
show_gap_and_posterior(certificate)
show_slack(certificate)
if fold := ui.details("The sample-weighted risk, in place of the plain sum", "weighted"):
    with fold:
        ui.table(tables.weighted_table(certificate))
        ui.note(wording.weighted_key(certificate))
ui.caveats(certificate)
