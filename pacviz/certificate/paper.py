"""Our figures for the paper's tables, from one run. benchmarks/paper_seeds.py gathers them over the seeds."""

from functools import lru_cache

from pacviz.bounds.gaps import Statistics, equal_sizes
from pacviz.bounds.gradient import SOBOLEV, GradientBound, JointBound
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.records import Records
from pacviz.common.flags import Flags
from pacviz.common.model import Model
from pacviz.experiments.recipes import PAPER_SCHEDULE, Adam
from pacviz.records.statistics import Outcome
from pacviz.settings import Settings

FULL_M_D = 30_000
BASELINE_STEPS = 60_000  # of the paper's Table 6


class Row(Model):
    problem: str
    seed: int


class Cell(Row):
    """One bound of Tables 1 and 3 to 5."""

    m_d: int
    bound: str
    value: float
    as_printed: float | None  # where the programme applies: its value with the paper's split, which spends 2δ
    at_prior: float
    kl: float
    test_risk: float
    says_nothing: bool
    exceeded: Recheck | None  # at the default posteriors, whose constants are the same
    labels_spent: int

    @property
    def flags(self) -> Flags:
        return Flags(self.says_nothing, bool(self.exceeded))


class LossConstants(Row):
    """One loss of Table 2."""

    rule: str
    loss: str
    threshold: float
    c_sobolev: float
    c_poincare: float
    exceeded: bool


class Risks(Row):
    """One network of Table 6, which is all at seed 0."""

    preset: str
    baseline_steps: int | None  # as asked for; None for the posterior
    by_loss: dict[str, float]


def _origin(records: Records) -> dict[str, object]:
    return records.setup.experiment.model_dump(include={"problem", "seed"})


def _settings(m_d: int) -> Settings:
    """As in the paper, scarce data borrow their constants."""
    return Settings(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")


def own_posterior(records: Records, bound: Bound, m_d: int) -> Distribution:
    """As in the paper, each bound trains its own posterior."""
    return choices.trained_for(records.setup, bound, choices.resolve(records, _settings(m_d)))


def _outcome(records: Records, bound: Bound, m_d: int) -> Outcome:
    return records.outcome(own_posterior(records, bound, m_d))


@lru_cache(maxsize=4)
def _certificate(records: Records, m_d: int) -> Certificate:
    return certify(records, _settings(m_d))


def value(records: Records, bound: GradientBound, m_d: int) -> float:
    return float(bound.evaluate(Statistics(**_outcome(records, bound, m_d).at_posterior))[0])


def cell(records: Records, bound: Bound, m_d: int) -> Cell:
    assert isinstance(bound, GradientBound)
    found, usual = _outcome(records, bound, m_d), _certificate(records, m_d).results[bound.name]
    trained, total = Statistics(**found.at_posterior), value(records, bound, m_d)
    as_printed = bound.as_printed(trained) if isinstance(bound, JointBound) and not equal_sizes(trained).all() else None
    figures = {
        "m_d": m_d,
        "bound": bound.name,
        "value": total,
        "as_printed": as_printed,
        "at_prior": bound.evaluate(Statistics(**found.at_prior))[0],
        "kl": trained.kl[0],
        "test_risk": found.test_risk,
        "says_nothing": bool(usual.constant_network.why_no_better(total, usual.caps)),
        "exceeded": usual.exceeded,
        "labels_spent": usual.labels_spent,
    }
    return Cell.model_validate(_origin(records) | figures)


def constants(records: Records, rule: str) -> list[LossConstants]:
    found, rows = certify(records, Settings(threshold_rule=rule)), []
    for index, loss in enumerate(found.losses):
        figures = {name: getattr(found.constants, name)[index] for name in ("threshold", "c_sobolev", "c_poincare")}
        figures |= {"rule": rule, "loss": loss}
        figures["exceeded"] = any(check.share > 1 for check in found.rechecked if check.loss == loss)
        rows.append(LossConstants.model_validate(_origin(records) | figures))
    return rows


def risks(records: Records, baseline_steps: int | None = None) -> Risks:
    """Of a baseline that trains for so many steps, or else of the Sobolev posterior."""
    found = records.baseline(baseline_steps) if baseline_steps else _outcome(records, SOBOLEV, FULL_M_D)
    figures = {"preset": records.setup.experiment.preset, "baseline_steps": baseline_steps, "by_loss": found.test_risks}
    return Risks.model_validate(_origin(records) | figures)


def equal_steps(records: Records) -> int:
    """As many as the prior and the posterior get together, with the paper's schedule under Adam."""
    optimiser = records.setup.recipe.optimiser
    return optimiser.steps + (PAPER_SCHEDULE.steps if isinstance(optimiser, Adam) else 0)
