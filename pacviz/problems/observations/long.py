"""Observations in named columns or arrays: a long table with a row for each point, or a grid with its axes."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import ChoiceError, check_limit, quoted
from pacviz.problems.observations.columns import assign, likeliest, may_be_a_field, which_column
from pacviz.problems.observations.conversion import COMPLEX_PART, to_numbers
from pacviz.problems.observations.dates import date_beside, holds_dates, to_times
from pacviz.problems.observations.roles import QUANTITY, Roles
from pacviz.problems.observations.table import Column, Rows, Table

_MOST_QUANTITIES = 50


def _names_quantities(column: Column, roles: Roles) -> bool:
    names_a_field = any(roles.of(cell) in roles.fields for cell in set(column.first_filled))
    return column.is_text and not column.first_values and (names_a_field or bool(QUANTITY.fullmatch(column.name)))


def _unstacked(table: Table, answers: dict[str, str], roles: Roles) -> tuple[Table, dict[str, str]]:
    """A table of name, time and value with a new column for each name, and the answers that are still to be used.

    The columns of names and values are emptied, so that the others keep their places. Any other table is left alone.
    """
    columns = list(table.columns)
    if roles.only_field or any(roles.of(column.name) in roles.fields for column in columns):
        return table, answers
    names = next((column for column in columns if _names_quantities(column, roles)), None)
    if not names or f"{names.name}=" in answers.get("rows", ""):
        return table, answers
    quantities = pd.unique(names.cells.ravel())[: _MOST_QUANTITIES + 1]
    present = [field for field in roles.fields if field in map(roles.of, quantities)]

    offered = [each for each in columns if may_be_a_field(each, roles) and each.cells.shape == names.cells.shape]
    places = {each: columns.index(each) + 1 for each in offered}
    by_answer = {answer: each for each, place in places.items() for answer in (each.name, str(place), f"#{place}")}
    chosen = {field: by_answer[answers[field]] for field in roles.fields if answers.get(field) in by_answer}
    candidates = list(set(chosen.values())) or [each for each in offered if Roles().of(each.name) == "u"] or offered
    if present and len(candidates) > 1 and not chosen:
        axes = {role: index for role, index in likeliest(columns, roles).items() if role in roles.coordinates}
        first = next((index for index in map(columns.index, candidates) if index not in axes.values()), 0)
        cause = f"{shorten(names.name)} says which field each row holds. Which column has the values?"
        raise which_column(cause, columns, answers, roles, axes | dict.fromkeys(present, first))
    if len(candidates) != 1 or not set(chosen) <= set(present) or len(quantities) > _MOST_QUANTITIES:
        return table, answers

    values = candidates[0]
    blank = "" if values.is_text else np.nan
    for column in (names, values):
        columns[columns.index(column)] = Column(column.name, np.full(column.cells.shape, np.nan))
    columns += [Column(name, np.where(names.cells == name, values.cells, blank)) for name in quantities]
    return replace(table, columns=columns), {key: answer for key, answer in answers.items() if key not in chosen}


def _on_grid(axes: dict[str, Floats], field: str, values: Floats, orientation: str | None) -> Floats:
    """`values`, flattened as if its dimensions were in the order of `axes`."""
    shapes = {"".join(order): tuple(axes[name].size for name in order) for order in permutations(axes)}
    fits = [order for order, shape in shapes.items() if tuple(size for size in shape if size != 1) == values.shape]
    if not fits or orientation not in (None, *fits) or any(axis.ndim > 1 for axis in axes.values()):
        given = " and ".join(f"{name} {axis.shape}" for name, axis in axes.items())
        wanted = f" in the orientation {orientation}" if fits and orientation else ""
        raise InputError(f"{field} has the shape {values.shape}, which does not fit {given}{wanted}.")
    if len(set(values.shape)) < values.ndim and not orientation:
        sizes = " × ".join(map(str, values.shape))
        raise ChoiceError.orientation(f"The grid is square ({sizes}), so its shape cannot tell the axes apart.", fits)
    order = orientation or fits[0]
    return values.reshape(shapes[order]).transpose([order.index(name) for name in axes]).ravel()


def _flattened(
    axes: dict[str, Floats], fields: dict[str, Floats], orientation: str | None
) -> tuple[list[Floats], dict[str, Floats]]:
    """The coordinates and the fields as lists. Either all have one shape, or the coordinates are a grid's axes."""
    if len({array.shape for array in (axes | fields).values()}) == 1:
        return [axis.ravel() for axis in axes.values()], {name: values.ravel() for name, values in fields.items()}
    values = {name: _on_grid(axes, name, array, orientation) for name, array in fields.items()}
    return [axis.ravel() for axis in np.meshgrid(*axes.values(), indexing="ij")], values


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
        points, values = _flattened(axes, {field: numbers[field] for field in group}, orientation)
        blank = np.full(len(points[0]), np.nan)
        blocks.append(np.column_stack([*points, *(values.get(field, blank) for field in fields)]))
    return np.vstack(blocks), np.concatenate([np.arange(len(block)) for block in blocks])


