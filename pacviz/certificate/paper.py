"""Our figures for the paper's tables, from one run. benchmarks/paper_seeds.py gathers them over the seeds."""

from functools import lru_cache

from pacviz.bounds.gaps import Statistics, equal_sizes
from pacviz.bounds.gradient import SOBOLEV, GradientBound, JointBound
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.common.model import Model
from pacviz.experiments.recipes import PAPER_SCHEDULE, Adam
from pacviz.records.statistics import Outcome
from pacviz.settings import Settings

FULL_M_D = 30_000
BASELINE_STEPS = 60_000  # of the paper's Table 6


class Row(Model):
    """Figures from the run of one benchmark at one seed."""

    problem: str
    seed: int


class Cell(Row):
    """One bound of Tables 1 and 3 to 5."""

    m_d: int
    bound: str
    value: float
    as_printed: float | None  # with the paper's split of δ, which spends 2δ; None where no programme is solved
    at_prior: float
    kl: float
    test_risk: float
    says_nothing: bool
    exceeded: float | None  # the largest rechecked ratio over its constant, if that is above 1
    labels_spent: int


class LossConstants(Row):
    """One loss of Table 2, under one rule for choosing its threshold."""

    rule: str
    loss: str
    threshold: float
    c_sobolev: float
    c_poincare: float
    exceeded: bool


class Risks(Row):
    """The test risks of one network of Table 6."""

    preset: str
    baseline_steps: int | None  # None for the posterior
    by_loss: dict[str, float]


def _settings(m_d: int) -> Settings:
    """As in the paper, scarce data borrow their constants."""
    return Settings(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")


def own_posterior(records: Records, bound: Bound, m_d: int) -> Distribution:
    """The posterior that is trained on this bound with m_d observations, as each of the paper's is."""
    return choices.trained_for(records.setup, bound, choices.resolve(records, _settings(m_d)))


def _outcome(records: Records, bound: Bound, m_d: int) -> Outcome:
    return records.outcome(own_posterior(records, bound, m_d))


@lru_cache(maxsize=4)
def _certificate(records: Records, m_d: int) -> Certificate:
    return certify(records, _settings(m_d))


def value(records: Records, bound: GradientBound, m_d: int) -> float:
    """The bound at its own posterior."""
    at_posterior = Statistics(**_outcome(records, bound, m_d).at_posterior)
    return float(bound.evaluate(at_posterior)[0])


def cell(records: Records, bound: Bound, m_d: int) -> Cell:
    """What the tables show of a gradient bound at its own posterior."""
    assert isinstance(bound, GradientBound)
    outcome = _outcome(records, bound, m_d)
    at_posterior = Statistics(**outcome.at_posterior)
    total = value(records, bound, m_d)
    as_printed = None
    if isinstance(bound, JointBound) and not equal_sizes(at_posterior).all():
        as_printed = float(bound.as_printed(at_posterior))
    # The default posterior has the same caps and constants, and only there are the constants rechecked.
    default = _certificate(records, m_d).results[bound.name]
    return Cell(
        problem=records.setup.experiment.problem,
        seed=records.setup.experiment.seed,
        m_d=m_d,
        bound=bound.name,
        value=total,
        as_printed=as_printed,
        at_prior=float(bound.evaluate(Statistics(**outcome.at_prior))[0]),
        kl=at_posterior.kl[0],
        test_risk=outcome.test_risk,
        says_nothing=bool(default.constant_network.why_no_better(total, default.caps)),
        exceeded=default.exceeded.share if default.exceeded else None,
        labels_spent=default.labels_spent,
    )


def constants(records: Records, rule: str) -> list[LossConstants]:
    """Each loss's threshold and constants, where `rule` is a `Settings.threshold_rule`."""
    certificate = certify(records, Settings(threshold_rule=rule))
    exceeded = {check.loss for check in certificate.rechecked if check.share > 1}
    return [
        LossConstants(
            problem=records.setup.experiment.problem,
            seed=records.setup.experiment.seed,
            rule=rule,
            loss=loss,
            threshold=certificate.constants.threshold[index],
            c_sobolev=certificate.constants.c_sobolev[index],
            c_poincare=certificate.constants.c_poincare[index],
            exceeded=loss in exceeded,
        )
        for index, loss in enumerate(certificate.losses)
    ]


def risks(records: Records, baseline_steps: int | None = None) -> Risks:
    """The test risks of the Sobolev posterior or, given `baseline_steps`, of a network trained on all the data."""
    experiment = records.setup.experiment
    measured = records.baseline(baseline_steps) if baseline_steps else _outcome(records, SOBOLEV, FULL_M_D)
    return Risks(
        problem=experiment.problem,
        seed=experiment.seed,
        preset=experiment.preset,
        baseline_steps=baseline_steps,
        by_loss=measured.test_risks,
    )


def equal_steps(records: Records) -> int:
    """The steps for a baseline that trains as long as the prior and, under Adam, the paper's posterior together."""
    optimiser = records.setup.recipe.optimiser
    assert optimiser
    return optimiser.steps + (PAPER_SCHEDULE.steps if isinstance(optimiser, Adam) else 0)
