"""Colours, and the helpers that every figure is built from.

A figure is a plain dict in Plotly's schema, since building Plotly's own objects would be too slow for a slider.
Keyword arguments that a helper does not name are passed on as Plotly attributes.
"""

import base64
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pacviz.bounds.protocol import Bound
from pacviz.bounds.registry import BOUNDS
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA

Figure = dict[str, Any]
Spec = dict[str, Any]  # a part of a figure: a trace, an axis, a shape or an annotation


class Chart(NamedTuple):
    """A figure, and a line on how to read it."""

    figure: Figure
    reading: str


INK = "currentColor"  # chart.js swaps in the page's text colour
GREY = "#8a8f98"
FAINT = "rgba(138,143,152,0.35)"
# Mostly Okabe and Ito's palette, at lightnesses that show on both white and near-black.
GREEN = "#009E73"
SKY = "#45AEE5"
BLUE = "#2B72D0"
RED = "#D55E00"
AMBER = "#DD9900"
VIOLET = "#9467D6"
PINK = "#CC79A7"
OLIVE = "#8F9230"
_BOUND_COLOURS = (GREEN, SKY, BLUE, RED, AMBER, VIOLET, PINK, OLIVE, "#D6336C", "#A9714B")
_PHYSICS_COLOURS = (RED, BLUE, AMBER, SKY, PINK, VIOLET, OLIVE, GREY)
_DASHES = ("solid", "dash", "dot", "dashdot")
_FIELD_COLOURS = (BLUE, RED, VIOLET, SKY, PINK, OLIVE)
COLOUR_BAR = {"thickness": 10, "outlinewidth": 0, "exponentformat": "power", "nticks": 5, "xpad": 2, "ypad": 0}
DIVERGING = [[0, "#2166ac"], [0.25, "#7fb6d6"], [0.5, "#f4f4f4"], [0.75, "#ee9b78"], [1, "#b2182b"]]


def bound_colour(bound: Bound) -> str:
    """The colour that this bound has on every page."""
    return _BOUND_COLOURS[list(BOUNDS).index(bound.name) % len(_BOUND_COLOURS)]


def loss_colour(losses: list[str], name: str) -> str:
    """The colour of one of a problem's `losses`. The data loss is always green."""
    return GREEN if name == DATA else _PHYSICS_COLOURS[losses.index(name) % len(_PHYSICS_COLOURS)]


