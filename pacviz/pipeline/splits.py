"""The four data splits of an experiment. Labels come from observations, or else from the exact solution."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.presets import Sizes
from pacviz.problems.expressions import AXES, canonical
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample, stream, with_exact_labels
from pacviz.records import Observations
from pacviz.store import Entry

Split = Literal["prior", "calibration", "posterior", "test"]
ROWS_TO_CALIBRATE = 1_000
FEWEST_ROWS = 4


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


def _check_inside(problem: Problem, rows: Floats) -> None:
    for axis, name in enumerate(AXES):
        if count := problem.outside(axis, rows[:, axis]).sum():
            raise InputError(
                f"{count:,} observations have {name} outside this problem's domain. Give the data file again."
            )


class Splits:
    def __init__(self, problem: Problem, sizes: Sizes, seed: int, observations: Entry[Observations] | None) -> None:
        self.problem, self.sizes, self.seed, self.observations = problem, sizes, seed, observations
        if observations:
            _check_inside(problem, observations.record.rows)

    @cached_property
    def labels(self) -> dict[str, int]:
        """The labelled points in each split; empty for a problem of physics alone."""
        if self.observations:
            return row_counts(len(self.observations.record.rows), self.sizes)
        if self.problem.solution is None:
            return {}
        sizes = self.sizes
        return {"calibration": sizes.calibration_labels, "posterior": sizes.posterior, "test": sizes.test}

    @cached_property
    def label_source(self) -> Any:
        """What cache keys know of the labels."""
        return [self.rows_digest, self.problem.solution and canonical(self.problem.solution)]

    @cached_property
    def rows_digest(self) -> str | None:
        """Of the numbers alone, so that renaming a file neither retrains nor frees its reserve."""
        return self.observations.record.digest if self.observations else None

    def points(self, loss: str, split: Split, salt: str = "") -> Floats:
        """`salt` asks for a fresh posterior split."""
        labels = (self.seed, loss, split + salt)
        if loss != DATA:
            return sample(self.problem, getattr(self.sizes, split), *labels)
        if not self.observations:
            return with_exact_labels(self.problem, sample(self.problem, self.labels[split], *labels))
        # The shuffle ignores the seed: otherwise another seed would show the reserved rows.
        rows = self.observations.record.rows
        regions = _regions(len(rows))
        starts = dict(zip(regions, np.cumsum([0, *regions.values()]), strict=False))
        part = "reserve" if salt else split
        shuffled = stream("rows", self.rows_digest).permutation(len(rows))
        return rows[shuffled[starts[part] : starts[part] + self.labels[part]]]
