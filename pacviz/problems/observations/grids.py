"""What is particular to arrays: grids with their axes, and matrices with a row for each point."""

from itertools import permutations

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import ChoiceError
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Column

_MOST_COLUMNS = 10


def to_columns(arrays: dict[str, Floats], roles: Roles) -> list[Column]:
    """A column for each array. A matrix of points, as DeepXDE keeps them, gives the columns X:1, X:2 and so on."""
    arrays = {name: np.squeeze(array) for name, array in arrays.items()}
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


def flattened(
    axes: dict[str, Floats], fields: dict[str, Floats], orientation: str | None
) -> tuple[list[Floats], dict[str, Floats]]:
    """The coordinates and the fields as lists. Either all have one shape, or the coordinates are a grid's axes."""
    if len({array.shape for array in (axes | fields).values()}) == 1:
        return [axis.ravel() for axis in axes.values()], {name: values.ravel() for name, values in fields.items()}
    values = {name: _on_grid(axes, name, array, orientation) for name, array in fields.items()}
    return [axis.ravel() for axis in np.meshgrid(*axes.values(), indexing="ij")], values
