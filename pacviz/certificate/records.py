"""A run's records: which request each is the answer to. Whoever supplies `fetch` decides how it is answered."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, NamedTuple, Protocol, TypeVar, cast

import numpy as np

from pacviz.accuracy.residuals import with_values
from pacviz.bounds.protocol import Distribution
from pacviz.certificate.informativeness import ConstantNetwork
from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.coefficients import Coefficients
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import GaussNewton, training_recipe
from pacviz.experiments.setup import NODES, Setup
from pacviz.experiments.splits import Split, SplitName, explored_rows
from pacviz.records import statistics
from pacviz.records.estimation import Estimation
from pacviz.records.fit import Fit
from pacviz.records.misfit import Misfits
from pacviz.records.recheck import RecheckedProbes
from pacviz.records.solution_samples import Fan
from pacviz.records.weights import Posterior, Prior
from pacviz.settings import Experiment
from pacviz.stages import grids, requests
from pacviz.stages.requests import R, Request

COMPARED_ROWS = 3_000
CLOSE_ENOUGH = 2e-3  # the error, over the variation, up to which a network serves as the solution at the estimate
_MOST_RETRAININGS = 2
Method = TypeVar("Method", bound=Callable[..., Any])


class Fetch(Protocol):
    def __call__(self, request: Request[R], compute: bool = True) -> R:
        """Raises `MissingError` if the record is not stored, and either may not be computed or is not to be."""


def _memoised(method: Method) -> Method:
    """Remember a method's results, since hashing a request takes longer than a slider can spare."""

    @wraps(method)
    def looked_up(self: "Records", *arguments: Any) -> Any:
        try:
            return self.found[method, arguments]
        except KeyError:  # of two racing threads, both get the first result
            pass
        return self.found.setdefault((method, arguments), method(self, *arguments))

    return cast(Method, looked_up)


def prior_request(setup: Setup) -> requests.PriorRequest:
    """The request whose answer is this setup's prior."""
    recipe = setup.recipe
    if not recipe.optimiser:
        return requests.SuppliedPrior(setup.problem, recipe.network, setup.split("prior"))
    assert isinstance(recipe.network, Perceptron)
    hints = setup.problem.hints_spelling if isinstance(recipe.optimiser, GaussNewton) else None  # Adam reads none
    request = requests.TrainPrior(setup.problem, hints, recipe.network, recipe.optimiser, setup.split("prior"))
    if setup.prior_reads_rows:
        return requests.TrainAtNode(**vars(request), sample=setup.split("posterior"), nodes=NODES, start=_fast(setup))
    return request


def _fast(setup: Setup) -> requests.TrainPrior:
    """The request for a network of the coordinates alone, by the fast preset, which is the more accurate."""
    problem = setup.problem
    experiment = setup.experiment if setup.experiment.preset == "fast" else Experiment()
    anywhere = dict(zip(problem.unknowns, problem.domain.values(0.618).tolist(), strict=True))  # the middle may be 0
    recipe = training_recipe(experiment, with_values(problem, anywhere))
    assert isinstance(recipe.network, Perceptron) and recipe.optimiser
    return requests.TrainPrior(problem, problem.hints_spelling, recipe.network, recipe.optimiser, setup.split("prior"))


class Estimated(NamedTuple):
    """The estimate of any unknowns, and a network that solves the equations there."""

    estimation: Estimation | None
    network: Prior


