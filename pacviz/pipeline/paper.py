"""The paper's tables: its published figures, and ours from stored runs. Ours are None where nothing was run."""

import csv
from dataclasses import dataclass
from functools import cache

from pacviz import data
from pacviz.bounds import formulas
from pacviz.pipeline.run import MissingError, Run, Weights
from pacviz.records import Outcome
from pacviz.settings import Tuning

FULL_M_D = 30_000


@cache
def published(table: str) -> list[dict[str, str]]:
    with (data.FOLDER / "published" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def own_posterior(run: Run, bound: str, m_d: int) -> Weights:
    """As in the paper, each bound trains its own posterior, and scarce data borrow their constants."""
    return run.trained_for(bound, run.point(Tuning(m_d=m_d, constants="calibrated" if m_d == FULL_M_D else "borrowed")))


def outcome(run: Run, bound: str, m_d: int) -> Outcome | None:
    try:
        return run.outcome(own_posterior(run, bound, m_d))
    except MissingError:
        return None


def baseline_risks(run: Run) -> dict[str, float] | None:
    try:
        return run.baseline(run.default_sigma).test_risks
    except MissingError:
        return None


@dataclass(frozen=True)
class Cell:
    value: float
    as_printed: float | None  # where the programme applies: its value with the paper's split, which spends 2δ
    at_prior: float
    kl: float
    test_risk: float


def cell(run: Run, bound: str, m_d: int) -> Cell | None:
    if not (found := outcome(run, bound, m_d)):
        return None
    trained, prior = formulas.Statistics(**found.at_posterior), formulas.Statistics(**found.at_prior)
    by_programme = bound in formulas.AS_PRINTED and not formulas.equal_sizes(trained).all()
    return Cell(
        value=float(formulas.evaluate(bound, trained)[0]),
        as_printed=float(formulas.evaluate(bound, trained, as_printed=True)[0]) if by_programme else None,
        at_prior=float(formulas.evaluate(bound, prior)[0]),
        kl=float(trained.kl[0]),
        test_risk=found.test_risk,
    )
