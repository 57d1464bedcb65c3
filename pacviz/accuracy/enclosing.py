"""Proving how large a residual is on its whole region, or that it is positive there.

    found = enclose(problem.losses["p"], circuit, BUDGET)
    found.worst  # no |residual| in the region is larger

Both refine a `Cover` until it answers the question or the budget is spent. An answer is sound whenever it stops.
"""

import math
from typing import NamedTuple

import numpy as np

from pacviz.accuracy.arithmetic import TINY
from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.patches import Cover
from pacviz.accuracy.region import place_in_words
from pacviz.accuracy.residual import Residual
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation

BUDGET = 2_000_000  # for one equation, in evaluations of a small network at a point
_WORST_GOAL = 1.2  # times the largest that was seen
_RISK_GOAL = 0.04  # the gap between the risk's two ends, over the lower
_TOLERANCE = 0.003  # of the typical residual, for an interpolant's error
_OWN_ROUNDING = 1e-9  # of the sums over patches and cells


class Enclosure(NamedTuple):
    """What is proved of a residual on its region, and the largest value that was computed there."""

    low: float
    high: float
    risk: tuple[float, float]  # its mean square lies between
    worst_seen: float
    at: dict[str, float]
    why_not: str | None  # if an end is infinite
    why_loose: str | None  # if the ends are finite, but further apart than was aimed for

    @property
    def worst(self) -> float:
        return max(-self.low, self.high)


class Sign(NamedTuple):
    """Whether a residual is proved positive. If not, either it has `counterexamples` or `why_not` says what stopped."""

    proved: bool
    counterexamples: Floats  # rows of the domain's variables
    why_not: str | None


def _rounding_at(residual: Residual, points: Floats) -> float:
    """How finely the residual can be resolved at a typical point. It ends the work on one that is exactly 0."""
    low, high, _ = residual.by_intervals(np.stack([points, points], axis=-1)).T
    return float(np.median(np.nan_to_num(high - low))) / 4 + 1e-150


def _why_unfinished(cover: Cover, unsettled: Floats, trouble: str = "may be infinite or undefined") -> str:
    boxes = cover.patches["box"][unsettled]
    smallest = boxes[np.ptp(boxes, axis=-1).prod(1).argmin()]
    place = place_in_words(cover.region.place(smallest.mean(-1)))
    near = f" near {place}" if place else ""
    if cover.spent >= cover.budget:
        return f"The budget of work ran out{near}."
    return f"The residual {trouble}{near}."


def _risk(patches: Floats) -> tuple[float, float]:
    square, volume = patches["square"].sum(0), patches["volume"].sum(0)
    low, high = square[0] / volume[1] * (1 - _OWN_ROUNDING), (square[1] + TINY) / volume[0] * (1 + _OWN_ROUNDING)
    return (float(low) if low < math.inf else 0.0), (float(high) if high < math.inf else math.inf)


def _looseness(patches: Floats, worst_seen: float, typical_square: float, noise: float) -> Floats:
    """How far each patch is from meeting both goals, where 1 is just enough. What rounding adds is excused."""
    size = np.maximum(-patches["low"], patches["high"])
    rounding = patches["rounding"] + noise
    for_worst = size / (_WORST_GOAL * worst_seen + 2 * rounding)
    volume = patches["volume"]
    excused = 8 * rounding * np.minimum(size, worst_seen + 2 * rounding) * volume[:, 1]
    gaps = np.maximum(np.ptp(patches["square"], axis=1) + typical_square * np.ptp(volume, axis=1) - excused, 0)
    allowed = _RISK_GOAL * typical_square * volume[:, 1].sum()
    if gaps.sum() <= allowed:
        return for_worst
    # The patches with the smallest gaps are left alone, as many as fit in most of what is allowed.
    ordered = np.sort(gaps)
    threshold = ordered[np.cumsum(ordered) <= 0.8 * allowed].max(initial=0)
    return np.fmax(for_worst, gaps / threshold)


@np.errstate(all="ignore")
def enclose(equation: Equation, circuit: Circuit, budget: float = BUDGET) -> Enclosure:
    """The range and the mean square of an equation's residual on the network, proved as tightly as `budget` allows."""
    residual = Residual(equation, circuit)
    points = residual.region.sample()
    values = residual.at(points)
    typical_square = float(np.mean(np.nan_to_num(values, posinf=0, neginf=0) ** 2))
    noise = _rounding_at(residual, points[:16])
    cover = Cover(residual, budget)
    while True:
        patches = cover.patches
        values = np.concatenate([values, patches["seen"].ravel()])
        points = np.concatenate([points, *patches["at"]])
        sizes = np.nan_to_num(abs(values), posinf=0)
        best = sizes.argmax()
        worst_seen, at = float(sizes[best]), points[best]
        values, points = sizes[best, None], points[best, None]
        risk = _risk(patches)
        typical_square = float(np.clip(typical_square, *risk))
        tolerance = max(_TOLERANCE * math.sqrt(typical_square), noise)
        looseness = _looseness(patches, worst_seen, typical_square, noise)
        if not cover.refine(looseness, tolerance):
            break
    low, high = float(patches["low"].min()), float(patches["high"].max())
    sizes = np.maximum(-patches["low"], patches["high"])
    why_not = None if math.isfinite(sizes.max() + risk[1]) else _why_unfinished(cover, sizes == sizes.max())
    is_loose = not why_not and (looseness > 1).any()
    why_loose = _why_unfinished(cover, looseness == np.nanmax(looseness), "is not smooth") if is_loose else None
    return Enclosure(low, high, risk, worst_seen, cover.region.place(at), why_not, why_loose)


@np.errstate(all="ignore")
def prove_positive(equation: Equation, circuit: Circuit, budget: float = BUDGET) -> Sign:
    """Proves that an equation's residual on the network is above 0 on its whole region, edge included."""
    residual = Residual(equation, circuit)
    points = residual.region.sample()
    values = residual.at(points)
    if not (values > 0).all():
        return Sign(False, residual.region.columns(points[~(values > 0)]), None)
    cover = Cover(residual, budget)
    lowest_seen = float(values.min())
    while True:
        patches = cover.patches
        unsettled = ~(patches["low"] > 0)
        counterexamples = residual.region.columns(patches["at"][patches["seen"][:, 0] <= 0, 0])
        if not unsettled.any():
            return Sign(True, counterexamples[:0], None)
        lowest_seen = min(lowest_seen, float(patches["seen"][:, 0].min()))
        # It goes on past the first counterexample, while some patches are not yet interpolated, to find them all.
        open_question = unsettled & (patches["seen"][:, 0] > 0)
        if len(counterexamples):
            open_question = unsettled & (patches["rounding"] == 0)
        if not cover.refine(2.0 * open_question, 0.1 * max(lowest_seen, 0.01 * float(values.min()))):
            return Sign(False, counterexamples, None if len(counterexamples) else _why_unfinished(cover, unsettled))
