"""The chosen columns as floats, whether they hold text, dates or complex numbers."""

import re
from typing import NamedTuple

import numpy as np

from pacviz.common.errors import shorten
from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.observations import dates
from pacviz.problems.observations.cells import to_numbers
from pacviz.problems.observations.choices import ChoiceError, Choices, check_limit
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Column

COMPLEX_PART = re.compile(r"(real|imag|abs)\((.+)\)")  # as in --columns u=real(psi)


class Converted(NamedTuple):
    numbers: dict[str, Floats]  # by role, with NaN for a blank and infinity for a cell that is not a number
    since: str  # such as ", in days since 2021-03-01", if t held dates
    bad_cell: str  # the first that is not a number, if any


def _real(role: str, column: Column, answer: str) -> Floats:
    cells = column.cells
    if column.is_temporal:
        return np.full(cells.shape, np.inf)
    if part := COMPLEX_PART.fullmatch(answer):
        return getattr(np, part[1])(cells).astype(float)
    if np.iscomplexobj(cells) and np.any(cells.imag):
        options = [f"{each}({column.name})" for each in ("real", "imag", "abs")]
        some = counted(int(np.count_nonzero(cells.imag)), "complex value")
        cause = f"{shorten(column.name)} has {some}, with imaginary parts up to {abs(cells.imag).max():.2g}."
        advice = f"Choose a part with --columns {' or '.join(f'{role}={option}' for option in options)}."
        raise ChoiceError(cause, advice, "quantity", options)
    return cells.real.astype(float)


def _joined(columns: dict[str, Column]) -> Column:
    """Several columns as one, so that they share one decimal mark, or one order of day and month."""
    cells = [column.cells.ravel() for column in columns.values()]
    if len({each.dtype.kind for each in cells}) > 1:
        cells = [each.astype(str).astype(object) for each in cells]
    return Column(next(iter(columns.values())).name, np.concatenate(cells))


def _split(numbers: Floats, columns: dict[str, Column]) -> dict[str, Floats]:
    """Undoes `_joined`."""
    ends = np.cumsum([column.cells.size for column in columns.values()])
    parts = zip(columns.items(), np.split(numbers, ends[:-1]), strict=True)
    return {role: part.reshape(column.cells.shape) for (role, column), part in parts}


def convert(columns: dict[str, Column], choices: Choices, roles: Roles) -> Converted:
    """Each role's column as floats of the same shape."""
    for column in columns.values():
        check_limit(column.cells.size)
    numbers: dict[str, Floats] = {}
    since = ""
    times = {role: column for role, column in columns.items() if role.partition("@")[0] == "t"}
    if times and (dated := dates.to_times(_joined(times), choices, roles)):
        numbers = _split(dated[0], times)
        since = dated[1]
    if text := {role: column for role, column in columns.items() if column.is_text and role not in numbers}:
        numbers |= _split(to_numbers(_joined(text).cells), text)
    answers = choices.answers(roles)
    numbers |= {role: _real(role, each, answers.get(role, "")) for role, each in columns.items() if role not in numbers}
    bad_cells = (str(cell) for role, column in columns.items() for cell in column.cells[np.isinf(numbers[role])])
    return Converted(numbers, since, next(bad_cells, ""))
