"""Our figures for the paper's tables, from stored runs. They are None where nothing was run."""

from dataclasses import dataclass

from pacviz.bounds.gaps import Statistics, equal_sizes
from pacviz.bounds.gradient import GradientBound, JointBound
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.records import Records
from pacviz.common.errors import MissingError
from pacviz.records.statistics import Outcome
from pacviz.settings import Settings

FULL_M_D = 30_000


def own_posterior(records: Records, bound: Bound, m_d: int) -> Distribution:
    """As in the paper, each bound trains its own posterior, and scarce data borrow their constants."""
    chosen = Settings(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")
    return choices.trained_for(records.setup, bound, choices.resolve(records, chosen))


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


def cell(records: Records, bound: Bound, m_d: int) -> Cell | None:
    assert isinstance(bound, GradientBound)
    if not (found := outcome(records, bound, m_d)):
        return None
    trained, prior = Statistics(**found.at_posterior), Statistics(**found.at_prior)
    return Cell(
        value=float(bound.evaluate(trained)[0]),
        as_printed=bound.as_printed(trained)
        if isinstance(bound, JointBound) and not equal_sizes(trained).all()
        else None,
        at_prior=float(bound.evaluate(prior)[0]),
        kl=float(trained.kl[0]),
        test_risk=found.test_risk,
    )
