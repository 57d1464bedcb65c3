"""From what a user chose to the problem, the recipe and the splits that it means."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pacviz.common.errors import InputError, unknown
from pacviz.common.formatting import counted
from pacviz.common.keys import named
from pacviz.experiments.network_kinds import NetworkKind, network_kind
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.splits import Split, SplitName, certifying_rows, label_counts, label_source
from pacviz.problems.domain import FEW_DIGITS
from pacviz.problems.problem import Problem
from pacviz.problems.reader import BUILT_IN, INVERSE_BENCHMARKS, problem_source, read_problem
from pacviz.settings import M_D_STEPS, Experiment, Settings

NODES = 4_096  # along each range, where there are too many unknowns for a family
_BENCHMARK_M_D = 100  # the benchmarks with unknowns are there to show what a few observations can teach


def problem_settings(name_or_path: str | Path) -> dict[str, str | None]:
    """The fields of an `Experiment` that name a benchmark or hold a file."""
    if name_or_path in BUILT_IN:
        return {"problem": str(name_or_path), "source": None}
    return {"problem": Path(name_or_path).stem, "source": problem_source(name_or_path)}


def problem_of(experiment: Experiment) -> Problem:
    """The problem that an experiment names or holds, at the experiment's parameters."""
    if experiment.source is not None:
        return read_problem(experiment.source, experiment.parameters)
    if experiment.problem not in BUILT_IN:
        raise unknown("problem", experiment.problem, BUILT_IN)
    problem = read_problem(problem_source(experiment.problem), experiment.parameters)
    for name, value in problem.parameters.items():
        if value <= 0:
            raise InputError(f"{name} must be above 0, not {value:g}.")
        if experiment.problem == "wave" and not value.is_integer():
            raise InputError(f"Wave's {name} must be a whole number, so that both ends stay at rest, not {value:g}.")
    return problem


@lru_cache(maxsize=32)
def _check_observations(problem: Problem, observations: Observations) -> None:
    """Stored observations may have been read for another problem, so they are checked against this one."""
    rows = observations.rows
    measured = observations.fields
    if not set(measured) <= set(problem.fields) or rows.shape[1] != len(problem.coordinates) + len(measured):
        axes = counted(rows.shape[1] - len(measured), "coordinate")
        raise InputError(
            f"These observations are of {', '.join(measured)} in {axes}, and this problem has "
            f"{', '.join(problem.fields)} in {', '.join(problem.coordinates)}. Give the data file again."
        )
    is_outside = ~problem.domain.contains(rows, FEW_DIGITS)
    for axis in range(len(problem.coordinates)):
        is_outside |= problem.domain.outside(axis, rows[:, axis])
    if is_outside.any():
        lie = counted(is_outside.sum(), "observation lies", "observations lie")
        raise InputError(f"{lie} outside this problem's domain. Give the data file again.")


