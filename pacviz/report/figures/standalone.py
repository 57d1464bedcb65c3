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
_ROOM_FOR_TITLE, _ROOM_FOR_SLIDER = 100, 90
_KEY_WIDTH = 100  # in characters


def _unpacked(value: Any) -> Any:
    """A copy, with arrays that a user can read."""
    if isinstance(value, dict) and "bdata" in value:
        shape = [int(size) for size in value["shape"].split(",")]
        return np.frombuffer(base64.b64decode(value["bdata"]), f"<{value['dtype']}").reshape(shape)
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_unpacked(item) for item in value]
    return _TEXT_COLOUR if isinstance(value, str) and value == INK else value


def _slider(problem: Problem, data: list[Spec], frames: list[Spec]) -> Spec:
    """Along the last coordinate. Plotly's own frames would play on opening, and a heatmap is blank while they do."""
    axis = len(problem.coordinates) - 1
    steps = []
    for frame, at in zip(frames, np.linspace(*problem.box[axis], len(frames)).tolist(), strict=True):
        traces = [first | changes for first, changes in zip(data, frame["data"], strict=False)]
        keys = [key for key in ("x", "y", "z", "opacity") if any(key in changes for changes in frame["data"])]
        moved = {key: [trace.get(key) for trace in traces] for key in keys}
        label = place_text(problem, axis, at)
        steps.append({"label": label, "method": "restyle", "args": [moved, list(range(len(traces)))]})
    return {"steps": steps, "pad": {"t": 40}}


def as_plotly(figure: Figure, problem: Problem) -> go.Figure:
    content = _unpacked(figure)
    layout, frames = content["layout"], content.pop("frames", [])
    title = html.escape(layout["meta"]["title"], quote=False)
    layout["title"] = {
        "text": title,
        "x": 0.01,
        "y": 1,
        "yanchor": "top",
        "pad": {"t": 22 if layout["meta"].get("key") else 10},
    }
    key = textwrap.wrap(layout["meta"].get("key", ""), _KEY_WIDTH)
    layout["title"]["subtitle"] = {"text": "<br>".join(html.escape(line, quote=False) for line in key)}
    layout["template"], layout["margin"]["t"] = "plotly_white", _ROOM_FOR_TITLE
    layout["height"] += _ROOM_FOR_TITLE + (_ROOM_FOR_SLIDER if frames else 0)
    if frames:
        layout["sliders"] = [_slider(problem, content["data"], frames)]
    return go.Figure(content)
