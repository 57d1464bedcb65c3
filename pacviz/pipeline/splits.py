"""The four data splits of an experiment. Labels come from observations, or else from the exact solution."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from pacviz.errors import InputError
from pacviz.model import Floats
from pacviz.presets import Sizes
from pacviz.problems.expressions import canonical
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample, stream, with_exact_labels
from pacviz.records import Observations
from pacviz.store import Entry

Split = Literal["prior", "calibration", "posterior", "test"]
ROWS_TO_CALIBRATE = 1_000
FEWEST_ROWS = 4


def row_counts(rows: int, sizes: Sizes) -> dict[str, int]:
    """How observations are shared out. The reserve stays unseen until settings are certified."""
    if rows < FEWEST_ROWS:
        raise InputError(f"There are {rows} observations. At least {FEWEST_ROWS} are needed, to train and to test.")
    if rows < ROWS_TO_CALIBRATE:
        test = min(rows // 4, sizes.test)
        return {"reserve": 0, "calibration": 0, "posterior": min(rows - test, sizes.posterior), "test": test}
    third, calibration = min(rows // 3, sizes.posterior), min(rows // 6, sizes.calibration_labels)
    test = min(rows - 2 * third - calibration, sizes.test)
    return {"reserve": third, "calibration": calibration, "posterior": third, "test": test}


class Splits:
    def __init__(self, problem: Problem, sizes: Sizes, seed: int, observations: Entry[Observations] | None) -> None:
        self.problem, self.sizes, self.seed, self.observations = problem, sizes, seed, observations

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
        starts = dict(zip(self.labels, np.cumsum([0, *self.labels.values()]), strict=False))
        part = "reserve" if salt else split
        shuffled = stream("rows", self.rows_digest).permutation(len(rows))
        return rows[shuffled[starts[part] : starts[part] + self.labels[part]]]
