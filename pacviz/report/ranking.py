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

SPLIT = (
    "The cause is the programme's split of δ: ours halves each share so as to hold at δ, and the paper's split, which "
    "spends 2δ, restores its order."
)
NOT_IN_THE_FORMULAS = (
    "The published order does not follow from the formulas. With the paper's split the programme only adds a "
    "constraint to the union bound, so on one posterior it cannot be higher."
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


def _case(lower: list[Cell], higher: list[Cell]) -> str:
    seeds = among(sum(a.value < b.value for a, b in zip(lower, higher, strict=True)), len(lower))
    margin = fmt.percent(1 - _mean(lower) / _mean(higher))
    return f"{lower[0].problem} at m_d = {lower[0].m_d:,} (by {margin}{seeds and f'; lower{seeds}'})"


def differences(ours: Figures) -> list[str]:
    """A count, then a paragraph for each cause. Means that agree to three digits are a tie, and no difference."""
    pairs, found = list(_pairs(ours)), defaultdict[str, dict[str, list[str]]](dict)
    turned = [(b, a) for a, b in pairs if _mean(b) < _mean(a) and fmt.bound(_mean(b)) != fmt.bound(_mean(a))]
    for lower, higher in sorted(turned, key=lambda pair: (pair[0][0].bound, pair[1][0].bound, -pair[0][0].m_d)):
        claim = f"{BOUNDS[lower[0].bound].label} is below {BOUNDS[higher[0].bound].label}"
        found[_reason(lower, higher)].setdefault(claim, []).append(_case(lower, higher))
    paragraphs = [
        " ".join([*(f"{claim} on {fmt.listed(cases)}." for claim, cases in found[reason].items()), reason])
        for reason in (SPLIT, ONE_ROOT, NOT_IN_THE_FORMULAS, CONSTANTS)
        if reason in found
    ]
    count = f"The tables order {len(pairs)} pairs of bounds, and ours reverse {len(turned) or 'none'} of them."
    return [count, *paragraphs]
