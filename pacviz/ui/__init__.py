"""The app: what pages are made of, and the shell around them. No other part of the package imports Streamlit."""

from pacviz.ui.controls import page_control
from pacviz.ui.elements import (
    answer,
    chart,
    data_in_use,
    details,
    error,
    facts,
    formula,
    heading,
    note,
    table,
    text,
    warning,
    warnings,
)
from pacviz.ui.page import certified_or_current_view, current_view, open_page, page_sidebar, pinned, presenting
from pacviz.ui.panels import (
    alerts,
    caveats,
    certification,
    claims,
    further_directions,
    learnt,
    sample_weighted,
    standing,
    unmeasured,
)
from pacviz.ui.shell import run_app

__all__ = [
    "alerts", "answer", "caveats", "certification", "certified_or_current_view", "chart", "claims", "current_view",
    "data_in_use", "details", "error", "facts", "formula", "further_directions", "heading", "learnt", "note",
    "open_page", "page_control", "page_sidebar", "pinned", "presenting", "run_app", "sample_weighted", "standing",
    "table", "text", "unmeasured", "warning", "warnings",
]  # fmt: skip
