"""The splits of a run's points: prior, calibration, posterior and test.

Physics points are drawn anew for each split, and so are labels from an exact solution. Uploaded rows are shared out.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, beside, draw
from pacviz.experiments.observations import FEWEST_TO_CALIBRATE, Observations, field_rows
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample, sample_region, stream, with_exact_labels
from pacviz.problems.scales import Scaling
from pacviz.settings import Experiment

SplitName = Literal["prior", "calibration", "posterior", "test"]
FEWEST_PRIOR_ROWS = 5  # training holds a fifth of them out
_EXPLORED = ("posterior", "calibration", "test")


def label_counts(experiment: Experiment, observations: Observations | None) -> dict[str, int]:
    """How many labels each split has, from the observations or else from an exact solution.

    It also counts those of the "reserve" if there are observations, and of the "prior" if that is given any.
    """
    sizes = experiment.sizes
    share = experiment.prior_labels
    limits = {"posterior": sizes.posterior, "calibration": sizes.calibration_labels, "test": sizes.test}
    available = {name: len(part) for name, part in observations.parts.items()} if observations else limits
    to_prior = {name: round(share * available[name]) for name in _EXPLORED}
    counts = {name: min(available[name] - to_prior[name], limits[name]) for name in _EXPLORED}
    if observations:
        counts["reserve"] = min(available["reserve"], sizes.posterior)
    if not share:
        return counts
    counts["prior"] = sum(to_prior.values())
    if counts["calibration"] < FEWEST_TO_CALIBRATE:
        counts["calibration"] = 0
    if counts["prior"] < FEWEST_PRIOR_ROWS or counts["posterior"] < 2 or not counts["test"]:
        raise InputError(
            f"A share of {share:g} gives the prior {counted(counts['prior'], 'label')}, and leaves "
            f"{counts['posterior']:,} for the bound and {counts['test']:,} to test it. Those need at least "
            f"{FEWEST_PRIOR_ROWS}, 2 and 1."
        )
    return counts


def prior_rows(observations: Observations, share: float) -> Floats:
    """The prior takes the end of each part and a split the start, so no choice of sizes makes them meet."""
    parts = (observations.parts[name] for name in _EXPLORED)
    return np.concatenate([part[len(part) - round(share * len(part)) :] for part in parts])


def explored_rows(experiment: Experiment, observations: Observations) -> Floats:
    """The indices of all the rows that this experiment uses without certifying."""
    counts = label_counts(experiment, observations)
    in_splits = [observations.parts[name][: counts[name]] for name in _EXPLORED]
    return np.concatenate([*in_splits, prior_rows(observations, experiment.prior_labels)])


def certifying_rows(observations: Observations, withheld: str) -> Floats:
    """The indices of the rows that can certify, without those that an attempt `withheld`."""
    rows = observations.certifying
    if not withheld:
        return rows
    bits = np.unpackbits(np.frombuffer(bytes.fromhex(withheld), np.uint8), count=len(rows))
    return rows[bits == 0]


def label_source(problem: Problem, observations: Observations | None) -> list[str | None]:
    """What a key says of where the labels come from."""
    if not observations:
        return [None, problem.solution_spelling]
    names = observations.fields if len(problem.fields) > 1 else ()
    return [observations.digest, problem.solution_spelling, *names]


@dataclass(frozen=True)
class Split:
    """One split's points. A stage is handed the splits that it may see, and no others."""

    problem: Problem
    observations: Observations | None
    name: SplitName
    seed: int
    size: int  # the points of each physics loss
    labels: int  # the points of the data loss
    split_seed: str = ""  # names a fresh posterior split
    prior_share: float = 0.0  # of the uploaded rows; only the prior's split has it
    coefficients: Coefficients | None = None  # what each point's unknowns are drawn from
    withheld: str = ""  # the rows that a fresh split leaves out, as in its `Attempt`

    @property
    def identity(self) -> list[Any]:
        """What a request's key is made from. The last three count only if they are set, as in stored keys."""
        source = label_source(self.problem, self.observations) if self.labels else None
        optional = filter(None, [self.prior_share, self.coefficients, self.withheld])
        return [self.name, self.seed, self.size, self.labels, source, self.split_seed, *optional]

    @property
    def losses(self) -> list[str]:
        """The names of the losses that it has points for."""
        return [name for name in self.problem.losses if name != DATA or self.labels]

    @property
    def measured(self) -> tuple[str, ...]:
        """The fields that have labels."""
        return self.observations.fields if self.observations else tuple(self.problem.solution or ())

    def equation(self, loss: str, scaling: Scaling) -> Equation:
        """The equation of a loss. That of the data loss depends on which fields are measured, and on their units."""
        return self.problem.data_loss(self.measured, scaling.amplitudes) if loss == DATA else self.problem.losses[loss]

    def _purpose(self, loss: str) -> tuple[object, ...]:
        """Names the random stream, so that each split and loss has its own."""
        return self.seed, loss, self.name + self.split_seed

    def _uploaded(self, observations: Observations) -> Floats:
        if self.name == "prior":
            return observations.rows[prior_rows(observations, self.prior_share)]
        part = certifying_rows(observations, self.withheld) if self.split_seed else observations.parts[self.name]
        return observations.rows[part[: self.labels]]

    def places(self, loss: str) -> Floats:
        """A loss's points, without columns for the unknowns, which belong to the hypothesis.

        Returns:
            Rows of the problem's `columns`, or for the data loss of its coordinates and the `measured` fields.
        """
        problem = self.problem
        purpose = self._purpose(loss)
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
        """A loss's `places`, each with its own draw of any unknowns.

        Args:
            order: Indices of the places, which may repeat.
            draws: Names the draws, so that another name gives independent ones.
        """
        rows = self.places(loss)[order]
        rng = stream("coefficients", *self._purpose(loss), draws)
        return beside(rows, draw(self.problem, self.coefficients, len(rows), rng))

    def constant_losses(self, loss: str, scaling: Scaling) -> Floats:
        """A loss at each of its points, for fields that stay at their offsets."""
        equation = self.equation(loss, scaling)
        points = self.points(loss)
        values: dict[Any, Floats] = dict(zip(equation.columns, points.T, strict=False))
        for term in equation.terms:
            values[term] = np.full(len(points), 0 if any(term.order) else scaling.offsets[term.field])
        return evaluate(equation.residual, values) ** 2 / scaling.losses[loss]
