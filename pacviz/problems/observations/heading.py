"""Finding the line that names a table's columns, and the line at which its body starts."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from pacviz.common.errors import InputError
from pacviz.problems.observations.cells import DELIMITERS, Sheet, count_numbers, is_number
from pacviz.problems.observations.choices import Roles
from pacviz.problems.observations.columns import is_numbering

_LABEL = re.compile(r"^\s*(?:columns?|variables|fields)\s*[:=]\s*", re.IGNORECASE)  # as in Tecplot's VARIABLES =
_PLACE = re.compile(r"^(?:\d+:|\(\d+\))")  # as in gnuplot's 1:x


class Heading(NamedTuple):
    names: list[str]
    start: int
    warnings: list[str]


def _filled(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def axis_is(roles: Roles) -> str:
    """A pattern for the "t=" in a wide table's headings."""
    names = [*roles.coordinates, "time"] if "t" in roles.coordinates else roles.coordinates
    return rf"\b(?P<axis>{'|'.join(names)})\s*=\s*"


def _is_wide_heading(row: list[str], below: list[str], roles: Roles) -> bool:
    """A name or a blank above the first column of numbers, and numbers above the rest."""
    first = next((index for index, cell in enumerate(row) if is_number(cell)), 0)
    return (
        0 < first < min(_filled(row) - 1, len(below))
        and is_number(below[first - 1])
        and (bool(roles.of(row[first - 1])) or all(map(is_number, row[first : _filled(row)])))
    )


def _named(row: list[str], roles: Roles) -> int:
    return len(set(map(roles.of, row)) - {None})


def _as_names(sheet: Sheet, line: str, width: int, roles: Roles) -> list[str]:
    """A line above the table is often written by hand, with a delimiter of its own."""
    bare, row = _LABEL.sub("", line), sheet.split(line)
    if sheet.delimiter == " " and len(row) > width:  # a space too many would shift the names after it
        aligned = re.split(r"\s{2,}", bare.strip())
        row = aligned if len(aligned) == width else []
    splits = ([_PLACE.sub("", name) for name in replace(sheet, delimiter=each).split(bare)] for each in DELIMITERS)
    needed = max(2, _named(row, roles) + (_filled(row) <= width))  # a row that fits must be bettered
    return next((names for names in splits if len(names) == width and _named(names, roles) >= needed), row)


def _is_numbering(row: list[str], below: list[list[str]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2. In a table of whole numbers that may as well be a row."""
    cells = row[1:] if row[:1] == [""] else row
    whole = all(cell.lstrip("-").isdecimal() for each in below for cell in each if is_number(cell))
    return is_numbering(cells) and (cells != row or not whole)


def find_heading(sheet: Sheet, roles: Roles, may_be_numbers: bool) -> Heading:
    widths = Counter(_filled(row) for row in sheet.sample() if count_numbers(row) > 1)
    if not widths:
        raise InputError(f"No rows of numbers were found. Each row needs at least {', '.join(roles.needed)}.")
    width = max(widths, key=lambda each: (widths[each], each))
    # A line that names every role is the heading even if numbers, such as a count of rows, stand above it.
    after = next((line for line, row in islice(sheet.rows(), 100) if roles.complete(list(map(roles.of, row)))), 0)
    numeric = ((line, row) for line, row in sheet.rows(after) if count_numbers(row) > 1 and 2 * len(row) > width)
    start, first = next(numeric, next(sheet.rows()))
    _, second = next(sheet.rows(start + 1), (start, first))
    above = {line: _as_names(sheet, text, width, roles) for line, text in enumerate(sheet.top(start)) if text}

    def likeness(line: int) -> tuple[int, bool, int]:
        row = above[line]
        named = _named(row, roles) + sum(bool(re.search(axis_is(roles), cell)) for cell in row)
        return min(named, len(roles.needed)), _filled(row) == width, line

    named, fits, line = max((likeness(i) for i in above if _filled(above[i]) >= max(2, width - 1)), default=(0, 0, 0))
    warnings = []
    if named < 2 and (may_be_numbers or _is_wide_heading(first, second, roles)):
        names, start = first, start + 1
    elif named < 2 and _is_numbering(first, sheet.sample()):
        names, start = first, start + 1
        warnings.append(f"Line {start} only numbers the columns, so it was taken as the heading. If not, add one.")
    elif named > 1 or fits:
        names, start = above[line], line + 1
    else:
        names = []
    names = names[: max(_filled(names), width)]
    return Heading([""] * (width - len(names)) + names, start, warnings)  # R leaves its row names without a heading
