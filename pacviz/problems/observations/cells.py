"""Text to lines of cells, and cells to numbers. Pandas parses all but the heading.

A reserve is named by its rows' bits, so numbers must be rounded correctly, as pandas does from version 3.1.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import MAX_BYTES, MAX_ROWS, check_limit

NUMBER = r"[-+−]?(?:[0-9]+(?:[.,'’\u00a0\u202f][0-9]+)*\.?|[.,][0-9]+)(?:[eEdD][-+−]?[0-9]+)?"
_NUMBER, _COMMENT = re.compile(NUMBER), re.compile(r"\s*(?:#(?![,;\t]|N/A|[A-Z/0]+[!?])|%|//)+\s*")
# A unit in brackets, and COMSOL's "@ t=…", belong to the name before them.
_WORD = re.compile(r'"[^"]*"|\S+(?:\s*[(\[][^)\]]*[)\]]|\s+/\s+\S+)?(?:\s+@\s*\S+(?:(?<=[,;])\s\S+=\S+)*)?')
_LINE = re.compile("^.*", re.MULTILINE)
_HAS_DIGIT = re.compile("^[^0-9\n]*[0-9]", re.MULTILINE)
_DECIMAL_COMMA = re.compile("[-+]?(?:0,[0-9]+|[0-9]+,(?:[0-9]{1,2}|[0-9]{4,}))")  # and no thousands
DELIMITERS = "\t;|, "
UNCALCULATED = "#UNCALCULATED"
NEVER_CALCULATED = "The sheet's formulas were never calculated. Open it in a spreadsheet program, and save it again."
_SPACERS = "'’ \u00a0\u202f"  # between groups of three digits
_BLOCK = 2**21  # characters. A block stays in the processor's cache, and a copy of all the text is slow
_UNREAD = np.dtype("S1")  # enough to see whether a cell is empty


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def count_numbers(row: list[str]) -> int:
    return sum(map(is_number, row))


def _blocks(text: str, at: int = 0) -> Iterator[str]:
    """Whole lines, from the character `at`."""
    while at < len(text):
        yield text[at : (end := text.find("\n", at + _BLOCK) + 1 or len(text))]
        at = end


def _line_ends(block: str) -> int:
    """Three times as fast as `str.count`."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))


