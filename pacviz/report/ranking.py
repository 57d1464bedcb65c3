"""The pairs of bounds that our figures put in the opposite order to the paper's."""

from itertools import combinations
from statistics import fmean

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.paper import Cell
from pacviz.common import formatting as fmt
from pacviz.report.seeds import Figures, count_of_seeds, mean, published
from pacviz.report.tables import Table

EXPLANATION = (
    "With unequal samples, Sobolev and Weighted Poincaré solve a linear programme: the largest total risk that each "
    "loss's own bound and one joint bound allow. The paper gives each of the N losses δ/N and the joint bound δ, which "
    "spends 2δ. We halve both, so as to hold at δ. With the paper's split a programme only adds a constraint to its "
    "union bound, so a published union bound below it does not follow from the formulas."
)
Pair = tuple[list[Cell], list[Cell]]  # two bounds' cells by seed, with the one that is tighter in the paper first


def _ordered_pairs(ours: Figures) -> list[Pair]:
    """Every two bounds whose published values differ, on one problem and with one m_d."""
    rows = sorted(published("bounds"), key=lambda row: float(row["bound_at_posterior"]))
    pairs = []
    for tighter, looser in combinations(rows, 2):
        comparable = tighter["problem"] == looser["problem"] and tighter["m_d"] == looser["m_d"]
        if comparable and tighter["bound_at_posterior"] != looser["bound_at_posterior"]:
            pairs.append((ours.beside(tighter), ours.beside(looser)))
    return pairs


def _is_reversed(pair: Pair) -> bool:
    """Means that agree in the digits that the tables show are a tie."""
    first, second = (mean(cells, "value") for cells in pair)
    return second < first and fmt.bound(second) != fmt.bound(first)


def _mean_as_printed(cells: list[Cell]) -> float:
    return fmean(cell.as_printed or cell.value for cell in cells)


def _row(tighter_there: list[Cell], tighter_here: list[Cell]) -> list[str]:
    by_seed = [here.value < there.value for here, there in zip(tighter_here, tighter_there, strict=True)]
    restored = _mean_as_printed(tighter_there) < _mean_as_printed(tighter_here)
    return [
        tighter_here[0].problem,
        f"{tighter_here[0].m_d:,}",
        BOUNDS[tighter_there[0].bound].label,
        BOUNDS[tighter_here[0].bound].label,
        fmt.percent(1 - mean(tighter_here, "value") / mean(tighter_there, "value")),
        count_of_seeds(by_seed),
        "yes" if restored else "no",
    ]


def summary(ours: Figures) -> str:
    """A sentence on how many of the paper's pairs our means reverse."""
    pairs = _ordered_pairs(ours)
    reversals = sum(map(_is_reversed, pairs))
    return f"The paper's tables order {len(pairs)} pairs of bounds, and our means reverse {reversals} of them."


def table(ours: Figures) -> Table:
    """A row for each reversed pair. `EXPLANATION` goes with its last column."""
    headings = ["Problem", "m_d", "Tighter in the paper", "Tighter here", "By", "Seeds", "Undone by spending 2δ"]
    rows = [_row(*pair) for pair in _ordered_pairs(ours) if _is_reversed(pair)]
    return Table(headings, rows, words={0, 2, 3})
