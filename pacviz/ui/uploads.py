"""Choosing the observations that a problem is trained with: an upload, a stored run's, or none."""

from functools import lru_cache
from typing import Any

import streamlit as st

from pacviz.experiments.splits import Observations
from pacviz.problems.observations import SUFFIXES
from pacviz.problems.observations.choices import MAX_ROWS
from pacviz.problems.problem import Problem
from pacviz.ui import elements, rights
from pacviz.ui.upload_questions import Upload, read_upload, row_layout
from pacviz.ui.view import View


@lru_cache(maxsize=4)
def _left_by(_tab: str) -> Upload:
    """The latest few outlive their sessions, so that a reload finds its own."""
    return Upload()


def _uploader(upload: Upload) -> None:
    label, state = f"Measurements, if you have any (up to {MAX_ROWS:,})", st.session_state
    shown = st.file_uploader(label, list(SUFFIXES), key="uploader", on_change=lambda: upload.hold(state["uploader"]))
    if upload.file and not shown:
        with st.container(horizontal=True, vertical_alignment="center"):
            elements.text(f"Using {upload.file.name}, which you uploaded earlier.", in_handout=False)
            st.button("Remove it", on_click=upload.hold, args=(None,))


def _of_the_run(upload: Upload, problem: Problem, view: View) -> Observations | None:
    """A stored run's rows can serve an edited problem with no new upload."""
    rows, before = view.setup.observations, view.setup.problem
    if not rows or row_layout(problem) != row_layout(before):
        return None
    label = f"Use the current run's {len(rows.rows):,} observations"
    if not upload.ask(st.checkbox, f"rows-{view.opened.run.id}", label, value=True):
        return None
    elements.warnings(rows.warnings)
    return rows


def prior_share(view: View, tab: str) -> float:
    """How much of the labels the prior is to train on."""
    upload: Upload = st.session_state[f"upload-{tab}"]
    current = view.setup.experiment.prior_labels
    shares = sorted({0.0, 0.25, 0.5, 0.75, current})
    about = (
        "With none, it learns from the equations alone. Give it some when a condition is missing, or a field has no "
        "equation. No bound or test then uses those labels, and any unknowns are fitted with the weights."
    )
    options: dict[str, Any] = {"format_func": lambda share: f"{100 * share:g}%" if share else "None", "help": about}
    label, key = "Labels that the prior trains on", f"prior-labels-{view.opened.run.id}"
    return float(upload.ask(st.radio, key, label, shares, shares.index(current), horizontal=True, **options))


def observations(problem: Problem | None, view: View, tab: str) -> tuple[Observations | None, bool]:
    """The rows, and whether training may go ahead: it may with no file, but not with one that is unsettled."""
    rights.require_owner()
    upload: Upload = st.session_state.setdefault(f"upload-{tab}", _left_by(tab))
    _uploader(upload)
    if not problem:
        return None, False
    if not (file := upload.file):
        return _of_the_run(upload, problem, view), True
    rows = read_upload(upload, file, problem)
    return rows, rows is not None
