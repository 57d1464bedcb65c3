"""Text as lines of cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pacviz.common.errors import InputError
from pacviz.problems.observations.cells import CLOCK, DATE, count_values
from pacviz.problems.observations.choices import MAX_ROWS, check_limit

DELIMITERS = "\t;|, "
_COMMENT = re.compile(r"\s*(?:#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//)+\s*")
# Where spaces divide the cells, a time of day belongs to its date, and a unit or COMSOL's "@ t=…" to its name.
_UNIT = r"\s*[(\[][^)\]]*[)\]]|\s+/\s+\S+"
_COMSOL = r"\s+@\s*\S+(?:(?<=[,;])\s\S+=\S+)*"
_SPACED_CELL = re.compile(rf'"[^"]*"|{DATE} {CLOCK}(?!\S)|\S+(?:{_UNIT})?(?:{_COMSOL})?')
_SAMPLED_LINES = 400
_PREAMBLE_LINES = 1_000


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
    rows = [list(filter(None, row)) for row in sheet.sample(longest=2000)]
    return sum(count_values(row) / len(row) for row in rows if len(row) > 1)


def from_text(text: str) -> Sheet:
    """The text's lines, with whichever delimiter makes the most of its cells numbers."""
    if "\0" in text:
        raise InputError("This is not a text table. Use CSV, TSV, text, .xlsx, .mat or .npz.")
    if (count := text.count("\n")) > MAX_ROWS + _PREAMBLE_LINES:
        check_limit(count, "lines")
    lines = text.split("\n")
    comments = {}
    for index, line in enumerate(lines):
        if mark := _COMMENT.match(line):
            comments[index] = line[mark.end() :]
            lines[index] = ""
    return max((Sheet(lines, delimiter, comments) for delimiter in DELIMITERS), key=_share_of_values)
