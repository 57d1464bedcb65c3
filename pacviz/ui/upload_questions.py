"""Reading an uploaded file: preview what was read, and ask about whatever is ambiguous."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pacviz.common import escaping
from pacviz.common.errors import InputError
from pacviz.experiments.splits import Observations
from pacviz.problems.observations import ChoiceError, Choices, Reading, read_content
from pacviz.problems.observations.choices import ALL, first_few
from pacviz.problems.problem import Problem
from pacviz.report.figures.observations import measured
from pacviz.report.tables import Table
from pacviz.ui import elements

_ADVICE = {
    "columns": "Choose the columns below.",
    "quantity": "Choose the quantity below.",
    "orientation": "Choose the orientation below.",
    "sheet": "Choose the sheet below.",
    "side": "Export along one line, or choose the coordinate's column below.",
    "part": "These may be different experiments: choose below.",
    "rows": "Correct the file, or tick the box below.",
}
_MOST_COLUMNS_SHOWN = 12


@dataclass
class Upload:
    """A tab's file and what was said of it. Streamlit forgets a widget that is not drawn, and all on a reload."""

    file: UploadedFile | None = None
    questions: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # for each set of coordinates and fields
    answers: dict[str, Any] = field(default_factory=dict)  # by the widgets' keys

    def hold(self, file: UploadedFile | None) -> None:
        self.file, self.questions, self.answers = file, {}, {}
        st.session_state.pop("reading", None)

    def ask(self, widget: Callable[..., Any], key: str, *arguments: Any, **options: Any) -> Any:
        if key in self.answers:
            st.session_state.setdefault(key, self.answers[key])
        self.answers[key] = widget(*arguments, key=key, **options)
        return self.answers[key]


def row_layout(problem: Problem) -> tuple[object, ...]:
    """All of a problem that decides which rows suit it."""
    inside = problem.domain.inside
    return problem.coordinates, problem.fields, problem.box, inside and inside.spelling


def _fields_of(reading: Reading, problem: Problem) -> list[str]:
    """Those that were measured, in the order of their columns."""
    return [name for name in problem.fields if name in reading.columns]


def _read(file: UploadedFile, choices: Choices, problem: Problem) -> tuple[Reading, Observations] | InputError:
    """The last outcome is kept, since a large file takes seconds to read."""
    request = (file.file_id, choices, row_layout(problem), list(problem.parameters))
    if st.session_state.get("reading", (None,))[0] != request:
        try:
            reading = read_content(file.name, file.getvalue(), choices, problem)
            rows = Observations.of(reading.name, reading.rows, reading.warnings, _fields_of(reading, problem))
            st.session_state["reading"] = request, (reading, rows)
        except InputError as error:
            st.session_state["reading"] = request, error
    return st.session_state["reading"][1]


def _numbered(names: list[str]) -> list[str]:
    return [f"{place}. {name or 'unnamed'}" for place, name in enumerate(names, start=1)]


def _spaced(option: str) -> str:
    """The terminal's u@D=1 is u, D = 1."""
    return option.replace("@", ", ").replace("=", " = ")


def _ask_if_grid(upload: Upload, tag: str) -> str | None:
    """A table with no headings may hold an observation in each row, or be a grid. If a grid, its orientation."""
    if not (orders := upload.questions[tag].get("grid")):
        return None
    meanings = {"": "No"} | {order: f"Yes, each row is one {order[0]}" for order in orders}
    label = "Is it a grid, whose first row and first column are its axes?"
    return upload.ask(st.radio, f"grid-{tag}", label, meanings, 0, meanings.__getitem__, horizontal=True) or None


