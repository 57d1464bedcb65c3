"""A table's observations. It is long (a row each), or wide (a column per time or position)."""

from dataclasses import replace
from itertools import islice

from pacviz.common.errors import InputError, shorten
from pacviz.common.formatting import counted
from pacviz.problems.observations.body import is_text, read_body
from pacviz.problems.observations.cells import Sheet, is_number
from pacviz.problems.observations.choices import COUNTS, Choices, Label, Raw, Roles
from pacviz.problems.observations.columns import Starts, assign, is_counter
from pacviz.problems.observations.dividers import labels_between
from pacviz.problems.observations.heading import find_heading
from pacviz.problems.observations.parts import is_harmless, is_parameter
from pacviz.problems.observations.wide import may_be_wide, read_wide, wide_labels

_FIRST_ROWS = 200


def further_axis(unused: list[str], roles: Roles) -> list[str]:
    others = [name for name in unused if roles.is_further_axis(name)]
    return [f"The column {shorten(name)} looks like a further coordinate, and is not used." for name in others[:1]]


def _long(sheet: Sheet, start: int, names: list[str], starts: Starts, choices: Choices, roles: Roles) -> Raw:
    if len(names) < len(roles.needed):
        needs = f"{COUNTS[len(roles.needed)]}: {', '.join(roles.needed)}"
        raise InputError(f"The table has {counted(len(names), 'column')}, and needs {needs}.")
    chosen = assign(names, starts, choices.mapping(roles, names), roles)
    sheet.check_size(start, 1)
    raw = read_body(sheet, start, sheet.cells(start, len(names), list(chosen.values())))
    raw.warnings += further_axis([name for index, name in enumerate(names) if index not in chosen.values()], roles)
    for role in (role for role, index in chosen.items() if is_counter(names[index], starts[index])):
        raw.warnings.append(f"{role} was taken from column {chosen[role] + 1}, which seems only to count the rows.")
    columns = {role: names[index] or f"column {index + 1}" for role, index in chosen.items()}
    return replace(raw, layout="a long table", columns=columns, names=names)


def _labels_beside(sheet: Sheet, start: int, width: int, unused: dict[int, str], raw: Raw) -> list[Label]:
    cells = sheet.cells(start, width, list(unused), as_text=True)[raw.places - start - 1]
    return [Label(name, column) for name, column in zip(unused.values(), cells.T, strict=True)]


def read_table(sheet: Sheet, choices: Choices, roles: Roles) -> Raw:
    names, start, warnings = find_heading(sheet, roles, may_be_wide(choices, roles) and bool(choices.orientation))
    if not (rows := list(islice((row for _, row in sheet.rows(start) if not is_text(row)), _FIRST_ROWS))):
        raise InputError("There are no rows of numbers below the header.")
    starts = [[row[i] for row in rows if i < len(row) and is_number(row[i])] for i in range(len(names))]
    if labels := wide_labels(names, choices, roles):
        raw = read_wide(sheet, start, names, starts, labels, choices, roles)
    else:
        raw = _long(sheet, start, names, starts, choices, roles)
    # A column whose first cells nearly all differ is a count or a measurement, and is not worth parsing.
    unused = {
        index: name
        for index, name in enumerate(name or f"column {place}" for place, name in enumerate(names, start=1))
        if not (index in labels or is_harmless(name, roles) or roles.is_further_axis(name))
        and name not in raw.columns.values()
        and (is_parameter(name, roles) or len(set(starts[index])) < 0.9 * _FIRST_ROWS)
    }
    beside = _labels_beside(sheet, start, len(names), unused, raw) if unused else []
    between = labels_between(sheet, start, names, raw, roles)
    return replace(raw, warnings=warnings + raw.warnings, labels=beside + raw.labels + between)
