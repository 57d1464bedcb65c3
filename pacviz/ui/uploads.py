"""Uploading observations: preview what was read, and ask about whatever is ambiguous."""

from typing import Any

import streamlit as st

from pacviz.common.errors import InputError
from pacviz.experiments.splits import row_counts
from pacviz.problems.observations import SUFFIXES, ChoiceError, Choices, Reading, read_content
from pacviz.problems.observations.choices import MAX_ROWS
from pacviz.problems.problem import Problem
from pacviz.report.figures import solution
from pacviz.report.tables import Table
from pacviz.runs import jobs
from pacviz.settings import Sizes
from pacviz.ui import elements


def _read(file: Any, choices: Choices, problem: Problem) -> Reading | InputError:
    """The last outcome is kept, since a large file takes seconds to read."""
    request = (file.file_id, choices, problem.box)
    if st.session_state.get("reading", (None,))[0] != request:
        try:
            outcome: Reading | InputError = read_content(file.name, file.getvalue(), choices, problem)
        except InputError as error:
            outcome = error
        st.session_state["reading"] = (request, outcome)
    return st.session_state["reading"][1]


def _ask(questions: dict[str, list[str]], tag: str, problem: Problem) -> Choices:
    mapping, orientation, drop, field = {}, None, False, problem.fields[0]
    with st.container(horizontal=True):
        for role, question, label in (("sheet", "sheet", "Sheet"), (field, "quantity", f"Which quantity is {field}")):
            if question in questions and (
                name := st.selectbox(label, questions[question], None, key=f"{question}-{tag}")
            ):
                mapping[role] = name
        names = questions.get("columns", [])
        for role in (*problem.coordinates, *problem.fields) if names else ():
            labels = [f"{place}. {name}" for place, name in enumerate(names, start=1)]
            if label_ := st.selectbox(
                f"Column of {role}", labels, None, key=f"{role}-{tag}", placeholder="by its name"
            ):
                mapping[role] = label_.partition(".")[0]
    if "orientation" in questions:
        meanings = {order: f"Each row is one {order[0]}" for order in questions["orientation"]}
        orientation = st.radio(
            "Orientation", meanings, None, meanings.__getitem__, f"orientation-{tag}", horizontal=True
        )
    if "rows" in questions:
        drop = st.checkbox("Leave out the rows that cannot be used", key=f"drop-{tag}")
    return Choices(columns=mapping, orientation=orientation, drop_bad_rows=drop)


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
    legend = "Colour is the value, and the frame is the domain."
    elements.chart(solution.observations_map(problem, reading.rows), legend, "upload", place=chart)


def observations(problem: Problem) -> tuple[Reading | None, bool]:
    """The rows, and whether training may go ahead: it may with no file, but not with one that is unsettled."""
    jobs.refuse_in_classroom()
    file = st.file_uploader(f"Measurements, if you have any (up to {MAX_ROWS:,})", list(SUFFIXES))
    if not file:
        st.session_state.pop("reading", None)
        return None, True
    questions: dict[str, list[str]] = st.session_state.setdefault(f"questions-{file.file_id}", {})
    outcome = _read(file, _ask(questions, file.file_id, problem), problem)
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