def _ask(upload: Upload, tag: str, problem: Problem) -> Choices:
    questions = upload.questions.setdefault(tag, {})
    mapping: dict[str, str] = {}
    orientation, drop = _ask_if_grid(upload, tag), False

    def pick(role: str, question: str, label: str, spell: Callable[[str], str] = str) -> None:
        key, names = f"{question}-{role}-{tag}", questions.get(question)
        if names and (name := upload.ask(st.selectbox, key, label, names, None, spell, width=320)):
            mapping[role] = name

    with st.container(horizontal=True):
        pick("sheet", "sheet", "Sheet")
        pick(problem.coordinates[0], "side", "Column of the coordinate")
        pick("rows", "part", "Which to use", lambda name: "All, as one experiment" if name == ALL else _spaced(name))
        for role in problem.fields:
            pick(role, "quantity", f"Which quantity is {escaping.markdown(role)}?", _spaced)
        labels = [] if orientation else _numbered(questions.get("columns", []))
        for role in (*problem.coordinates, *problem.fields) if labels else ():
            label, key = f"Column of {escaping.markdown(role)}", f"column-{role}-{tag}"
            if column := upload.ask(st.selectbox, key, label, labels, None, placeholder="Automatic"):
                mapping[role] = f"#{column.partition('.')[0]}"
    if "orientation" in questions:
        meanings = {
            order: f"Each row is one {order[0]}" if len(order) == 2 else f"Its axes are {', '.join(order)}"
            for order in questions["orientation"]
        }
        key = f"orientation-{tag}"
        orientation = upload.ask(st.radio, key, "Orientation", meanings, None, meanings.__getitem__, horizontal=True)
    if "rows" in questions:
        drop = upload.ask(st.checkbox, f"drop-{tag}", "Leave out the rows that cannot be used")
    return Choices(columns=mapping, orientation=orientation, drop_bad_rows=drop)


def _in_the_apps_words(error: InputError) -> str:
    if not isinstance(error, ChoiceError):
        return str(error)
    if error.as_grid:
        return f"{error.cause} Choose the columns below, or say that it is a grid."
    return f"{error.cause} {_ADVICE[error.question]}" if error.names or error.question == "rows" else error.cause


def _first_numbers(error: ChoiceError) -> None:
    """A line for each column, since a phone has no room for them side by side."""
    columns = zip(_numbered([name[:30] for name in error.names]), error.starts[:_MOST_COLUMNS_SHOWN], strict=False)
    rows = [[label, first_few(start, 2) or "no list of numbers"] for label, start in columns]
    elements.table(Table(["Column", "Its first numbers"], rows), st.container(width=480))


def _preview(reading: Reading, problem: Problem) -> None:
    elements.text(f"{reading.name}: {len(reading.rows):,} observations, read as {reading.layout}.")
    elements.warnings(reading.warnings)
    table, chart = st.columns(2, gap="medium")
    with table:
        headings = [role if name == role else f"{role}, from {name[:30]}" for role, name in reading.columns.items()]
        elements.table(Table(headings, [[f"{value:.12g}" for value in row] for row in reading.rows[:7]]))
        elements.note(
            "Units must be the problem's own: none are converted. "
            "Noise in the measurements sets a floor under the data risk."
        )
    with chart:
        place, names = st.container(), _fields_of(reading, problem)
        name = st.radio("Field shown", names, format_func=escaping.markdown, horizontal=True) if names[1:] else names[0]
        points, values = reading.rows[:, : -len(names)], reading.rows[:, list(reading.columns).index(name)]
        elements.chart(*measured(problem, points, name, values), "upload", name, place=place)


def read_upload(upload: Upload, file: UploadedFile, problem: Problem) -> Observations | None:
    """Shows the questions and the preview. Returns None while a question or an error stands."""
    # Answers for one problem's coordinates and fields mean nothing for another's.
    tag = "-".join([file.file_id, *problem.coordinates, *problem.fields])
    question = st.container()  # above the controls that answer it
    outcome = _read(file, _ask(upload, tag, problem), problem)
    questions = upload.questions[tag]
    raised: dict[str, list[str]] = {outcome.question: outcome.names} if isinstance(outcome, ChoiceError) else {}
    if isinstance(outcome, ChoiceError) and outcome.as_grid:
        raised["grid"] = outcome.as_grid
    if isinstance(outcome, tuple) and outcome[0].names:
        raised = {"columns": outcome[0].names}  # they can be mapped even when nothing is ambiguous
    if "quantity" in raised:  # asked for one field after another, and the earlier answers must stay on offer
        raised["quantity"] = list(dict.fromkeys([*questions.get("quantity", []), *raised["quantity"]]))
    if any(questions.get(kind) != names for kind, names in raised.items()):
        questions |= raised
        st.rerun()
    if isinstance(outcome, InputError):
        with question:
            elements.error(_in_the_apps_words(outcome))
        if isinstance(outcome, ChoiceError) and outcome.starts:
            _first_numbers(outcome)
        return None
    _preview(outcome[0], problem)
    return outcome[1]
