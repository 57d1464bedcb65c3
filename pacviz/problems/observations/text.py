"""Text as a table: its delimiter, its heading, its cells, and what the lines between its rows say of them."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import CLOCK, DATE, MISALIGNED, NUMBER, count_values, is_blank, is_value
from pacviz.problems.observations.choices import MAX_CELLS, MAX_ROWS, check_limit, first_few
from pacviz.problems.observations.roles import REPEATS, Roles
from pacviz.problems.observations.table import Column, Table, is_numbering

_DELIMITERS = "\t;|, "
_COMMENT = re.compile(r"\s*(?:#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//)+\s*")
# Where spaces divide the cells, a time of day belongs to its date, and a unit or COMSOL's "@ t=…" to its name.
_UNIT = r"\s*[(\[][^)\]]*[)\]]|\s+/\s+\S+"
_COMSOL = r"\s+@\s*\S+(?:(?<=[,;])\s\S+=\S+)*"
_SPACED_CELL = re.compile(rf'"[^"]*"|{DATE} {CLOCK}(?!\S)|\S+(?:{_UNIT})?(?:{_COMSOL})?')
_SAMPLED_LINES = 400
_PREAMBLE_LINES = 1_000
_LABEL = re.compile(r"^\s*(?:columns?|variables|fields)\s*[:=]\s*", re.IGNORECASE)  # as in Tecplot's VARIABLES =
_PLACE = re.compile(r"^(?:\d+:|\(\d+\))")  # as in gnuplot's 1:x
_ONLY_A_UNIT = re.compile(r"[-–—]+|\[.*\]|\(.*\)")
_SETTING = re.compile(rf"\b([^\W\d]\w*)\s*(?:[(\[][^)\]=]*[)\]]\s*)?[=:]\s*({NUMBER}|[^\W\d]\w*\b(?!\s*=))")
_MOST_SETTINGS = 20


@dataclass
class Sheet:
    """A table as text, with lines counted from 0. Comments are blanked and kept apart, since one may be the heading."""

    lines: list[str]
    delimiter: str
    comments: dict[int, str]

    def split(self, line: str) -> list[str]:
        """A line's cells. Each line is split alone, so that a quote left open cannot swallow the next ones."""
        if self.delimiter == " ":
            return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
        try:
            cells = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error:
            return [line]
        return list(map(str.strip, cells))

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each line that is not blank."""
        for index in range(start, len(self.lines)):
            if self.lines[index] and any(row := self.split(self.lines[index])):
                yield index, row

    def text(self, index: int) -> str:
        """A line, or the comment that stood there."""
        return self.comments.get(index, self.lines[index])

    def sample(self, longest: int | None = None) -> list[list[str]]:
        """Rows from all over the table, each cut to `longest` characters."""
        filled = list(filter(None, self.lines))
        step = len(filled) // _SAMPLED_LINES + 1
        return [self.split(line[:longest]) for line in filled[::step]]


def _share_of_values(sheet: Sheet) -> float:
    """Cells that start with a word do not count, so that nothing is gained by splitting a label such as "probe 7"."""
    rows = [[cell for cell in row if re.match(r"[\W\d]", cell) or is_value(cell)] for row in sheet.sample(longest=2000)]
    share = sum(count_values(row) / len(row) for row in rows if len(row) > 1)
    return 0.8 * share if sheet.delimiter == " " else share  # spaces divide titles and tabs too, so they must do better


def from_text(text: str) -> Sheet:
    """The text's lines, with whichever delimiter makes the most of its cells numbers."""
    if "\0" in text:
        raise InputError("This is not a text table. Use CSV, TSV, text, .xlsx, .mat or .npz.")
    if (count := text.count("\n")) > MAX_ROWS + _PREAMBLE_LINES:
        check_limit(count, "lines")
    lines = text.rstrip("\x1a").split("\n")  # DOS ends a file with that mark
    comments = {}
    for index, line in enumerate(lines):
        if mark := _COMMENT.match(line):
            comments[index] = line[mark.end() :]
            lines[index] = ""
    return max((Sheet(lines, delimiter, comments) for delimiter in _DELIMITERS), key=_share_of_values)


