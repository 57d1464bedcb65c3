"""What pages are made of. Every piece of text passes through HTML escaping here, and never through Markdown."""

import contextlib
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import streamlit as st
from pydantic_core import to_json
from streamlit.components.v1 import declare_component
from streamlit.delta_generator import DeltaGenerator

from pacviz.report import mathml
from pacviz.report.exports import CHART_SCRIPT, emphasised, plotly_folder
from pacviz.report.figures.style import Chart, Figure
from pacviz.report.tables import Table, as_html, html_text

# st.plotly_chart remounts on new data, which flashes and loses the zoom.
_MOUNT = """
export default function ({ data: bytes, parentElement }) {
  const data = JSON.parse(new TextDecoder().decode(bytes));
  window.pacvizPlotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: "PLOTLY_URL", onload }));
  });
  const host = parentElement.querySelector(".chart") ?? parentElement.appendChild(document.createElement("div"));
  host.className = "chart";
  host.style.minHeight = `${data.figure.layout.height}px`;
  const draw = () => host.isConnected && drawChart(host, data.figure, data.reading);
  window.pacvizPlotly.then(() => {
    draw();
    let look = "";
    // The sidebar, the theme and the presenter view all change a chart without a rerun.
    host.watch = () => {
      const style = getComputedStyle(host), now = [host.clientWidth, style.color, style.fontSize].join();
      if (look && now !== look) draw();
      look = now;
      host.showFrame?.(); // the play bar may arrive after the chart
    };
    host.watch();
    host.timer ??= setInterval(() => (host.isConnected ? host.watch() : clearInterval(host.timer)), 250);
  });
}
"""


@lru_cache(maxsize=1)
def _chart_component(_runtime: object) -> Any:
    """Registered once per server, since each has its own registry."""
    # A first-generation component is the public way to serve a folder: here, the plotly package's own script.
    served = declare_component("plotly", path=plotly_folder())
    script = CHART_SCRIPT + _MOUNT.replace("PLOTLY_URL", f"component/{served.name}/plotly.min.js")
    return st.components.v2.component("pacviz_chart", js=script, isolate_styles=False)


def shown() -> list[Chart | str]:
    """The page so far, for its handout."""
    return st.session_state.setdefault("shown", [])


def html(markup: str, in_handout: bool = True) -> None:
    if in_handout:
        shown().append(markup)
    st.html(markup)


def chart(figure: Figure, reading: str, key: str, zoom_group: str = "", place: DeltaGenerator | None = None) -> None:
    """`reading` says how to read it. The zoom is kept until the run or `zoom_group` changes."""
    figure = figure | {"layout": figure["layout"] | {"uirevision": f"{st.session_state.get('run_name')} {zoom_group}"}}
    shown().append(Chart(figure, reading))
    # As bytes, because Streamlit would search a dict for data frames and then serialise it twice.
    data = to_json({"figure": figure, "reading": reading}, inf_nan_mode="null")
    with place or contextlib.nullcontext():
        _chart_component(st.runtime.get_instance())(key=f"chart-{key}", data=data)


def answer(sentence: str) -> None:
    """One of our own sentences, with ** for emphasis."""
    html(f'<p class="answer">{emphasised(sentence)}</p>')


def text(words: str, in_handout: bool = True) -> None:
    html(f'<p class="text">{html_text(words)}</p>', in_handout)


def note(words: str) -> None:
    html(f'<p class="note">{html_text(words)}</p>')


def warning(words: str) -> None:
    html(f'<p class="warning" role="alert">{html_text(words)}</p>')


def error(message: str) -> None:
    """A parser's message has an excerpt and a pointer on its later lines."""
    first, _, excerpt = message.partition("\n")
    warning(first)
    if excerpt:
        st.code(excerpt, language=None)


def formula(latex: str) -> None:
    shown().append(mathml.block(latex))
    st.latex(latex)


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
    content: str | bytes | Callable[[], str],
    name: str,
    kind: str,
    key: str | None = None,
    small: bool = False,
) -> None:
    look: dict[str, Any] = {"type": "tertiary"} if small else {"width": "stretch"}
    st.download_button(label, content, name, kind, key, on_click="ignore", **look)


def details(label: str, key: str, start_open: bool = False) -> DeltaGenerator | None:
    """A fold whose content costs nothing until it is opened."""
    fold = st.expander(label, start_open, key=f"details-{key}", on_change="rerun")
    return fold if fold.open else None
