"""A figure as Plotly's own object, with what the page would have added: a title, a theme and a slider."""

import base64
import html
import textwrap
from typing import Any

import numpy as np
import plotly.graph_objects as go

from pacviz.problems.problem import Problem
from pacviz.report.figures.fields import place_text
from pacviz.report.figures.style import INK, Figure, Spec

_TEXT_COLOUR = "#2a3f5f"  # plotly_white's
_ROOM_FOR_TITLE = 100
_ROOM_FOR_SLIDER = 90
_KEY_WIDTH = 100  # in characters


def _unpacked(value: Any) -> Any:
    """A copy in which packed arrays are NumPy's, and the page's text colour is a real one."""
    if isinstance(value, dict) and "bdata" in value:
        shape = [int(size) for size in value["shape"].split(",")]
        return np.frombuffer(base64.b64decode(value["bdata"]), f"<{value['dtype']}").reshape(shape)
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unpacked(item) for item in value]
    return _TEXT_COLOUR if isinstance(value, str) and value == INK else value


def _slider(problem: Problem, data: list[Spec], frames: list[Spec]) -> Spec:
    """A slider along the last coordinate. Plotly's own frames would play on opening, and blank a heatmap meanwhile."""
    axis = len(problem.coordinates) - 1
    steps = []
    for frame, at in zip(frames, np.linspace(*problem.box[axis], len(frames)).tolist(), strict=True):
        traces = [first | changes for first, changes in zip(data, frame["data"], strict=False)]
        keys = [key for key in ("x", "y", "z", "opacity") if any(key in changes for changes in frame["data"])]
        moved = {key: [trace.get(key) for trace in traces] for key in keys}
        label = place_text(problem, axis, at)
        steps.append({"label": label, "method": "restyle", "args": [moved, list(range(len(traces)))]})
    return {"steps": steps, "pad": {"t": 40}}


def _title(meta: Spec) -> Spec:
    """The title, and below it any key to the figure's signs."""
    key = [html.escape(line, quote=False) for line in textwrap.wrap(meta.get("key", ""), _KEY_WIDTH)]
    place = {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 22 if key else 10}}
    return {"text": html.escape(meta["title"], quote=False), "subtitle": {"text": "<br>".join(key)}, **place}


def as_plotly(figure: Figure, problem: Problem) -> go.Figure:
    """The figure as an object that a notebook can show. If it has frames, `problem` gives its slider's labels."""
    content = _unpacked(figure)
    layout = content["layout"]
    layout["title"] = _title(layout["meta"])
    layout["template"] = "plotly_white"
    layout["margin"]["t"] = _ROOM_FOR_TITLE
    layout["height"] += _ROOM_FOR_TITLE
    if frames := content.pop("frames", []):
        layout["sliders"] = [_slider(problem, content["data"], frames)]
        layout["height"] += _ROOM_FOR_SLIDER
    return go.Figure(content)
