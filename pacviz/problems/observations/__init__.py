"""Reading measurements of u from the files that people have. Nothing is guessed or dropped in silence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.files import read_bytes
from pacviz.common.model import Floats
from pacviz.problems.observations import cells, grids, tables
from pacviz.problems.observations.choices import MAX_BYTES, ChoiceError, Choices, Raw, refuse_beyond_limit, role_of
from pacviz.problems.problem import Problem

__all__ = ["ChoiceError", "Choices", "Reading", "read_content", "read_file"]

SUFFIXES = ("csv", "tsv", "txt", "dat", "xlsx", "mat", "npz")
_FEW_SENSORS = 30


@dataclass(frozen=True)
class Reading:
    name: str
    rows: Floats  # (x, t, u)
    layout: str
    columns: dict[str, str]  # where each came from
    names: list[str]  # the columns or arrays that could be chosen instead
    warnings: list[str]

    def summary(self) -> dict[str, Any]:
        ranges = {
            role: {"min": column.min(), "max": column.max(), "mean": column.mean()}
            for role, column in zip("xtu", self.rows.T, strict=True)
        }
        return {
            "rows": len(self.rows),
            **ranges,
            "layout": self.layout,
            "columns": self.columns,
            "warnings": self.warnings,
        }


def _raw(name: str, content: bytes, choices: Choices) -> Raw:
    suffix = Path(name).suffix.lower()
    if suffix in (".xls", ".ods", ".npy", ".pkl", ".pickle", ".h5", ".json", ".parquet"):
        raise InputError(f"{suffix} files are not read. Save it as one of: {', '.join(SUFFIXES)}.")
    if suffix not in (".xlsx", ".xlsm", ".mat", ".npz"):
        return tables.read_table(cells.from_text(content), choices)
    try:
        if suffix in (".mat", ".npz"):
            found: Any = (grids.from_mat if suffix == ".mat" else grids.from_npz)(content)
        else:
            found = cells.from_workbook(content, choices.mapping().get("sheet"))
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"This is not a readable {suffix} file ({str(error)[:100] or type(error).__name__})."
        ) from None
    return grids.read_arrays(found, choices) if isinstance(found, dict) else tables.read_table(found, choices)


def _faults(raw: Raw, problem: Problem | None) -> tuple[Floats, list[str]]:
    """Which rows cannot be used, and a sentence for each cause."""
    missing: Any = ~np.isfinite(raw.rows).all(1)
    causes = [(missing, "a cell that is missing or not a finite number", raw.example)]
    for index, axis in enumerate("xt" if problem else ""):
        assert problem
        column, (low, high) = raw.rows[:, index], problem.box[index]
        outside = ~missing & problem.outside(index, column)
        span = (
            f" The file's {axis} runs from {column[~missing].min():.12g} to {column[~missing].max():.12g}."
            if outside.any()
            else ""
        )
        causes.append((outside, f"{axis} outside the domain [{low:.12g}, {high:.12g}]", span))
    sentences = []
    for bad, cause, detail in causes:
        if places := np.unique(raw.places[bad]).tolist():
            where = f"{raw.unit}{'s' * (len(places) > 1)} {', '.join(map(str, places[:8]))}{', …' * (len(places) > 8)}"
            sentences.append(f"{bad.sum():,} of {len(bad):,} observations have {cause} ({where}).{detail}")
    return np.any([bad for bad, _, _ in causes], axis=0), sentences


def _dependence(rows: Floats) -> list[str]:
    positions, times = (len(np.unique(column)) for column in rows.T[:2])
    if positions <= _FEW_SENSORS and len(rows) >= 5 * positions and times > positions:
        return [
            f"The rows come from only {positions} positions, like sensors' time series. "
            "Bounds treat rows as independent "
            "draws, which these are not, and say nothing of u between the sensors."
        ]
    if len(np.unique(rows[:, 0] + 1j * rows[:, 1])) <= len(rows) / 2:
        return ["Most points appear more than once. Copies of a row are not independent draws."]
    return []


def read_content(name: str, content: bytes, choices: Choices, problem: Problem | None = None) -> Reading:
    """With a problem, the rows must lie in its box."""
    raw = _raw(name, content, choices)
    refuse_beyond_limit(len(raw.rows))
    bad, sentences = _faults(raw, problem)
    if bad.all():
        raise ChoiceError(f"No row can be used. {' '.join(sentences)}", "columns", raw.names)
    if bad.any() and not choices.drop_bad_rows:
        raise ChoiceError(
            f"{' '.join(sentences)} Correct them, or leave them out with --drop-bad-rows.", "rows", raw.names
        )
    rows = np.ascontiguousarray(raw.rows[~bad])
    if raw.names and role_of(raw.columns["u"]) != "u" and "u" not in choices.mapping(raw.names):
        raw.warnings.append(f"u was taken from {shorten(raw.columns['u'])}, the only other column of numbers.")
    warnings = [*raw.warnings, *(f"Left out: {sentence}" for sentence in sentences), *_dependence(rows)]
    return Reading(name, rows, raw.layout, raw.columns, raw.names, warnings)


def read_file(path: Path, choices: Choices, problem: Problem | None = None) -> Reading:
    return read_content(path.name, read_bytes(path, MAX_BYTES), choices, problem)
