"""Arrays from .mat and .npz files. Nothing is unpickled."""

import io
import math
import re
from collections.abc import Callable

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import refuse_swollen
from pacviz.problems.observations.choices import (
    ChoiceError,
    Choices,
    Raw,
    assign,
    orientation_needed,
    refuse_beyond_limit,
)

_PARTS: dict[str, Callable[[Floats], Floats]] = {"real": np.real, "imag": np.imag, "abs": np.abs}


def from_mat(content: bytes) -> dict[str, Floats]:
    from scipy.io import loadmat, whosmat

    if content.startswith(b"MATLAB 7.3"):
        raise InputError("This .mat file is in MATLAB's v7.3 format. Save it again with save(…, '-v7').")
    numeric = {
        name: shape for name, shape, kind in whosmat(io.BytesIO(content)) if re.match("double|single|u?int", kind)
    }
    refuse_beyond_limit(max(map(math.prod, numeric.values()), default=0), "values in one array")
    loaded = loadmat(io.BytesIO(content), variable_names=list(numeric))
    return {name: loaded[name] for name in numeric}


def from_npz(content: bytes) -> dict[str, Floats]:
    refuse_swollen(content)
    arrays, pickled = {}, []
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        for name in archive.files:
            try:
                array = np.asarray(archive[name])
            except ValueError:
                pickled.append(name)
                continue
            refuse_beyond_limit(array.size, "values in one array")
            if array.dtype.kind in "iufc":
                arrays[name] = array
    if pickled and len(arrays) < 3:
        raise InputError(
            f"{shorten(pickled[0])} holds Python objects, which are never unpickled. Save plain arrays of numbers."
        )
    return arrays


def _real(name: str, array: Floats, part: str | None) -> Floats:
    if np.iscomplexobj(array) and not part and np.any(array.imag):
        raise ChoiceError(
            f"{shorten(name)} has {np.count_nonzero(array.imag):,} complex values, with imaginary parts up to "
            f"{np.abs(array.imag).max():.2g}. "
            f"Choose a part with --columns u=real({name}), u=imag({name}) or u=abs({name}).",
            "quantity",
            [f"{each}({name})" for each in _PARTS],
        )
    return np.squeeze(_PARTS[part or "real"](array)).astype(float)


def read_arrays(arrays: dict[str, Floats], choices: Choices) -> Raw:
    names = list(arrays)
    mapping, part = choices.mapping(names), None
    if match := re.fullmatch(r"(real|imag|abs)\((.+)\)", mapping.get("u", "")):
        part, mapping["u"] = match.groups()
    chosen = {
        role: names[index] for role, index in assign(names, [a.size > 1 for a in arrays.values()], mapping).items()
    }
    x, t, u = (_real(chosen[role], arrays[chosen[role]], part if role == "u" else None) for role in "xtu")
    layout = f"a grid of {' × '.join(f'{size:,}' for size in u.shape)} values"
    if x.shape == t.shape == u.shape:
        layout = layout if u.ndim > 1 else "three lists"
    else:
        shapes = {"xt": (x.size, t.size), "tx": (t.size, x.size)}
        fits = [
            name
            for name, shape in shapes.items()
            if max(x.ndim, t.ndim) <= 1 and tuple(n for n in shape if n != 1) == u.shape
        ]
        if not fits or (choices.orientation and choices.orientation not in fits):
            wanted = f" in the orientation {choices.orientation}" if fits else ""
            raise InputError(f"u has the shape {u.shape}, which does not fit x {x.shape} and t {t.shape}{wanted}.")
        if len(fits) == 2 and u.ndim == 2 and not choices.orientation:
            raise orientation_needed(f"The grid is square ({x.size} × {t.size}), so its shape cannot tell x from t.")
        u = u if (choices.orientation or fits[0]) == "xt" else u.T
        x, t = np.meshgrid(x, t, indexing="ij")
    return Raw(
        np.column_stack([x.ravel(), t.ravel(), u.ravel()]), layout, chosen, np.arange(1, u.size + 1), "value", names
    )
