"""The arrays in .mat and .npz files. Nothing is unpickled, and sizes are checked before anything is unpacked."""

import io
import math
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.problems.observations.arrays import to_columns
from pacviz.problems.observations.choices import MAX_ROWS, MAX_UNPACKED, check_limit, quoted
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Table

_KINDS = "iufcbUMm"  # of dtypes: numbers, truth values, text and times
_MAT_HEADER = 128  # bytes
_MAT_COMPRESSED = 15  # the type of an element that holds one deflated variable
_MAT_OBJECT = 17  # the class of MATLAB's strings and tables, which SciPy cannot even list

Variables = Iterable[tuple[str, Any]]  # each with its name. One that is not read is None


def open_zip(content: bytes) -> zipfile.ZipFile:
    """An .npz or .xlsx file whose members cannot unpack past their stated sizes, as other methods than deflate can."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("The file is compressed by another method than deflate. Save it again.")
    return archive


def _stand_in(shape: tuple[int, ...]) -> Any:
    """It takes no memory. Like the large array, it is refused if it is chosen, and else named as not used."""
    return np.broadcast_to(0.0, math.prod(shape))


def _members(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A variable, or the members of a struct."""
    if type(value) is np.ndarray and value.dtype.names and value.size == 1:
        for name in value.dtype.names:
            yield from _members(f"{path}.{name}", value[name].item())
    else:
        yield path, value


def _unpacked(element: bytes, kind: int, count: int) -> bytes:
    return zlib.decompressobj().decompress(element[8:], count) if kind == _MAT_COMPRESSED else element[:count]


def mat_variables(content: bytes) -> Variables:
    """SciPy does not tell the sizes of a .mat file's variables, so their tags are read here."""
    from scipy.io import matlab

    stream = io.BytesIO(content)
    if matlab.matfile_version(stream)[0] == 0:  # version 4 has no tags, and is never compressed
        yield from matlab.loadmat(stream).items()
        return
    header = stream.read(_MAT_HEADER)
    order = "<" if header.endswith(b"IM") else ">"
    total = 0
    while tag := stream.read(8):
        kind, length = struct.unpack(f"{order}II", tag)
        element = tag + stream.read(length)
        start = _unpacked(element, kind, 1024)
        _, size, _, _, flags = struct.unpack_from(f"{order}5I", start)
        if flags & 0xFF == _MAT_OBJECT:
            yield "a table or string", None
            continue
        name, shape, holds = matlab.whosmat(io.BytesIO(header + start))[0]
        if not (re.match("double|single|u?int", holds) or (holds == "struct" and math.prod(shape) == 1)):
            yield name, None
        elif math.prod(shape) > MAX_ROWS:
            yield name, _stand_in(shape)
        elif not name.startswith("__"):  # those are MATLAB's own records
            total += size
            check_limit(total, "bytes once unpacked", MAX_UNPACKED)
            yield from _members(name, matlab.loadmat(io.BytesIO(header + _unpacked(element, kind, 8 + size)))[name])


def npz_variables(content: bytes) -> Variables:
    archive = open_zip(content)
    total = 0
    for member in (name for name in archive.namelist() if name.endswith(".npy")):
        name = member.removesuffix(".npy")
        stream = archive.open(member)
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            yield name, None
        elif math.prod(shape) > MAX_ROWS:
            yield name, _stand_in(shape)
        else:
            total += math.prod(shape) * dtype.itemsize
            check_limit(total, "bytes once unpacked", MAX_UNPACKED)
            yield name, np.load(archive.open(member), allow_pickle=False)


def to_table(variables: Variables, roles: Roles) -> Table:
    """A column for each array, and a warning that names the other variables."""
    found = dict(variables)
    arrays = {path: each for path, each in found.items() if type(each) is np.ndarray and each.dtype.kind in _KINDS}
    others = [path for path in found if path not in arrays]
    warnings = [f"Not read, as they are not plain arrays: {quoted(others)}."] if others else []
    if others and len(arrays) < len(roles.needed) and all(each.ndim < 2 for each in arrays.values()):
        raise InputError(f"{warnings[0]} Objects are never unpickled. Save plain arrays, or use MATLAB's writetable.")

    # A struct's member goes by its own name, unless the arrays outside structs suffice or the name is taken.
    plain = {name: array for name, array in arrays.items() if "." not in name}
    if sum(array.size > 1 for array in plain.values()) >= len(roles.needed):
        arrays = plain | arrays
    else:
        ends = {path: path.rpartition(".")[2] for path in arrays}
        uses = Counter(ends.values())
        arrays = {ends[path] if uses[ends[path]] == 1 else path: array for path, array in arrays.items()}
    return Table(to_columns(arrays, roles), unit="value", warnings=warnings)
