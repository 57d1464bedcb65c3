"""Pictures over a problem's first two coordinates."""

from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.expressions import variables_in
from pacviz.problems.problem import Problem
from pacviz.report.figures import style
from pacviz.report.figures.fields import limits_of
from pacviz.report.figures.style import Figure, Spec, axis, figure, packed

_LONGEST = 6  # a domain more slender than this is stretched, or nothing in it could be seen
_OUTLINE_CELLS = 96
_SAMPLES_PER_CELL = 4


def _is_to_scale(problem: Problem) -> bool:
    """Whether both axes are lengths, and can be drawn in one unit."""
    (left, right), (bottom, top) = problem.box[:2]
    return problem.domain.time != 1 and 1 / _LONGEST <= (right - left) / (top - bottom) <= _LONGEST


def map_height(problem: Problem) -> int:
    """A map's height in pixels. One that is to scale needs more in order to fill its width."""
    (left, right), (bottom, top) = problem.box[:2]
    return 265 if _is_to_scale(problem) and top - bottom > 0.8 * (right - left) else 215


def plane_axes(problem: Problem, margin: float = 0.0) -> tuple[Spec, Spec]:
    """The axes of the first two coordinates, which reach beyond the box by `margin` times each side."""
    axes = []
    for name, (low, high) in zip(problem.coordinates[:2], problem.box, strict=False):
        room = margin * (high - low)
        ends: Spec = {"autorangeoptions": {"minallowed": low - room, "maxallowed": high + room}}
        if _is_to_scale(problem):  # Plotly collapses a plot that has both those options and a fixed aspect
            ends = {"range": [low - room, high + room], "constrain": "domain"}
        axes.append(axis(name, showgrid=False, nticks=4, **ends))
    x, y = axes
    if _is_to_scale(problem):
        x["constraintoward"] = "right"  # beside its colour bar
        y["scaleanchor"] = "x"
    return x, y


@lru_cache(maxsize=16)
def outline(problem: Problem) -> tuple[Spec, ...]:
    """A trace of a cut domain's edge, or none if that differs between slices. A hole would look like a zero."""
    domain = problem.domain
    if not domain.inside or not set(variables_in(domain.inside.node)) <= set(problem.coordinates[:2]):
        return ()
    # Each cell holds the share of it that is inside, so the contour at a half is smooth. One more cell closes it.
    count = _OUTLINE_CELLS + 2
    shares = (np.arange(count * _SAMPLES_PER_CELL) + 0.5 - _SAMPLES_PER_CELL) / (_OUTLINE_CELLS * _SAMPLES_PER_CELL)
    (left, right), (bottom, top) = problem.box[:2]
    x, y = np.meshgrid(left + (right - left) * shares, bottom + (top - bottom) * shares)
    inside = domain.contains(np.column_stack([x.ravel(), y.ravel()]), axes=()).reshape(x.shape)
    inside &= (left < x) & (x < right) & (bottom < y) & (y < top)
    dx = (right - left) / _OUTLINE_CELLS
    dy = (top - bottom) / _OUTLINE_CELLS
    trace = {
        "type": "contour",
        "name": "edge",
        "z": packed(inside.reshape(count, _SAMPLES_PER_CELL, count, _SAMPLES_PER_CELL).mean((1, 3))),
        "x0": left - dx / 2, "dx": dx, "y0": bottom - dy / 2, "dy": dy,
        "contours": {"coloring": "none", "start": 0.5, "end": 0.6, "size": 1},
        "line": {"color": style.GREY, "width": 1.5, "smoothing": 0},
        "hoverinfo": "skip",
        "showlegend": False,
    }  # fmt: skip
    return (trace,)


def signed_limits(values: Floats) -> tuple[float, float]:
    """The ends of a colour scale that is centred on 0. A rare spike may pass them."""
    sizes = np.abs(values[np.isfinite(values)])
    largest = float(min(sizes.max(), 3 * np.percentile(sizes, 99))) if sizes.size else 0.0
    return -(largest or 1.0), largest or 1.0


def heatmap(
    title: str,
    problem: Problem,
    values: Floats,
    limits: tuple[float, float] | None = None,
    *,
    signed: bool = False,
    overlay: list[Spec] | None = None,
    height: int | None = None,
) -> Figure:
    """A map over the first two coordinates. Its traces are the map, then `overlay`, then any outline.

    Args:
        values: On an even grid over the box, with a row for each value of the second coordinate.
        limits: The ends of the colour scale, which by default are those of the values.
        signed: Whether to use colours that diverge from 0.
    """
    (left, right), (start, end) = problem.box[:2]
    across, up = problem.coordinates[:2]
    low, high = limits or limits_of(values)
    trace = {
        "type": "heatmap",
        "name": title,
        "z": packed(values),
        "zmin": low,
        "zmax": high,
        "zsmooth": "best",
        "x0": left,
        "dx": (right - left) / (values.shape[1] - 1),
        "y0": start,
        "dy": (end - start) / (values.shape[0] - 1),
        "colorscale": style.DIVERGING if signed else "Viridis",
        "colorbar": style.COLOUR_BAR,
        "hoverongaps": False,
        "hovertemplate": f"{across} = %{{x:.3g}}, {up} = %{{y:.3g}}<br>%{{z:.4g}}<extra></extra>",
    }
    traces = [trace, *(overlay or []), *outline(problem)]
    height = height or map_height(problem)
    return figure(title, traces, *plane_axes(problem), height=height, showlegend=False)