def _filled_width(row: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return max((place for place, cell in enumerate(row, start=1) if cell), default=0)


def _size(sheet: Sheet, roles: Roles) -> tuple[int, int]:
    """How many cells the table fills, and how many most rows have. A stray cell does not widen it."""
    rows = [row for row in sheet.sample() if count_values(row) > 1]
    if not rows:
        raise InputError(
            f"No rows of numbers were found. Each row needs at least {', '.join(roles.needed)}. "
            "Write numbers with no unit or % sign, and dates in full, like 2021-03-01."
        )
    lengths = Counter(map(len, rows))
    length = max(lengths, key=lambda each: (lengths[each], each))
    widths = sorted(_filled_width(row) for row in rows if len(row) == length)
    return widths[(len(widths) - 1) * 9 // 10], length


def _is_wide_heading(row: list[str], below: list[str], roles: Roles) -> bool:
    """Whether a name or a blank stands above the first column of values, and values above the rest."""
    first = next((index for index, cell in enumerate(row) if is_value(cell)), 0)
    if not (0 < first < min(_filled_width(row) - 1, len(below)) and is_value(below[first - 1])):
        return False
    return bool(roles.of(row[first - 1])) or all(map(is_value, row[first : _filled_width(row)]))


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
    needed = max(2, _count_roles(row, roles) + (_filled_width(row) <= width))
    for delimiter in _DELIMITERS:
        names = [_PLACE.sub("", name) for name in replace(sheet, delimiter=delimiter).split(bare)]
        if len(names) == width and _count_roles(names, roles) >= needed:
            return names
    return row


def _only_numbers_columns(row: list[str], sheet: Sheet) -> bool:
    """pandas heads unnamed columns 0, 1, 2. In a table of whole numbers that may as well be a row."""
    if row[0] == "":
        return is_numbering(row[1:])
    values = (cell for each in sheet.sample() for cell in each if is_value(cell))
    return is_numbering(row) and not all(cell.lstrip("-").isdecimal() for cell in values)


def _find_heading(sheet: Sheet, width: int, roles: Roles, is_grid: bool) -> tuple[list[str], int]:
    """The line above the numbers that names the most roles, or else the nearest that fits; and the line after it."""
    # Numbers above a line that names the coordinates, such as a logger's serial number, are not the table's.
    naming = (
        line for line, row in islice(sheet.rows(), 100) if {*map(roles.suggested_by, row)} >= {*roles.coordinates}
    )
    data = ((line, row) for line, row in sheet.rows(next(naming, 0)) if count_values(row) > 1 and 2 * len(row) > width)
    start, first = next(data, next(sheet.rows()))
    _, second = next(sheet.rows(start + 1), (start, first))
    above = {line: _as_names(sheet, sheet.text(line), width, roles) for line in range(start) if sheet.text(line)}

    def likeness(line: int) -> tuple[int, bool, bool, int]:
        row = above[line]
        named = sum(bool(roles.mentioned_by(cell)) for cell in row)
        only_words = not any(is_value(cell) or _ONLY_A_UNIT.fullmatch(cell) for cell in row)
        return min(named, len(roles.needed)), _filled_width(row) >= width, only_words, line

    candidates = [line for line, row in above.items() if _filled_width(row) >= max(2, width - 1)]
    named, fits, _, line = max(map(likeness, candidates), default=(0, False, False, 0))
    if named < 2 and (is_grid or _is_wide_heading(first, second, roles) or _only_numbers_columns(first, sheet)):
        return first, start + 1
    return (above[line], line + 1) if named > 1 or fits else ([], start)


def _is_text(row: list[str], names: list[str], roles: Roles) -> bool:
    """Whether it starts with a word, and is a heading, has no values, or is too short, as "Mean, 5.2" is."""
    filled = [] if is_value(row[0]) else [cell for cell in row if not is_blank(cell)]
    if not filled or is_value(filled[0]):
        return False
    return len(filled) < len(roles.needed) or not count_values(filled) or (row[0] != "" and row[0] == names[0])


def _is_another_heading(row: list[str], names: list[str], roles: Roles) -> bool:
    """Whether it is as wide as the heading and mentions the same coordinates, but differs from it."""
    width = _filled_width(names)
    axes = set(map(roles.mentioned_by, names)) & set(roles.coordinates)
    has_the_axes = bool(axes) and axes <= set(map(roles.mentioned_by, row))
    return has_the_axes and _filled_width(row) == width and row[:width] != names[:width]


def _labels(sheet: Sheet, start: int, dividers: list[int], lines: Floats) -> list[Column]:
    """A column for each name that the `dividers` set, as "# D=2" does, and one that numbers the blocks between them."""
    settings: dict[str, dict[int, str]] = defaultdict(dict)  # by name, and then by line
    for line in (*range(start), *dividers):
        for name, value in _SETTING.findall(sheet.text(line)[:300]):
            settings[name][line] = value
    changed = [name for name, values in settings.items() if max(values) >= start]
    labels = []
    for name in changed[:_MOST_SETTINGS]:
        values = np.array(["", *settings[name].values()], object)
        labels.append(Column(name, values[np.searchsorted(list(settings[name]), lines)]))
    if not any(re.search(rf"\b{REPEATS}\W*\d", sheet.text(line), re.IGNORECASE) for line in dividers):
        _, blocks = np.unique(np.searchsorted(dividers, lines), return_inverse=True)
        labels.append(Column("block (between lines of text)", blocks + 1))
    return labels


def to_table(sheet: Sheet, roles: Roles, is_grid: bool) -> Table:
    """The sheet's columns, as text. `is_grid` says that a first row of numbers is a heading."""
    filled, length = _size(sheet, roles)
    names, start = _find_heading(sheet, filled, roles, is_grid)
    warnings = []
    if is_numbering(names):
        warnings.append(f"Line {start} only numbers the columns, so it was taken as the heading. If not, add one.")
    names = [""] * (filled - len(names)) + names  # R leaves its row names without a heading
    named_width = _filled_width(names) or length
    width = max(named_width, length)
    names = (names + [""] * width)[:width]
    check_limit(sum(map(bool, sheet.lines[start:])) * width, "cells", MAX_CELLS)

    cells: list[str] = []
    lines = []
    text_lines = []
    skipped = [line for line, row in islice(sheet.rows(), start) if line < start - 1 and count_values(row) > 1]
    for line, row in sheet.rows(start):
        if _is_text(row, names, roles):
            text_lines.append(line)
            continue
        too_long = len(row) > width and any(row[named_width:])
        too_short = sheet.delimiter == " " and len(row) < width  # spaces cannot show which cell is blank
        if too_long or too_short:
            row = [MISALIGNED] * named_width
        cells += row[:width] + [""] * (width - len(row))
        lines.append(line)
    if not lines:
        raise InputError("There are no rows of numbers below the header.")

    dividers = sorted(line for line in (*text_lines, *sheet.comments) if start <= line < lines[-1])
    for line in dividers:
        if line > lines[0] and _is_another_heading(sheet.split(sheet.text(line)), names, roles):
            raise InputError(
                f"Line {line + 1} starts another table, with other headings: {shorten(sheet.text(line))}. "
                "Save each table as a file of its own."
            )
    if skipped or text_lines:
        numbers = [line + 1 for line in (*skipped, *text_lines)]
        warnings.append(f"Lines that are not rows of the table were passed over: {first_few(numbers)}.")
    by_column = np.array(cells, object).reshape(-1, width).T
    columns = [Column(name, column) for name, column in zip(names, by_column, strict=True)]
    while columns and not (columns[-1].name or columns[-1].first_filled):  # left by delimiters at the lines' ends
        columns.pop()
    labels = _labels(sheet, start, dividers, np.array(lines)) if dividers else []
    marks = ",." if sheet.delimiter == ";" else ","  # semicolons are written where 1.214 is over a thousand
    return Table(columns, "line", np.array(lines) + 1, labels, warnings, marks)
