"""The data splits. Labels come from observations, or else from the exact solution."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.formatting import counted
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray
from pacviz.experiments.coefficients import Coefficients, beside, draw
from pacviz.experiments.observations import field_rows
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, DEFAULT_FIELDS, Problem
from pacviz.problems.sampling import sample, sample_region, stream, with_exact_labels
from pacviz.problems.scales import Scaling
from pacviz.settings import Sizes

SplitName = Literal["prior", "calibration", "posterior", "test"]
ROWS_TO_CALIBRATE = 1_000
FEWEST_ROWS = 4
FEWEST_TO_CALIBRATE = 50  # labels that a prior leaves; one alone would have no variance, and so a constant of 0
FEWEST_PRIOR_ROWS = 5  # training holds a fifth of them out


class Observations(Record):
    name: str
    rows: StoredArray  # the coordinates, then the fields; NaN where a field was not measured
    fields: tuple[str, ...] = DEFAULT_FIELDS  # those that were measured, in the order of their columns
    warnings: list[str] = []

    @classmethod
    def of(cls, name: str, rows: Floats, warnings: list[str], fields: Sequence[str] = DEFAULT_FIELDS) -> Self:
        """Sorted, so that the same measurements in another order get the same splits and the same reserve."""
        _regions(len(rows))  # refuses too few rows
        name = name.encode(errors="replace").decode()  # a file's name need not be valid text
        rows = np.where(np.isnan(rows), np.nan, rows)  # NaN has many bit patterns, and the digest is of the bits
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
        there = f"There {'is' if rows == 1 else 'are'} {counted(rows, 'observation')}"
        raise InputError(f"{there}. At least {FEWEST_ROWS} are needed, to train and to test.")
    if rows < ROWS_TO_CALIBRATE:
        return {"posterior": rows - rows // 4, "calibration": 0, "test": rows // 4, "reserve": 0}
    third = rows // 3
    return {"posterior": third, "calibration": rows // 6, "test": rows - 2 * third - rows // 6, "reserve": third}


def _given_up(regions: dict[str, int], share: float) -> dict[str, int]:
    """How many rows each region gives to the prior, from its end. The reserve gives none."""
    return {name: round(share * count) for name, count in regions.items() if name != "reserve"}


def label_counts(rows: int | None, sizes: Sizes, prior_share: float) -> dict[str, int]:
    """The labels in each split, of so many uploaded `rows` or else from a solution.

    Each split is the start of its region, so no choice of sizes moves a row from one split to another.
    """
    limits = {"posterior": sizes.posterior, "calibration": sizes.calibration_labels, "test": sizes.test}
    regions = _regions(rows) if rows else limits
    given = _given_up(regions, prior_share)
    counts = {name: min(n - given.get(name, 0), limits.get(name, sizes.posterior)) for name, n in regions.items()}
    if not prior_share:
        return counts
    counts["prior"] = sum(given.values())
    if counts["calibration"] < FEWEST_TO_CALIBRATE:
        counts["calibration"] = 0
    if counts["prior"] < FEWEST_PRIOR_ROWS or counts["posterior"] < 2 or not counts["test"]:
        raise InputError(
            f"A share of {prior_share:g} gives the prior {counted(counts['prior'], 'label')}, and leaves "
            f"{counts['posterior']:,} for the bound and {counts['test']:,} to test it. Those need at least "
            f"{FEWEST_PRIOR_ROWS}, 2 and 1."
        )
    return counts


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
    prior_share: float = 0.0  # of the uploaded rows; only the prior's split has it
    coefficients: Coefficients | None = None  # what each point's unknowns are drawn from

    @property
    def identity(self) -> list[Any]:
        source = label_source(self.problem, self.observations) if self.labels else None
        optional = filter(None, [self.prior_share, self.coefficients])  # left out when unset, as in stored keys
        return [self.name, self.seed, self.size, self.labels, source, self.split_seed, *optional]

    @property
    def losses(self) -> list[str]:
        return [name for name in self.problem.losses if name != DATA or self.labels]

    @property
    def measured(self) -> tuple[str, ...]:
        """The fields that have labels."""
        return self.observations.fields if self.observations else tuple(self.problem.solution or ())

    def equation(self, loss: str, scaling: Scaling) -> Equation:
        return self.problem.data_loss(self.measured, scaling.amplitudes) if loss == DATA else self.problem.losses[loss]

    def _purpose(self, loss: str) -> tuple[object, ...]:
        return self.seed, loss, self.name + self.split_seed

    def _uploaded(self, observations: Observations) -> Floats:
        # The shuffle ignores the seed: otherwise another seed would show the reserved rows.
        rows, regions = observations.rows, _regions(len(observations.rows))
        order = stream("rows", observations.digest).permutation(len(rows))
        parts = dict(zip(regions, np.split(order, np.cumsum(list(regions.values()))), strict=False))
        if self.name != "prior":
            return rows[parts["reserve" if self.split_seed else self.name][: self.labels]]
        given = _given_up(regions, self.prior_share)
        return rows[np.concatenate([parts[name][regions[name] - count :] for name, count in given.items()])]

    def places(self, loss: str) -> Floats:
        """Rows of the problem's `columns`, or for the data loss of its coordinates and the `measured` fields.

        They stop short of the unknowns, which belong to the hypothesis.
        """
        problem, purpose = self.problem, self._purpose(loss)
        if loss != DATA:
            rows = sample_region(problem.losses[loss], self.size, *purpose)
            return rows[:, : rows.shape[1] - len(problem.unknowns)]
        if self.observations:
            return self._uploaded(self.observations)
        rows = with_exact_labels(problem, sample(problem, self.labels, *purpose))
        if problem.noise:
            labels = rows[:, len(problem.coordinates) :]
            labels += stream("label noise", *purpose).normal(0, problem.noise, labels.shape)
        return rows

    def rows_by_field(self) -> dict[str, Floats]:
        """For each field that has labels here, the rows of the coordinates and its label."""
        return field_rows(self.places(DATA), len(self.problem.coordinates), self.measured)

    def points(self, loss: str, order: Floats | slice = slice(None), draws: str = "") -> Floats:
        """The `places` in some order, each with its own draw of any unknowns. `draws` names those draws."""
        rows = self.places(loss)[order]
        rng = stream("coefficients", *self._purpose(loss), draws)
        return beside(rows, draw(self.problem, self.coefficients, len(rows), rng))

    def constant_losses(self, loss: str, scaling: Scaling) -> Floats:
        """At each point, when the fields stay at their offsets."""
        equation, points = self.equation(loss, scaling), self.points(loss)
        values: dict[Any, Floats] = dict(zip(equation.columns, points.T, strict=False))
        for term in equation.terms:
            values[term] = np.full(len(points), 0 if any(term.order) else scaling.offsets[term.field])
        return evaluate(equation.residual, values) ** 2 / scaling.losses[loss]
