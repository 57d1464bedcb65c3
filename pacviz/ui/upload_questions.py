"""Reading an uploaded file: preview what was read, and ask about whatever is ambiguous."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pacviz.common import escaping
from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from pacviz.problems.observations import ChoiceError, Choices, Reading, read_content
from pacviz.problems.observations.choices import ALL, DATE_READINGS, NOT_DATES, SECONDS_IN
from pacviz.problems.problem import Problem
from pacviz.report.figures.observations import measured
from pacviz.report.tables import Table
from pacviz.ui import elements
from pacviz.ui.view import workspace

_ADVICE = {
    "columns": "Choose the columns below.",
    "own": "Choose one column for all below, or one for each field.",
    "part": "These may be different experiments: choose below.",
    "rows": "Correct the file, or tick the box below.",
}
_ROWS_SHOWN = 7
Questions = dict[str, list[str]]  # the options for each kind of question that a file has raised


@dataclass
class Upload:
    """A file and what was said of it. Streamlit forgets a widget that is not drawn, and all of them on a reload."""

    file: UploadedFile | None = None
    questions: dict[str, Questions] = field(default_factory=dict)  # for each set of coordinates and fields
    answers: dict[str, Any] = field(default_factory=dict)  # by the widgets' keys

    def ask(self, widget: Callable[..., Any], key: str, *arguments: Any, **options: Any) -> Any:
        """Draws a Streamlit widget with its earlier answer, and gives its value."""
        if key in self.answers:
            st.session_state.setdefault(key, self.answers[key])
        self.answers[key] = widget(*arguments, key=key, **options)
        return self.answers[key]


def row_layout(problem: Problem) -> tuple[object, ...]:
    """All of a problem that decides which rows suit it."""
    inside = problem.domain.inside
    return problem.coordinates, problem.fields, problem.box, inside and inside.spelling


def _in_words(option: str) -> str:
    """The terminal's u@D=1 is "u, D = 1"."""
    if option == ALL:
        return "All, as one experiment"
    return option.replace(f"@{ALL}", ", all such rows").replace("@", ", ").replace("=", " = ")


@dataclass
class _Form:
    """The controls for the questions that a file has raised so far, for one problem."""

    upload: Upload
    problem: Problem
    tag: str  # ends every widget's key

    @property
    def questions(self) -> Questions:
        return self.upload.questions.setdefault(self.tag, {})

    def _select(self, key: str, label: str, options: list[str], spell: Callable[[str], str] = str, **more: Any) -> Any:
        """A box with nothing chosen at first. It is not drawn if there are no options."""
        if not options:
            return None
        return self.upload.ask(st.selectbox, f"{key}-{self.tag}", label, options, None, spell, width=240, **more)

    def _radio(self, key: str, label: str, meanings: dict[str, str], index: int | None) -> Any:
        return self.upload.ask(st.radio, f"{key}-{self.tag}", label, meanings, index, meanings.get, horizontal=True)

    def _parts(self) -> dict[str, str | None]:
        """Which sheet, decimal mark, rows and quantities are meant."""
        offered = self.questions
        answers = {
            "sheet": self._select("sheet", "Sheet", offered.get("sheet", [])),
            "decimal": self._select("decimal", "Decimal mark", offered.get("decimal", []), str.capitalize),
            "rows": self._select("part", "Which to use", offered.get("part", []), _in_words),
        }
        for name in self.problem.fields:
            label = f"Which quantity is {escaping.markdown(name)}?"
            answers[name] = self._select(f"quantity-{name}", label, offered.get("quantity", []), _in_words)
        return answers

    def _columns(self) -> dict[str, str]:
        roles = [*self.problem.coordinates, *self.problem.fields]
        if "own" in self.questions:
            roles += [f"{axis}@{name}" for axis in self.problem.coordinates for name in self.problem.fields]
        options = [f"{place}. {name or 'unnamed'}" for place, name in enumerate(self.questions.get("columns", []), 1)]
        answers = {}
        for role in roles:
            label = f"Column of {escaping.markdown(role.replace('@', ' for '))}"
            if column := self._select(f"column-{role}", label, options, placeholder="Automatic"):
                answers[role] = f"#{column.partition('.')[0]}"
        return answers

    def _dates(self) -> dict[str, str | None]:
        if "dates" not in self.questions:
            return {}
        readings = self.questions["dates"]
        reading = self._select("dates", "They are written as", readings, lambda key: DATE_READINGS[key].capitalize())
        if reading == NOT_DATES:
            return {"dates": reading}
        unit = self._select("unit", "Unit of t", list(SECONDS_IN))
        about = "A date such as 2021-03-01, or a time such as 09:30:00. For whole dates it is otherwise the earliest."
        origin = self.upload.ask(st.text_input, f"origin-{self.tag}", "t = 0 at", help=about, width=240)
        return {"dates": reading, "unit": unit, "origin": origin}

    def draw(self) -> Choices:
        """Draws the controls, and gives what they say."""
        orientation = None
        if orders := self.questions.get("grid"):
            meanings = {"": "No"} | {order: f"Yes, each row is one {order[0]}" for order in orders}
            label = "Is it a grid, whose first row and first column are its axes?"
            orientation = self._radio("grid", label, meanings, 0) or None
        with st.container(horizontal=True):
            answers = self._parts() | self._dates()
            if not orientation:
                answers |= self._columns()
        if orders := self.questions.get("orientation"):
            meanings = {
                order: f"Each row is one {order[0]}" if len(order) == 2 else f"Its axes are {', '.join(order)}"
                for order in orders
            }
            orientation = self._radio("orientation", "Orientation", meanings, None)
        label = "Leave out the rows that cannot be used"
        drop = "rows" in self.questions and self.upload.ask(st.checkbox, f"drop-{self.tag}", label)
        given = {key: answer for key, answer in answers.items() if answer}
        return Choices(columns=given, orientation=orientation, drop_bad_rows=drop)


