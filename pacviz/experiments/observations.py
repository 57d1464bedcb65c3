"""Uploaded observations, and the parts that their rows are shared out into. docs/splits.md says why that is valid."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.formatting import counted
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray, unwritten_if_none
from pacviz.experiments import row_hashes
from pacviz.problems.problem import DEFAULT_FIELDS
from pacviz.problems.sampling import stream

FEWEST_ROWS = 4
FEWEST_TO_CALIBRATE = 50  # with fewer labels, the largest loss and the variance mean little
ROWS_TO_RESERVE = 1_000
# The top 3/8 of all hashes. That is more than a third, so that chance seldom leaves fewer than the posterior split has.
_LEAST_RESERVED_HASH = 5 << 61


class Observations(Record):
    """Rows of the coordinates and then the `fields`, with NaN where a field was not measured."""

    name: str
    rows: StoredArray
    fields: tuple[str, ...] = DEFAULT_FIELDS
    warnings: list[str] = []
    hashed: bool | None = unwritten_if_none()  # formats 1 and 2 shuffled the rows instead, and their runs keep that

    @classmethod
    def of(cls, name: str, rows: Floats, warnings: list[str], fields: Sequence[str] = DEFAULT_FIELDS) -> Self:
        """A new upload. Its rows are sorted, so that their order in the file changes nothing.

        Args:
            name: The file's name, as the user knows it.
            rows: As (row, column), with a value for at least one field in each.
            warnings: Those of the file's reader, which every result repeats.
            fields: The names of the columns that follow the coordinates.
        """
        if len(rows) < FEWEST_ROWS:
            there_are = "There is" if len(rows) == 1 else "There are"
            raise InputError(
                f"{there_are} {counted(len(rows), 'observation')}. "
                f"At least {FEWEST_ROWS} are needed, to train and to test."
            )
        name = name.encode(errors="replace").decode()  # a file's name need not be valid text
        rows = np.where(np.isnan(rows), np.nan, rows)  # NaN has many bit patterns, and the digest is of the bits
        return cls(name=name, rows=rows[np.lexsort(rows.T)], fields=tuple(fields), warnings=warnings, hashed=True)

    @cached_property
    def shuffled(self) -> "Observations":
        """The same rows, split as formats 1 and 2 split them."""
        return self.replace(hashed=None) if self.hashed else self

    @cached_property
    def digest(self) -> str:
        """Names the numbers and how they are split. Renaming the file or a field leaves it alone."""
        digest = hashlib.sha256(self.rows.tobytes())
        if self.hashed:
            digest.update(b"hashed")
        return digest.hexdigest()[:24]

    @property
    def key(self) -> str:
        """What an `Experiment` calls them."""
        names = () if self.fields == DEFAULT_FIELDS else self.fields
        return make_key("observations", self.digest, *names)

    @cached_property
    def column_keys(self) -> tuple[str, ...]:
        """A name for each field's values with their places, by which format 2's attempts know them."""
        columns = [hashlib.sha256(np.sort(column + 0.0).tobytes()).hexdigest() for column in self.rows.T]
        places = sorted(columns[: -len(self.fields)])
        return tuple(make_key("measured", places, column) for column in columns[-len(self.fields) :])

    @cached_property
    def parts(self) -> dict[str, Floats]:
        """The indices of the rows in "posterior", "calibration", "test" and "reserve", each in a random order.

        They do not depend on a run's seed, since another seed would then show the reserved rows.
        """
        count = len(self.rows)
        if self.hashed:
            hashes = row_hashes.split_hashes(*np.hsplit(self.rows, [-len(self.fields)]))
            order = np.argsort(hashes)
            reserved = int(np.count_nonzero(hashes >= _LEAST_RESERVED_HASH))
        else:
            order = stream("rows", self.digest).permutation(count)
            reserved = count // 3
        if self.has_reserve:
            posterior = min(count // 3, reserved)
            calibration = count // 6
        else:
            reserved = 0
            posterior = count - count // 4
            calibration = count // 8 if self.hashed and count // 8 >= FEWEST_TO_CALIBRATE else 0
        unreserved, reserve = np.split(order, [count - reserved])
        parts = np.split(unreserved, [posterior, posterior + calibration])
        return {"posterior": parts[0], "calibration": parts[1], "test": parts[2], "reserve": reserve}

    @property
    def has_reserve(self) -> bool:
        return len(self.rows) >= ROWS_TO_RESERVE

    @property
    def certifying(self) -> Floats:
        """The indices of the rows that can certify. With no reserve they are the posterior's, until those are seen."""
        return self.parts["reserve" if self.has_reserve else "posterior"]

    @property
    def certifying_name(self) -> str:
        """What a sentence calls those rows."""
        return f"rows reserved from {self.name}" if self.has_reserve else f"rows of {self.name}"

    def fingerprints(self, indices: Floats | slice = slice(None)) -> Floats:
        """Those of the measurements in some rows, sorted and without repeats."""
        places, values = np.hsplit(self.rows[indices], [-len(self.fields)])
        return np.unique(row_hashes.fingerprints(places, values)[~np.isnan(values)])

    def certifying_among(self, fingerprints: Floats) -> Floats:
        """For each `certifying` row, whether it holds a measurement with one of these fingerprints."""
        places, values = np.hsplit(self.rows[self.certifying], [-len(self.fields)])
        is_among: Floats = np.isin(row_hashes.fingerprints(places, values), fingerprints)
        return np.asarray(is_among.any(axis=1))


def rows_to_give(posterior: float) -> int:
    """How many rows a file needs for its posterior part to have so many."""
    without_reserve = math.ceil(posterior * 4 / 3)
    return without_reserve if without_reserve < ROWS_TO_RESERVE else math.ceil(3 * posterior)


def field_rows(rows: Floats, coordinates: int, fields: Sequence[str]) -> dict[str, Floats]:
    """Each field's own rows, of the coordinates and its value. A field that no row measures is left out.

    Args:
        rows: Rows of the coordinates and then the `fields`. Any further columns are ignored.
        coordinates: How many coordinates there are.
    """
    found = {}
    for column, name in enumerate(fields, start=coordinates):
        is_measured = ~np.isnan(rows[:, column])
        if is_measured.any():
            found[name] = rows[is_measured][:, [*range(coordinates), column]]
    return found
