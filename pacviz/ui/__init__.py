"""The app: what pages are made of, and the shell around them. No other part of the package imports Streamlit."""

from pacviz.ui.accuracy import verdict
from pacviz.ui.controls import page_control
from pacviz.ui.elements import answer, chart, details, error, facts, formula, note, table, text, warning, warnings
from pacviz.ui.frames import columns, container
from pacviz.ui.page import certified_or_current_view, current_view, page_sidebar, pinned, presenting
from pacviz.ui.panels import alerts, caveats, certification, standing, unmeasured
from pacviz.ui.shell import run_app
from pacviz.ui.sidebar import hide_sliders

__all__ = [
    "alerts", "answer", "caveats", "certification", "certified_or_current_view", "chart", "columns", "container",
    "current_view", "details", "error", "facts", "formula", "hide_sliders", "note",
    "page_control", "page_sidebar", "pinned", "presenting", "run_app", "standing", "table", "text", "unmeasured",
    "verdict", "warning", "warnings",
]  # fmt: skip
