"""What pages are made of. Every piece of text passes through HTML escaping here, and never through Markdown."""

import contextlib
import json
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import streamlit as st
from pydantic_core import to_json
from streamlit.delta_generator import DeltaGenerator

from pacviz.common.formatting import counted
from pacviz.experiments.splits import Observations
from pacviz.report import mathml
from pacviz.report.exports import emphasised
from pacviz.report.figures.style import Chart, Figure
from pacviz.report.tables import Table, as_html, html_text
from pacviz.ui import assets, frames, streamlit_adapter

# The scripts come by a route, where the browser can cache them. A component's own would be sent with every element.
_MOUNT = """
export default function ({ data, parentElement }) {
  const failed = () => (parentElement.textContent = "The page's script could not be loaded. Reload the page.");
  import(new URL("SCRIPT_URL", location).href).then((app) => app.mount(parentElement, data), failed);
}
"""


def _mount(key: str, data: bytes) -> None:
    """As bytes, because Streamlit would search a dict for data frames and then serialise it twice."""
    script = _MOUNT.replace("SCRIPT_URL", assets.url("app"))
    streamlit_adapter.component("pacviz", script)(key=key, data=data)


def sync(visitor: frames.Visitor, frame: frames.Frame) -> None:
    """Tells the browser what a rerun has shown, and how to ask for frames of it."""
    folds = {name: json.loads(part) for name, part in frame.parts.items() if name.startswith("details-")}
    visit = {"token": visitor.token, "rerun": visitor.rerun, "taken": visitor.last_taken}
    about = json.loads(frame.parts["about"])
    _mount("sync", to_json({"sync": visit | {"sliders": frame.sliders, "folds": folds, "about": about}}))


def shown() -> list[Chart | str]:
    """The page so far, for its handout."""
    return st.session_state.setdefault("shown", [])


def html(markup: str, in_handout: bool = True, live: bool = True) -> None:
    """It follows the sliders while they move, unless it is not `live`."""
    frame, name = frames.current(), ""
    if in_handout and not frame.is_replay:
        shown().append(markup)
    if live:
        name = f"html-{len(frame.parts)}"
        frame.parts[name] = to_json(markup)
    if not frame.is_replay:
        # With the count of moves, a rerun also redraws what is as the last rerun left it, but has moved since.
        st.html(f'<div class="part" data-part="{name}" data-moves="{frames.visitor().last_taken}">{markup}</div>')


def chart(figure: Figure, reading: str, key: str, zoom_group: str = "", place: DeltaGenerator | None = None) -> None:
    """`reading` says how to read it. The zoom is kept until the run or `zoom_group` changes."""
    frame, name, subject = frames.current(), f"chart-{key}", f"{st.session_state.get('run_name')} {zoom_group}"
    part = frame.parts[name] = to_json({"figure": figure, "reading": reading, "subject": subject}, inf_nan_mode="null")
    if not frame.is_replay:
        shown().append(Chart(figure, reading))
        with place or contextlib.nullcontext():  # st.plotly_chart would remount, which flashes and loses the zoom
            _mount(name, b'{"name":%b,"moves":%d,"chart":%b}' % (to_json(name), frames.visitor().last_taken, part))


def answer(sentence: str) -> None:
    """One of our own sentences, with ** for emphasis."""
    html(f'<p class="answer">{emphasised(sentence)}</p>')


def heading(words: str) -> None:
    html(f"<h2>{html_text(words)}</h2>")


def text(words: str, in_handout: bool = True) -> None:
    words = words.replace(" × 10", "\N{NO-BREAK SPACE}×\N{NO-BREAK SPACE}10")  # no line ends inside a number
    html(f'<p class="text">{html_text(words)}</p>', in_handout)


def note(words: str, in_handout: bool = True) -> None:
    html(f'<p class="note">{html_text(words)}</p>', in_handout)


def data_in_use(file_name: str | None, rows: Observations | None) -> None:
    """Completes the label of the button before it: "with tea.csv (40 observations)". `rows` are None until read."""
    name = f"<b>{escape(file_name)}</b>" if file_name else "no measurements"
    count = f" <span>({counted(len(rows.rows), 'observation')})</span>" if rows else ""
    html(f'<p class="text data">with {name}{count}</p>')


def warning(words: str) -> None:
    warnings([words])


def warnings(all_words: Iterable[str]) -> None:
    """One element however many there are, so that they can come and go while a slider moves."""
    html("".join(f'<p class="warning" role="alert">{html_text(words)}</p>' for words in all_words))


def error(message: str) -> None:
    """A parser's message has an excerpt and a pointer on its later lines."""
    first, _, excerpt = message.partition("\n")
    warning(first)
    if excerpt:
        st.code(excerpt, language=None)


def formula(latex: str) -> None:
    if not frames.current().is_replay:
        shown().append(mathml.block(latex))
    html(f'<div class="typeset" data-latex="{escape(latex)}"></div>', in_handout=False)


def table(content: Table, place: DeltaGenerator | None = None) -> None:
    with place or contextlib.nullcontext():
        html(as_html(content))


def facts(items: Iterable[tuple[str, str, str]]) -> None:
    """A name, a value and a line of explanation each."""
    cards = "".join(
        f'<div><span>{html_text(name)}</span><b class="{"long" if len(value) > 16 else ""}">{html_text(value)}</b>'
        f"<span>{html_text(meaning)}</span></div>"
        for name, value, meaning in items
    )
    html(f'<div class="facts">{cards}</div>')


def download(
    label: str,
    content: str | bytes | Callable[[], str | bytes],
    name: str,
    kind: str,
    key: str | None = None,
    small: bool = False,
) -> None:
    look: dict[str, Any] = {"type": "tertiary"} if small else {"width": "stretch"}
    st.download_button(label, content, name, kind, key, on_click="ignore", **look)


def details(label: str, key: str, start_open: bool = False) -> DeltaGenerator | None:
    """A fold whose content costs nothing until it is opened."""
    frame, name = frames.current(), f"details-{key}"
    frame.parts[name] = to_json(label)
    if frame.is_replay:
        return st.container() if st.session_state.get(name, start_open) else None
    fold = st.expander(label, start_open, key=name, on_change="rerun")
    return fold if fold.open else None
