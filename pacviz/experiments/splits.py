"""The data splits. Labels come from observations, or else from the exact solution."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray
from pacviz.problems.equation import Equation
from pacviz.problems.problem import DATA, DEFAULT_FIELDS, Problem
from pacviz.problems.sampling import sample, sample_region, stream, with_exact_labels
from pacviz.problems.scales import Scaling
from pacviz.settings import Sizes

SplitName = Literal["prior", "calibration", "posterior", "test"]
ROWS_TO_CALIBRATE = 1_000
FEWEST_ROWS = 4


class Observations(Record):
    name: str
    rows: StoredArray  # the coordinates, then the measured values
    fields: tuple[str, ...] = DEFAULT_FIELDS  # those that were measured, in the order of their columns
    warnings: list[str] = []

    @classmethod
    def of(cls, name: str, rows: Floats, warnings: list[str], fields: Sequence[str] = DEFAULT_FIELDS) -> Self:
        """Sorted, so that the same measurements in another order get the same splits and the same reserve."""
        _regions(len(rows))  # refuses too few rows
        name = name.encode(errors="replace").decode()  # a file's name need not be valid text
        return cls(name=name, rows=rows[np.lexsort(rows.T)], fields=tuple(fields), warnings=warnings)

    @cached_property
    def digest(self) -> str:
        """Of the numbers alone, so that renaming a file or a field does not free the reserve."""
        return hashlib.sha256(self.rows.tobytes()).hexdigest()[:24]

    @cached_property
    def measurements(self) -> tuple[str, ...]:
        """A name for each measured column and its places, which no choice or order of columns changes."""
        columns = [hashlib.sha256(np.sort(column + 0.0).tobytes()).hexdigest() for column in self.rows.T]
        places = sorted(columns[: -len(self.fields)])
        return tuple(make_key("measured", places, column) for column in columns[-len(self.fields) :])

    @property
    def key(self) -> str:
        return make_key("observations", self.digest, *([] if self.fields == DEFAULT_FIELDS else self.fields))


def _regions(rows: int) -> dict[str, int]:
    """How observations are shared out. The reserve stays unseen until settings are certified."""
    if rows < FEWEST_ROWS:
        raise InputError(f"There are {rows} observations. At least {FEWEST_ROWS} are needed, to train and to test.")
    if rows < ROWS_TO_CALIBRATE:
        return {"posterior": rows - rows // 4, "calibration": 0, "test": rows // 4, "reserve": 0}
    third = rows // 3
    return {"posterior": third, "calibration": rows // 6, "test": rows - 2 * third - rows // 6, "reserve": third}


def row_counts(rows: int, sizes: Sizes) -> dict[str, int]:
    """Each split is the start of its region, so no choice of sizes moves a row from one split to another."""
    limits = {"calibration": sizes.calibration_labels, "test": sizes.test}
    return {name: min(count, limits.get(name, sizes.posterior)) for name, count in _regions(rows).items()}


def label_source(problem: Problem, observations: Observations | None) -> list[str | None]:
    """What keys know of the labels."""
    measured = observations.fields if observations and len(problem.fields) > 1 else ()
    return [observations.digest if observations else None, problem.solution_spelling, *measured]


@dataclass(frozen=True)
class Split:
    """One split's points. A stage is handed the splits that it may see, and no others."""

    problem: Problem
    observations: Observations | None
    name: SplitName
    seed: int
    size: int  # per physics loss
    labels: int
    split_seed: str = ""  # names a fresh posterior split

    @property
    def identity(self) -> list[Any]:
        source = label_source(self.problem, self.observations) if self.labels else None
        return [self.name, self.seed, self.size, self.labels, source, self.split_seed]

    @property
    def losses(self) -> list[str]:
        return [name for name in self.problem.losses if name != DATA or self.labels]

    @property
    def measured(self) -> tuple[str, ...]:
        """The fields that have labels."""
        return self.observations.fields if self.observations else tuple(self.problem.solution or ())

    def equation(self, loss: str, scaling: Scaling) -> Equation:
        return self.problem.data_loss(self.measured, scaling.amplitudes) if loss == DATA else self.problem.losses[loss]

    def points(self, loss: str) -> Floats:
        """Rows of the problem's `columns`, or for the data loss of its coordinates and the `measured` fields."""
        purpose = (self.seed, loss, self.name + self.split_seed)
        if loss != DATA:
            return sample_region(self.problem.losses[loss], self.size, *purpose)
        if not self.observations:
            return with_exact_labels(self.problem, sample(self.problem, self.labels, *purpose))
        # The shuffle ignores the seed: otherwise another seed would show the reserved rows.
        rows = self.observations.rows
        regions = _regions(len(rows))
        starts = dict(zip(regions, np.cumsum([0, *regions.values()]), strict=False))
        start = starts["reserve" if self.split_seed else self.name]
        return rows[stream("rows", self.observations.digest).permutation(len(rows))[start : start + self.labels]]
