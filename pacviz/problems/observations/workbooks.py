"""The sheet of an .xlsx file that holds the observations, as text."""

import datetime
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pacviz.common.errors import InputError, shorten
from pacviz.problems.observations.archives import open_zip
from pacviz.problems.observations.cells import UNCALCULATED, count_values
from pacviz.problems.observations.choices import MAX_CELLS, MAX_UNPACKED, ChoiceError, check_limit
from pacviz.problems.observations.text import Sheet

_NEAR_COLUMNS = 26  # A to Z keep their places. Beyond Z, empty columns are left out, so that a stray cell costs nothing


def _open(content: bytes, results: bool) -> Any:
    """The workbook, whose formulas give their stored `results` or else themselves."""
    try:
        import openpyxl
    except ImportError:
        raise InputError("Reading .xlsx needs openpyxl: pip install openpyxl. Or save the sheet as CSV.") from None
    return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results, keep_links=False)


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        return f"{value.days} days {datetime.timedelta(0, value.seconds, value.microseconds)}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    is_formula = type(value).__name__.endswith("Formula") or str(value).startswith("=")
    return UNCALCULATED if is_formula else re.sub(r"\s", " ", str(value))


def _rows(sheet: Any) -> Iterator[tuple[int, dict[int, str]]]:
    """The number of each row that is not empty, and its cells by column."""
    sheet.reset_dimensions()  # or else every row is as wide as the widest
    for line, row in enumerate(sheet.iter_rows(values_only=True)):
        if cells := {place: _text(value) for place, value in enumerate(row) if value is not None}:
            yield line, cells


def _holds_numbers(sheet: Any) -> bool:
    return sum(count_values(list(cells.values())) > 1 for _, cells in islice(_rows(sheet), 200)) > 1


def _chosen_sheet(book: Any, wanted: str | None) -> Any:
    """The sheet that is named, or the only one with numbers. A hidden one counts only if no other has any."""
    sheets = [sheet for sheet in book.worksheets if wanted in (None, sheet.title)]
    found = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _holds_numbers(sheet)]
    found = found or list(filter(_holds_numbers, sheets))
    if len(found) == 1:
        return found[0]
    if not found and wanted is None:
        raise InputError("No sheet holds rows of numbers.")
    cause = "Several sheets hold numbers." if found else f"No sheet called {shorten(wanted)} holds numbers."
    names = [sheet.title for sheet in found or book.worksheets]
    advice = f"Choose one of {', '.join(map(shorten, names))} with --columns sheet=NAME."
    raise ChoiceError(cause, advice, "sheet", names)


def _fill_in_results(rows: dict[int, dict[int, str]], content: bytes, title: str) -> None:
    """Puts each formula's result in its place, unless all are empty or 0, as a script leaves them."""
    formulas = [(line, place) for line, cells in rows.items() for place in cells if cells[place] == UNCALCULATED]
    stored = dict(_rows(_open(content, results=True)[title])) if formulas else {}
    results = [stored.get(line, {}).get(place, "") for line, place in formulas]
    if not set(results) <= {"", "0"}:
        for (line, place), result in zip(formulas, results, strict=True):
            rows[line][place] = result


def from_workbook(content: bytes, wanted: str | None) -> Sheet:
    """The sheet called `wanted`, or else the only one that holds numbers."""
    unpacked = sum(member.file_size for member in open_zip(content).infolist())
    check_limit(unpacked, "bytes once unpacked", MAX_UNPACKED)
    sheet = _chosen_sheet(_open(content, results=False), wanted)
    rows = dict(_rows(sheet))
    _fill_in_results(rows, content, sheet.title)
    filled = {place for cells in rows.values() for place in cells}
    last_near = max((place for place in filled if place < _NEAR_COLUMNS), default=0)
    places = sorted(filled.union(range(last_near)))
    check_limit(max(rows), "rows")  # a damaged file can claim any row
    check_limit(len(rows) * len(places), "cells", MAX_CELLS)
    lines = [""] * (max(rows) + 1)
    for line, cells in rows.items():
        escaped = (cells.get(place, "").replace('"', '""') for place in places)
        lines[line] = "\t".join(f'"{cell}"' for cell in escaped)
    return Sheet(lines, "\t", comments={})
