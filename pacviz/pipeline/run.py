"""The stage graph of one experiment: what each record depends on, and so its cache key.

A `Run` only reads. It raises `MissingError` for what has not been computed, unless it is given
`Stages` to compute with, so the web process can use it without importing torch.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pacviz import records
from pacviz.bounds.capped import SCARCE
from pacviz.bounds.formulas import objective_for
from pacviz.common.errors import InputError, unknown
from pacviz.common.model import Model
from pacviz.pipeline.experiment import problem_of, recipe_of
from pacviz.pipeline.splits import Splits
from pacviz.presets import sigma_of
from pacviz.problems.expressions import canonical
from pacviz.problems.problem import DATA
from pacviz.settings import BOUNDS, M_D_STEPS, Experiment, Settings, Tuning
from pacviz.store import Entry, Store, make_key

if TYPE_CHECKING:
    from pacviz.pipeline.stages import Stages

R = TypeVar("R", bound=Model)
T = TypeVar("T")

# Raise a stage's number when its results change. Its entries, and all that follow from them, get new keys.
VERSIONS = {
    "prior": 1, "baseline": 1, "sigma": 1, "calibration": 1, "probes": 1, "posterior": 1,
    "measurement": 1, "recheck": 1, "maps": 1, "spread": 1, "reference": 1, "outcome": 1,
}  # fmt: skip
DEFAULT_POSTERIORS = (2, 300, 30_000)
PLOTTED_RADIUS = 10


class MissingError(Exception):
    """A record that takes training or measuring to get."""


@dataclass(frozen=True)
class Point:
    """`Tuning` with the run's defaults filled in. m_d is 0 where there are no observations."""

    delta: float
    sigma: float
    m_d: int
    cap: float | str
    threshold_rule: str
    threshold_factor: float
    thresholds: tuple[tuple[str, float], ...]
    borrowed: bool


@dataclass(frozen=True)
class Weights:
    """Which distribution is meant: the prior, or the posterior trained on `objective` at `trained_at`."""

    objective: str | None = None
    trained_at: Point | None = None
    salt: str = ""  # names a fresh posterior split

    @property
    def prior(self) -> "Weights":
        return Weights(salt=self.salt)


