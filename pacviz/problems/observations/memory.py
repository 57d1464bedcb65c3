"""Observations that a Python session holds: a DataFrame, a mapping of arrays, or one array of rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Floats
from pacviz.problems.observations import body, cells, grids, tables, wide
from pacviz.problems.observations.choices import Choices, Raw, Roles

_ALLOWED = "observations must be a file, a DataFrame, a mapping of arrays or an array of rows"


def _array(value: Any, what: str) -> Floats:
    try:
        # A tensor may be on a GPU or need gradients, and a masked array would show what it hides.
        listed = hasattr(value, "requires_grad") or np.ma.isMaskedArray(value)
        return np.asarray(value.tolist() if listed else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} cannot be read as an array: {error}") from None


def _numbers(array: Floats) -> Floats:
    """Anything but numbers is read as a file's cells would be."""
    if array.dtype.kind in "iufc":
        return array
    text = np.array([str(cell) for cell in array.flat], object)
    if not any(cells.is_number(cell.strip()) for cell in text):
        return np.full(array.shape, np.nan)
    return cells.to_numbers(text).reshape(array.shape)


def _named(items: Iterable[tuple[Any, Any]], choices: Choices, roles: Roles) -> Raw:
    arrays = {}
    for key, value in items:
        if (name := str(key).strip()) in arrays:
            raise InputError(f"The observations have two columns called {shorten(name)}.")
        arrays[name] = _array(value, f"The observations' {shorten(name)}")
    if not any(array.size for array in arrays.values()):
        raise InputError("The observations are empty.")
    arrays = grids.in_columns(arrays, roles)
    numbers = {name: _numbers(array) for name, array in arrays.items()}
    raw = grids.read_arrays(numbers, choices, roles)
    labels = [label._replace(values=arrays[label.name].ravel()) for label in raw.labels]  # with their text
    faulty = np.concatenate([arrays[name][np.isnan(numbers[name])].astype(str) for name in raw.columns.values()])
    warnings = tables.further_axis([name for name in arrays if name not in raw.columns.values()], roles)
    example = body.odd_cell(faulty)
    return replace(raw, places=raw.places - 1, unit="row", example=example, warnings=warnings, labels=labels)


def _rows(data: Any, choices: Choices, roles: Roles) -> Raw:
    array = _array(data, "The observations")
    if array.dtype.names:
        return _named(((name, array[name]) for name in array.dtype.names), choices, roles)
    if not array.ndim:
        raise InputError(f"{_ALLOWED}, not {shorten(data)}.")
    if array.ndim != 2 or (array.shape[1] != len(roles.all) and not choices.columns):
        raise InputError(
            f"An array of observations needs the shape (n, {len(roles.all)}), with the columns {', '.join(roles.all)}, "
            f"not {array.shape}. For other columns, give a mapping from their names to arrays."
        )
    names = [f"column {place}" for place in range(1, array.shape[1] + 1)] if choices.columns else roles.all
    return _named(zip(names, array.T, strict=True), choices, roles)


def _frame(frame: pd.DataFrame, choices: Choices, roles: Roles) -> Raw:
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if not levels and list(frame.columns) == list(range(frame.shape[1])):
        return _rows(frame.to_numpy(), choices, roles)
    frame = frame.reset_index(levels, allow_duplicates=True) if levels else frame
    names = list(map(str, frame.columns))
    if wide.wide_labels(names, choices, roles):
        text = frame.set_axis(names, axis=1).to_csv(index=False, na_rep="nan", lineterminator="\n")
        raw = tables.read_table(cells.Sheet.of_frame(text), choices, roles)
        return replace(raw, places=raw.places - 2, unit="row")
    return _named(frame.items(), choices, roles)


def read(data: Any, choices: Choices, roles: Roles) -> Raw:
    """Rows are counted from 0."""
    for role in choices.columns.keys() - {*roles.all, "rows"} if isinstance(choices.columns, dict) else ():
        raise unknown("role in columns:", role, roles.all)
    if isinstance(data, pd.Series):
        data = data.to_frame(data.name or "value")
    if isinstance(data, pd.DataFrame):
        return _frame(data, choices, roles)
    if isinstance(data, Mapping):
        return _named(data.items(), choices, roles)
    # Tables of Arrow and Polars also convert to an array, which would lose the names of their columns.
    if (names := getattr(data, "column_names", getattr(data, "columns", None))) is not None:
        return _named(((name, data[name]) for name in names), choices, roles)
    return _rows(data, choices, roles)
