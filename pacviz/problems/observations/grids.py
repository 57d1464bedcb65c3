"""Arrays from .mat and .npz files. Nothing is unpickled."""

import io
import math
import re
from collections.abc import Callable
from itertools import permutations

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import COUNTS, ChoiceError, Choices, Raw, Roles, assign, check_limit

_PARTS: dict[str, Callable[[Floats], Floats]] = {"real": np.real, "imag": np.imag, "abs": np.abs}


def from_mat(content: bytes) -> dict[str, Floats]:
    from scipy.io import loadmat, whosmat

    if content.startswith(b"MATLAB 7.3"):
        raise InputError("This .mat file is in MATLAB's v7.3 format. Save it again with save(…, '-v7').")
    numeric = {
        name: shape for name, shape, kind in whosmat(io.BytesIO(content)) if re.match("double|single|u?int", kind)
    }
    check_limit(max(map(math.prod, numeric.values()), default=0), "values in one array")
    loaded = loadmat(io.BytesIO(content), variable_names=list(numeric))
    return {name: loaded[name] for name in numeric}


def from_npz(content: bytes, roles: Roles) -> dict[str, Floats]:
    arrays, pickled = {}, []
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        for name in archive.files:
            try:
                array = np.asarray(archive[name])
            except ValueError:
                pickled.append(name)
                continue
            check_limit(array.size, "values in one array")
            if array.dtype.kind in "iufc":
                arrays[name] = array
    if pickled and len(arrays) < len(roles.needed):
        raise InputError(
            f"{shorten(pickled[0])} holds Python objects, which are never unpickled. Save plain arrays of numbers."
        )
    return arrays


def _real(role: str, name: str, array: Floats, part: str | None) -> Floats:
    if np.iscomplexobj(array) and not part and np.any(array.imag):
        options = [f"{each}({name})" for each in _PARTS]
        cause = (
            f"{np.count_nonzero(array.imag):,} complex values, with imaginary parts up to {abs(array.imag).max():.2g}"
        )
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


def read_arrays(arrays: dict[str, Floats], choices: Choices, roles: Roles) -> Raw:
    """Either every array has one shape, or each coordinate is an axis of the fields' grid."""
    names = list(arrays)
    mapping, parts = choices.mapping(roles, names), {}
    for role in roles.fields:
        if match := re.fullmatch(r"(real|imag|abs)\((.+)\)", mapping.get(role, "")):
            parts[role], mapping[role] = match.groups()
    usable = [array.size > 1 and bool(np.isfinite(array).any()) for array in arrays.values()]
    chosen = {role: names[index] for role, index in assign(names, usable, mapping, roles).items()}
    fields = {role: _real(role, name, arrays[name], parts.get(role)) for role, name in chosen.items()}
    axes = {name: fields.pop(name) for name in roles.coordinates}
    shape = next(iter(fields.values())).shape
    layout = f"a grid of {' × '.join(f'{size:,}' for size in shape)} values"
    if all(array.shape == shape for array in (axes | fields).values()):
        columns = list((axes | fields).values())
        if len(shape) < 2:
            layout = f"{COUNTS[len(columns)]} lists"
    else:
        values = [_on_grid(axes, name, array, choices.orientation) for name, array in fields.items()]
        columns = [*np.meshgrid(*axes.values(), indexing="ij"), *values]
    rows = np.column_stack([column.ravel() for column in columns])
    return Raw(rows, np.arange(1, len(rows) + 1), layout, chosen, "value", names)