class Run:
    def __init__(self, experiment: Experiment, store: Store) -> None:
        self.experiment, self.store = experiment, store
        self.problem = problem_of(experiment)
        self.recipe = recipe_of(experiment, self.problem)
        observations = store.get(experiment.observations, records.Observations) if experiment.observations else None
        if experiment.observations and not observations:
            raise InputError("These settings use observations that are not in the cache. Give the data file again.")
        self.splits = Splits(self.problem, self.recipe.sizes, experiment.seed, observations)
        self.physics = [equation.name for equation in self.problem.equations]
        self.losses = self.physics + [DATA] * bool(self.splits.labels)
        self.calibrated = self.physics + [DATA] * bool(self.splits.labels.get("calibration"))
        self.stages: Stages | None = None
        self.keys_used: set[str] = set()
        self._memory: dict[Hashable, Any] = {}

    def remember(self, name: Hashable, compute: Callable[[], T]) -> T:
        """For results that are finite in number, such as one per rung and cap."""
        if name not in self._memory:
            self._memory.setdefault(name, compute())  # of two racing threads, both get the first result
        return self._memory[name]

    def _stage(self, stage: str, kind: type[R], arguments: tuple[Any, ...], inputs: Callable[[], Any]) -> Entry[R]:
        def load() -> Entry[R]:
            key = make_key(stage, VERSIONS[stage], inputs())
            self.keys_used.add(key)
            if entry := self.store.get(key, kind):
                return entry
            if not self.stages:
                raise MissingError(stage)
            with self.store.lock(key):
                return self.store.get(key, kind) or self.stages.compute(stage, key, arguments)

        return self.remember((stage, arguments), load)

    # Settings

    @property
    def most_labels(self) -> int:
        return self.splits.labels.get("posterior", 0)

    @cached_property
    def m_d_steps(self) -> tuple[int, ...]:
        return (*(m for m in M_D_STEPS if m < self.most_labels), self.most_labels) if self.most_labels else ()

    def check(self, tuning: Tuning) -> None:
        """Refuse what this run cannot do, before anything trains."""
        if self.most_labels and (tuning.m_d or 0) > self.most_labels:
            raise InputError(f"m_d must be from 2 to {self.most_labels:,} for this run, not {tuning.m_d:,}.")
        for name in tuning.thresholds.keys() - set(self.losses):
            raise unknown("loss in thresholds:", name, self.losses)
        if tuning.m_d and not self.most_labels:
            raise InputError("m_d counts observations, and this problem has none and no exact solution.")
        if tuning.bound not in self.bounds_on_offer:
            raise InputError(f"{tuning.bound} needs observations or an exact solution, and this problem has neither.")

    @cached_property
    def bounds_on_offer(self) -> list[str]:
        return [name for name in BOUNDS if name != "pooled_sobolev" or self.most_labels]

    def _borrows(self, tuning: Tuning) -> bool:
        return bool(self.most_labels) and (tuning.constants == "borrowed" or DATA not in self.calibrated)

    def point(self, tuning: Tuning) -> Point:
        self.check(tuning)
        return Point(
            delta=tuning.delta,
            sigma=tuning.sigma or self.default_sigma,
            m_d=(tuning.m_d or self.most_labels) if self.most_labels else 0,
            cap=tuning.cap or self.recipe.cap,
            threshold_rule=tuning.threshold_rule,
            threshold_factor=tuning.threshold_factor,
            thresholds=tuple(sorted(tuning.thresholds.items())),
            borrowed=self._borrows(tuning),
        )

    def trained_for(self, bound: str, point: Point, salt: str = "") -> Weights:
        return Weights(objective_for(bound, point.m_d in (0, self.recipe.sizes.posterior)), point, salt)

    def default_weights(self, m_d: int) -> Weights:
        """The default posterior that saw the most labels without passing m_d."""
        seen = max((m for m in (*DEFAULT_POSTERIORS, self.most_labels) if m <= m_d), default=0)

        def choose() -> Weights:
            # With scarce data it borrows constants, so that no calibration label reaches it either.
            scarce = seen < min(SCARCE, self.most_labels)
            tuning = Tuning(m_d=seen or None, constants="borrowed" if scarce else "calibrated")
            return self.trained_for("sobolev", self.point(tuning))

        return self.remember(("default weights", seen), choose)

    def weights(self, settings: Settings, point: Point) -> Weights:
        if settings.fresh:
            bound = settings.optimised.bound if settings.optimised else "sobolev"
            salt = make_key("fresh", self._labelled_inputs(), self.recipe.schedule, vars(point), settings.bound, bound)
            return self.trained_for(bound, point, salt)
        if settings.optimised and (trained_at := self.point(settings.optimised)).m_d <= point.m_d:
            return self.trained_for(settings.optimised.bound, trained_at)
        return self.default_weights(point.m_d)

    # Stages

    def _training_inputs(self) -> list[Any]:
        recipe = self.recipe
        start = None
        if recipe.optimiser.kind == "gauss-newton":
            start = self.problem.hints.model_dump(exclude={"steps"})
            start["weights"] |= {name: canonical(weight) for name, weight in self.problem.emphasis.items()}
        return [self.problem.physics, start, recipe.network, recipe.optimiser, recipe.sizes.prior, self.experiment.seed]

    def _network_inputs(self) -> list[Any]:
        """What every stage after the prior depends on: the network, its equations and the points."""
        return [self._prior.digest, self.problem.physics, self.experiment.seed, self.recipe.sizes]

    def _labelled_inputs(self, weights: Weights | None = None) -> list[Any]:
        offset = self._posterior(weights).digest if weights and weights.objective else None
        return [self._network_inputs(), self.splits.label_source, offset]

    @property
    def _prior(self) -> Entry[records.Prior]:
        return self._stage("prior", records.Prior, (), self._training_inputs)

    @property
    def prior(self) -> records.Prior:
        return self._prior.record

    @property
    def default_sigma(self) -> float:
        def inputs() -> Any:
            return [self._network_inputs(), self.recipe.lowest_rung]

        return self.recipe.sigma or self._stage("sigma", records.DefaultSigma, (), inputs).record.sigma

    @property
    def reference(self) -> records.Reference:
        return self._stage("reference", records.Reference, (), self._labelled_inputs).record

    def _calibration(self, sigma: float) -> Entry[records.Calibration]:
        return self._stage("calibration", records.Calibration, (sigma,), lambda: [self._labelled_inputs(), sigma])

    def calibration(self, sigma: float) -> records.Calibration:
        return self._calibration(sigma).record

    def probe_sigmas(self, sigma: float) -> list[float]:
        """Probes lie at σ'√n for σ' = 0 and each rung up to R, the first that is at least three times σ."""
        rung, sigmas = self.recipe.lowest_rung, [0.0]
        while sigmas[-1] < 3 * sigma:
            sigmas.append(sigma_of(rung))
            rung += 1
        return sigmas

    @cached_property
    def plotted_sigmas(self) -> list[float]:
        return self.probe_sigmas(max(self.recipe.ladder[-1], PLOTTED_RADIUS / 3 / self.recipe.network.size**0.5))

    def _probes(self, sigma: float) -> Entry[records.Probes]:
        return self._stage("probes", records.Probes, (sigma,), lambda: [self._labelled_inputs(), sigma])

    def probes(self, sigma: float) -> records.Probes:
        return self._probes(sigma).record

    def _posterior_inputs(self, weights: Weights) -> list[Any]:
        """The constants are never stored, so the key holds what they are computed from."""
        point = weights.trained_at
        assert point
        parents: list[Entry[Any]] = [self._calibration(point.sigma), *map(self._probes, self.probe_sigmas(point.sigma))]
        own = [weights.objective, vars(point), weights.salt, self.recipe.schedule]
        return [self._labelled_inputs(), [parent.digest for parent in parents], own]

    def _posterior(self, weights: Weights) -> Entry[records.Posterior]:
        return self._stage("posterior", records.Posterior, (weights,), lambda: self._posterior_inputs(weights))

    def outcome(self, weights: Weights) -> records.Outcome:
        return self._stage("outcome", records.Outcome, (weights,), lambda: self._posterior_inputs(weights)).record

    def posterior(self, weights: Weights) -> records.Posterior:
        return self._posterior(weights).record

    def kl(self, weights: Weights) -> float:
        return self.posterior(weights).kl if weights.objective else 0.0

    def measurement(self, weights: Weights, sigma: float, m_d: int) -> records.Measurement:
        """One entry serves every m_d on the slider. Any other m_d has an entry of its own."""
        seen = weights.trained_at.m_d if weights.trained_at else 0
        prefixes = tuple(m for m in self.m_d_steps if m >= seen)
        if m_d and (weights.salt or m_d not in prefixes):
            prefixes = (m_d,)

        def inputs() -> Any:
            return [self._labelled_inputs(weights), weights.salt, sigma, prefixes]

        return self._stage("measurement", records.Measurement, (weights, sigma, prefixes), inputs).record

    def recheck(self, weights: Weights, sigma: float) -> records.Probes:
        """New probes at the radius of a draw: around the prior, or around the posterior and at its centre."""
        return self._stage(
            "recheck", records.Probes, (weights, sigma), lambda: [self._labelled_inputs(weights), sigma]
        ).record

    def maps(self, weights: Weights) -> records.Maps:
        sigma = weights.trained_at.sigma if weights.trained_at else 0.0
        return self._stage(
            "maps", records.Maps, (weights, sigma), lambda: [self._labelled_inputs(weights), sigma]
        ).record

    def spread(self, weights: Weights, sigma: float) -> records.Spread:
        return self._stage(
            "spread", records.Spread, (weights, sigma), lambda: [self._labelled_inputs(weights), sigma]
        ).record

    def baseline(self, sigma: float) -> records.Baseline:
        """A network trained on the prior and posterior splits, labels included, and tested under noise σ."""

        def inputs() -> Any:
            recipe = self.recipe
            return [self._training_inputs(), self.splits.label_source, recipe.sizes, recipe.baseline_steps, sigma]

        return self._stage("baseline", records.Baseline, (sigma,), inputs).record
