"""Everything that is known of one run at one choice of settings. The claims are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from pacviz.bounds.calibrated import Constants
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Distribution
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.accuracy import Accuracy
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.result import Result
from pacviz.certificate.unknowns import Coefficient, coefficients_of
from pacviz.common.formatting import listed
from pacviz.experiments.network_kinds import NetworkKind
from pacviz.experiments.recipes import Recipe
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.typeset import greek, plain_region
from pacviz.records.attempt import Attempt
from pacviz.records.estimation import Estimation
from pacviz.records.misfit import Misfits
from pacviz.records.statistics import Measurement
from pacviz.records.weights import Prior, Status
from pacviz.settings import Experiment, Settings


@dataclass(frozen=True, eq=False)
class Certificate:
    """A run's bounds at one choice of settings, which are certified only if `chosen.fresh` is set.

    `build.certify` makes it. It holds all its records, so reading it never loads or computes a stage.
    """

    experiment: Experiment
    problem: Problem
    network: NetworkKind
    recipe: Recipe
    prior: Prior
    status: Status  # whether the prior converged, by a stricter test than its trainer's
    accuracy: Accuracy  # as far as it was stored when the certificate was made
    data_file: str | None
    losses: list[str]
    most_labels: int
    default_m_d: int
    chosen: Settings  # as the user gave them
    settings: Settings  # with the run's defaults filled in
    posterior: Distribution
    skipped_steps: int
    results: Mapping[str, Result]
    unmeasured: list[str]  # bounds that wait for a measurement, as a converted run's may
    not_offered: dict[str, str]  # bounds that do not apply, and why
    untouched: bool  # the experiment and settings were fixed before the sample was drawn
    attempts: list[Attempt]  # on these equations; known only for a fresh split or a user's network
    constant_risk: float  # with no cap
    misfits: Misfits | None  # of any observations, against the network at the estimate
    estimation: Estimation | None  # of any unknowns
    doubts: list[str]  # about the network and the problem, whichever bound is shown
    data_warnings: list[str]  # from reading the observations
    evidence: Evidence  # these two are of the posterior
    measurement: Measurement

    @property
    def headline(self) -> Result:
        """The bound that the sentences are about."""
        return self.results[self.chosen.bound]

    @property
    def warnings(self) -> list[str]:
        """Every warning about the network, the problem and the observations."""
        return self.doubts + self.data_warnings

    @property
    def noisy_headline(self) -> Result:
        """For what describes the posterior: the headline, unless that is on the network without noise."""
        return next(result for result in chain([self.headline], self.results.values()) if result.noisy)

    @property
    def errors(self) -> tuple[float | None, float | None]:
        """The L2 error of `error_network`, over the solution's size and over its variation."""
        measured = self.measurement if self.headline.noisy else self.headline.measurement
        return measured.relative_l2_error, measured.error_over_variation

    def network_name(self, noisy: bool, drawn: bool = False) -> str:
        """The one network whose error is taken, for a bound with or without weight noise, or else that is `drawn`."""
        is_trained = noisy and self.posterior.objective
        name = "the posterior's centre" if is_trained else "the network as trained"
        if self.has_own_solution and (is_trained or not drawn):
            return f"{name}, at the grid's best {listed(map(greek, self.problem.unknowns))}"
        return f"{name}, at {self.fitted}" if self.problem.unknowns else name

    @property
    def has_own_solution(self) -> bool:
        """Whether the network that is drawn and handed out is at the estimate, and so is not the bounded one."""
        return bool(self.estimation and not self.experiment.prior_labels)

    @property
    def fitted(self) -> str:
        """Such as "the fitted κ". It has no number, since an unknown's one value in a sentence is its estimate."""
        return f"the fitted {listed(map(greek, self.problem.unknowns))}"

    @property
    def error_network(self) -> str:
        """The network whose error goes with the headline, in words."""
        return self.network_name(self.headline.noisy)

    @property
    def constants(self) -> Constants:
        """The thresholds and constants of the gradient bounds."""
        return self.evidence.constants

    @property
    def coefficients(self) -> dict[str, Coefficient]:
        """What was learnt of each unknown."""
        return coefficients_of(self.problem, self.prior, self.evidence.fit, self.estimation, self.settings.delta)

    @property
    def noise(self) -> dict[str, float]:
        """Each measured field's noise level, in its own units."""
        if self.estimation:
            return self.estimation.noise
        return {name: misfit.noise for name, misfit in self.misfits.fields.items()} if self.misfits else {}

    @property
    def true_values(self) -> dict[str, float]:
        """The unknowns' true values, which are known only where the labels were made from a solution."""
        given = {} if self.data_file else self.problem.parameters
        return {name: given[name] for name in self.problem.unknowns if name in given}

    @property
    def labels_spent(self) -> int:
        """All the labels that the headline spends."""
        return self.headline.labels_spent

    @property
    def constant_name(self) -> str:
        """The constant network as an equation, such as "u = 0"."""
        return self.headline.constant_network.name

    def region(self, loss: str) -> str:
        """Where a loss is sampled, as plain text."""
        if loss == DATA and self.data_file:
            return f"the rows of {self.data_file}"
        return plain_region(self.problem.losses[loss])

    def has_constants(self, loss: str) -> bool:
        """Whether any bound uses this loss's input gradients, constants and threshold."""
        return loss not in self.problem.at_points and any(BOUNDS[name].constant for name in self.results)

    def borrows_from(self, loss: str) -> str | None:
        """The loss whose probes and constants stand in for this one's, if any does."""
        return self.evidence.stand_in if loss == DATA and self.settings.borrowed else None

    @property
    def rechecked(self) -> list[Recheck]:
        """Every recheck of the estimated constants."""
        return next((result.rechecked for result in self.results.values() if result.rechecked), [])

    def risks_by_loss(self) -> dict[str, dict[str, float]]:
        """Each loss's uncapped risks under the posterior, as bounded and in the problem's own units."""
        rows = {}
        for (name, test), averaged in zip(self.measurement.test.items(), self.evidence.sample.averaged, strict=True):
            scale = self.prior.scaling.losses[name]
            rows[name] = {
                "scale": scale,
                "empirical_risk": averaged.mean(),
                "test_risk": test.histogram.mean(),
                "empirical_risk_in_own_units": averaged.mean() * scale,
                "test_risk_in_own_units": test.histogram.mean() * scale,
            }
        return rows
