"""What pages are made of. Every piece of text passes through HTML escaping here, and never through Markdown."""

import contextlib
import json
import mimetypes
import re
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import streamlit as st
from pydantic_core import to_json

from pacviz.common.formatting import counted
from pacviz.experiments.observations import Observations
from pacviz.report import mathml
from pacviz.report.exports import emphasised
from pacviz.report.figures.style import Chart, Figure
from pacviz.report.tables import Table, as_html, html_text
from pacviz.ui import assets, frames, streamlit_adapter
from pacviz.ui.frames import Place
from pacviz.ui.view import View

# The scripts come by a route, where the browser can cache them. A component's own would be sent with every element.
_MOUNT = """
export default function ({ data, parentElement }) {
  const failed = () => (parentElement.textContent = "The page's script could not be loaded. Reload the page.");
  import(new URL("SCRIPT_URL", location).href).then((app) => app.mount(parentElement, data), failed);
}
"""

_SUBSCRIPTED = re.compile(r"\b([^\W_])_([^\W_]+)\b")  # One letter, an underscore and more letters, as in u_xx.


def subscripted(words: str) -> str:
    """Text as HTML, with the subscripts of any derivatives set low."""
    return _SUBSCRIPTED.sub(r"\1<sub>\2</sub>", html_text(words))


def _mount(key: str, data: bytes) -> None:
    """The data is given as bytes, because Streamlit would search a dict for data frames and then serialise it twice."""
    script = _MOUNT.replace("SCRIPT_URL", assets.url("app"))
    streamlit_adapter.component("pacviz", script)(key=key, data=data)


def sync(visitor: frames.Visitor, frame: frames.Frame) -> None:
    """Tells the browser what a rerun has shown, and how to ask for frames of it."""
    visit = {"token": visitor.token, "rerun": visitor.rerun, "taken": visitor.last_taken}
    shows = {"sliders": frame.sliders, "about": json.loads(frame.parts["about"])}
    _mount("sync", to_json({"sync": visit | shows | {"toTop": st.session_state.pop("scroll_to_top", False)}}))


def shown() -> list[Chart | str]:
    """The charts and the markup of the page so far, for its handout."""
    return st.session_state.setdefault("shown", [])


def html(markup: str, in_handout: bool = True, live: bool = True) -> None:
    """Draws markup that has been escaped already. If it is `live`, it follows the sliders while they move."""
    frame = frames.current()
    name = ""
    if in_handout and not frame.is_replay:
        shown().append(markup)
    if live:
        name = f"html-{len(frame.parts)}"
        frame.parts[name] = to_json(markup)
    if not frame.is_replay:
        # The count of moves makes Streamlit redraw a part that equals the last rerun's, but that a frame has changed.
        st.html(f'<div class="part" data-part="{name}" data-moves="{frames.visitor().last_taken}">{markup}</div>')


def chart(figure: Figure, reading: str, key: str, zoom_group: str = "", place: Place | None = None) -> None:
    """Draws a chart that follows the sliders, with its buttons for saving, and gives it a place in the handout.

    Args:
        reading: A line on how to read it.
        key: A name that is unique on the page.
        zoom_group: The reader's zoom is kept until this or the run changes.
    """
    frame = frames.current()
    name = f"chart-{key}"
    view = st.session_state["shell"]["view"]
    subject = f"{view.opened.run.id if isinstance(view, View) else ''} {zoom_group}"
    frame.parts[name] = to_json({"figure": figure, "reading": reading, "subject": subject}, inf_nan_mode="null")
    if frame.is_replay:
        return
    shown().append(Chart(figure, reading))
    moves = frames.visitor().last_taken
    with place or contextlib.nullcontext():  # st.plotly_chart would remount, which flashes and loses the zoom.
        _mount(name, b'{"name":%b,"moves":%d,"chart":%b}' % (to_json(name), moves, frame.parts[name]))


def chart_with_link(shown: Chart, key: str, page: str) -> None:
    """Draws a chart whose title is a link to that page. The style sheet hides the chart's own title."""
    title = subscripted(shown.figure["layout"]["meta"]["title"])
    html(f'<a class="to-page" href="./{page}" title="Open the {page.title()} page">{title}</a>', in_handout=False)
    chart(*shown, key)


def answer(sentence: str) -> None:
    """Draws the page's main sentence. It must be our own text, and may have ** for emphasis."""
    html(f'<p class="answer">{emphasised(sentence)}</p>')


def text(words: str, in_handout: bool = True) -> None:
    html(f'<p class="text">{html_text(words)}</p>', in_handout)


def note(words: str, in_handout: bool = True) -> None:
    """Draws a paragraph in small type."""
    html(f'<p class="note">{html_text(words)}</p>', in_handout)


def data_in_use(file_name: str | None, rows: Observations | None) -> None:
    """Completes the label of the button before it: "with tea.csv (40 observations)". `rows` are None until read."""
    name = f"<b>{escape(file_name)}</b>" if file_name else "no measurements"
    count = f" <span>({counted(len(rows.rows), 'observation')})</span>" if rows else ""
    html(f'<p class="text data">with {name}{count}</p>')


def warning(words: str) -> None:
    warnings([words])


def warnings(all_words: Iterable[str]) -> None:
    """Draws any number of warnings as one element, so that they can come and go while a slider moves."""
    html("".join(f'<p class="warning" role="alert">{html_text(words)}</p>' for words in all_words))


def error(message: str) -> None:
    """Draws an error. Its later lines, where a parser puts an excerpt and a pointer, are shown as code."""
    first, _, excerpt = message.partition("\n")
    warning(first)
    if excerpt:
        st.code(excerpt, language=None)


def formula(latex: str, in_handout: bool = True) -> None:
    """Draws a formula that follows the sliders."""
    if in_handout and not frames.current().is_replay:
        shown().append(mathml.block(latex))
    html(f'<div class="typeset" data-latex="{escape(latex)}"></div>', in_handout=False)


def table(content: Table, place: Place | None = None) -> None:
    with place or contextlib.nullcontext():
        html(as_html(content))


def facts(items: Iterable[tuple[str, str, str]]) -> None:
    """Draws a card for each item, which is a name, a value and a line of explanation."""
    cards = "".join(
        f'<div><span>{html_text(name)}</span><b class="{"long" if len(value) > 16 else ""}">{html_text(value)}</b>'
        f"<span>{html_text(meaning)}</span></div>"
        for name, value, meaning in items
    )
    html(f'<div class="facts">{cards}</div>')


def download(
    label: str, content: str | bytes | Callable[[], str | bytes], name: str, key: str | None = None, small: bool = False
) -> None:
    """Draws a button that downloads `content` as the file `name`. A function is called only once it is pressed."""
    look: dict[str, Any] = {"type": "tertiary"} if small else {"width": "stretch"}
    st.download_button(label, content, name, mimetypes.guess_type(name)[0], key, on_click="ignore", **look)


def details(label: str, key: str) -> Place | None:
    """Draws a fold, and returns the place for its content. That is None while it is closed, so it costs nothing."""
    name = f"details-{key}"
    if frames.current().is_replay:
        return frames.container() if st.session_state.get(name) else None
    fold = st.expander(label, key=name, on_change="rerun")
    return fold if fold.open else None
