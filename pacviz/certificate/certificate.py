"""Everything that is claimed of one run at one choice of settings."""

from collections.abc import Callable
from dataclasses import dataclass

from pacviz.bounds.calibrated import Constants
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Distribution
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.result import Result
from pacviz.certificate.unknowns import Coefficient, coefficients_of
from pacviz.experiments.recipes import Recipe
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.typeset import greek, plain_region
from pacviz.records.attempt import Attempt
from pacviz.records.misfit import Misfits
from pacviz.records.statistics import Measurement
from pacviz.records.weights import Prior, Status
from pacviz.settings import Experiment, Settings


@dataclass(frozen=True, eq=False)
class Certificate:
    """Made by `build.certify`. It holds all its records, so reading it never loads or computes a stage."""

    experiment: Experiment
    problem: Problem
    recipe: Recipe
    prior: Prior
    status: Status  # of the prior, and stricter than its own
    data_file: str | None
    losses: list[str]
    most_labels: int
    default_m_d: int
    chosen: Settings  # as the user gave them
    settings: Settings  # with the run's defaults filled in
    posterior: Distribution
    skipped_steps: int
    results: dict[str, Result]
    unmeasured: list[str]  # bounds that wait for a measurement, as a converted run's may
    not_offered: dict[str, str]  # bounds that do not apply, and why
    untouched: bool  # the experiment and settings were fixed before the sample was drawn
    attempts: list[Attempt]  # on these equations; known only for a fresh split or a user's network
    constant_risk: float  # with no caps
    misfits: Misfits | None  # of any observations, against the prior's centre
    doubts: list[str]  # about the network and the problem, whichever bound is shown
    data_warnings: list[str]  # from reading the observations
    evidence: Evidence  # these three are of the posterior
    measurement: Measurement
    outlier: Callable[[], str | None]  # a test observation that lies far from the others

    @property
    def headline(self) -> Result:
        return self.results[self.chosen.bound]

    @property
    def warnings(self) -> list[str]:
        return self.doubts + self.data_warnings

    @property
    def noisy_headline(self) -> Result:
        """For what describes the posterior: the headline, unless that is on the network without noise."""
        return next(result for result in (self.headline, *self.results.values()) if result.noisy)

    @property
    def errors(self) -> tuple[float | None, float | None]:
        """Over the solution's size and variation: of the posterior's centre, or of a noiseless headline's network."""
        measured = self.measurement if self.headline.noisy else self.headline.measurement
        return measured.relative_l2_error, measured.error_over_variation

    def network_name(self, noisy: bool) -> str:
        """The one network whose error is taken, for a bound with or without weight noise."""
        name = "the posterior's centre" if noisy and self.posterior.objective else "the network as trained"
        values = self.evidence.fit.posterior.mode if self.evidence.fit else self.prior.coefficients or ()
        at = ", ".join(
            f"{greek(each)} = {value:.4g}" for each, value in zip(self.problem.unknowns, values, strict=True)
        )
        return f"{name}, at {at}" if at else name

    @property
    def error_network(self) -> str:
        """Whose `errors` are."""
        return self.network_name(self.headline.noisy)

    @property
    def constants(self) -> Constants:
        return self.evidence.constants

    @property
    def coefficients(self) -> dict[str, Coefficient]:
        return coefficients_of(self.problem, self.prior, self.evidence.fit)

    @property
    def true_values(self) -> dict[str, float]:
        """Of the unknowns. They are known only where the labels were made from a solution."""
        given = {} if self.data_file else self.problem.parameters
        return {name: given[name] for name in self.problem.unknowns if name in given}

    @property
    def labels_spent(self) -> int:
        return self.headline.labels_spent

    @property
    def constant_name(self) -> str:
        return self.headline.constant_network.name

    def region(self, loss: str) -> str:
        """Where a loss is sampled, as plain text."""
        if loss == DATA and self.data_file:
            return f"the rows of {self.data_file}"
        return plain_region(self.problem.losses[loss])

    def has_constants(self, loss: str) -> bool:
        """Whether any bound uses this loss's input gradients, constants and threshold."""
        return loss not in self.problem.at_points and any(result.bound.constant for result in self.results.values())

    def borrows_from(self, loss: str) -> str | None:
        """The loss whose probes and constants stand in for this one's, if any does."""
        return self.evidence.stand_in if loss == DATA and self.settings.borrowed else None

    @property
    def rechecked(self) -> list[Recheck]:
        return self.headline.rechecked()

    def risks_by_loss(self) -> dict[str, dict[str, float]]:
        """Each loss's uncapped risks under the posterior, as bounded and in the problem's own units."""
        rows = {}
        for (name, test), averaged in zip(self.measurement.test.items(), self.evidence.sample.averaged, strict=True):
            scale, risks = self.prior.scaling.losses[name], (averaged.mean(), test.histogram.mean())
            rows[name] = {
                "scale": scale,
                "empirical_risk": risks[0],
                "test_risk": risks[1],
                "empirical_risk_in_own_units": risks[0] * scale,
                "test_risk_in_own_units": risks[1] * scale,
            }
        return rows
