"""How wrong a run's network is: which records say so, and which of them exist so far.

They take longer than the bounds on the risk, which therefore never wait for them. A certificate holds those that are
stored, and `runs.tasks` computes the rest.
"""

import contextlib
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from pacviz.accuracy.enclosing import BUDGET
from pacviz.accuracy.region import place_in_words
from pacviz.bounds.protocol import Distribution
from pacviz.certificate.records import Records, prior_request
from pacviz.common.errors import MissingError
from pacviz.common.formatting import number
from pacviz.experiments.setup import Setup
from pacviz.records.error_bound import ErrorBound
from pacviz.records.error_estimate import ErrorEstimate, Verdict
from pacviz.records.residuals import ProvedResidual, Residuals
from pacviz.records.weights import Prior
from pacviz.stages import grids
from pacviz.stages.accuracy_requests import EncloseResiduals, EstimateError, ProveError, TrainCompanion
from pacviz.stages.requests import R, Request

PROOF_BUDGET = 20 * BUDGET
MOST_COORDINATES = 2  # in which residuals are proved by default


class Accuracy(NamedTuple):
    """What is known of the network without noise, at these values of any unknowns.

    A part is None until it has been computed.
    """

    coefficients: tuple[tuple[str, float], ...] = ()
    residuals: Residuals | None = None
    estimate: ErrorEstimate | None = None
    bound: ErrorBound | None = None

    @property
    def verdict(self) -> Verdict:
        return self.estimate.verdict if self.estimate else "unknown"


def companion_request(setup: Setup) -> TrainCompanion:
    """The network that pacviz would train for a user's equations, by default and without observations."""
    ours = Setup.of(setup.experiment.replace(network=None, observations=None))
    return TrainCompanion(**vars(prior_request(ours)))


def _spikes(residuals: Residuals | None) -> dict[str, ProvedResidual]:
    return {name: found for name, found in residuals.equations.items() if found.is_spike} if residuals else {}


class Assessor:
    """Finds one network's `Accuracy`. It makes each request once, since a slider cannot wait for their hashes."""

    def __init__(self, records: Records, network: Prior, coefficients: tuple[tuple[str, float], ...]) -> None:
        self.records = records
        self.network = network
        self.coefficients = coefficients
        self._requests: dict[Any, Request[Any]] = {}
        self._answers: dict[Any, Any] = {}

    def _fetch(self, name: object, make_request: Callable[[], Request[R]], compute: bool) -> R | None:
        """The record, or None if it is missing and is not to be computed."""
        if name not in self._requests:
            self._requests[name] = make_request()
        if name not in self._answers:
            with contextlib.suppress(MissingError):
                self._answers[name] = self.records.fetch(self._requests[name], compute)
        return self._answers.get(name)

    def _answer(self, kind: Callable[..., Request[R]], network: Prior, *more: Any, compute: bool) -> R | None:
        problem = self.records.setup.problem
        make_request = partial(kind, problem, network, dict(self.coefficients), *more)
        return self._fetch((kind, network, *more), make_request, compute)

    def _companion(self, compute: bool) -> Prior | None:
        return self._fetch("companion", lambda: companion_request(self.records.setup), compute)

    def _residuals(self, network: Prior, compute: bool) -> Residuals | None:
        is_small = len(self.records.setup.problem.coordinates) <= MOST_COORDINATES
        return self._answer(EncloseResiduals, network, BUDGET if is_small else 0, compute=compute)

    def _estimate(self, network: Prior | None, subject: Prior | None, compute: bool) -> ErrorEstimate | None:
        if not (network and (residuals := self._residuals(network, compute))):
            return None
        shape = grids.map_shape(self.records.setup.problem, self.records.setup.is_family)
        return self._answer(EstimateError, network, residuals, shape, subject, compute=compute)

    def accuracy(self, compute: bool = False, prove: bool = False) -> Accuracy:
        """What is stored, after computing the defaults if `compute` is set, and the proofs if `prove` is."""
        prior = self.network
        residuals = self._residuals(prior, compute)
        if residuals and any(each.why_not for each in residuals.equations.values()):
            residuals = self._answer(EncloseResiduals, prior, PROOF_BUDGET, compute=prove) or residuals

        # A user's network may be far off, or not smooth. So it is compared with ours, whose own error is small.
        is_ours = self.records.setup.network.trainable
        network, subject = (prior, None) if is_ours else (self._companion(compute), prior)
        estimate = self._estimate(network, subject, compute)
        if estimate and subject and estimate.verdict == "unknown":  # ours may have failed where theirs did not
            network, subject = prior, None
            estimate = self._estimate(network, subject, compute)
        elif estimate and subject and estimate.verdict == "accurate" and _spikes(residuals):
            estimate = self._estimate(prior, None, compute)  # the comparison's points may have missed a spike
        bound = self._answer(ProveError, network, PROOF_BUDGET, subject, compute=prove) if network else None
        return Accuracy(self.coefficients, residuals, estimate, bound)


_assessor = lru_cache(maxsize=256)(Assessor)


def accuracy_of(records: Records, posterior: Distribution, compute: bool = False, prove: bool = False) -> Accuracy:
    """Of the run's `solution` beside this posterior. The last two are as in `Assessor.accuracy`."""
    network, values = records.solution(posterior)
    return _assessor(records, network, tuple(values.items())).accuracy(compute, prove)


def spike_warnings(accuracy: Accuracy) -> list[str]:
    """One for each residual that has a spike too thin for a sample to find."""
    return [
        f"The residual of {name} reaches {number(found.worst_seen, 2, style='plain')} in a thin spike near "
        f"{place_in_words(found.at)}. Random points miss it, so the bounds on the capped risk say nothing of it."
        for name, found in _spikes(accuracy.residuals).items()
    ]
