"""Arrays as a table, whether an archive holds them or a Python session, as a DataFrame, a mapping or one array."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import Choices
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Column, Table

_MOST_COLUMNS = 10


def _cells(array: Floats) -> Floats:
    """Anything but numbers is read as a file's text would be."""
    if array.dtype.kind in "iufc":
        return array
    cells = pd.Series(array.ravel()) if array.dtype.kind in "Mm" else array.flat
    return np.array([str(cell).strip() for cell in cells], object).reshape(array.shape)


def to_columns(arrays: dict[str, Floats], roles: Roles) -> list[Column]:
    """A column for each array. A matrix of points, as DeepXDE keeps them, gives the columns X:1, X:2 and so on."""
    arrays = {name: _cells(np.squeeze(array)) for name, array in arrays.items()}
    shapes = [array.shape for array in arrays.values()]

    def is_points(name: str, shape: tuple[int, ...]) -> bool:
        if len(shape) != 2 or min(shape) > _MOST_COLUMNS or min(shape) == max(shape) or roles.of(name) in roles.fields:
            return False
        may_be_a_grid = (min(shape),) in shapes or shapes.count(shape) >= len(roles.needed)
        # Splitting a matrix that has no part in the data would renumber the arrays after it.
        stands_alone = sum(max(shape) in each for each in shapes) == 1
        is_unrelated = stands_alone and sum(map(bool, shapes)) > len(roles.needed)
        return not (may_be_a_grid or is_unrelated)

    columns = []
    for name, array in arrays.items():
        if is_points(name, array.shape):
            parts = np.moveaxis(array, int(np.argmin(array.shape)), 0)
            columns += [Column(f"{name}:{place}", part) for place, part in enumerate(parts, start=1)]
        else:
            columns.append(Column(name, array))
    return columns


def _array(value: Any, what: str) -> Floats:
    try:
        # A tensor may be on a GPU or need gradients, and a masked array would show what it hides.
        needs_list = hasattr(value, "requires_grad") or np.ma.isMaskedArray(value)
        return np.asarray(value.tolist() if needs_list else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} cannot be read as an array: {error}") from None


def _from_items(items: Iterable[tuple[Any, Any]], roles: Roles) -> Table:
    arrays = {}
    for key, value in items:
        if (name := str(key).strip()) in arrays:
            raise InputError(f"The observations have two columns called {shorten(name)}.")
        arrays[name] = _array(value, f"The observations' {shorten(name)}")
    if not any(array.size for array in arrays.values()):
        raise InputError("The observations are empty.")
    return Table(to_columns(arrays, roles), unit="row")


def _from_rows(data: Any, choices: Choices, roles: Roles) -> Table:
    array = _array(data, "The observations")
    if array.dtype.names:
        return _from_items(((name, array[name]) for name in array.dtype.names), roles)
    if not array.ndim:
        raise InputError(
            f"observations must be a file, a DataFrame, a mapping of arrays or an array of rows, not {shorten(data)}."
        )
    is_mapped = not choices.answers(roles).keys().isdisjoint(roles.all)
    if array.ndim != 2 or (array.shape[1] != len(roles.all) and not is_mapped):
        raise InputError(
            f"An array of observations needs the shape (n, {len(roles.all)}), with the columns {', '.join(roles.all)}, "
            f"not {array.shape}. For other columns, give a mapping from their names to arrays."
        )
    names = [f"column {place}" for place in range(1, array.shape[1] + 1)] if is_mapped else roles.all
    return _from_items(zip(names, array.T, strict=True), roles)


def from_memory(data: Any, choices: Choices, roles: Roles) -> Table:
    """The columns of whatever `pacviz.certify` takes as observations. A DataFrame's named index counts among them."""
    if isinstance(data, pd.Series):
        data = data.to_frame(data.name or "value")
    if isinstance(data, pd.DataFrame):
        if isinstance(data.index, pd.DatetimeIndex | pd.TimedeltaIndex) and data.index.name is None:
            data = data.rename_axis("date")
        levels = [name for name in data.index.names if name is not None and name not in data.columns]
        if levels:
            return _from_items(data.reset_index(levels, allow_duplicates=True).items(), roles)
        if list(data.columns) == list(range(data.shape[1])):
            return _from_rows(data.to_numpy(), choices, roles)
    if isinstance(data, pd.DataFrame | Mapping):
        return _from_items(data.items(), roles)
    # Tables of Arrow and Polars also convert to an array, which would lose the names of their columns.
    if (names := getattr(data, "column_names", getattr(data, "columns", None))) is not None:
        return _from_items(((name, data[name]) for name in names), roles)
    return _from_rows(data, choices, roles)
