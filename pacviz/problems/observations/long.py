"""Observations in named columns or arrays: a long table with a row for each point, or a grid with its axes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations import grids
from pacviz.problems.observations.choices import check_limit, first_few
from pacviz.problems.observations.columns import assign, may_be_a_field
from pacviz.problems.observations.conversion import COMPLEX_PART, to_numbers
from pacviz.problems.observations.dates import date_beside, to_times
from pacviz.problems.observations.roles import QUANTITY, Roles
from pacviz.problems.observations.table import Column, Rows, Table

_MOST_QUANTITIES = 50


def _unstacked(table: Table, answers: dict[str, str], roles: Roles) -> tuple[Table, dict[str, str]]:
    """A table of name, time and value with a new column for each name, and the answers that refer to those.

    The columns of names and values are emptied, so that the others keep their places. Any other table is left alone.
    """
    columns = list(table.columns)
    if roles.only_field or any(roles.of(column.name) in roles.fields for column in columns):
        return table, answers

    def names_quantities(column: Column) -> bool:
        names_a_field = any(roles.of(cell) in roles.fields for cell in set(column.first_filled))
        return column.is_text and not column.first_values and (names_a_field or bool(QUANTITY.fullmatch(column.name)))

    name_columns = list(filter(names_quantities, columns))
    value_columns = [column for column in columns if may_be_a_field(column, roles)]
    value_columns = [column for column in value_columns if Roles().of(column.name) == "u"] or value_columns
    if len(name_columns) != 1 or len(value_columns) != 1:
        return table, answers
    names, values = name_columns[0], value_columns[0]
    quantities = pd.unique(names.cells.ravel())
    place = columns.index(values) + 1
    chosen = [field for field in roles.fields if answers.get(field) in (values.name, str(place), f"#{place}")]
    is_taken_whole = not set(chosen) <= set(quantities) or f"{names.name}=" in answers.get("rows", "")
    if is_taken_whole or len(quantities) > _MOST_QUANTITIES or names.cells.shape != values.cells.shape:
        return table, answers
    blank = "" if values.is_text else np.nan
    for column in (names, values):
        columns[columns.index(column)] = Column(column.name, np.full(column.cells.shape, np.nan))
    columns += [Column(name, np.where(names.cells == name, values.cells, blank)) for name in quantities]
    return replace(table, columns=columns), answers | {field: field for field in chosen}


def _stacked(
    numbers: dict[str, Floats], chosen: dict[str, int], orientation: str | None, roles: Roles
) -> tuple[Floats, Floats]:
    """The rows, and each one's index in its arrays. Fields with coordinates of their own get rows of their own."""
    fields = [field for field in roles.fields if field in chosen]
    sharing: dict[tuple[int, ...], list[str]] = {}  # the fields, by the columns of their coordinates
    for field in fields:
        sharing.setdefault(tuple(chosen[_key(axis, field, chosen)] for axis in roles.coordinates), []).append(field)
    blocks = []
    for group in sharing.values():
        axes = {axis: numbers[_key(axis, group[0], chosen)] for axis in roles.coordinates}
        points, values = grids.flattened(axes, {field: numbers[field] for field in group}, orientation)
        blank = np.full(len(points[0]), np.nan)
        blocks.append(np.column_stack([*points, *(values.get(field, blank) for field in fields)]))
    return np.vstack(blocks), np.concatenate([np.arange(len(block)) for block in blocks])


def _key(axis: str, field: str, chosen: dict[str, int]) -> str:
    return f"{axis}@{field}" if f"{axis}@{field}" in chosen else axis


def _sources(table: Table, chosen: dict[str, int], roles: Roles) -> dict[str, str]:
    fields = [field for field in roles.fields if field in chosen]
    sources = {}
    for axis in roles.coordinates:
        indices = {field: chosen[_key(axis, field, chosen)] for field in fields}
        if len(set(indices.values())) == 1:
            sources[axis] = table.title(indices[fields[0]])
        else:
            sources[axis] = "; ".join(f"{table.title(index)} for {field}" for field, index in indices.items())
    return sources | {field: table.title(chosen[field]) for field in fields}


def _warnings(table: Table, chosen: dict[str, int], answers: dict[str, str], roles: Roles) -> list[str]:
    warnings = [
        f"{role} was taken from column {index + 1}, which seems only to count the rows."
        for role, index in chosen.items()
        if table.columns[index].is_counter and not roles.of(table.columns[index].name)
    ]
    field = roles.only_field
    if field and field not in answers and roles.of(source := table.title(chosen[field])) != field:
        warnings.append(f"{field} was taken from {shorten(source)}, the only column that could be it.")
    return warnings


def read_long(table: Table, answers: dict[str, str], orientation: str | None, roles: Roles) -> Rows:
    """The observations in the columns that are named as the coordinates and fields, or that `answers` choose."""
    if len(table.columns) < len(roles.needed):
        held = f"only {first_few([shorten(name) for name in table.names])}" if table.names else "no numbers"
        raise InputError(f"The file has {held}, and needs {', '.join(roles.needed)}.")
    names = answers | {role: part[2] for role, answer in answers.items() if (part := COMPLEX_PART.fullmatch(answer))}
    table, names = _unstacked(table, names, roles)
    chosen = assign(table.columns, names, roles)
    columns = {role: table.columns[index] for role, index in chosen.items()}
    check_limit(max(column.cells.size for column in columns.values()))
    sources = _sources(table, chosen, roles)
    unused = table.others(set(chosen.values()))
    if "t" in columns and (date := date_beside(columns["t"], unused)):
        sources["t"] = f"{date.name} and {sources['t']}"
        columns["t"] = Column(sources["t"], date.cells + " " + columns["t"].cells)
        unused.remove(date)

    numbers, since = to_times({role: each for role, each in columns.items() if role.partition("@")[0] == "t"}, answers)
    if since:
        sources["t"] += since
    numbers |= to_numbers({role: column for role, column in columns.items() if role not in numbers}, answers)
    bad_cells = (str(cell) for role, column in columns.items() for cell in column.cells[np.isinf(numbers[role])])
    rows, indices = _stacked(numbers, chosen, orientation, roles)
    shapes = {column.cells.shape for column in columns.values()}
    labels = [column for column in unused if shapes == {column.cells.shape}] + table.labels
    shape = max(shapes, key=len)
    return Rows(
        numbers=rows,
        places=indices if table.places is None else table.places[indices],
        layout=f"a grid of {' × '.join(f'{size:,}' for size in shape)} values" if len(shape) > 1 else "a long table",
        sources=sources,
        unit=table.unit,
        names=table.names,
        unused=[column.name for column in unused],
        labels=[Column(label.name, label.cells.ravel()[indices]) for label in labels],
        warnings=[*table.warnings, *_warnings(table, chosen, answers, roles)],
        bad_cell=next(bad_cells, ""),
    )
