"""The arrays in .mat and .npz files. Nothing is unpickled, and sizes are checked before anything is unpacked."""

import io
import math
import re
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import MAX_BYTES, MAX_ROWS, MAX_UNPACKED, check_limit, first_few
from pacviz.problems.observations.grids import to_columns
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.table import Table

_MAT_HEADER = 128  # bytes
_MAT_COMPRESSED = 15  # the type of an element that holds one deflated variable
_MAT_OBJECT = 17  # the class of MATLAB's strings and tables, which SciPy cannot even list


class _Variable(NamedTuple):
    """What an archive says of an array before it is unpacked."""

    name: str
    values: int
    size: int  # in bytes
    load: Callable[[], Any]


def open_zip(content: bytes) -> zipfile.ZipFile:
    """An .npz or .xlsx file whose members cannot unpack past their stated sizes, as other methods than deflate can."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise InputError("The file is compressed by another method than deflate. Save it again.")
    return archive


def _load(variables: list[_Variable], answers: dict[str, str], roles: Roles) -> tuple[dict[str, Any], list[str]]:
    """The variables that are within the limits, and a warning of the others, unless one of those is needed."""
    small = [each for each in variables if each.values <= MAX_ROWS and each.size <= MAX_BYTES]
    large = [each for each in variables if each not in small]
    wanted = re.findall(r"\w+", " ".join(answers.values()))
    suffice = sum(each.values > 1 for each in small) >= len(roles.needed) or any(not each.values for each in small)
    for each in large:
        if not suffice or roles.of(each.name) in roles.all or each.name in wanted:
            check_limit(each.values, f"values in {shorten(each.name)}")
            check_limit(each.size, f"bytes in {shorten(each.name)} once unpacked", MAX_BYTES)
    check_limit(sum(each.size for each in small), "bytes once unpacked", MAX_UNPACKED)
    warnings = [f"Not read, as too large to be observations: {first_few([shorten(each.name) for each in large])}."]
    return {each.name: each.load() for each in small}, warnings if large else []


def _unpacked(element: memoryview, is_compressed: bool, count: int) -> bytes:
    """The first `count` bytes of a variable, and never more."""
    return zlib.decompressobj().decompress(element[8:], count) if is_compressed else bytes(element[:count])


def _mat_parts(content: bytes) -> Iterator[tuple[bytes, int, Callable[[], bytes]]]:
    """For each variable of a .mat file from version 5: its first bytes, its size, and a function that unpacks it.

    SciPy does not tell a variable's size. The first bytes are empty for a variable that it cannot list.
    """
    order = "<" if content[_MAT_HEADER - 2 : _MAT_HEADER] == b"IM" else ">"
    at = _MAT_HEADER
    while at < len(content):
        kind, length = struct.unpack_from(f"{order}II", content, at)
        element = memoryview(content)[at : at + 8 + length]
        at += len(element)
        unpack = partial(_unpacked, element, kind == _MAT_COMPRESSED)
        start = unpack(1024)
        _, size, _, _, flags = struct.unpack_from(f"{order}5I", start)
        is_object = flags & 0xFF == _MAT_OBJECT
        yield (b"" if is_object else start), size, partial(unpack, 8 + size)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Floats]]:
    """An array of numbers, or those in a struct."""
    if type(value) is not np.ndarray:
        return
    if value.dtype.names and value.size == 1:
        for name in value.dtype.names:
            yield from _leaves(f"{path}.{name}", value[name].item())
    elif value.dtype.kind in "iufc":
        yield path, value


def from_mat(content: bytes, answers: dict[str, str], roles: Roles) -> Table:
    """A MATLAB file's arrays. A struct's member goes by its own name, unless that is taken."""
    from scipy.io import matlab

    def load(name: str, header: bytes, unpack: Callable[[], bytes]) -> Any:
        return matlab.loadmat(io.BytesIO(header + unpack()), variable_names=[name])[name]

    if matlab.matfile_version(io.BytesIO(content))[0]:
        header = content[:_MAT_HEADER]
        parts = list(_mat_parts(content))
    else:  # version 4 is never compressed
        header = b""
        parts = [(content, 0, lambda: content)]
    variables = []
    for start, size, unpack in parts:
        for name, shape, kind in matlab.whosmat(io.BytesIO(header + start)) if start else ():
            is_struct = kind == "struct" and math.prod(shape) == 1
            if (is_struct or re.match("double|single|u?int", kind)) and not name.startswith("__"):
                values = 0 if is_struct else math.prod(shape)  # a struct does not say how many it has
                variables.append(_Variable(name, values, size, partial(load, name, header, unpack)))
    if not variables and any(not start for start, _, _ in parts):
        raise InputError("The file holds only MATLAB objects, such as a table. Use writetable, or save plain arrays.")

    loaded, warnings = _load(variables, answers, roles)
    arrays = {path: array for name, value in loaded.items() for path, array in _leaves(name, value)}
    plain = {name: array for name, array in arrays.items() if "." not in name}
    if sum(array.size > 1 for array in plain.values()) >= len(roles.needed):
        arrays = plain | arrays  # these come first, and no struct's member takes a role from them by its name
    else:
        ends = {path: path.rpartition(".")[2] for path in arrays}
        uses = Counter(ends.values())
        arrays = {ends[path] if uses[ends[path]] == 1 else path: array for path, array in arrays.items()}
    return Table(to_columns(arrays, roles), unit="value", warnings=warnings)


def from_npz(content: bytes, answers: dict[str, str], roles: Roles) -> Table:
    """The arrays of numbers that NumPy saved."""
    archive = open_zip(content)
    variables = []
    pickled = []
    for member in (name for name in archive.namelist() if name.endswith(".npy")):
        stream = archive.open(member)
        is_first_version = np.lib.format.read_magic(stream) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        name = member.removesuffix(".npy")
        if dtype.hasobject:
            pickled.append(name)
        elif dtype.kind in "iufcUMm":
            load = partial(np.lib.format.read_array, archive.open(member), allow_pickle=False)
            variables.append(_Variable(name, math.prod(shape), math.prod(shape) * dtype.itemsize, load))
    if pickled and len(variables) < len(roles.needed):
        raise InputError(f"{shorten(pickled[0])} holds Python objects, which are never unpickled. Save plain arrays.")
    loaded, warnings = _load(variables, answers, roles)
    numbers = {name: array for name, array in loaded.items() if array.dtype.kind in "iufc"}  # these are counted first
    arrays = numbers | {name: each.astype(object) if each.dtype.kind == "U" else each for name, each in loaded.items()}
    return Table(to_columns(arrays, roles), unit="value", warnings=warnings)
