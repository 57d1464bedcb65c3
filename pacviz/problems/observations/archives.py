"""The arrays in .mat and .npz files. Nothing is unpickled."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import Roles, check_limit


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Floats]]:
    """An array of numbers, or those in a struct."""
    if type(value) is not np.ndarray:
        return
    if value.dtype.names and value.size == 1:
        for name in value.dtype.names:
            yield from _leaves(f"{path}.{name}", value[name].item())
    elif value.dtype.kind in "iufc":
        check_limit(value.size, "values in one array")
        yield path, value


def from_mat(content: bytes, roles: Roles) -> dict[str, Floats]:
    from scipy.io import matlab

    stream, others = io.BytesIO(content), False
    arrays: dict[str, Floats] = {}
    # One variable at a time, since a single MATLAB string or table stops scipy from listing any.
    parts = matlab.varmats_from_mat(stream) if matlab.matfile_version(stream)[0] else [("all", stream)]
    for label, part in parts:
        for name, shape, kind in matlab.whosmat(part) if label not in ("None", "") else ():
            if re.match("double|single|u?int|struct", kind):
                check_limit(math.prod(shape), "values in one array")
                arrays |= dict(_leaves(name, matlab.loadmat(part, variable_names=[name])[name]))
        others |= label == "None"
    if others and not arrays:
        raise InputError("The file holds only MATLAB objects, such as a table. Use writetable, or save plain arrays.")
    plain = {name: array for name, array in arrays.items() if "." not in name}
    if sum(array.size > 1 for array in plain.values()) >= len(roles.needed):
        return plain | arrays  # these come first, and no struct's member takes a role from them by its name
    # A struct's member goes by its own name, unless another has that too.
    short = Counter(path.rpartition(".")[2] for path in arrays)
    return {end if short[end := path.rpartition(".")[2]] == 1 else path: array for path, array in arrays.items()}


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
