"""A table's observations. It is long (a row each), or wide (a column per time or position)."""

from dataclasses import replace
from itertools import islice

from pacviz.common.errors import InputError, shorten
from pacviz.common.formatting import counted
from pacviz.problems.observations.body import is_text, read_body
from pacviz.problems.observations.cells import Sheet, is_number, to_numbers
from pacviz.problems.observations.choices import COUNTS, Choices, Raw, Roles, stem
from pacviz.problems.observations.columns import (
    Starts,
    assign,
    is_counter,
    names_quantities,
    require_one_quantity,
    require_one_setting,
)
from pacviz.problems.observations.heading import find_heading
from pacviz.problems.observations.wide import may_be_wide, read_wide, wide_labels


def further_axis(unused: list[str], roles: Roles) -> list[str]:
    others = [name for name in unused if roles.is_further_axis(name)]
    return [f"The column {shorten(name)} looks like a further coordinate, and is not used." for name in others[:1]]


def _long(sheet: Sheet, start: int, names: list[str], starts: Starts, choices: Choices, roles: Roles) -> Raw:
    if len(names) < len(roles.needed):
        needs = f"{COUNTS[len(roles.needed)]}: {', '.join(roles.needed)}"
        raise InputError(f"The table has {counted(len(names), 'column')}, and needs {needs}.")
    chosen = assign(names, starts, choices.mapping(roles, names), roles)
    sheet.check_size(start, 1)
    unused = {index: name for index, name in enumerate(names) if index not in chosen.values()}
    for index, name in unused.items():
        if stem(name) in roles.parameters:
            require_one_setting(name, to_numbers(sheet.cells(start, len(names), [index], as_text=True).ravel()))
        elif names_quantities(name) and not starts[index]:
            require_one_quantity(name, sheet.cells(start, len(names), [index], as_text=True).ravel())
    raw = read_body(sheet, start, sheet.cells(start, len(names), list(chosen.values())))
    raw.warnings += further_axis(list(unused.values()), roles)
    for role in (role for role, index in chosen.items() if is_counter(names[index], starts[index])):
        raw.warnings.append(f"{role} was taken from column {chosen[role] + 1}, which seems only to count the rows.")
    columns = {role: names[index] or f"column {index + 1}" for role, index in chosen.items()}
    return replace(raw, layout="a long table", columns=columns, names=names)


def read_table(sheet: Sheet, choices: Choices, roles: Roles) -> Raw:
    names, start, warnings = find_heading(sheet, roles, may_be_wide(choices, roles) and bool(choices.orientation))
    if not (rows := list(islice((row for _, row in sheet.rows(start) if not is_text(row)), 200))):
        raise InputError("There are no rows of numbers below the header.")
    starts = [[row[i] for row in rows if i < len(row) and is_number(row[i])] for i in range(len(names))]
    if labels := wide_labels(names, choices, roles):
        raw = read_wide(sheet, start, names, starts, labels, choices, roles)
    else:
        raw = _long(sheet, start, names, starts, choices, roles)
    return replace(raw, warnings=warnings + raw.warnings)
