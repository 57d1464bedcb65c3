import streamlit as st

from pacviz import ui
from pacviz.common import formatting as fmt
from pacviz.report.figures import solution
from pacviz.pipeline.caveats import run_warnings, solution_conditions

ui.open_page()
view = ui.current_view()
certificate, fields = view.certificate, view.fields
point, error, bound = certificate.point, certificate.relative_l2_error, certificate.solution_bound

if bound and bound.measured is not None:
    fails = bool(bound.points_above_caps)
    ui.answer(
        f"The typical error in u is **{fmt.number(bound.measured, 2)}**. "
        f"Residuals alone, with no labels, {'would ' * fails}bound it by **{fmt.bound(bound.value)}**"
        + (", but some pass their caps." if fails else ".")
    )
elif error is not None:
    against = "the exact solution" if view.run.problem.solution else "the test observations"
    # Around 1,000 K even a constant has a small relative error.
    share = certificate.evaluation.sample.measurement.error_over_variation
    beside = "" if share is None else f", and **{fmt.number(share, 2)}** of the variation in u"
    ui.answer(f"The L2 error against {against} is **{fmt.number(error, 2)}** of the size of u{beside}.")
else:
    ui.answer("With no exact solution and no observations, only the residual shows how good the solution is.")

cells = st.columns(3) + st.columns(3)
with ui.page_sidebar():
    row = round(ui.page_control("time") * (len(fields.times) - 1))
seen = f"Dots: the first {min(point.m_d, solution.MOST_DOTS)} observations." if point.m_d else "The network's u."
charts = {
    "exact": (fields.exact_map, "The true u over space and time."),
    "predicted": (fields.predicted_map(point.m_d, row), seen),
    "slice": (fields.time_slice(row), "Along the dashed line on the map."),
    "error": (fields.error_map, "Predicted − exact. White is right."),
    "residual": (fields.residual_map, "Where the equation is not met."),
    "spread": (fields.spread_map(point.sigma), "How far noise moves u, over 48 draws."),
}
for cell, key in zip(cells, (key for key, (figure, _) in charts.items() if figure), strict=False):
    figure, reading = charts[key]
    with cell:
        ui.chart(figure or {}, reading, key)

for warning in run_warnings(view.run):
    ui.warning(warning)
if bound:
    ui.text(
        f"The bound of {fmt.bound(bound.value)} on the root-mean-square error holds with probability "
        f"{fmt.confidence(point.delta)}, on these conditions:"
    )
    ui.note(" ".join(solution_conditions(certificate, bound)))
ui.note(
    "The maps show the centre of the posterior as it was trained. The spread and the errors quoted follow σ. "
    "A rare spike may pass the end of its colour scale: point at it to read its value."
)
