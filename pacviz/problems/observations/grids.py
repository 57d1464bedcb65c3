"""Observations in named arrays: lists, a grid with its axes, or a matrix with a row for each point."""

import math
import re
from collections.abc import Callable
from itertools import permutations

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import COUNTS, ChoiceError, Choices, Label, Raw, Roles, first_few
from pacviz.problems.observations.columns import assign, require_one_setting

_PARTS: dict[str, Callable[[Floats], Floats]] = {"real": np.real, "imag": np.imag, "abs": np.abs}
_MOST_COLUMNS = 10


def in_columns(arrays: dict[str, Floats], roles: Roles) -> dict[str, Floats]:
    """A matrix of points, as DeepXDE keeps them, becomes X:1, X:2 and so on. One that may be a grid is left whole."""
    shapes = [np.squeeze(array).shape for array in arrays.values()]

    def is_points(name: str, shape: tuple[int, ...]) -> bool:
        narrow = len(shape) == 2 and min(shape) <= _MOST_COLUMNS and min(shape) < max(shape)
        on_a_grid = narrow and ((min(shape),) in shapes or shapes.count(shape) >= len(roles.needed))
        # Splitting a matrix that has no part in the data would renumber the arrays after it.
        alone = narrow and sum(max(shape) in each for each in shapes) == 1
        aside = alone and sum(map(bool, shapes)) > len(roles.needed)
        return narrow and not (on_a_grid or aside) and roles.of(name) not in roles.fields

    found: dict[str, Floats] = {}
    for (name, array), shape in zip(arrays.items(), shapes, strict=True):
        if is_points(name, shape):
            columns = np.moveaxis(np.squeeze(array), int(np.argmin(shape)), 0)
            found |= {f"{name}:{place}": column for place, column in enumerate(columns, start=1)}
        else:
            found[name] = array
    return found


def _real(role: str, name: str, array: Floats, part: str | None) -> Floats:
    if np.iscomplexobj(array) and not part and np.any(array.imag):
        options = [f"{each}({name})" for each in _PARTS]
        some = counted(int(np.count_nonzero(array.imag)), "complex value")
        cause = f"{some}, with imaginary parts up to {abs(array.imag).max():.2g}"
        advice = f"Choose a part with --columns {' or '.join(f'{role}={option}' for option in options)}."
        raise ChoiceError(f"{shorten(name)} has {cause}.", advice, "quantity", options)
    return np.squeeze(_PARTS[part or "real"](array)).astype(float)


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


def _unfit(arrays: dict[str, Floats], roles: Roles) -> list[str]:
    """Those whose size rules them out as a field, where each coordinate has one array of its name."""
    sizes = [array.size for axis in roles.coordinates for name, array in arrays.items() if name.lower() == axis]
    if len(sizes) != len(roles.coordinates):
        return []
    fitting = {math.prod(sizes), sizes[0] if len(set(sizes)) == 1 else 0}
    unfit = [name for name, array in arrays.items() if array.size not in fitting and not roles.of(name)]
    return unfit if len(unfit) + len(sizes) < len(arrays) else []  # with none left, the error gives the shapes


def read_arrays(arrays: dict[str, Floats], choices: Choices, roles: Roles) -> Raw:
    """Either every array has one shape, or each coordinate is an axis of the fields' grid."""
    if len(names := list(arrays)) < len(roles.needed):
        held = first_few([f"{shorten(name)} of shape {array.shape}" for name, array in arrays.items()])
        raise InputError(
            f"The file has {f'only {held}' if held else 'no numbers'}, and needs {', '.join(roles.needed)}."
        )
    mapping, parts = choices.mapping(roles, names), {}
    for role in roles.fields:
        if match := re.fullmatch(r"(real|imag|abs)\((.+)\)", mapping.get(role, "")):
            parts[role], mapping[role] = match.groups()
    starts = [[f"{v:.4g}" for v in each[np.isfinite(each)][:3] if each.size > 1] for each in arrays.values()]
    unfit = _unfit(arrays, roles) if mapping.keys().isdisjoint(roles.coordinates) else []
    chosen = {role: names[index] for role, index in assign(names, starts, mapping, roles, unfit).items()}
    unused = {name: np.squeeze(array).real for name, array in arrays.items() if name not in chosen.values()}
    fields = {role: _real(role, name, arrays[name], parts.get(role)) for role, name in chosen.items()}
    axes = {name: fields.pop(name) for name in roles.coordinates}
    shape = next(iter(fields.values())).shape
    layout = f"a grid of {' × '.join(f'{size:,}' for size in shape)} values"
    labels = []
    if all(array.shape == shape for array in (axes | fields).values()):
        beside = [name for name, array in unused.items() if array.shape == shape and not roles.is_further_axis(name)]
        labels = [Label(name, unused.pop(name).ravel()) for name in beside]
        columns = list((axes | fields).values())
        if len(shape) < 2:
            layout = f"{COUNTS[len(columns)]} lists"
    else:
        values = [_on_grid(axes, name, array, choices.orientation) for name, array in fields.items()]
        columns = [*np.meshgrid(*axes.values(), indexing="ij"), *values]
    for name in unused.keys() & roles.parameters.keys():
        require_one_setting(name, unused[name])
    rows = np.column_stack([column.ravel() for column in columns])
    return Raw(rows, np.arange(1, len(rows) + 1), layout, chosen, "value", names, labels=labels)
