import streamlit as st

from pacviz import ui
from pacviz.bounds.gradient import POINCARE, POOLED, SOBOLEV
from pacviz.certificate.slack import climbable
from pacviz.common.errors import MissingError
from pacviz.report import wording
from pacviz.report.figures import bounds, pooling, slack

ui.open_page()
view, pinned = ui.current_view(), ui.pinned()
certificate = view.certificate

ui.answer(wording.split_of_bound(certificate))
ui.alerts(certificate)
curves, parts = (st.container(), st.container()) if ui.presenting() else st.columns([1.4, 1], gap="medium")
ui.chart(bounds.decomposition(certificate), "Grey is measured; colour is the price of certainty.", "parts", place=parts)
with st.container(horizontal=True, vertical_alignment="center"):
    knob = ui.page_control("along", view.records, bare=True)
    with st.container(width=160):
        count = ui.page_control("curves", bare=True)
    relative = ui.page_control("relative")

offered = [result.bound for result in certificate.results.values()]
wanted = dict.fromkeys([certificate.headline.bound, SOBOLEV, POINCARE, *offered])
shown, withheld = [bound for bound in wanted if bound in offered][:count], wording.no_gradient_bounds(certificate)
other, other_name, reading = None, "", "Dots mark the current setting. Everything else is held still."
if pinned and (knob != "m_d" or pinned.setup.most_labels):
    try:
        other = pinned.what_if(knob, [bound for bound in shown if bound.name in pinned.certificate.results])
        other_name, reading = "pinned", f"Dashed is pinned. {wording.changes(pinned.certificate, certificate)}"
    except MissingError:
        reading = "The pinned run has not been measured over this whole range."
elif knob == "m_d" and not view.setup.must_borrow and not withheld:
    other_name = "calibrated" if certificate.settings.borrowed else "borrowed"
    other = view.what_if(knob, shown, constants=other_name)
    reading = f"Dots mark the current setting. Dashed: with {other_name} constants."
if knob == "m_d" and (further := certificate.headline.calibration_labels):
    reading += f" Calibrating spends {further:,} further labels."
with curves:
    figure = bounds.what_if(view.what_if(knob, shown), other, other_name, relative)
    ui.chart(figure, reading, "what-if", f"{knob} {relative}")

if withheld:
    ui.note(withheld)
ui.formula(wording.formula(certificate))
st.caption(
    f"{wording.symbols(certificate)} The Glossary has the rest. Bounds are rounded up, so digits may not add up."
)
ui.standing(certificate)
if certificate.headline.bound is POOLED or wording.uneven_split(certificate):
    ui.chart(*pooling.split(certificate), "split")
if fold := ui.details("The gap enlarged, and the prior beside the posterior", "more", start_open=True):
    left, right = fold.columns(2, gap="medium")
    reading = "Parts under one square root are shown as shares of its square."
    ui.chart(bounds.gap_shares(certificate), reading, "gap", place=left)
    with right:
        if certificate.headline.noisy:
            reading = "Learning from the sample can lower the risk, but moving from the prior costs KL."
            ui.chart(bounds.prior_and_posterior(certificate), reading, "trained")
        else:
            ui.text("This bound is on the network as it was trained, so there is no posterior, and no KL to pay.")
if (climbs := climbable(certificate)) and (fold := ui.details("Where the paper's bounds get their slack", "slack")):
    for result, column in zip(climbs, fold.columns(len(climbs), gap="medium"), strict=True):
        ui.chart(*slack.ladder(result), f"slack-{result.bound.name}", place=column)
    with fold:
        ui.note(slack.HOW_TO_READ)
ui.sample_weighted(certificate)
ui.caveats(certificate)
