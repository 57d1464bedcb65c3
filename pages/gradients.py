import numpy as np
import streamlit as st

from pacviz import ui
from pacviz.common import formatting as fmt
from pacviz.report.figures import probes

ui.open_page()
certificate = ui.current_view().certificate
near, everywhere = certificate.evaluation.constants.source.near.probes, probes.all_probes(certificate.run)

ui.answer(
    f"Near the prior the squared gradient stays under **{fmt.number(near.steepest.max(), 2, up=True)}**. "
    f"At distance {fmt.number(everywhere.radius.max(), 2)} it reaches "
    f"**{fmt.number(np.nanmax(everywhere.steepest), 2)}**."
)
left, right = st.columns(2, gap="medium")
with left:
    ui.chart(
        probes.gradients(certificate),
        "A random draw of the weights lies at σ√n. The constants are estimated out to R, and no further.",
        "gradients",
    )
with right:
    reading = (
        "Triangles mark the caps. A larger loss counts as its cap, which leaves out "
        f"{fmt.percent(certificate.headline.risk_above_caps)} of the test risk."
    )
    ui.chart(probes.loss_histograms(certificate), reading, "histograms")
ui.note(
    "∇ℓ is the gradient of one point's loss with respect to its position (x, t), not the weights. "
    "A loss that changes slowly from "
    "point to point is one that a sample estimates well."
)