class Records:
    """A run's records, each fetched when it is first asked for. `stages/requests.py` says what each one is.

    A method's `weights` say which distribution is meant, and on which split. Any method raises `MissingError` if
    its record is not stored and may not be computed.
    """

    def __init__(self, setup: Setup, fetch: Fetch) -> None:
        self.setup = setup
        self.fetch = fetch
        self.found: dict[Any, Any] = {}
        self._sizes = setup.experiment.sizes

    @cached_property
    def prior(self) -> Prior:
        return self.fetch(prior_request(self.setup))

    @property
    def _trained(self) -> tuple[Any, Prior]:
        return self.setup.problem, self.prior

    @_memoised
    def _fit(self, split_seed: str, labels: int) -> Fit:
        sample = replace(self.setup.split("posterior", split_seed), labels=labels)
        return self.fetch(requests.FitCoefficients(*self._trained, sample))

    def fit(self, weights: Distribution) -> Fit | None:
        """What the observations say of the unknowns, if these weights are a family's and learn any."""
        return self._fit(weights.split_seed, weights.labels) if weights.labels and self.setup.is_family else None

    def _estimated_rows(self, split_seed: str, m_d: int) -> Observations | Split:
        """The first m_d of the posterior split. At the largest m_d: all uploaded rows but an unspent reserve."""
        setup = self.setup
        observations = setup.observations
        if not observations or m_d < setup.most_labels:
            return replace(setup.split("posterior", split_seed), labels=m_d)
        spent = observations.parts["reserve"][: setup.labels["reserve"] if split_seed else 0]
        rows = observations.rows[np.union1d(explored_rows(setup.experiment, observations), spent)]
        return Observations(name="", rows=rows, fields=observations.fields)

    @_memoised
    def estimated(self, split_seed: str, m_d: int) -> Estimated:
        """It may read calibration and test rows, so nothing that a bound sees may come from it."""
        setup = self.setup
        network = self.prior
        if not setup.problem.unknowns or setup.recipe.conventions.estimates_as_stored:
            return Estimated(None, network)
        saw_labels = not setup.learns_unknowns  # then conditions may be missing, and no other network can be trained
        rows = self._estimated_rows(split_seed, m_d)
        request = requests.EstimateUnknowns(*self._trained, rows, saw_labels, self._pool)
        estimation = self.fetch(request)
        for _ in range(_MOST_RETRAININGS):
            if saw_labels or estimation.network_error <= CLOSE_ENOUGH:
                break
            network = self.fetch(requests.TrainAtValues(**vars(_fast(setup)), values=estimation.values))
            if estimation.by_solver or estimation.rival:  # a better network would not help, or would hide the rival
                break
            estimation = self.fetch(replace(request, prior=network))
        return Estimated(estimation, network)

    def solution(self, weights: Distribution) -> tuple[Prior, dict[str, float]]:
        """The network that is reported, drawn and handed out beside these weights, and its values of any unknowns."""
        estimated = (
            self.estimated(weights.split_seed, weights.labels) if weights.labels else Estimated(None, self.prior)
        )
        values = estimated.network.coefficients or ()
        if not values and estimated.estimation:
            values = estimated.estimation.values
        elif fit := not values and self.fit(weights):  # a run of format 1 or 2 keeps its best node
            values = tuple(fit.posterior.mode.tolist())
        return estimated.network, dict(zip(self.setup.problem.unknowns, values, strict=False))

    def coefficients(self, weights: Distribution) -> Coefficients | None:
        """What any unknowns are drawn from. None stands for their uniform prior."""
        if fit := self.fit(weights):
            return fit.posterior if weights.noisy else Coefficients.at(fit.posterior.mode)
        return Coefficients.at(self.prior.coefficients) if self.prior.coefficients else None

    def _split(self, name: SplitName, weights: Distribution) -> Split:
        split = self.setup.split(name, weights.split_seed if name == "posterior" else "")
        labels = weights.labels if weights.labels and name == "posterior" else split.labels
        return replace(split, labels=labels, coefficients=self.coefficients(weights))

    @cached_property
    def _calibration(self) -> Split:
        return self._split("calibration", Distribution())

    @cached_property
    def _test(self) -> Split:
        return self._split("test", Distribution())

    @cached_property
    def default_sigma(self) -> float:
        recipe = self.setup.recipe
        physics = replace(self._calibration, labels=0)
        return recipe.sigma or self.fetch(requests.ChooseSigma(*self._trained, physics, recipe.ladder)).sigma

    @cached_property
    def constant_risk(self) -> float:
        return self.fetch(requests.MeasureConstant(*self._trained, self._test)).risk

    @cached_property
    def misfits(self) -> Misfits | None:
        """How the observations differ from the network, with any unknowns at their estimate. m_d plays no part."""
        setup = self.setup
        if not setup.observations:
            return None
        labels = min(setup.most_labels, COMPARED_ROWS)
        network, values = self.prior, self.prior.coefficients
        if setup.is_family and setup.recipe.conventions.estimates_as_stored:
            values = self._fit("", labels).estimate
        elif setup.learns_unknowns:
            network, named = self.solution(Distribution(labels=setup.most_labels))
            values = tuple(named.values())
        coefficients = Coefficients.at(values) if values else None
        sample = replace(setup.split("posterior"), labels=labels, coefficients=coefficients)
        return self.fetch(requests.Compare(setup.problem, network, sample))

    @cached_property
    def constant_network(self) -> ConstantNetwork:
        return ConstantNetwork.on(self._test, self.prior.scaling)

    @_memoised
    def calibration(self, sigma: float, exactly: bool = False) -> statistics.Calibration:
        """Unless it is asked for `exactly`, as a certificate does, it may be interpolated. So may the probes."""
        return self.fetch(requests.Calibrate(*self._trained, self._calibration, sigma, roughly=not exactly or None))

    @_memoised
    def probes(self, sigma: float, exactly: bool = False) -> statistics.Probes:
        sizes = self._sizes.probe, self._sizes.directions
        roughly = True if sigma and not exactly else None
        return self.fetch(requests.Probe(*self._trained, self._calibration, sigma, *sizes, roughly=roughly))

    @_memoised
    def probes_around(self, sigma: float, exactly: bool = False) -> tuple[statistics.Probes, ...]:
        """The probes at every radius out to R, from which the constants at this σ come."""
        furthest_first = reversed(self.setup.recipe.probe_sigmas(sigma))  # so that the nearer ones can be interpolated
        return tuple(self.probes(each, exactly) for each in furthest_first)[::-1]

    @_memoised
    def further_probes(self, sigma: float, directions: int) -> statistics.Steepest:
        return self.fetch(
            requests.ProbeFurther(*self._trained, self._calibration, sigma, self._sizes.probe, directions)
        )

    @cached_property
    def plotted_sigmas(self) -> list[float]:
        return self.setup.recipe.plotted_sigmas(self.prior.network.size)

    def _training(self, weights: Distribution) -> requests.TrainPosterior:
        objective = weights.objective
        at = weights.trained_at
        assert objective and at
        if weights.labels:  # as they were then, so that moving m_d trains nothing
            weights = replace(weights, labels=at.m_d)
        return requests.TrainPosterior(
            *self._trained,
            objective.name,
            at,
            self.setup.recipe.schedule,
            self._split("posterior", weights),
            (self._calibration, self._sizes.probe, self._sizes.directions),
            objective,
            self.calibration(at.sigma, bool(weights.split_seed)),
            self.probes_around(at.sigma, bool(weights.split_seed)),
            self.measurement(weights.prior, at.sigma, at.m_d),
            self.fit(weights),
        )

    @_memoised
    def posterior(self, weights: Distribution) -> Posterior | None:
        """The trained posterior, or None if the weights keep their prior."""
        return self.fetch(self._training(weights)) if weights.objective else None

    @_memoised
    def kl(self, weights: Distribution, sigma: float) -> float:
        """The KL divergence of the weights alone, without that of any unknowns."""
        posterior = self.posterior(weights)
        return posterior.kl(self.prior, sigma) if posterior else 0.0

    def _prefixes(self, weights: Distribution, m_d: int) -> tuple[int, ...]:
        """One record serves every m_d on the slider, unless the split is fresh or unknowns are learnt."""
        seen = weights.trained_at.m_d if weights.trained_at else 0
        steps = tuple(m for m in self.setup.m_d_steps if m >= seen)
        return (m_d,) if m_d and (weights.split_seed or weights.labels or m_d not in steps) else steps

    def _measuring(self, weights: Distribution, sigma: float, prefixes: tuple[int, ...]) -> requests.Measure:
        # Some objectives read the prior's measurement, so a certified posterior must not share its draws.
        # Nor must the default one of a problem with a jump, which trains on such an objective.
        own_draws = weights.split_seed or (weights.objective and self.setup.problem.with_jumps)
        draws = f"{weights.split_seed} {weights.objective and weights.objective.name}" if own_draws else ""
        sample = self._split("posterior", weights)
        test = self._split("test", weights)
        return requests.Measure(*self._trained, self.posterior(weights), sample, test, sigma, prefixes, draws)

    @_memoised
    def _measurement(self, weights: Distribution, sigma: float, prefixes: tuple[int, ...]) -> statistics.Measurement:
        return self.fetch(self._measuring(weights, sigma, prefixes))

    def measurement(self, weights: Distribution, sigma: float, m_d: int) -> statistics.Measurement:
        """The losses on the posterior and test splits, under noise σ."""
        return self._measurement(weights, sigma, self._prefixes(weights, m_d))

    @_memoised
    def _noiseless(self, weights: Distribution, prefixes: tuple[int, ...]) -> statistics.Noiseless:
        calibration = requests.Calibrate(*self._trained, self._calibration, 0.0)
        return self.fetch(requests.MeasureNoiseless(calibration, self._measuring(weights, 0.0, prefixes)))

    def noiseless(self, weights: Distribution, m_d: int) -> statistics.Noiseless:
        """The calibration and the measurement of the prior's centre."""
        return self._noiseless(weights.untrained, self._prefixes(weights.untrained, m_d))

    @_memoised
    def recheck(self, weights: Distribution, sigma: float) -> RecheckedProbes:
        points = self._split("calibration", weights)
        return self.fetch(requests.Recheck(*self._trained, self.posterior(weights), points, sigma, self._sizes.probe))

    @_memoised
    def maps(self, weights: Distribution) -> statistics.Maps:
        sigma = weights.trained_at.sigma if weights.trained_at else 0.0
        solution = self.setup.problem.solution_spelling
        shape = grids.map_shape(self.setup.problem, self.setup.is_family)
        if weights.labels and not weights.objective and self.estimated(weights.split_seed, weights.labels).estimation:
            network, named = self.solution(weights)
            at = Coefficients.at(list(named.values()))
            maps = self.fetch(requests.DrawMaps(self.setup.problem, network, None, 0.0, solution, shape, at))
            in_own_units = network.scaling.in_own_units(maps.predicted.astype(float))
            return maps.replace(predicted=self.prior.scaling.raw(in_own_units))  # every map is in the prior's units
        values = self.coefficients(weights)
        return self.fetch(requests.DrawMaps(*self._trained, self.posterior(weights), sigma, solution, shape, values))

    @_memoised
    def spread(self, weights: Distribution, sigma: float) -> statistics.Spread:
        seed = self.setup.experiment.seed
        shape = grids.spread_shape(self.setup.problem)
        values = self.coefficients(weights)
        return self.fetch(requests.DrawSpread(*self._trained, self.posterior(weights), sigma, seed, shape, values))

    @property
    def _pool(self) -> Split:
        """The rows through whose places a line may be drawn."""
        return replace(self.setup.split("posterior"), labels=min(self.setup.most_labels, grids.FAN_LINES))

    @_memoised
    def fan(self, m_d: int) -> Fan:
        sample = replace(self.setup.split("posterior"), labels=m_d)
        return self.fetch(requests.DrawFan(*self._trained, self._pool, sample, self._fit("", m_d).posterior))

    @_memoised
    def outcome(self, weights: Distribution) -> statistics.Outcome:
        """A posterior's figures for the paper's tables."""
        assert weights.trained_at
        like = self._measuring(weights.prior, weights.trained_at.sigma, (weights.trained_at.m_d,))
        return self.fetch(requests.Tabulate(self._training(weights), like))

    def baseline(self, steps: int) -> statistics.Baseline:
        like = prior_request(self.setup)
        sample = self.setup.split("posterior")
        assert isinstance(like, requests.TrainPrior)
        return self.fetch(requests.TrainBaseline(like, steps, sample, self._test, self.default_sigma))
