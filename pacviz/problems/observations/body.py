"""The numbers below a table's heading, and what is wrong with a cell that is none."""

import re

import numpy as np

from pacviz.common.errors import shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import NEVER_CALCULATED, UNCALCULATED, Sheet, is_number, to_numbers
from pacviz.problems.observations.choices import Raw, first_few

_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "-inf"}


def is_text(row: list[str]) -> bool:
    return (
        not any(map(is_number, row)) and UNCALCULATED not in row and any(cell.lower() not in _MISSING for cell in row)
    )


def odd_cell(cells: Floats) -> str:
    """Says what is wrong with the first cell that is neither a number nor missing."""
    odd = next((text for text in (str(cell).strip() for cell in cells) if text.lower() not in _MISSING), "")
    if re.fullmatch(r"\(?[-+0-9.eE ]*[0-9.][ij]\)?", odd):
        return f" {shorten(odd)} is complex: save its real part, or its modulus, as a column of its own."
    if re.match(r"[0-9]{1,4}[-/.:][0-9]{1,2}[-/.:][0-9]", odd):
        return f" {shorten(odd)} is a date or a time of day: convert it to a number, such as seconds from the start."
    if odd == UNCALCULATED:
        return f" {NEVER_CALCULATED}"
    return f" One of them reads {shorten(odd)}." if odd else ""


def read_body(sheet: Sheet, start: int, cells: Floats) -> Raw:
    """The numbers in `cells`, which has a row for each line from `start`, less the lines that are blank or text."""
    numbers = to_numbers(cells.ravel()).reshape(cells.shape) if cells.dtype == object else cells
    if np.isfinite(numbers).all():
        return Raw(numbers, start + 1 + np.arange(len(numbers)))
    kept, skipped = np.ones(len(cells), bool), []
    empty = np.flatnonzero(~np.isfinite(numbers).any(axis=1))
    lines = sheet.text.split("\n") if len(empty) else []
    for index in empty:
        row = sheet.split(lines[start + index])
        kept[index] = any(row) and not is_text(row)
        if is_text(row):
            skipped.append(start + index + 1)
    body = Raw(
        numbers[kept], start + 1 + np.flatnonzero(kept), example=odd_cell(cells[np.isnan(numbers) & kept[:, None]])
    )
    if skipped:
        were = "Lines that hold only text were" if skipped[1:] else "A line that holds only text was"
        body.warnings.append(f"{were} passed over: {first_few(skipped)}.")
    return body
