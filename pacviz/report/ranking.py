"""Where our order of the bounds differs from the paper's, and why. All is worked out from the figures at hand."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from statistics import fmean

from pacviz.bounds.gradient import POINCARE, SOBOLEV, JointBound
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.paper import FULL_M_D, Cell
from pacviz.common import formatting as fmt
from pacviz.report.seeds import Figures, among, column, published
from pacviz.report.tables import Table

SPLIT = (
    "The cause is the split of δ. With unequal samples, Sobolev and Weighted Poincaré solve a programme: the largest "
    "total risk that each loss's own bound and one joint bound allow. Ours halves their shares of δ, so as to hold at "
    "δ. The paper's split spends 2δ, and restores its order."
)
NOT_IN_THE_FORMULAS = (
    "Here the published order does not follow from the formulas. With the paper's split a programme only adds a "
    "constraint to its union bound, so on one posterior the union bound cannot be the tighter."
)
ONE_ROOT = (
    "Poincaré puts all the losses' gaps under one square root, while with scarce data the Sobolev bounds add the data "
    "loss's gap to the others. That favours Poincaré where the gaps are alike, and hardly at all where the data's "
    "dwarfs the rest. The data's gap rests on borrowed constants, and ours are not the paper's."
)
CONSTANTS = (
    "That order turns on the estimated constants and thresholds, which are not the paper's (Table 2), and on the "
    "posterior that each bound trains."
)


def _pairs(ours: Figures) -> Iterator[tuple[list[Cell], list[Cell]]]:
    """Every two bounds on one problem and m_d that the paper orders, with its lower one first."""
    rows = sorted(published("bounds"), key=lambda row: float(row["bound_at_posterior"]))
    for low, high in combinations(rows, 2):
        alike = [low[name] == high[name] for name in ("problem", "m_d", "bound_at_posterior")]
        if alike == [True, True, False]:
            yield ours.beside(low), ours.beside(high)


def _mean(cells: list[Cell]) -> float:
    return fmean(column(cells, "value"))


def _reason(lower: list[Cell], higher: list[Cell]) -> str:
    """Why `lower` is so here, and not in the paper."""
    low, high = BOUNDS[lower[0].bound], BOUNDS[higher[0].bound]
    as_printed = [fmean(cell.as_printed or cell.value for cell in cells) for cells in (lower, higher)]
    if as_printed[1] < as_printed[0]:
        return SPLIT
    if lower[0].m_d == FULL_M_D:
        return CONSTANTS
    if isinstance(low, JointBound) and low.union is high:
        return NOT_IN_THE_FORMULAS
    return ONE_ROOT if POINCARE in (low, high) and SOBOLEV.constant in (low.constant, high.constant) else CONSTANTS


def _turned(ours: Figures) -> list[tuple[list[Cell], list[Cell]]]:
    """With our lower one first. Means that agree to three digits are a tie, and no difference."""
    return [(b, a) for a, b in _pairs(ours) if _mean(b) < _mean(a) and fmt.bound(_mean(b)) != fmt.bound(_mean(a))]


def _row(lower: list[Cell], higher: list[Cell]) -> list[str]:
    seeds = among(sum(a.value < b.value for a, b in zip(lower, higher, strict=True)), len(lower))
    margin = fmt.percent(1 - _mean(lower) / _mean(higher))
    return [
        f"{lower[0].problem}, m_d = {lower[0].m_d:,}",
        BOUNDS[higher[0].bound].label,
        f"{BOUNDS[lower[0].bound].label}, by {margin}{seeds and f' (tighter{seeds})'}",
    ]


def count(ours: Figures) -> str:
    pairs, turned = len(list(_pairs(ours))), len(_turned(ours))
    return f"The tables order {pairs} pairs of bounds, and our means reverse {turned or 'none'} of them."


def by_cause(ours: Figures) -> dict[str, Table]:
    """The reversed pairs, under the words that explain them."""
    rows = defaultdict[str, list[list[str]]](list)
    for lower, higher in sorted(_turned(ours), key=lambda pair: (pair[0][0].bound, pair[1][0].bound, -pair[0][0].m_d)):
        rows[_reason(lower, higher)].append(_row(lower, higher))
    return {
        reason: Table(["Where", "Tighter in the paper", "Tighter here"], rows[reason], words={0, 1, 2})
        for reason in (SPLIT, ONE_ROOT, NOT_IN_THE_FORMULAS, CONSTANTS)
        if reason in rows
    }
