"""Uploaded rows, before anything is trained on them."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import planes, style
from pacviz.report.figures.style import Chart, axis, dots, figure

_MOST_DOTS = 3_000


def measured(problem: Problem, points: Floats, name: str, values: Floats) -> Chart:
    """The `values` of the field `name`, at rows of coordinates. Of very many, a seeded random sample."""
    shown = np.random.default_rng(0).choice(len(points), min(_MOST_DOTS, len(points)), replace=False)
    points, values = points[shown], values[shown]
    if len(problem.coordinates) == 1:
        traces, ends = [dots(name, points[:, 0], values, style.BLUE, size=6)], problem.box[0]
        shapes, x = [style.rule("x", end, colour=style.INK) for end in ends], axis(problem.coordinates[0])
        drawn = figure("What was measured", traces, x, axis(name), height=280, shapes=shapes)
        return Chart(drawn, "The dotted lines are the ends of the domain.")
    across, up, *further = problem.coordinates
    hover = f"{across} = %{{x}}, {up} = %{{y}}<br>%{{marker.color}}<extra></extra>"
    trace = dots("observations", points[:, 0], points[:, 1], style.INK, size=6, hovertemplate=hover)
    trace["marker"] |= {"color": values.tolist(), "colorscale": "Viridis", "colorbar": style.COLOUR_BAR}
    (left, right), (start, end), edge = *problem.box[:2], planes.outline(problem)
    box = {"type": "rect", "x0": left, "x1": right, "y0": start, "y1": end, "line": {"color": style.INK, "width": 1}}
    axes, shapes = planes.plane_axes(problem, margin=0.04), [] if edge else [box]
    drawn = figure("Where they were measured", [trace, *edge], *axes, height=280, shapes=shapes, showlegend=False)
    overlaid = f" Every {' and '.join(further)} is shown at once." if further else ""
    frame = "the domain's box" if problem.domain.inside and not edge else "the domain"
    return Chart(drawn, f"Colour is {name}, and the frame is {frame}.{overlaid}")