@dataclass
class Sheet:
    """A table as text, with lines counted from 0. Comments are blanked and kept apart, since one may be the heading."""

    text: str
    delimiter: str
    comments: dict[int, str]
    height: int

    @classmethod
    def of_frame(cls, text: str) -> Self:
        """From what `DataFrame.to_csv` writes."""
        return cls(text, ",", {}, text.count("\n"))

    def _offset(self, line: int) -> int:
        return next(islice(_LINE.finditer(self.text), line, None)).start()

    def split(self, line: str) -> list[str]:
        if self.delimiter == " ":
            return [cell.strip('"') for cell in _WORD.findall(line)]
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))]
        except csv.Error:
            return [line]

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The lines that are not blank, found one at a time, since few are needed."""
        for index, line in islice(enumerate(_LINE.finditer(self.text)), start, None):
            if any(row := self.split(line[0])):
                yield index, row

    def top(self, count: int) -> list[str]:
        """The first lines, with their comments."""
        return [self.comments.get(i, line[0]) for i, line in islice(enumerate(_LINE.finditer(self.text)), count)]

    def sample(self, longest: int = MAX_BYTES) -> list[list[str]]:
        """Rows from all over the table, each cut to `longest` characters."""
        starts = {self.text.rfind("\n", 0, at) + 1 for at in range(0, len(self.text), len(self.text) // 400 + 1)}
        return [self.split(line[0]) for at in starts if (line := _LINE.match(self.text, at, at + longest))]

    def check_size(self, start: int, per_line: int) -> None:
        """Before the cells are parsed, which takes far more memory than the text."""
        if (self.height - start) * per_line > MAX_ROWS:
            check_limit(per_line * sum(1 for _ in _HAS_DIGIT.finditer(self.text, self._offset(start))))

    def _parsed(self, block: str, width: int, columns: list[int], kind: type, decimal: str) -> pd.DataFrame:
        """Raises ValueError for a cell that is not of that kind, or a row of the wrong length."""
        by_spaces = self.delimiter == " "
        # A first row of zeros fixes the width, with a spare column for a trailing delimiter.
        frame = pd.read_csv(
            io.BytesIO(f"{self.delimiter.join('0' * (width + 1))}\n{block}".encode()),
            sep=r"\s+" if by_spaces else self.delimiter,
            decimal=decimal,
            header=None,
            dtype=dict.fromkeys(range(width + 1), _UNREAD) | dict.fromkeys(columns, np.dtype(kind)),
            skip_blank_lines=False,
            skipinitialspace=" " in block,  # it slows the parser
            keep_default_na=False,
            na_values=[""],
            low_memory=False,  # in pandas's own chunks, a row that is too long can go unnoticed
        )

        def filled(index: int) -> Floats:
            column = frame[index].to_numpy()[1:]
            return pd.notna(column) if index in columns else column != b""

        if filled(width).any() or (by_spaces and (filled(0) & ~filled(width - 1)).any()):
            raise ValueError
        return frame

    def cells(self, start: int, width: int, columns: list[int], as_text: bool = False) -> Floats:
        """Those columns, with a row for each line from `start`: floats if all are plainly written, or else text."""
        at, height, by_spaces = self._offset(start), max(self.height - start, 1), self.delimiter == " "
        check_limit(height * width, "cells", 10 * MAX_ROWS)
        top = (row[index] for _, row in islice(self.rows(start), 20) for index in columns if index < len(row))
        decimal = "," if self.delimiter != "," and any(map(_DECIMAL_COMMA.fullmatch, top)) else "."
        for kind in (object,) if as_text else (float, object):
            found, count = np.empty((height, len(columns)), kind), 0
            with suppress(ValueError):
                for block in _blocks(self.text, at):
                    frame = self._parsed(block, width, columns, kind, decimal)
                    for place, index in enumerate(columns):
                        column = frame[index] if kind is float else frame[index].fillna("")
                        found[count : count + len(frame) - 1, place] = column.to_numpy()[1:]
                    count += len(frame) - 1
                if count == height:
                    return found
        # Rows are ragged, or a quote is left open. A row whose cells may have slipped is not trusted at all.
        rows = map(self.split, self.text[at:].split("\n")[:height])
        sound = ([] if any(row[width:]) or (by_spaces and len(row) < width) else row for row in rows)
        return np.array([[row[index] if index < len(row) else "" for index in columns] for row in sound], object)


def _share_of_numbers(sheet: Sheet) -> float:
    rows = [list(filter(None, row)) for row in sheet.sample(longest=2000)]
    return sum(count_numbers(row) / len(row) for row in rows if len(row) > 1)


def from_text(text: str) -> Sheet:
    count = at = cut = 0  # `cut` ends the last line that may hold a comment
    for block in _blocks(text):
        if "\0" in block:
            raise InputError("This is not a text table. Use CSV, TSV, text, .xlsx, .mat or .npz.")
        if (last_mark := max(map(block.rfind, "#%/"))) >= 0:
            cut = at + (block.find("\n", last_mark) + 1 or len(block))
        count, at = count + _line_ends(block), at + len(block)
    if count > MAX_ROWS + 1_000:  # with room for a preamble
        check_limit(count, "lines")
    # Comments are mostly at the top, and the lines below the last one need not be split.
    lines, comments = text[:cut].split("\n"), {}
    for index, line in enumerate(lines):
        if mark := _COMMENT.match(line):
            comments[index], lines[index] = line[mark.end() :], ""
    text = text.replace(text[:cut], "\n".join(lines), 1) if comments else text  # one copy, where slices take two
    height = count + (not text.endswith("\n"))
    return max((Sheet(text, delimiter, comments, height) for delimiter in DELIMITERS), key=_share_of_numbers)


def _spelling(decimal: str, thousands: str) -> str:
    digit, exponent = "[0-9０-９]", "(?:[eEdD][-+−]?[0-9]+)?"
    plain = f"(?:{digit}+(?:[{decimal}]{digit}*)?|[{decimal}]{digit}+){exponent}"
    groups = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands}][0-9]{{3}})+|(?:[{_SPACERS}][0-9]{{3}})+)"
    return f"[-+−]?(?:{plain}|{groups}(?:[{decimal}][0-9]*{exponent})?)"


def to_numbers(cells: Floats) -> Floats:
    """Float64, with NaN for a cell that is not a number. 1,234 may be a thousand or about one: the others settle it."""
    with suppress(ValueError):
        if "_" not in "".join(cells):  # Python would read 1_0 as ten
            return np.array(cells, dtype=float)
    text = pd.Series(cells, dtype=str).str.strip()
    point, comma = text.str.fullmatch(_spelling(".", ",")), text.str.fullmatch(_spelling(",", "."))
    points, commas, doubtful = text[point & ~comma], text[comma & ~point], text[point & text.str.contains(",")]
    if len(points) and len(commas):
        raise InputError(
            f"The file mixes decimal points ({points.iloc[0]}) and decimal commas ({commas.iloc[0]}). Use one kind."
        )
    if len(doubtful) and points.empty and commas.empty:
        raise InputError(
            f"The comma in {doubtful.iloc[0]} may mark decimals or thousands, and no other cell settles it. "
            "Save the file with decimal points and no thousands separators."
        )
    text = text.where(point | comma, "nan")
    for old, new in ((f"[{_SPACERS}{'.' if len(commas) else ','}]", ""), (",", "."), ("−", "-"), ("[dD]", "e")):
        text = text.str.replace(old, new, regex=True)
    return text.to_numpy(object).astype(float)
