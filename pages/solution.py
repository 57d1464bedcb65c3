import streamlit as st

from pacviz import ui
from pacviz.certificate.caveats import solution_conditions
from pacviz.common import formatting as fmt
from pacviz.report.figures import solution

ui.open_page()
view = ui.current_view()
certificate, fields = view.certificate, view.fields
at, error, bound = certificate.settings, certificate.measurement.relative_l2_error, certificate.solution_bound
u = ", ".join(certificate.problem.fields)

if bound and bound.measured is not None:
    fails = bool(bound.points_above_caps)
    ui.answer(
        f"The typical error in {u} is **{fmt.number(bound.measured, 2)}**. "
        f"Residuals alone, with no labels, {'would ' if fails else ''}bound it by **{fmt.bound(bound.value)}**"
        + (", but some pass their caps." if fails else ".")
    )
elif error is not None:
    against = "the exact solution" if certificate.problem.solution else "the test observations"
    # Around 1,000 K even a constant has a small relative error.
    share = certificate.measurement.error_over_variation
    beside = "" if share is None else f", and **{fmt.number(share, 2)}** of the variation in {u}"
    ui.answer(f"The L2 error against {against} is **{fmt.number(error, 2)}** of the size of {u}{beside}.")
else:
    ui.answer("With no exact solution and no observations, only the residual shows how good the solution is.")

cells = st.columns(3) + st.columns(3)
with ui.page_sidebar():
    row = round(ui.page_control("time") * (len(fields.times) - 1))
seen = f"Dots: the first {min(at.m_d, solution.MOST_DOTS)} observations." if at.m_d else f"The network's {u}."
charts = {
    "exact": (fields.exact_map, f"The true {u} over the whole domain."),
    "predicted": (fields.predicted_map(at.m_d, row), seen),
    "slice": (fields.time_slice(row), "Along the dashed line on the map."),
    "error": (fields.error_map, "Predicted − exact. White is right."),
    "residual": (fields.residual_map, "Where the equation is not met."),
    "spread": (fields.spread_map(at.sigma), f"How far noise moves {u}, over 48 draws."),
}
for cell, key in zip(cells, (key for key, (figure, _) in charts.items() if figure), strict=False):
    figure, reading = charts[key]
    ui.chart(figure or {}, reading, key, place=cell)

for warning in certificate.warnings:
    ui.warning(warning)
if bound:
    ui.text(
        f"The bound of {fmt.bound(bound.value)} on the root-mean-square error holds with probability "
        f"{fmt.confidence(at.delta)}, on these conditions:"
    )
    ui.note(" ".join(solution_conditions(certificate, bound)))
ui.note(
    "The maps show the centre of the posterior as it was trained. The spread and the errors quoted follow σ. "
    "A rare spike may pass the end of its colour scale: point at it to read its value."
)