def _read(file: UploadedFile, choices: Choices, problem: Problem) -> tuple[Reading, Observations] | InputError:
    """The last outcome is kept, since a large file takes seconds to read."""
    request = (file.file_id, choices, row_layout(problem), list(problem.parameters))
    if st.session_state.get("reading", (None,))[0] != request:
        try:
            reading = read_content(file.name, file.getvalue(), choices, problem)
            observations = Observations.of(reading.name, reading.rows, reading.warnings, reading.measured(problem))
            st.session_state["reading"] = request, (reading, observations)
        except InputError as error:
            st.session_state["reading"] = request, error
    return st.session_state["reading"][1]


def _raised(outcome: tuple[Reading, Observations] | InputError, earlier: Questions) -> Questions:
    """The questions that need a control after this outcome."""
    if isinstance(outcome, tuple):  # columns can be chosen even when nothing is ambiguous
        return {"columns": outcome[0].names} if outcome[0].names else {}
    if not isinstance(outcome, ChoiceError):
        return {}
    raised = {str(outcome.question): outcome.names}
    if outcome.question == "own":
        raised["columns"] = outcome.names
    if outcome.question in ("quantity", "part"):  # asked again and again, and earlier answers must stay on offer
        raised[outcome.question] = list(dict.fromkeys([*earlier.get(outcome.question, []), *outcome.names]))
    if outcome.as_grid:
        raised["grid"] = outcome.as_grid
    return raised


def _in_the_apps_words(error: InputError) -> str:
    if not isinstance(error, ChoiceError):
        return str(error)
    if error.as_grid:
        return f"{error.cause} Choose the columns below, or say that it is a grid."
    has_control = error.names or error.question in ("rows", "dates")
    return f"{error.cause} {_ADVICE.get(error.question, 'Answer below.')}" if has_control else error.cause


def _preview(reading: Reading, observations: Observations, problem: Problem) -> None:
    """Shows how the file was read, with none of the rows that could certify. The ledger counts the others as seen."""
    ledger = workspace().ledger
    keeping = bool(ledger.at_stake(observations))
    with contextlib.suppress(InputError):  # Exploring goes on without a ledger.
        ledger.look(observations, keeping)
    hidden = observations.certifying if keeping else observations.parts["reserve"]
    rows = np.delete(observations.rows, hidden, axis=0)
    rows = rows[np.lexsort(rows.T[::-1])]
    elements.text(f"{reading.name}: {len(reading.rows):,} observations, read as {reading.layout}.")
    elements.warnings(reading.warnings)
    if keeping:
        with st.container(horizontal=True, vertical_alignment="center"):
            elements.note(f"{len(hidden):,} rows are hidden here, so that they can still certify a bound.")
            st.button("Show them, and give that up", on_click=ledger.look, args=(observations, False))
    table, chart = st.columns(2, gap="medium")
    with table:
        headings = [role if name == role else f"{role}, from {name[:60]}" for role, name in reading.columns.items()]
        cells = [["" if np.isnan(value) else f"{value:.12g}" for value in row] for row in rows[:_ROWS_SHOWN]]
        elements.table(Table(headings, cells))
        elements.note(
            "Units must be the problem's own: none are converted. "
            "Noise in the measurements sets a floor under the data risk."
        )
    with chart:
        place = st.container()
        name, *others = reading.measured(problem)
        if others:
            name = st.radio("Field shown", [name, *others], format_func=escaping.markdown, horizontal=True)
        points = rows[:, : len(problem.coordinates)]
        values = rows[:, list(reading.columns).index(name)]
        elements.chart(*measured(problem, points, name, values), "upload", name, place=place)


def read_upload(upload: Upload, file: UploadedFile, problem: Problem) -> Observations | None:
    """Shows a file's questions and its preview. Gives its observations, or None while a question or an error stands."""
    # Answers for one problem's coordinates and fields mean nothing for another's.
    form = _Form(upload, problem, tag="-".join([file.file_id, *problem.coordinates, *problem.fields]))
    above_the_controls = st.container()
    outcome = _read(file, form.draw(), problem)
    raised = _raised(outcome, form.questions)
    if any(form.questions.get(kind) != options for kind, options in raised.items()):
        form.questions.update(raised)
        st.rerun()
    if isinstance(outcome, InputError):
        with above_the_controls:
            elements.error(_in_the_apps_words(outcome))
        return None
    _preview(*outcome, problem)
    return outcome[1]
