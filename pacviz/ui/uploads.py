"""Uploading observations: preview what was read, and ask about whatever is ambiguous."""

from typing import Any

import streamlit as st

from pacviz.common import escaping
from pacviz.common.errors import InputError
from pacviz.experiments.splits import row_counts
from pacviz.problems.observations import SUFFIXES, ChoiceError, Choices, Reading, read_content
from pacviz.problems.observations.choices import MAX_ROWS
from pacviz.problems.problem import Problem
from pacviz.report.figures.observations import measured
from pacviz.report.tables import Table
from pacviz.settings import Sizes
from pacviz.ui import elements, rights


def _read(file: Any, choices: Choices, problem: Problem) -> Reading | InputError:
    """The last outcome is kept, since a large file takes seconds to read."""
    inside = problem.domain.inside
    request = (file.file_id, choices, problem.coordinates, problem.fields, problem.box, inside and inside.spelling)
    if st.session_state.get("reading", (None,))[0] != request:
        try:
            outcome: Reading | InputError = read_content(file.name, file.getvalue(), choices, problem)
        except InputError as error:
            outcome = error
        st.session_state["reading"] = (request, outcome)
    return st.session_state["reading"][1]


def _ask(questions: dict[str, list[str]], tag: str, problem: Problem) -> Choices:
    mapping, orientation, drop = {}, None, False
    with st.container(horizontal=True):
        if "sheet" in questions and (name := st.selectbox("Sheet", questions["sheet"], None, key=f"sheet-{tag}")):
            mapping["sheet"] = name
        for field in problem.fields if "quantity" in questions else ():
            label = f"Which quantity is {escaping.markdown(field)}"
            if name := st.selectbox(label, questions["quantity"], None, key=f"quantity-{field}-{tag}"):
                mapping[field] = name
        names = questions.get("columns", [])
        for role in (*problem.coordinates, *problem.fields) if names else ():
            labels = [f"{place}. {name}" for place, name in enumerate(names, start=1)]
            label, key = f"Column of {escaping.markdown(role)}", f"column-{role}-{tag}"
            if column := st.selectbox(label, labels, None, key=key, placeholder="by its name"):
                mapping[role] = column.partition(".")[0]
    if "orientation" in questions:
        meanings = {
            order: f"Each row is one {order[0]}" if len(order) == 2 else f"Its axes are {', '.join(order)}"
            for order in questions["orientation"]
        }
        orientation = st.radio(
            "Orientation", meanings, None, meanings.__getitem__, f"orientation-{tag}", horizontal=True
        )
    if "rows" in questions:
        drop = st.checkbox("Leave out the rows that cannot be used", key=f"drop-{tag}")
    return Choices(columns=mapping, orientation=orientation, drop_bad_rows=drop)


def fields_of(reading: Reading, problem: Problem) -> list[str]:
    """Those that were measured, in the order of their columns."""
    return [name for name in problem.fields if name in reading.columns]


def _preview(reading: Reading, problem: Problem) -> None:
    counts = row_counts(len(reading.rows), Sizes())
    shares = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    elements.text(
        f"{reading.name}: {len(reading.rows):,} observations, read as {reading.layout}. They are split at random: "
        f"{shares}."
    )
    for warning in reading.warnings:
        elements.warning(warning)
    table, chart = st.columns(2, gap="medium")
    with table:
        headings = [f"{role}, from {origin[:30]}" for role, origin in reading.columns.items()]
        elements.table(Table(headings, [[f"{value:.12g}" for value in row] for row in reading.rows[:7]]))
        elements.note(
            "Units must be the problem's own: none are converted. "
            "Noise in the measurements sets a floor under the data risk."
        )
    with chart:
        place, names = st.container(), fields_of(reading, problem)
        name = st.radio("Field shown", names, format_func=escaping.markdown, horizontal=True) if names[1:] else names[0]
        points, values = reading.rows[:, : -len(names)], reading.rows[:, list(reading.columns).index(name)]
        elements.chart(*measured(problem, points, name, values), "upload", name, place=place)


def observations(problem: Problem) -> tuple[Reading | None, bool]:
    """The rows, and whether training may go ahead: it may with no file, but not with one that is unsettled."""
    rights.require_owner()
    file = st.file_uploader(f"Measurements, if you have any (up to {MAX_ROWS:,})", list(SUFFIXES))
    if not file:
        st.session_state.pop("reading", None)
        return None, True
    # Answers for one problem's coordinates and fields mean nothing for another's.
    tag = "-".join([file.file_id, *problem.coordinates, *problem.fields])
    questions: dict[str, list[str]] = st.session_state.setdefault(f"questions-{tag}", {})
    outcome = _read(file, _ask(questions, tag, problem), problem)
    raised: dict[str, list[str]] = {outcome.question: outcome.names} if isinstance(outcome, ChoiceError) else {}
    if isinstance(outcome, Reading) and outcome.names:
        raised = {"columns": outcome.names}  # they can be mapped even when nothing is ambiguous
    if any(questions.get(question) != names for question, names in raised.items()):
        questions |= raised
        st.rerun()
    try:
        if isinstance(outcome, InputError):
            raise outcome
        _preview(outcome, problem)
    except InputError as error:
        elements.error(str(error))
        return None, False
    return outcome, True
