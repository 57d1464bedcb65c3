"""Controls, panels and the shell around the pages. The only part of the package that imports streamlit."""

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
from pacviz.ui.shell import current_view, open_page, page_sidebar, pinned, presenting, run_app, shown_view

__all__ = [
    "alerts", "answer", "caveats", "certification", "chart", "claims", "current_view", "data_in_use", "details",
    "error", "facts", "formula", "further_directions", "heading", "learnt", "note", "open_page", "page_control",
    "page_sidebar", "pinned", "presenting", "run_app", "sample_weighted", "shown_view", "standing", "table", "text",
    "unmeasured", "warning", "warnings",
]  # fmt: skip
