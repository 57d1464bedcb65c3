"""Turning the draft's uploads into tables and observations, and saying on the page which ones training will use."""

from functools import lru_cache

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.common import escaping
from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from pacviz.problems.observations import SUFFIXES
from pacviz.problems.observations.choices import MAX_ROWS
from pacviz.problems.problem import Problem
from pacviz.problems.tables import MAX_BYTES, Grid, TableEntry, named_tables, read_grid
from pacviz.ui import draft, elements, rights
from pacviz.ui.draft import Measurements
from pacviz.ui.upload_questions import Upload, read_upload
from pacviz.ui.view import View, workspace

_PRIOR_SHARES = (0.0, 0.25, 0.5, 0.75)


@lru_cache(maxsize=4)
def _recent_upload(_upload_id: str) -> Upload:
    """The latest few outlive their sessions, so that a reload finds its own. Any other is empty."""
    return Upload()


def _upload(upload_id: str) -> Upload:
    key = f"upload-{upload_id}"
    if key not in st.session_state:
        st.session_state[key] = _recent_upload(upload_id)
    return st.session_state[key]


def _take_upload(widget_key: str) -> None:
    file = st.session_state[widget_key]
    st.session_state["uploads"] = st.session_state.get("uploads", 0) + 1
    if file:
        _upload(file.file_id).file = file
        draft.update(measurements=Measurements(name=file.name, upload_id=file.file_id))


def uploader() -> None:
    """Draws the box that takes a file. A new key empties it each time, so that only the draft says what is in use."""
    rights.require_owner()
    key = f"uploader-{st.session_state.get('uploads', 0)}"
    subject = "Other measurements" if draft.current().work.measurements else "Measurements, if you have any"
    label = f"{subject} (up to {MAX_ROWS:,})"
    st.file_uploader(label, list(SUFFIXES), key=key, on_change=_take_upload, args=(key,))


@st.cache_data(max_entries=8, show_spinner=False)
def _grid(name: str, entry: str, content: bytes, coordinates: tuple[str, ...]) -> Grid:
    return read_grid(name, TableEntry.model_validate_json(entry), content, coordinates)


def tables() -> bool:
    """Draws a box for each table that the text names, and returns whether all have been read. It opens no path."""
    shown = draft.current()
    named, coordinates = named_tables(shown.work.text)
    are_read = True
    for name, entry in named.items():
        held = shown.work.grids.get(name)
        is_read = held is not None and held.reading == entry.reading
        label = escaping.markdown(f"Table {name}: {'replace' if is_read else 'upload'} {entry.table}")
        key = f"table-{shown.version}-{name}-{entry.table}"  # Other work, or another file, gets an empty box.
        file = st.file_uploader(label, key=key, max_upload_size=MAX_BYTES // 10**6)
        try:
            if file and (grid := _grid(name, entry.model_dump_json(), file.getvalue(), coordinates)) != held:
                draft.update(grids=shown.work.grids | {name: grid})
                st.rerun()  # The browser's copy of the draft was sent earlier in this rerun.
        except InputError as error:
            elements.error(str(error))
            is_read = False
        are_read &= is_read
    return are_read


def _stored_rows(key: str | None, view: View) -> Observations | None:
    if key and key == view.setup.experiment.observations:
        return view.setup.observations
    try:
        return workspace().observations(key) if key else None
    except InputError:  # No run holds them.
        return None


def _read(upload: Upload, chosen: Measurements, problem: Problem) -> Observations:
    """Shows the file's questions and preview. What was read is noted, so that a run can stand in for a lost file."""
    assert upload.file
    rows = read_upload(upload, upload.file, problem)
    noted = chosen.replace(title=problem.title, key=rows.key if rows else None, layout=draft.layout_of(problem))
    if noted != chosen:
        draft.update(measurements=noted)
        st.rerun()  # The browser's copy of the draft was sent earlier in this rerun.
    if not rows:
        raise InputError("First settle the measurements, below.")
    return rows


def observations(problem: Problem, view: View, alerts: DeltaGenerator) -> Observations | None:
    """The rows to train `problem` with, or None if the draft has no measurements.

    If they cannot be used yet it raises `InputError`, with no message if it has said why in `alerts`.
    """
    chosen = draft.current().work.measurements
    if not chosen:
        return None
    upload = _upload(chosen.upload_id) if chosen.upload_id else Upload()
    stored = None if upload.file else _stored_rows(chosen.key, view)
    with alerts:
        if not upload.file and not stored:
            elements.warning(f"{chosen.name} was lost: the server no longer holds it. Upload it again, or remove it.")
            raise InputError
        if stored and chosen.layout != draft.layout_of(problem):
            elements.warning(f"{chosen.name} was read for another domain or fields. Upload it again, or remove it.")
            raise InputError
        if chosen.title not in (None, problem.title):
            elements.warning(f"{chosen.name} was chosen for “{chosen.title}”. Is it for “{problem.title}” too?")
            confirmed = chosen.replace(title=problem.title)
            st.button("Yes, use it here", on_click=draft.update, kwargs={"measurements": confirmed})
            raise InputError
    if not stored:
        return _read(upload, chosen, problem)
    elements.warnings(stored.warnings)
    return stored


def name_data(rows: Observations | None) -> None:
    """Says which measurements the button beside it will use, and offers to remove them."""
    chosen = draft.current().work.measurements
    elements.data_in_use(chosen.name if chosen else None, rows)
    if chosen:
        st.button("Remove it", on_click=draft.update, kwargs={"measurements": None}, type="tertiary")


def prior_share() -> float:
    """Draws the choice of how much of the labels the prior trains on, and returns that share."""
    shown = draft.current()
    shares = sorted({*_PRIOR_SHARES, shown.work.prior_labels})
    key = f"prior-labels-{shown.version}"  # Other work gets a new widget, which starts at that work's share.
    st.radio(
        "Labels that the prior trains on",
        shares,
        index=shares.index(shown.work.prior_labels),
        format_func=lambda share: f"{100 * share:g}%" if share else "None",
        key=key,
        help="With none, it learns from the equations alone. Give it some when a condition is missing, or a field has "
        "no equation. No bound or test then uses those labels, and any unknowns are fitted with the weights.",
        on_change=lambda: draft.update(prior_labels=st.session_state[key]),
        horizontal=True,
    )
    return shown.work.prior_labels