def _key(axis: str, field: str, chosen: dict[str, int]) -> str:
    return f"{axis}@{field}" if f"{axis}@{field}" in chosen else axis


def _sources(table: Table, chosen: dict[str, int], roles: Roles) -> dict[str, str]:
    indices = {role: {chosen[key] for key in chosen if key.partition("@")[0] == role} for role in roles.all}
    return {role: " and ".join(map(table.title, sorted(each))) for role, each in indices.items() if each}


def read_long(table: Table, answers: dict[str, str], orientation: str | None, roles: Roles) -> Rows:
    """The observations in the columns that are named as the coordinates and fields, or that `answers` choose."""
    if len(table.columns) < len(roles.needed):
        check_limit(max((column.cells.size for column in table.columns), default=0), "values in one variable")
        held = f"only {quoted(table.names)}" if table.names else "no numbers"
        raise InputError(f"The file has {held}, and needs {', '.join(roles.needed)}.")
    names = answers | {role: part[2] for role, answer in answers.items() if (part := COMPLEX_PART.fullmatch(answer))}
    table, names = _unstacked(table, names, roles)
    chosen = assign(table.columns, names, roles)
    columns = {role: table.columns[index] for role, index in chosen.items()}
    for column in columns.values():
        check_limit(column.cells.size, f"values in {shorten(column.name)}")
    sources = _sources(table, chosen, roles)
    unused = table.others(set(chosen.values()))
    if "t" in columns and (date := date_beside(columns["t"], unused)):
        sources["t"] = f"{date.name} and {sources['t']}"
        columns["t"] = Column(sources["t"], date.cells + " " + columns["t"].cells)
        unused.remove(date)

    times = {role: column for role, column in columns.items() if role.partition("@")[0] == "t"}
    numbers: dict[str, Floats] = {}
    if any(holds_dates(column, answers) for column in times.values()):
        numbers, since = to_times(times, answers)
        sources["t"] += since
    elif "unit" in answers or "origin" in answers:
        raise InputError("A unit and an origin are for dates, and t holds plain numbers. Units are not converted.")
    rest = {role: column for role, column in columns.items() if role not in numbers}
    numbers |= to_numbers(rest, answers, table.doubtful_marks)
    bad_cells = (str(cell) for role, column in columns.items() for cell in column.cells[np.isinf(numbers[role])])
    rows, indices = _stacked(numbers, chosen, orientation, roles)
    shapes = {column.cells.shape for column in columns.values()}
    labels = [column for column in unused if shapes == {column.cells.shape}] + table.labels
    shape = max(shapes, key=len)
    warnings = list(table.warnings)
    if (field := roles.only_field) and field not in answers and roles.of(sources[field]) != field:
        warnings.append(f"{field} was taken from {shorten(sources[field])}, the only column that could be it.")
    return Rows(
        numbers=rows,
        places=indices if table.places is None else table.places[indices],
        layout=f"a grid of {' × '.join(f'{size:,}' for size in shape)} values" if len(shape) > 1 else "a long table",
        sources=sources,
        unit=table.unit,
        names=table.names,
        unused=[column.name for column in unused],
        labels=[Column(label.name, label.cells.ravel()[indices]) for label in labels],
        warnings=warnings,
        bad_cell=next(bad_cells, ""),
    )
