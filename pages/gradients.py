"""The Gradients page: how fast input gradients grow away from the prior, and where the cap falls."""

import streamlit as st

from pacviz import ui
from pacviz.certificate.largest_gradients import PAPERS_DIRECTIONS
from pacviz.common import formatting as fmt
from pacviz.report import coefficient_wording, wording
from pacviz.report.figures import probes

ui.open_page()
view = ui.current_view()
certificate = view.certificate

if withheld := wording.no_gradient_bounds(certificate):
    ui.answer("This problem has **no gradient bounds**, so only its losses are capped.")
    ui.text(withheld)
    right = st.container()
else:
    own, widest = view.steepness
    ui.answer(wording.steepest(certificate, widest or own))
    left, right = st.columns(2, gap="medium")
    reading = "A random draw of the weights lies at σ√n. The constants are estimated out to R, and no further."
    if certificate.problem.at_points:
        reading += " A condition at one point has no gradient."
    with left:
        if widest:
            reading += f" Thin lines are the first {own.directions} directions, on which alone the constants rest."
            ui.chart(probes.gradients(certificate, widest, own), reading, "gradients")
        else:
            ui.chart(probes.gradients(certificate, own), reading, "gradients")
            if own.directions < PAPERS_DIRECTIONS:
                ui.further_directions(view)
with right:
    shown = certificate.noisy_headline
    reading = (
        "The triangle marks the cap. A larger loss counts as the cap, which leaves out "
        f"{fmt.percent(shown.risk_above_caps)} of the test risk."
    )
    if view.setup.is_family:
        reading += (
            f" The curve of d is from before anything is learnt of {coefficient_wording.names(certificate.problem)}."
        )
    ui.chart(probes.loss_histograms(certificate), reading, "histograms")
ui.note(
    "∇ℓ is the gradient of one point's loss with respect to its position, not the weights. "
    "A loss that changes slowly from point to point is one that a sample estimates well."
)
