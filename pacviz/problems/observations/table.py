"""The two forms that every format passes through: a `Table` of named columns, and then `Rows` of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise
from typing import Literal

from pacviz.common.model import Floats
from pacviz.problems.observations.cells import is_blank, is_value

COUNTER_NAME = re.compile(r"|index|idx|id|row|no\.?|n|#|unnamed.*|column \d+", re.IGNORECASE)
_SAMPLED_CELLS = 200


@dataclass(eq=False)
class Column:
    """A table's column, or an array of any shape."""

    name: str
    cells: Floats  # numbers, or text in an array of objects

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == object

    @cached_property
    def first_filled(self) -> list[str]:
        """The first cells that are not blank, as text."""
        spell = "{:.8g}".format if self.cells.dtype.kind in "fc" else str
        return list(islice((cell for cell in map(spell, self.cells.flat) if not is_blank(cell)), _SAMPLED_CELLS))

    @cached_property
    def first_values(self) -> list[str]:
        """The first numbers or dates, as text. A column of words has none, and nor has a single number."""
        if self.is_text:
            return list(filter(is_value, self.first_filled))
        return self.first_filled if self.cells.size > 1 else []

    def is_like(self, pattern: str) -> bool:
        """Whether it is text whose first values all match a regular expression."""
        matches = (re.fullmatch(pattern, cell) for cell in self.first_values)
        return self.is_text and bool(self.first_values) and all(matches)

    @property
    def rises(self) -> bool:
        """Whether its first numbers are in ascending order, as times are."""
        numbers = [float(cell.replace(",", ".")) for cell in self.first_values if re.fullmatch(r"-?\d+[.,]?\d*", cell)]
        return len(set(numbers)) > 1 and numbers == sorted(numbers)

    @property
    def is_counter(self) -> bool:
        """Whether it only numbers the rows."""
        return bool(COUNTER_NAME.fullmatch(self.name)) and counts(self.first_values)


@dataclass
class Table:
    """What a file holds, before any column has a role."""

    columns: list[Column]
    unit: Literal["line", "row", "value"]  # what messages count: a file's lines, Python's rows or an array's values
    places: Floats | None = None  # each row's number in messages, if that is not its index
    labels: list[Column] = field(default_factory=list)  # what the lines between the rows say of each row
    warnings: list[str] = field(default_factory=list)
    doubtful_marks: str = ","  # those that may divide thousands or decimals, unless some cell shows which

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def title(self, index: int) -> str:
        return self.columns[index].name or f"column {index + 1}"

    def others(self, used: set[int]) -> list[Column]:
        """The columns that are not among `used` and not empty, each with a name."""
        unused = (index for index, column in enumerate(self.columns) if index not in used and column.first_filled)
        return [Column(self.title(index), self.columns[index].cells) for index in unused]


@dataclass
class Rows:
    """Observations as they were found, before they are checked."""

    numbers: Floats  # the coordinates, then the fields; NaN is a blank, and infinity a cell that is not a number
    places: Floats  # each row's line, or its index
    layout: str
    sources: dict[str, str]  # where each column of `numbers` came from, by its role
    unit: str  # what messages call a place
    names: list[str]  # the columns that could be chosen instead
    unused: list[str]
    labels: list[Column]  # whatever else the file says of each row
    warnings: list[str]
    bad_cell: str  # the first that is not a number, if any


def counts(cells: Sequence[str]) -> bool:
    """Whether they run 0, 1, 2, … or 1, 2, 3, …"""
    if len(cells) < 3 or cells[0] not in ("0", "1"):
        return False
    return all(after == str(int(before) + 1) for before, after in pairwise(cells))


def is_numbering(names: Sequence[str]) -> bool:
    """Whether the headings only number the columns, as pandas does where they have no names."""
    return list(names) in (["0", "1"], ["1", "2"]) or counts(names)
