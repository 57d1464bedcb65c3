"""Which rows can be used, and what to say of the others."""

import numpy as np
import pandas as pd

from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.domain import FEW_DIGITS
from pacviz.problems.observations.cells import explain
from pacviz.problems.observations.choices import ChoiceError, first_few
from pacviz.problems.observations.table import Rows
from pacviz.problems.problem import Problem

_LARGEST = 1e150  # a loss is a square, and floats end near 1e308


def _sentence(which: Floats, cause: str, rows: Rows) -> str:
    places = np.unique(rows.places[which]).tolist()
    unit = rows.unit if len(places) == 1 else f"{rows.unit}s"
    has = "has" if which.sum() == 1 else "have"
    return f"{which.sum():,} of {counted(len(which), 'observation')} {has} {cause} ({unit} {first_few(places)})."


def _faults(rows: Rows, axes: int, measured: Floats, problem: Problem | None) -> list[tuple[Floats, str, str]]:
    """For each kind of fault: the rows that have it, its name, and a sentence that says more."""
    numbers = rows.numbers
    unreadable = measured & (np.isinf(numbers).any(axis=1) | np.isnan(numbers[:, :axes]).any(axis=1))
    readable = measured & ~unreadable
    huge = readable & (abs(numbers) > _LARGEST).any(axis=1)
    faults = [
        (unreadable, "a cell that is missing or not a finite number", explain(rows.bad_cell) if rows.bad_cell else ""),
        (huge, "a number too large to be squared", f"The limit is {_LARGEST:g}."),
    ]
    if problem and readable.any():
        for index, (axis, (low, high)) in enumerate(zip(problem.coordinates, problem.box, strict=True)):
            column = numbers[:, index]
            span = f"The file's {axis} runs from {column[readable].min():.12g} to {column[readable].max():.12g}."
            outside = readable & problem.domain.outside(index, column)
            faults.append((outside, f"{axis} outside the domain [{low:.12g}, {high:.12g}]", span))
        if inside := problem.domain.inside:
            in_box = readable & ~np.any([which for which, _, _ in faults], axis=0)
            cut_away = in_box & ~problem.domain.contains(numbers, FEW_DIGITS)
            faults.append((cut_away, f"a place outside the domain {inside.text}", ""))
    return [fault for fault in faults if fault[0].any()]


def usable_rows(rows: Rows, axes: int, drop_bad_rows: bool, problem: Problem | None) -> tuple[Floats, list[str]]:
    """The rows with a measurement and no fault, and warnings of the others. The first `axes` columns are places."""
    measured: Floats = np.asarray(~np.isnan(rows.numbers[:, axes:]).all(axis=1))
    usable = measured.copy()
    sentences = []
    for which, cause, detail in _faults(rows, axes, measured, problem):
        usable &= ~which
        sentences.append(f"{_sentence(which, cause, rows)} {detail}".strip())
    if not usable.any():
        cause = " ".join(sentences) or "No row has a measured value."
        raise ChoiceError(f"No row can be used. {cause}", "", "columns", rows.names)
    if sentences and not drop_bad_rows:
        them = "it" if (measured & ~usable).sum() == 1 else "them"
        advice = f"Correct {them}, or leave {them} out with --drop-bad-rows."
        raise ChoiceError(" ".join(sentences), advice, "rows", rows.names)
    blank = ~measured & ~np.isnan(rows.numbers).all(axis=1)
    if blank.any():
        sentences.append(_sentence(blank, "no measured value", rows))
    return rows.numbers[usable], [f"Left out: {sentence}" for sentence in sentences]


def joined_by_place(numbers: Floats, axes: int) -> Floats:
    """Rows with blanks, joined where they give different fields at one place, so that the layout does not matter."""
    if not np.isnan(numbers).any():
        return numbers
    place = list(range(axes))
    cells = pd.DataFrame(numbers).melt(id_vars=place, var_name="field").dropna()
    # A field's second value at a place goes with the other fields' second values there.
    cells["repeat"] = cells.groupby([*place, "field"]).cumcount()
    joined = cells.pivot_table("value", [*place, "repeat"], "field", aggfunc="first", sort=False)
    return joined.reset_index(place).to_numpy(float)