def loss_dash(losses: list[str], name: str) -> str:
    """The dash that tells apart losses of one colour, once there are more losses than colours."""
    return "solid" if name == DATA else _DASHES[losses.index(name) // len(_PHYSICS_COLOURS) % len(_DASHES)]


def field_colour(field: int) -> str:
    return _FIELD_COLOURS[field % len(_FIELD_COLOURS)]


def values(items: Iterable[float] | Floats) -> list[float | None]:
    """The numbers as a list that JSON can hold. NaN and infinity become None, which is drawn as a gap."""
    if isinstance(items, np.ndarray) and np.isfinite(items).all():
        return items.tolist()
    listed = items.tolist() if isinstance(items, np.ndarray) else [float(item) for item in items]
    return [item if math.isfinite(item) else None for item in listed]


def packed(array: Floats) -> Spec:
    """The array in Plotly's binary form, for data too large to spell out."""
    content = base64.b64encode(np.ascontiguousarray(array, dtype="<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": content, "shape": ",".join(map(str, array.shape))}


def line(name: str, x: Any, y: Any, colour: str, *, dash: str = "solid", width: float = 2.5, **extra: Any) -> Spec:
    """A trace that joins the points."""
    style = {"color": colour, "dash": dash, "width": width}
    return {"type": "scatter", "mode": "lines", "name": name, "x": values(x), "y": values(y), "line": style, **extra}


def dots(name: str, x: Any, y: Any, colour: str, *, size: float = 11, symbol: str = "circle", **extra: Any) -> Spec:
    """A trace with a marker at each point."""
    points = {"x": values(x), "y": values(y), "marker": {"color": colour, "size": size, "symbol": symbol}}
    return {"type": "scatter", "mode": "markers", "name": name, **points, **extra}


def ring(x: float, y: float) -> Spec:
    """A ring around the worst place, in a colour that `DIVERGING` lacks."""
    mark = dots("worst", [x], [y], GREEN, size=15, symbol="circle-open", cliponaxis=False, hoverinfo="skip")
    mark["marker"]["line"] = {"width": 3}
    return mark


def strands(name: str, x: Floats, y: Floats, colour: str) -> Spec:
    """A thin curve for each row of `y`, all in a single trace with a gap after each."""
    x, y = (np.column_stack([rows, np.full(len(rows), np.nan)]).ravel() for rows in np.broadcast_arrays(x, y))
    return line(name, x, y, colour, width=1, opacity=0.55, hoverinfo="skip")


def axis(title: str, *, log: bool = False, **extra: Any) -> Spec:
    """An axis that makes room for its own labels."""
    scale: Spec = {"exponentformat": "power"}
    if log:
        scale |= {"type": "log", "minorloglabels": "complete", "hoverformat": ".3~g"}
    return {"title": {"text": title, "standoff": 6}, "automargin": True, "zeroline": False, **scale, **extra}


def text_columns(
    labels: list[str], numbers: list[str], rows: Iterable[int], bottom: float, standoff: int
) -> list[Spec]:
    """Two y axes that show a label to the left of each row and a number to its right.

    An axis gets the room that its text needs, which a label on a dot does not. Pass the second as `yaxis2`, and add
    `right_axis_trace` to the traces. `bottom` is the y value at the bottom, and `standoff` a margin in pixels.
    """
    shared = axis("", tickvals=list(rows), range=[bottom, -0.5], showgrid=False, fixedrange=True)
    shared["ticklabelstandoff"] = standoff
    right = {"overlaying": "y", "side": "right", "anchor": "free", "position": 1}
    return [shared | {"ticktext": labels}, shared | {"ticktext": numbers} | right]


def right_axis_trace() -> Spec:
    """An empty trace, since Plotly does not draw an axis that has none."""
    return dots("", [], [], INK, yaxis="y2", showlegend=False)


def bar_between(start: float, end: float, row: int, colour: str, *, width: float, opacity: float) -> Spec:
    """A shape that joins two x values along a row, beneath the traces."""
    ends = {"x0": start, "x1": end, "y0": row, "y1": row}
    return {"type": "line", "layer": "below", **ends, "line": {"color": colour, "width": width}, "opacity": opacity}


def rule(along: str, at: float, label: str = "", *, colour: str = GREY, dash: str = "dot", side: str = "end") -> Spec:
    """A line across the plot where the axis `along` ("x" or "y") is `at`, with a label at its "start" or "end"."""
    if along == "x":
        across = "y"
        anchors = {"xanchor": "right", "yanchor": "top" if side == "end" else "bottom"}
    else:
        across = "x"
        anchors = {"xanchor": "right" if side == "end" else "left", "yanchor": "bottom"}
    position = {f"{along}ref": along, f"{along}0": float(at), f"{along}1": float(at)}
    extent = {f"{across}ref": f"{across} domain", f"{across}0": 0, f"{across}1": 1}
    text = {"text": label, "textposition": side, "textangle": 0, "font": {"color": INK}, **anchors}
    return {"type": "line", **position, **extent, "line": {"color": colour, "dash": dash, "width": 1.5}, "label": text}


def current(at: float) -> Spec:
    """A faint rule at a control's value on the x axis."""
    return rule("x", at, colour=FAINT, dash="solid")


def room_for(along: str, at: float) -> Spec:
    """An unseen rule that widens a log axis. There, Plotly's own `autorangeoptions.include` can cut curves off."""
    return rule(along, at, colour="rgba(0,0,0,0)")


def figure(title: str, traces: list[Spec], x: Spec, y: Spec, *, height: int = 340, **layout: Any) -> Figure:
    """A figure with these traces and axes. The page draws its title, so that the title can wrap."""
    defaults = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "tracegroupgap": 0},
        "meta": {"title": title},
    }
    return {"data": traces, "layout": {**defaults, "xaxis": x, "yaxis": y, **layout}}
