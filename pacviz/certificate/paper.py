"""The settings of the paper's experiment, which tools/bundle.py and benchmarks/paper_seeds.py repeat."""

from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import choices
from pacviz.certificate.records import Records
from pacviz.experiments.recipes import PAPER_SCHEDULE, Adam
from pacviz.settings import Settings

FULL_M_D = 30_000
BASELINE_STEPS = 60_000  # of the paper's Table 6


def settings(m_d: int) -> Settings:
    """As in the paper, scarce data borrow their constants."""
    return Settings(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")


def own_posterior(records: Records, bound: Bound, m_d: int) -> Distribution:
    """The posterior that is trained on this bound with m_d observations, as each of the paper's is."""
    return choices.trained_for(records.setup, bound, choices.resolve(records, settings(m_d)))


def equal_steps(records: Records) -> int:
    """The steps for a baseline that trains as long as the prior and, under Adam, the paper's posterior together."""
    optimiser = records.setup.recipe.optimiser
    assert optimiser
    return optimiser.steps + (PAPER_SCHEDULE.steps if isinstance(optimiser, Adam) else 0)
