"""The figures behind the paper's tables: the published ones, and ours for each seed."""

import csv
from collections.abc import Iterable
from functools import cache
from statistics import fmean
from typing import TypeVar

from pacviz import data
from pacviz.common.model import Model

FILE = data.FOLDER / "paper_seeds.json"
R = TypeVar("R", bound="Row")
PublishedRow = dict[str, str]


@cache
def published(table: str) -> list[PublishedRow]:
    """The rows of "bounds", "constants" or "baseline" in data/published/. Importing pandas would slow the page."""
    with (data.FOLDER / "published" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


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


class Figures(Model):
    """Our figures for every seed, as benchmarks/paper_seeds.py writes them. Rows are in the order of their seeds."""

    cells: list[Cell]
    constants: list[LossConstants]
    risks: list[Risks]
    on_papers_schedule: float  # reaction's Sobolev bound at seed 0, after the paper's 10,000 posterior steps

    def beside(self, row: PublishedRow) -> list[Cell]:
        """Our cells for a row of the published bounds, one for each seed."""
        return where(self.cells, problem=row["problem"], m_d=int(row["m_d"]), bound=row["bound"])


@cache
def ours() -> Figures:
    """The figures that ship with pacviz."""
    return Figures.model_validate_json(FILE.read_bytes())


def where(rows: Iterable[R], **wanted: object) -> list[R]:
    return [row for row in rows if all(getattr(row, name) == value for name, value in wanted.items())]


def mean(rows: Iterable[Row], field: str) -> float:
    return fmean(getattr(row, field) for row in rows)


def count_of_seeds(by_seed: list[bool]) -> str:
    """In how many seeds something holds, as in "1 of 5". It is empty for none, so that the others stand out."""
    return f"{sum(by_seed)} of {len(by_seed)}" if any(by_seed) else ""
