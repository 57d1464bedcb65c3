"""Colours and the small vocabulary that every figure is written in."""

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
Spec = dict[str, Any]


class Chart(NamedTuple):
    figure: Figure
    reading: str  # how to read it, in a line


INK = "currentColor"  # chart.js swaps in the page's text colour
GREY = "#8a8f98"
FAINT = "rgba(138,143,152,0.35)"
# Mostly Okabe and Ito's palette, at lightnesses that show on both white and near-black.
GREEN, SKY, BLUE, RED, AMBER, VIOLET, PINK, OLIVE = (
    "#009E73", "#45AEE5", "#2B72D0", "#D55E00", "#DD9900", "#9467D6", "#CC79A7", "#8F9230",
)  # fmt: skip
_BOUND_COLOURS = (GREEN, SKY, BLUE, RED, AMBER, VIOLET, PINK, OLIVE, GREY, "#A9714B")
_PHYSICS_COLOURS = (RED, BLUE, AMBER, SKY, PINK, VIOLET, OLIVE, GREY)
_DASHES = ("solid", "dash", "dot", "dashdot")
_FIELD_COLOURS = (BLUE, RED, VIOLET, SKY, PINK, OLIVE)
COLOUR_BAR = {"thickness": 10, "outlinewidth": 0, "exponentformat": "power", "nticks": 5, "xpad": 2, "ypad": 0}
DIVERGING = [[0, "#2166ac"], [0.25, "#7fb6d6"], [0.5, "#f4f4f4"], [0.75, "#ee9b78"], [1, "#b2182b"]]


def bound_colour(bound: Bound) -> str:
    return _BOUND_COLOURS[list(BOUNDS).index(bound.name) % len(_BOUND_COLOURS)]


def loss_colour(losses: list[str], name: str) -> str:
    return GREEN if name == DATA else _PHYSICS_COLOURS[losses.index(name) % len(_PHYSICS_COLOURS)]


def loss_dash(losses: list[str], name: str) -> str:
    """Tells apart the losses that share a colour, once there are more losses than colours."""
    return "solid" if name == DATA else _DASHES[losses.index(name) // len(_PHYSICS_COLOURS) % len(_DASHES)]


def field_colour(field: int) -> str:
    return _FIELD_COLOURS[field % len(_FIELD_COLOURS)]


def values(items: Iterable[float] | Floats) -> list[float | None]:
    """JSON has no NaN or infinity; a gap in the line stands for them."""
    listed = items.tolist() if isinstance(items, np.ndarray) else [float(item) for item in items]
    return [item if math.isfinite(item) else None for item in listed]


def packed(array: Floats) -> Spec:
    """Plotly's typed-array form, for data too large to spell out."""
    content = base64.b64encode(np.ascontiguousarray(array, dtype="<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": content, "shape": ",".join(map(str, array.shape))}


def line(name: str, x: Any, y: Any, colour: str, *, dash: str = "solid", width: float = 2.5, **extra: Any) -> Spec:
    style = {"color": colour, "dash": dash, "width": width}
    return {"type": "scatter", "mode": "lines", "name": name, "x": values(x), "y": values(y), "line": style, **extra}


def dots(name: str, x: Any, y: Any, colour: str, *, size: float = 11, symbol: str = "circle", **extra: Any) -> Spec:
    points = {"x": values(x), "y": values(y), "marker": {"color": colour, "size": size, "symbol": symbol}}
    return {"type": "scatter", "mode": "markers", "name": name, **points, **extra}


def ring(x: float, y: float) -> Spec:
    """Marks the worst place, in a colour that no signed map has."""
    mark = dots("worst", [x], [y], GREEN, size=15, symbol="circle-open", cliponaxis=False, hoverinfo="skip")
    mark["marker"]["line"] = {"width": 3}
    return mark


def strands(name: str, x: Floats, y: Floats, colour: str) -> Spec:
    """Many thin curves, one per row, as a single trace."""
    x, y = (np.column_stack([rows, np.full(len(rows), np.nan)]).ravel() for rows in np.broadcast_arrays(x, y))
    return line(name, x, y, colour, width=1, opacity=0.55, hoverinfo="skip")


def axis(title: str, *, log: bool = False, **extra: Any) -> Spec:
    scale: Spec = {"exponentformat": "power"}
    if log:
        scale |= {"type": "log", "minorloglabels": "complete", "hoverformat": ".3~g"}
    return {"title": {"text": title, "standoff": 6}, "automargin": True, "zeroline": False, **scale, **extra}


def column(cells: list[str], rows: Iterable[int], bottom: float, standoff: int, **place: object) -> Spec:
    """A cell of text for each row. As an axis it gets the room that its text needs, which a label on a dot does not."""
    look = {"range": [bottom, -0.5], "showgrid": False, "fixedrange": True, "ticklabelstandoff": standoff}
    return axis("", tickvals=list(rows), ticktext=cells) | look | place


def rule(along: str, at: float, label: str = "", *, colour: str = GREY, dash: str = "dot", side: str = "end") -> Spec:
    """A line across the plot where axis `along` ("x" or "y") has the value `at`."""
    across = "y" if along == "x" else "x"
    if along == "x":
        anchors = {"xanchor": "right", "yanchor": "top" if side == "end" else "bottom"}
    else:
        anchors = {"xanchor": "right" if side == "end" else "left", "yanchor": "bottom"}
    return {
        "type": "line",
        f"{along}ref": along, f"{along}0": float(at), f"{along}1": float(at),
        f"{across}ref": f"{across} domain", f"{across}0": 0, f"{across}1": 1,
        "line": {"color": colour, "dash": dash, "width": 1.5},
        "label": {"text": label, "textposition": side, "textangle": 0, "font": {"color": INK}, **anchors},
    }  # fmt: skip


def current(at: float) -> Spec:
    """Marks a control's value on the x axis."""
    return rule("x", at, colour=FAINT, dash="solid")


def room_for(along: str, at: float) -> Spec:
    """An unseen rule that widens a log axis. There, Plotly's own `autorangeoptions.include` can cut curves off."""
    return rule(along, at, colour="rgba(0,0,0,0)")


def figure(title: str, traces: list[Spec], x: Spec, y: Spec, *, height: int = 340, **layout: Any) -> Figure:
    """The title is drawn by the page, so that it wraps, and goes into exported pictures."""
    defaults = {
        "height": height,
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "tracegroupgap": 0},
        "meta": {"title": title},
    }
    return {"data": traces, "layout": {**defaults, "xaxis": x, "yaxis": y, **layout}}
