"""The Solution page's pictures for two or more coordinates.

The first two are drawn. With more, a figure has a frame for each value of the last, which the browser plays. With
four, the third is held at one slice. `share` says where that slice lies, from 0 to 1.
"""

import math
from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.report.figures import style
from pacviz.report.figures.fields import Fields, place_text
from pacviz.report.figures.planes import heatmap, map_height, signed_limits
from pacviz.report.figures.style import Chart, Figure, Spec, axis, dots, figure, line, packed, ring, rule


def _step(fields: Fields, coordinate: int, share: float) -> int:
    return round(share * (len(fields.steps[coordinate]) - 1))


def _slices(fields: Fields, share: float) -> list[tuple[int, ...]]:
    """Each plane's index into the grid."""
    if fields.predicted.ndim == 2:
        return [()]
    held = (_step(fields, 2, share),) if fields.predicted.ndim == 4 else ()
    return [(frame, *held) for frame in range(len(fields.predicted))]


def _plane(fields: Fields, values: Floats, index: tuple[int, ...]) -> Floats:
    """The values on one plane. They are interpolated, since the spread's grid is coarser than the slices."""
    for k, count in zip(index, fields.predicted.shape, strict=False):
        at = round(k / (count - 1) * (len(values) - 1), 9)
        values = values[math.floor(at)] * (1 - at % 1) + values[math.ceil(at)] * (at % 1)
    return values


def draw(
    fields: Fields, share: float, title: str, values: Floats, limits: tuple[float, float] | None, marks: list[Spec]
) -> Figure:
    """A map with one colour scale for all its planes.

    Args:
        limits: The ends of that scale. Without them it is centred on 0.
        marks: A trace to draw over each plane, or none.
    """
    planes = [_plane(fields, values, index) for index in _slices(fields, share)]
    if values.ndim == 4:
        title += f" at {place_text(fields.problem, 2, fields.steps[2][_step(fields, 2, share)])}"
    scale = limits or signed_limits(values)
    drawn = heatmap(title, fields.problem, planes[0], scale, signed=not limits, overlay=marks[:1])
    if values.ndim > 2:
        drawn["frames"] = [
            {"data": [{"type": "heatmap", "z": packed(plane)}, *marks[k : k + 1]]} for k, plane in enumerate(planes)
        ]
    return drawn


def rings(fields: Fields, share: float) -> list[Spec]:
    """A ring at the worst place for each plane, which is faint on all planes but its own."""
    worst = fields.worst
    if not worst:
        return []
    return [ring(*worst.place[:2]) | {"opacity": 1 if worst.cell[:-2] == at else 0.45} for at in _slices(fields, share)]


def _dots(fields: Fields, rows: Floats, index: tuple[int, ...]) -> Spec:
    """The observations that are nearer to the plane at `index` than to any other."""
    size = 8 if len(rows) < 50 else 4
    for coordinate, step in zip(reversed(range(len(fields.steps))), index, strict=False):
        rows = rows[np.abs(rows[:, [coordinate]] - fields.steps[coordinate]).argmin(1) == step]
    seen = dots("observations", rows[:, 0], rows[:, 1], "white", size=size, hoverinfo="skip")
    seen["marker"]["line"] = {"color": "black", "width": 0.5}
    return seen


@lru_cache(maxsize=32)
def exact(fields: Fields, share: float) -> Chart:
    """The exact solution, on the same colour scale as `predicted`."""
    drawn = draw(fields, share, f"Exact {fields.name}", fields.all_exact[fields.field], fields.limits, [])
    return Chart(drawn, "The true solution.")


@lru_cache(maxsize=128)
def predicted(fields: Fields, share: float, m_d: int) -> Chart:
    """The network's field with the observations. With two coordinates, a dashed line marks the `section`."""
    rows = fields.observations(m_d)
    marks = [_dots(fields, rows, index) for index in _slices(fields, share)]
    drawn = draw(fields, share, f"Predicted {fields.name}", fields.predicted, fields.limits, marks)
    seen = "Dots: some observations near this slice."
    if fields.predicted.ndim == 2:
        drawn["layout"]["shapes"] = [rule("y", fields.steps[1][_step(fields, 1, share)], colour="white", dash="dash")]
        seen = f"Dots: the first {len(rows)} observations."
    return Chart(drawn, seen if len(rows) else "The network's solution.")


@lru_cache(maxsize=32)
def section(fields: Fields, share: float) -> Chart:
    """The field along the first of two coordinates, at a share of the second."""
    problem = fields.problem
    row = _step(fields, 1, share)
    traces = [line("predicted", fields.steps[0], fields.predicted[row], style.BLUE, width=4)]
    if fields.is_solved(fields.field):
        traces.append(line("exact", fields.steps[0], fields.all_exact[fields.field, row], style.INK, dash="dot"))
    title = f"At {place_text(problem, 1, fields.steps[1][row])}"
    y = axis(fields.name, autorangeoptions={"include": list(fields.limits)})
    drawn = figure(title, traces, axis(problem.coordinates[0]), y, height=map_height(problem), showlegend=True)
    return Chart(drawn, "Along the dashed line on the map.")


@lru_cache(maxsize=16)
def history(fields: Fields) -> Chart:
    """The worst error or residual at each value of the last coordinate, with a dot on the frame that is shown."""
    steps = fields.steps[-1]
    name = fields.problem.coordinates[-1]
    sizes = np.fmax.reduce(fields.misfit.reshape(len(steps), -1), axis=1).astype(float)
    what = "residual" if fields.error is None else "estimated error" if fields.estimate else "error"
    now = [dots("shown", [at], [size], style.BLUE, hoverinfo="skip") for at, size in zip(steps, sizes, strict=True)]
    traces = [line(f"worst {what}", steps, sizes, style.BLUE), now[0]]
    if fields.worst:
        traces.append(ring(fields.worst.place[-1], abs(fields.worst.value)))
    title = f"The worst {what} at each {name}"
    y = axis(f"|{what}|", rangemode="tozero")
    drawn = figure(title, traces, axis(name), y, height=map_height(fields.problem), showlegend=False)
    drawn["frames"] = [{"data": [{"type": "scatter"}, dot]} for dot in now]
    return Chart(drawn, "The dot is the slice that is shown.")
