"""The Gradients page: how fast input gradients grow away from the prior, and where the cap falls."""

from pacviz import ui
from pacviz.certificate import largest_gradients
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report import coefficient_wording, wording
from pacviz.report.figures import probes
from pacviz.settings import Settings
from pacviz.ui import training

view = ui.current_view()
certificate = view.certificate

if withheld := wording.no_gradient_bounds(certificate):
    ui.answer("This problem has **no gradient bounds**, so only its losses are capped.")
    ui.text(withheld)
    right = ui.container()
else:
    own = largest_gradients.probed(view.records)
    try:
        widest = largest_gradients.widened(view.records)
    except MissingError:
        widest = own
    ui.answer(wording.steepest(certificate, widest))
    left, right = ui.columns([1, 1], gap="medium")
    reading = "A random draw of the weights lies at σ√n. The constants are estimated out to R, and no further."
    if certificate.problem.at_points:
        reading += " A condition at one point has no gradient."
    if widest.directions > own.directions:
        reading += f" Thin lines are the first {own.directions} directions, on which alone the constants rest."
    ui.chart(probes.gradients(certificate, widest, own), reading, "gradients", place=left)
    if widest.directions < largest_gradients.PAPERS_DIRECTIONS:
        survey = view.task.replace(settings=Settings(), work="survey")
        about = "The paper probes more directions. That takes a few minutes, and changes no bound."
        training.offer(survey, f"Probe {largest_gradients.PAPERS_DIRECTIONS} directions", about)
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
