import streamlit as st

from pacviz import ui
from pacviz.report.figures import bounds, formula, wording
from pacviz.pipeline.run import MissingError
from pacviz.pipeline.whatif import what_if

ui.open_page()
view, pinned = ui.current_view(), ui.pinned()
certificate, run = view.certificate, view.run
headline = certificate.headline.name

ui.answer(wording.split_of_bound(certificate))
curves, parts = (st.container(), st.container()) if ui.presenting() else st.columns([1.4, 1], gap="medium")
with parts:
    ui.chart(bounds.decomposition(certificate), "Grey is measured; colour is the price of certainty.", "parts")
with st.container(horizontal=True, vertical_alignment="center"):
    knob = ui.page_control("along", run, bare=True)
    with st.container(width=160):
        count = ui.page_control("curves", bare=True)
    relative = ui.page_control("relative")

names = list(dict.fromkeys([headline, "sobolev", "poincare", *run.bounds_on_offer]))[:count]
other, other_name, reading = None, "", "Dots mark the current setting. Everything else is held still."
if pinned and (knob != "m_d" or pinned.point.m_d):
    try:
        other = what_if(pinned, knob, [name for name in names if name in pinned.results] or ["capped"])
        other_name, reading = "pinned", f"Dashed is pinned. {wording.changes(pinned, certificate)}"
    except MissingError:
        reading = "The pinned run has not been measured over this whole range."
elif knob == "m_d" and "d" in run.calibrated:
    other_name = "calibrated" if certificate.point.borrowed else "borrowed"
    other = what_if(certificate, knob, names, not certificate.point.borrowed)
    reading = f"Dots mark the current setting. Dashed: with {other_name} constants."
with curves:
    reference = (bounds.constant_name(certificate), run.reference.risk)
    figure = bounds.what_if(what_if(certificate, knob, names), other, other_name, reference, relative)
    ui.chart(figure, reading, "what-if", f"{knob} {relative}")

st.latex(formula.formula(certificate))
st.caption(
    "R is a true risk and R̂ an empirical one; m counts points, g is the mean squared gradient, and the Constants page "
    "has C and L. The Glossary has the rest. Bounds are rounded upward, so the last digit may not add up."
)
ui.standing(certificate)
if fold := ui.details("The gap enlarged, and the prior beside the posterior", "more", start_open=True):
    left, right = fold.columns(2, gap="medium")
    with left:
        ui.chart(
            bounds.gap_shares(certificate), "Parts under one square root are shown as shares of its square.", "gap"
        )
    with right:
        ui.chart(
            bounds.prior_and_posterior(certificate),
            "Training can lower the risk, but moving from the prior costs KL.",
            "trained",
        )
ui.caveats(certificate)
