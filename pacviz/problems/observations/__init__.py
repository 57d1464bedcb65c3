"""Reading measurements from the files that people have. Nothing is guessed or dropped in silence."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.files import decode, read_bytes
from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.domain import FEW_DIGITS
from pacviz.problems.observations.choices import (
    LARGEST,
    MAX_BYTES,
    ChoiceError,
    Choices,
    Raw,
    Roles,
    check_limit,
    first_few,
)
from pacviz.problems.observations.doubts import doubts
from pacviz.problems.problem import Problem

__all__ = ["SUFFIXES", "ChoiceError", "Choices", "Reading", "read_content", "read_data", "read_file"]

SUFFIXES = ("csv", "tsv", "txt", "dat", "xlsx", "mat", "npz")
_OCTAVE = "in one of Octave's own formats. Save it again with save -v7"
_FOREIGN = {
    b"MATLAB 7.3": "in MATLAB's v7.3 format. Save it again with save(…, '-v7')",
    b"# Created by Octave": _OCTAVE,
    b"Octave-1-": _OCTAVE,
    b"\x89HDF": f"in HDF5, which is not read. Save it as one of: {', '.join(SUFFIXES)}",
}


@dataclass(frozen=True)
class Reading:
    name: str
    rows: Floats  # a column for each coordinate, then one for each field that was measured
    layout: str
    columns: dict[str, str]  # those coordinates and fields in order, and where each came from
    names: list[str]  # the columns or arrays that could be chosen instead
    warnings: list[str]

    def measured(self, problem: Problem) -> list[str]:
        return [name for name in problem.fields if name in self.columns]

    def summary(self) -> dict[str, Any]:
        ranges = {
            role: {"min": column.min(), "max": column.max(), "mean": column.mean()}
            for role, column in zip(self.columns, self.rows.T, strict=True)
        }
        about = {"layout": self.layout, "columns": self.columns, "warnings": self.warnings}
        return {"rows": len(self.rows), **ranges, **about, "first_rows": self.rows[:5].tolist()}


def _raw(suffix: str, content: bytes, choices: Choices, roles: Roles) -> Raw:
    from pacviz.problems.observations import archives, cells, grids, tables, workbooks  # pandas is slow to import

    if suffix in (".xls", ".ods", ".npy", ".pkl", ".pickle", ".h5", ".json", ".parquet"):
        raise InputError(f"{suffix} files are not read. Save it as one of: {', '.join(SUFFIXES)}.")
    for signature, cause in _FOREIGN.items():
        if content.startswith(signature):
            raise InputError(f"This file is {cause}.")
    if suffix not in (".xlsx", ".xlsm", ".mat", ".npz"):
        return tables.read_table(cells.from_text(decode(content)), choices, roles)
    try:
        if suffix == ".mat":
            return grids.read_arrays(grids.in_columns(archives.from_mat(content, roles), roles), choices, roles)
        unpacked = sum(item.file_size for item in zipfile.ZipFile(io.BytesIO(content)).infolist())
        check_limit(unpacked, "bytes once unpacked", 2 * MAX_BYTES)
        if suffix == ".npz":
            return grids.read_arrays(grids.in_columns(archives.from_npz(content, roles), roles), choices, roles)
        return tables.read_table(workbooks.from_workbook(content, choices.mapping(roles).get("sheet")), choices, roles)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = str(error)[:100] or type(error).__name__
        raise InputError(f"This is not a readable {suffix} file ({cause}).") from None


def _faults(raw: Raw, problem: Problem | None) -> tuple[Floats, list[str]]:
    """Which rows cannot be used, and a sentence for each cause."""
    missing: Any = np.zeros(len(raw.rows), bool)
    huge = missing
    if not -LARGEST <= raw.rows.min(initial=0) <= raw.rows.max(initial=0) <= LARGEST:  # far sooner than row by row
        missing = ~np.isfinite(raw.rows).all(1)
        huge = ~missing & (abs(raw.rows) > LARGEST).any(1)
    causes = [
        (missing, "a cell that is missing or not a finite number", raw.example),
        (huge, "a number too large to be squared", f" The limit is {LARGEST:g}."),
    ]
    if problem:
        for index, (axis, (low, high)) in enumerate(zip(problem.coordinates, problem.box, strict=True)):
            if (outside := ~missing & problem.outside(index, raw.rows[:, index])).any():
                column = raw.rows[~missing, index]
                span = f" The file's {axis} runs from {column.min():.12g} to {column.max():.12g}."
                causes.append((outside, f"{axis} outside the domain [{low:.12g}, {high:.12g}]", span))
        if inside := problem.domain.inside:
            usable = ~np.any([bad for bad, _, _ in causes], axis=0)
            if (cut := usable & ~problem.domain.contains(raw.rows, FEW_DIGITS)).any():
                causes.append((cut, f"a place outside the domain {inside.text}", ""))
    sentences = []
    for bad, cause, detail in causes:
        if places := np.unique(raw.places[bad]).tolist():
            unit = raw.unit if len(places) == 1 else f"{raw.unit}s"
            have = f"{bad.sum():,} of {counted(len(bad), 'observation')} {'has' if bad.sum() == 1 else 'have'}"
            sentences.append(f"{have} {cause} ({unit} {first_few(places)}).{detail}")
    return np.any([bad for bad, _, _ in causes], axis=0), sentences


def _read(name: str, find: Callable[[Choices, Roles], Raw], choices: Choices, problem: Problem | None) -> Reading:
    from pacviz.problems.observations.parts import one_part  # pandas is slow to import

    roles = Roles(problem.coordinates, problem.fields, problem.parameters) if problem else Roles()
    orientations = ["".join(order) for order in permutations(roles.coordinates)]
    if choices.orientation not in (None, *orientations):
        raise unknown("orientation", choices.orientation, orientations)
    raw = find(choices, roles)
    check_limit(len(raw.rows))
    raw = one_part(raw, choices, roles)
    bad, sentences = _faults(raw, problem)
    if bad.all():
        raise ChoiceError(f"No row can be used. {' '.join(sentences)}", "", "columns", raw.names)
    if bad.any() and not choices.drop_bad_rows:
        them = "it" if bad.sum() == 1 else "them"
        advice = f"Correct {them}, or leave {them} out with --drop-bad-rows."
        raise ChoiceError(" ".join(sentences), advice, "rows", raw.names)
    rows, field = np.ascontiguousarray(raw.rows[~bad] if bad.any() else raw.rows), roles.only_field
    if field and raw.names and roles.of(raw.columns[field]) != field and field not in choices.mapping(roles, raw.names):
        raw.warnings.append(f"{field} was taken from {shorten(raw.columns[field])}, the only column that could be it.")
    left_out = [f"Left out: {sentence}" for sentence in sentences]
    measured = list(raw.columns)[len(roles.coordinates) :]
    warnings = [*raw.warnings, *left_out, *doubts(rows, measured, roles)]
    return Reading(name, rows, raw.layout, raw.columns, raw.names, warnings)


def read_content(name: str, content: bytes, choices: Choices, problem: Problem | None = None) -> Reading:
    """A problem names the coordinates and fields, and the rows must lie in its domain. Without one: x, t and u."""
    return _read(name, partial(_raw, Path(name).suffix.lower(), content), choices, problem)


def read_data(data: Any, choices: Choices, problem: Problem) -> Reading:
    """From a DataFrame, a mapping of arrays or one array. Errors name Python's keywords, not the terminal's options."""
    from pacviz.problems.observations import memory

    try:
        return _read("the data given in Python", partial(memory.read, data), choices, problem)
    except InputError as error:
        message = str(error).replace("The file", "The data").replace("--drop-bad-rows", "drop_bad_rows=True")
        message = re.sub(r'--columns (?:"([^"]+)"|(\S+=\S*[^\s.,]))', r'columns="\1\2"', message)
        raise InputError(re.sub("--(columns|orientation)", r"\1", message)) from None


def read_file(path: Path, choices: Choices, problem: Problem | None = None) -> Reading:
    return read_content(path.name, read_bytes(path, MAX_BYTES), choices, problem)
