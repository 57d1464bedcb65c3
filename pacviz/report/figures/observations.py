"""A chart of uploaded rows, before anything is trained on them."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import planes, style
from pacviz.report.figures.style import Chart, axis, dots, figure

_MOST_DOTS = 3_000
_HEIGHT = 280


def _on_a_line(problem: Problem, points: Floats, name: str, values: Floats) -> Chart:
    trace = dots(name, points[:, 0], values, style.BLUE, size=6)
    ends = [style.rule("x", end, colour=style.INK) for end in problem.box[0]]
    drawn = figure("What was measured", [trace], axis(problem.coordinates[0]), axis(name), height=_HEIGHT, shapes=ends)
    return Chart(drawn, "The dotted lines are the ends of the domain.")


def _on_a_plane(problem: Problem, points: Floats, name: str, values: Floats) -> Chart:
    across, up, *further = problem.coordinates
    hover = f"{across} = %{{x}}, {up} = %{{y}}<br>%{{marker.color}}<extra></extra>"
    trace = dots("observations", points[:, 0], points[:, 1], style.INK, size=6, hovertemplate=hover)
    trace["marker"] |= {"color": values.tolist(), "colorscale": "Viridis", "colorbar": style.COLOUR_BAR}
    (left, right), (bottom, top) = problem.box[:2]
    box = {"type": "rect", "x0": left, "x1": right, "y0": bottom, "y1": top, "line": {"color": style.INK, "width": 1}}
    outline = planes.outline(problem)
    shapes = [] if outline else [box]
    axes = planes.plane_axes(problem, margin=0.04)
    title = "Where they were measured"
    drawn = figure(title, [trace, *outline], *axes, height=_HEIGHT, shapes=shapes, showlegend=False)
    overlaid = f" Every {' and '.join(further)} is shown at once." if further else ""
    frame = "the domain's box" if problem.domain.inside and not outline else "the domain"
    return Chart(drawn, f"Colour is {name}, and the frame is {frame}.{overlaid}")


def measured(problem: Problem, points: Floats, name: str, values: Floats) -> Chart:
    """A chart of the field `name` at the `points` where its `values` are not NaN. Of very many, a seeded sample."""
    known = np.flatnonzero(~np.isnan(values))
    shown = np.random.default_rng(0).choice(known, min(_MOST_DOTS, len(known)), replace=False)
    draw = _on_a_line if len(problem.coordinates) == 1 else _on_a_plane
    return draw(problem, points[shown], name, values[shown])
