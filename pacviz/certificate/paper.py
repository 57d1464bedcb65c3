"""Our figures for the paper's tables, from stored runs. They are None where nothing was run."""

from dataclasses import dataclass
from functools import lru_cache

from pacviz.bounds.gaps import Statistics, equal_sizes
from pacviz.bounds.gradient import GradientBound, JointBound
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.rechecks import Recheck
from pacviz.certificate.records import Records
from pacviz.common.errors import MissingError
from pacviz.common.flags import Flags
from pacviz.records.statistics import Outcome
from pacviz.settings import Settings

FULL_M_D = 30_000


def _settings(m_d: int) -> Settings:
    """As in the paper, scarce data borrow their constants."""
    return Settings(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")


def own_posterior(records: Records, bound: Bound, m_d: int) -> Distribution:
    """As in the paper, each bound trains its own posterior."""
    return choices.trained_for(records.setup, bound, choices.resolve(records, _settings(m_d)))


def outcome(records: Records, bound: Bound, m_d: int) -> Outcome | None:
    try:
        return records.outcome(own_posterior(records, bound, m_d))
    except MissingError:
        return None


def baseline_risks(records: Records) -> dict[str, float] | None:
    try:
        return records.baseline.test_risks
    except MissingError:
        return None


@dataclass(frozen=True)
class Cell:
    value: float
    as_printed: float | None  # where the programme applies: its value with the paper's split, which spends 2δ
    at_prior: float
    kl: float
    test_risk: float
    flags: Flags
    exceeded: Recheck | None  # at the default posteriors, whose constants are the same
    labels_spent: int


@lru_cache(maxsize=32)
def _certificate(records: Records, m_d: int) -> Certificate:
    return certify(records, _settings(m_d), partial=True)


def value(records: Records, bound: GradientBound, m_d: int) -> float | None:
    found = outcome(records, bound, m_d)
    return float(bound.evaluate(Statistics(**found.at_posterior))[0]) if found else None


def cell(records: Records, bound: Bound, m_d: int) -> Cell | None:
    assert isinstance(bound, GradientBound)
    if not (found := outcome(records, bound, m_d)):
        return None
    trained, prior = Statistics(**found.at_posterior), Statistics(**found.at_prior)
    total, usual = float(bound.evaluate(trained)[0]), _certificate(records, m_d).results[bound.name]
    return Cell(
        value=total,
        as_printed=bound.as_printed(trained)
        if isinstance(bound, JointBound) and not equal_sizes(trained).all()
        else None,
        at_prior=float(bound.evaluate(prior)[0]),
        kl=float(trained.kl[0]),
        test_risk=found.test_risk,
        flags=Flags(bool(usual.constant_network.why_no_better(total, usual.caps)), bool(usual.exceeded)),
        exceeded=usual.exceeded,
        labels_spent=usual.labels_spent,
    )