@dataclass(frozen=True, eq=False)
class Setup:
    """Everything about a run that is known before it trains."""

    experiment: Experiment
    problem: Problem
    recipe: Recipe
    observations: Observations | None
    withheld: Callable[[str], str] | None = None  # an open run gives `Ledger.withheld`

    @classmethod
    def of(cls, experiment: Experiment, observations: Observations | None = None) -> Self:
        """The setup of an experiment. Raises `InputError` if its problem is bad, or its labels do not suit that."""
        problem = problem_of(experiment)
        if observations:
            _check_observations(problem, observations)
        elif problem.solution is None and (problem.unknowns or experiment.prior_labels):
            need = f"Finding {' and '.join(problem.unknowns)}" if problem.unknowns else "Giving the prior labels"
            raise InputError(f"{need} takes observations. Give a data file, or a solution to make labels from.")
        experiment = experiment.replace(observations=observations.key if observations else None)
        setup = cls(experiment, problem, network_kind(experiment).recipe(problem), observations)
        setup.labels  # noqa: B018  # refuses a share that leaves too few
        return setup

    @cached_property
    def network(self) -> NetworkKind:
        """Answers whatever depends on the kind of network."""
        return network_kind(self.experiment)

    @property
    def is_family(self) -> bool:
        """Whether the network takes the unknowns as inputs, so that there is a posterior over them."""
        return self.recipe.network.inputs > len(self.problem.coordinates)

    @property
    def learns_unknowns(self) -> bool:
        """Whether the posterior split chooses values of some unknowns, which the bounds pay for."""
        return bool(self.problem.unknowns) and not self.experiment.prior_labels

    @property
    def prior_reads_rows(self) -> bool:
        """Whether the unknowns are too many for a family, so that the prior is trained at the values they choose."""
        return self.learns_unknowns and not self.is_family

    @property
    def log_priors(self) -> float:
        """ln K, if the posterior split chooses the prior from K that were fixed beforehand."""
        return len(self.problem.unknowns) * math.log(NODES) if self.prior_reads_rows else 0.0

    @property
    def default_settings(self) -> Settings:
        """The default settings, with the headline bound that suits this kind of run."""
        if self.is_family:
            return Settings(bound="gibbs")
        return Settings(bound="held_out" if self.network.bounded_as_it_is or self.prior_reads_rows else "capped")

    @property
    def default_m_d(self) -> int:
        """How many labels a bound uses unless the settings say: all, except on the benchmarks with unknowns."""
        is_inverse_benchmark = self.experiment.source is None and self.experiment.problem in INVERSE_BENCHMARKS
        if is_inverse_benchmark and not self.observations:
            return min(_BENCHMARK_M_D, self.most_labels)
        return self.most_labels

    @cached_property
    def labels(self) -> dict[str, int]:
        """How many labels each split has. It is empty for a problem of physics alone."""
        if not (self.observations or self.problem.solution):
            return {}
        return label_counts(self.experiment, self.observations)

    @property
    def seed(self) -> int:
        """What the points of every split are drawn from."""
        return self.network.seed

    def split(self, name: SplitName, split_seed: str = "") -> Split:
        """One of the splits. With a `split_seed` the posterior split is fresh: new points, and the reserved rows."""
        size = getattr(self.experiment.sizes, name)
        labels = self.labels.get(name, 0)
        share = self.experiment.prior_labels if name == "prior" else 0.0
        split = Split(self.problem, self.observations, name, self.seed, size, labels, split_seed, share)
        if not (split_seed and self.observations and self.withheld):
            return split
        withheld = self.withheld(split_seed)
        available = len(certifying_rows(self.observations, withheld))
        return replace(split, labels=min(labels, available), withheld=withheld)

    @cached_property
    def losses(self) -> list[str]:
        """The names of the losses that are bounded, with the data loss last if there are labels."""
        return self.split("posterior").losses

    @cached_property
    def most_labels(self) -> int:
        """The largest m_d."""
        return self.labels.get("posterior", 0)

    @cached_property
    def must_borrow(self) -> bool:
        """Whether there are labels, but none to calibrate on."""
        return bool(self.most_labels) and not self.labels["calibration"]

    @cached_property
    def stand_in(self) -> str:
        """The loss whose constants the data loss takes when they are borrowed."""
        return self.recipe.conventions.stand_in or self.problem.stand_in

    @cached_property
    def m_d_steps(self) -> tuple[int, ...]:
        """The positions of the m_d slider, which end at `most_labels`."""
        if not self.most_labels:
            return ()
        return (*(m for m in M_D_STEPS if m < self.most_labels), self.most_labels)

    @cached_property
    def label_source(self) -> list[str | None]:
        """What a key says of where the labels come from."""
        return label_source(self.problem, self.observations)

    @property
    def sizes(self) -> dict[str, int]:
        """The sizes from which fresh splits are seeded. A size that is added later must not join them."""
        return named(self.experiment.sizes, "prior calibration calibration_labels posterior test probe directions")
