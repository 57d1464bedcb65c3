"""Finding the line that names a sheet's columns, and the line at which its body starts."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from pacviz.common.errors import InputError
from pacviz.problems.observations.cells import count_values, is_moment, is_number, is_value
from pacviz.problems.observations.roles import Roles
from pacviz.problems.observations.sheets import DELIMITERS, Sheet
from pacviz.problems.observations.table import is_numbering

_LABEL = re.compile(r"^\s*(?:columns?|variables|fields)\s*[:=]\s*", re.IGNORECASE)  # as in Tecplot's VARIABLES =
_PLACE = re.compile(r"^(?:\d+:|\(\d+\))")  # as in gnuplot's 1:x
_ONLY_A_UNIT = re.compile(r"[-–—]+|\[.*\]|\(.*\)")


class Heading(NamedTuple):
    names: list[str]  # one for each cell of a row, and "" where a column has none
    start: int
    warnings: list[str]


def filled_width(row: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def _is_data(row: list[str]) -> bool:
    return count_values(row) > 1 and not all(is_moment(cell) for cell in row if is_value(cell))


def _size(sheet: Sheet, roles: Roles) -> tuple[int, int]:
    """How many cells most rows have, and how many of those the table fills. A stray cell does not widen it."""
    rows = list(filter(_is_data, sheet.sample()))
    if not rows:
        raise InputError(f"No rows of numbers were found. Each row needs at least {', '.join(roles.needed)}.")
    lengths = Counter(map(len, rows))
    length = max(lengths, key=lambda each: (lengths[each], each))
    widths = sorted(filled_width(row) for row in rows if len(row) == length)
    return length, widths[(len(widths) - 1) * 9 // 10]


def _is_wide_heading(row: list[str], below: list[str], roles: Roles) -> bool:
    """Whether a name or a blank stands above the first column of values, and values above the rest."""
    first = next((index for index, cell in enumerate(row) if is_value(cell)), 0)
    if not (0 < first < min(filled_width(row) - 1, len(below)) and is_value(below[first - 1])):
        return False
    return bool(roles.of(row[first - 1])) or all(map(is_value, row[first : filled_width(row)]))


def _count_roles(row: list[str], roles: Roles) -> int:
    return len(set(map(roles.of, row)) - {None})


def _as_names(sheet: Sheet, line: str, width: int, roles: Roles) -> list[str]:
    """The cells of a line above the table, which is often written by hand, with a delimiter of its own."""
    bare = _LABEL.sub("", line)
    row = sheet.split(line)
    if sheet.delimiter == " " and len(row) > width:  # a space too many would shift the names after it
        aligned = re.split(r"\s{2,}", bare.strip())
        row = aligned if len(aligned) == width else []
    # A row that already fits is given up only for one that names more roles.
    needed = max(2, _count_roles(row, roles) + (filled_width(row) <= width))
    for delimiter in DELIMITERS:
        names = [_PLACE.sub("", name) for name in replace(sheet, delimiter=delimiter).split(bare)]
        if len(names) == width and _count_roles(names, roles) >= needed:
            return names
    return row


def _only_numbers_columns(row: list[str], sheet: Sheet) -> bool:
    """pandas heads unnamed columns 0, 1, 2. In a table of whole numbers that may as well be a row."""
    if row[0] == "":
        return is_numbering(row[1:])
    numbers = (cell for each in sheet.sample() for cell in each if is_number(cell))
    return is_numbering(row) and not all(cell.lstrip("-").isdecimal() for cell in numbers)


def _first_data_row(sheet: Sheet, width: int, roles: Roles) -> tuple[int, list[str]]:
    # A line that names every role is the heading even if numbers, such as a count of rows, stand above it.
    named = (line for line, row in islice(sheet.rows(), 100) if roles.complete(map(roles.suggested_by, row)))
    rows = sheet.rows(next(named, 0))
    data = ((line, row) for line, row in rows if count_values(row) > 1 and 2 * len(row) > width)
    return next(data, next(sheet.rows()))


def find_heading(sheet: Sheet, roles: Roles, is_grid: bool) -> Heading:
    """The heading is the line above the numbers that names the most roles, or else the nearest that fits.

    Args:
        is_grid: Whether the user has said that a first row of numbers is a grid's axis.
    """
    length, width = _size(sheet, roles)
    start, first = _first_data_row(sheet, width, roles)
    _, second = next(sheet.rows(start + 1), (start, first))
    above = {line: _as_names(sheet, sheet.text(line), width, roles) for line in range(start) if sheet.text(line)}

    def likeness(line: int) -> tuple[int, bool, bool, int]:
        row = above[line]
        named = _count_roles(row, roles) + sum(bool(re.search(roles.axis_pattern, cell)) for cell in row)
        fits = width <= filled_width(row) <= length
        return min(named, len(roles.needed)), fits, not any(map(_ONLY_A_UNIT.fullmatch, row)), line

    candidates = [line for line, row in above.items() if filled_width(row) >= max(2, width - 1)]
    named, fits, _, line = max(map(likeness, candidates), default=(0, False, False, 0))
    warnings = []
    names = []
    if named < 2 and (is_grid or _is_wide_heading(first, second, roles)):
        names = first
        start += 1
    elif named < 2 and _only_numbers_columns(first, sheet):
        names = first
        start += 1
        warnings.append(f"Line {start} only numbers the columns, so it was taken as the heading. If not, add one.")
    elif named > 1 or fits:
        names = above[line]
        start = line + 1
    names = [""] * (width - len(names)) + names  # R leaves its row names without a heading
    names = names[: filled_width(names)]
    return Heading(names + [""] * (length - len(names)), start, warnings)
