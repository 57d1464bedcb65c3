"""The Bounds page: what the headline bound is made of, and how the bounds follow each setting."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz import ui
from pacviz.bounds.gradient import POINCARE, POOLED, SOBOLEV
from pacviz.bounds.protocol import Bound
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.slack import climbable
from pacviz.certificate.what_if import Knob, WhatIf
from pacviz.common.errors import MissingError
from pacviz.report import tables, wording
from pacviz.report.figures import bounds, pooling, slack
from pacviz.ui.view import View


def bounds_to_draw(certificate: Certificate, count: int) -> list[Bound]:
    """The headline comes first, and then the paper's two."""
    offered = [result.bound for result in certificate.results.values()]
    in_order = dict.fromkeys([certificate.headline.bound, SOBOLEV, POINCARE, *offered])
    return [bound for bound in in_order if bound in offered][:count]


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


def show_what_if(view: View, place: DeltaGenerator) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        knob = ui.page_control("along", view.records, hide_label=True)
        with st.container(width=160):
            count = ui.page_control("curves", hide_label=True)
        relative = ui.page_control("relative")
    drawn = bounds_to_draw(view.certificate, count)
    dashed, dashed_name, reading = dashed_curves(view, knob, drawn)
    further_labels = view.certificate.headline.calibration_labels
    if knob == "m_d" and further_labels:
        reading += f" Calibrating spends {further_labels:,} further labels."
    figure = bounds.what_if(view.what_if(knob, drawn), dashed, dashed_name, relative)
    ui.chart(figure, reading, "what-if", f"{knob} {relative}", place=place)


def show_gap_and_posterior(certificate: Certificate) -> None:
    left, right = st.columns(2, gap="medium")
    reading = "Parts under one square root are shown as shares of its square."
    ui.chart(bounds.gap_shares(certificate), reading, "gap", place=left)
    with right:
        if certificate.headline.noisy:
            reading = "Learning from the sample can lower the risk, but moving from the prior costs KL."
            ui.chart(bounds.prior_and_posterior(certificate), reading, "trained")
        else:
            ui.text("This bound is on the network as it was trained, so there is no posterior, and no KL to pay.")


def show_slack(certificate: Certificate) -> None:
    results = climbable(certificate)
    fold = ui.details("Where the paper's bounds get their slack", "slack") if results else None
    if not fold:
        return
    with fold:
        for result, column in zip(results, st.columns(len(results), gap="medium"), strict=True):
            ui.chart(*slack.ladder(result), f"slack-{result.bound.name}", place=column)
        ui.note(slack.HOW_TO_READ)


view = ui.current_view()
certificate = view.certificate

ui.answer(wording.split_of_bound(certificate))
ui.alerts(certificate)
curves, parts = (st.container(), st.container()) if ui.presenting() else st.columns([1.4, 1], gap="medium")
ui.chart(bounds.decomposition(certificate), "Grey is measured; colour is the price of certainty.", "parts", place=parts)
show_what_if(view, curves)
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
