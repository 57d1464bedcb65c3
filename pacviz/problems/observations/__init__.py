"""Reading measurements from the files that people have. Nothing is guessed or dropped in silence.

A file or a Python object first becomes a `Table` of named columns (`formats.py`, `arrays.py`). Its layout then gives
`Rows` of numbers (`long.py`, `wide.py`), from which one experiment is chosen (`experiments.py`) and faulty rows are
refused (`faults.py`). Wherever there are two readings, a `ChoiceError` asks the user, whose answers are `Choices`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pacviz.common.errors import InputError, unknown
from pacviz.common.files import read_bytes
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import (
    MAX_BYTES,
    SUFFIXES,
    ChoiceError,
    Choices,
    as_option,
    check_limit,
    quoted,
    with_keywords,
)
from pacviz.problems.observations.roles import Roles, stem
from pacviz.problems.problem import Problem

if TYPE_CHECKING:  # the modules that read need pandas, which is slow to import, so functions import them
    from pacviz.problems.observations.table import Rows, Table

__all__ = ["SUFFIXES", "ChoiceError", "Choices", "Reading", "read_content", "read_data", "read_file", "read_function"]


@dataclass(frozen=True)
class Reading:
    """Observations, and how they were read."""

    name: str  # the file's
    rows: Floats  # the coordinates, then the measured fields. NaN is "not measured", and no row has only that
    layout: str  # such as "a long table"
    columns: dict[str, str]  # those coordinates and fields in order, and where each came from
    names: list[str]  # the columns or arrays that could be chosen instead
    unused: list[str]  # those that were not used, which a warning names too
    warnings: list[str]

    def measured(self, problem: Problem) -> list[str]:
        """The fields that were measured, in the order of their columns."""
        return [name for name in problem.fields if name in self.columns]

    def summary(self) -> dict[str, Any]:
        """What `pacviz observations --json` prints. It shows no single row, since that may be reserved."""
        statistics = {}
        for role, column in zip(self.columns, self.rows.T, strict=True):
            values = column[~np.isnan(column)]
            statistics[role] = {"count": len(values), "min": values.min(), "max": values.max(), "mean": values.mean()}
        about = {"layout": self.layout, "columns": self.columns, "unused": self.unused, "warnings": self.warnings}
        return {"rows": len(self.rows), **statistics, **about}


def _roles(problem: Problem | None, choices: Choices) -> Roles:
    roles = Roles(problem.coordinates, problem.fields, problem.parameters) if problem else Roles()
    if choices.orientation not in (None, *roles.orientations):
        raise unknown("orientation", choices.orientation, roles.orientations)
    return roles


def _rows(table: "Table", choices: Choices, roles: Roles) -> "Rows":
    from pacviz.problems.observations import long, wide

    if headings := wide.wide_headings(table, choices, roles):
        return wide.read_wide(table, headings, choices, roles)
    return long.read_long(table, choices.answers(roles), choices.orientation, roles)


def _read(name: str, table: "Table", choices: Choices, roles: Roles, problem: Problem | None) -> Reading:
    from pacviz.problems.observations import doubts, experiments, faults

    answers = choices.answers(roles)
    found = _rows(table, choices, roles)
    check_limit(len(found.numbers))
    found = experiments.one_experiment(found, answers, roles)
    axes = len(roles.coordinates)
    rows, left_out = faults.usable_rows(found, axes, choices.drop_bad_rows, problem)

    is_measured = [not np.isnan(column).all() for column in rows.T]
    rows = np.ascontiguousarray(faults.joined_by_place(rows[:, is_measured], axes))
    columns = {role: source for (role, source), kept in zip(found.sources.items(), is_measured, strict=True) if kept}
    warnings = [*found.warnings, *left_out, *doubts.doubts(rows, list(columns)[axes:], roles)]
    if found.unused:
        warnings.insert(0, f"Not used: {quoted(found.unused)}.")
    return Reading(name, rows, found.layout, columns, found.names, found.unused, warnings)


def read_content(name: str, content: bytes, choices: Choices, problem: Problem | None = None) -> Reading:
    """The observations in a file's bytes, which must lie in the problem's domain. With no problem: x, t and u."""
    from pacviz.problems.observations.formats import from_content

    roles = _roles(problem, choices)
    return _read(name, from_content(Path(name).suffix.lower(), content, choices, roles), choices, roles, problem)


def read_file(path: Path, choices: Choices, problem: Problem | None = None) -> Reading:
    """The observations in a file, as `read_content` reads them."""
    return read_content(path.name, read_bytes(path, MAX_BYTES), choices, problem)


def read_function(name: str, suffix: str, data: Any, choices: Choices, coordinates: tuple[str, ...]) -> "Rows":
    """A function's rows, from a file's bytes or from data in memory. Its coordinates are those that are named."""
    from pacviz.problems.observations import arrays, formats, wide

    roles = Roles(coordinates, (name,))
    roles.needed = ("a coordinate", name)
    if isinstance(data, bytes):
        table = formats.from_content(suffix, data, choices, roles)
    else:
        table = arrays.from_memory(data, choices, roles)
    headings = [heading for heading in table.names if stem(heading) != "T"]  # which may be a temperature
    named = {*map(roles.suggested_by, headings), *map(roles.mentioned_by, headings), *choices.answers(roles)}
    own = tuple(axis for axis in coordinates if axis in named or axis in (choices.orientation or ""))
    if not own and 1 < len(table.columns) <= len(coordinates):  # too few to hold them all
        example = as_option({coordinates[-1]: "1", name: "2"})
        raise InputError(f"No column is named as {' or '.join(coordinates)}. Say which is which, as in {example}.")
    if not own or (len(own) == 1 and wide.wide_headings(table, choices, roles)):
        own = coordinates
    return _rows(table, choices, Roles(own, (name,)))


def read_data(data: Any, choices: Choices, problem: Problem) -> Reading:
    """The observations in a DataFrame, a mapping of arrays or one array. Errors name keywords in place of options."""
    from pacviz.problems.observations.arrays import from_memory

    try:
        roles = _roles(problem, choices)
        return _read("the data given in Python", from_memory(data, choices, roles), choices, roles, problem)
    except InputError as error:
        message = str(error).replace("The file", "The data").replace("--drop-bad-rows", "drop_bad_rows=True")
        raise InputError(with_keywords(message)) from None
