"""Real interval arithmetic on arrays, rounded outward. An end that is NaN means that the value may be undefined."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pacviz.accuracy.arithmetic import ROUNDOFF, TINY, Arithmetic, relative_error
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.operators import Operator
from pacviz.problems.splines import Spline, horner


class Intervals(NamedTuple):
    """Each true value lies between `low` and `high`."""

    low: Floats
    high: Floats

    @property
    def magnitude(self) -> Floats:
        """The largest absolute value."""
        return np.maximum(abs(self.low), abs(self.high))

    @property
    def mignitude(self) -> Floats:
        """The smallest absolute value."""
        return np.maximum(np.maximum(self.low, -self.high), 0)

    @property
    def excludes_zero(self) -> Floats:
        return (self.low > 0) | (self.high < 0)


def outward(low: Floats, high: Floats, error: float = 2 * ROUNDOFF) -> Intervals:
    """Widened by a relative error. An underflow keeps its sign, so a result that cannot be negative stays so."""
    undefined = np.isnan(low) | np.isnan(high)
    # No end is moved past 0. An end of +0 or −0 says on which side the value lies, and keeps saying so.
    low = np.copysign(np.maximum(low - abs(low) * error - TINY, np.where(np.signbit(low), -np.inf, 0)), low)
    high = np.copysign(np.minimum(high + abs(high) * error + TINY, np.where(np.signbit(high), 0, np.inf)), high)
    undefined |= np.isnan(low) | np.isnan(high)
    return Intervals(np.where(undefined, np.nan, low), np.where(undefined, np.nan, high))


def around(centre: Floats, radius: Floats) -> Intervals:
    """centre ± radius."""
    return outward(centre - radius, centre + radius)


def _only_where(defined: Floats, result: Intervals) -> Intervals:
    return Intervals(np.where(defined, result.low, np.nan), np.where(defined, result.high, np.nan))


def _monotone(operator: Operator, *operands: Intervals) -> Intervals:
    """For an operator that is monotone in each operand, whose extremes therefore lie at the corners."""
    corners = np.array([operator.evaluate(*corner) for corner in product(*operands)])
    low, high = corners.min(0), corners.max(0)
    if operator in ops.CHOICES.values():  # these are exact
        return Intervals(low, high)
    # min and max take −0 and +0 for equal, but either may stand for a value that underflowed.
    is_negative = np.signbit(corners)
    low = np.copysign(low, np.where(is_negative.any(0), -1.0, 1.0))
    high = np.copysign(high, np.where(is_negative.all(0), -1.0, 1.0))
    return outward(low, high, 2 * ROUNDOFF if operator.name in "+-*/" else relative_error(operator))


def _even(operator: Operator, a: Intervals) -> Intervals:
    """For a function that is monotone in |a|."""
    return _monotone(operator, Intervals(a.mignitude, a.magnitude))


def _may_reach(a: Intervals, point: float, period: float) -> Floats:
    """Whether the interval may hold point + k·period for a whole k."""
    slack = 1e-12 * (1 + a.magnitude)
    return ~(np.floor((a.high - point) / period + slack) < np.ceil((a.low - point) / period - slack))


def _wave(operator: Operator, a: Intervals) -> Intervals:
    """For sin and cos."""
    peak = math.pi / 2 if operator.name == "sin" else 0.0
    ends = _monotone(operator, a)
    low = np.where(_may_reach(a, peak + math.pi, math.tau), -1, ends.low)
    high = np.where(_may_reach(a, peak, math.tau), 1, ends.high)
    return _only_where(np.isfinite(a.magnitude), Intervals(low, high))


def _tangent(operator: Operator, a: Intervals) -> Intervals:
    return _only_where(~_may_reach(a, math.pi / 2, math.pi), _monotone(operator, a))


def _quotient(operator: Operator, a: Intervals, b: Intervals) -> Intervals:
    return _only_where(b.excludes_zero, _monotone(operator, a, b))


def _power(operator: Operator, a: Intervals, b: Intervals) -> Intervals:
    """A whole exponent allows a negative base. For a base that is not negative, a^b is monotone in each operand."""
    is_whole = (b.low == b.high) & (b.low % 1 == 0)
    is_even = is_whole & (b.low % 2 == 0)
    base = Intervals(np.where(is_even, a.mignitude, a.low), np.where(is_even, a.magnitude, a.high))
    defined = (is_whole | (a.low >= 0)) & (a.excludes_zero | (b.low > 0)) & ~np.isnan(a.low + b.low)
    return _only_where(defined, _monotone(operator, base, b))


def _truth(surely_true: Floats, surely_false: Floats) -> Intervals:
    """A condition as [1, 1] where it is true, [0, 0] where it is false, and [0, 1] where it is undecided."""
    return Intervals(np.where(surely_true, 1.0, 0.0), np.where(surely_false, 0.0, 1.0))


def _comparison(operator: Operator, a: Intervals, b: Intervals) -> Intervals:
    """Where the sides may be equal it is undecided, so that a region includes its edge."""
    less, greater = a.high < b.low, a.low > b.high
    return _truth(less, greater) if operator.name.startswith("<") else _truth(greater, less)


def _logic(operator: Operator, a: Intervals, b: Intervals | None = None) -> Intervals:
    if b is None:  # the operator is `not`
        return _truth(a.high < 1, a.low > 0)
    if operator is ops.AND:
        return _truth((a.low > 0) & (b.low > 0), (a.high < 1) | (b.high < 1))
    return _truth((a.low > 0) | (b.low > 0), (a.high < 1) & (b.high < 1))


def _where(_: Operator, condition: Intervals, a: Intervals, b: Intervals) -> Intervals:
    is_true, is_false = condition.excludes_zero, condition.magnitude == 0
    low = np.where(is_true, a.low, np.where(is_false, b.low, np.minimum(a.low, b.low)))
    high = np.where(is_true, a.high, np.where(is_false, b.high, np.maximum(a.high, b.high)))
    return Intervals(low, high)


def _on_cells(spline: Spline, cells: Any, low: Any, high: Any) -> Intervals:
    """The range of each cell's polynomial p, on the part of a box that is in the cell.

    If P has the sizes of p's coefficients, then |p(m + z) − p(m)| ≤ P(|m| + r) − P(|m|) wherever |z| ≤ r.
    """
    middles, sizes, reaches = [], [], []
    for knots, ends, cell, start, end in zip(spline.knots, spline.ends, cells, low, high, strict=True):
        edges = np.r_[ends[0], knots[1:-1], ends[1]]
        first, last = (np.clip(each, edges[cell], edges[cell + 1]) - knots[cell] for each in (start, end))
        middles.append((first + last) / 2)
        sizes.append(abs(middles[-1]))
        reaches.append(np.maximum(abs(first), abs(last)))
    coefficients = spline.coefficients[(..., *cells)]
    most = horner(abs(coefficients), reaches)
    rounding = 256 * ROUNDOFF * most + TINY  # each of the three values takes at most 24 steps
    return around(horner(coefficients, middles), most - horner(abs(coefficients), sizes) + rounding)


def _table(spline: Spline, low: Sequence[Floats], high: Sequence[Floats]) -> Intervals:
    """A box that meets at most two cells along each axis has a corner in each. A wider one takes its cells whole."""
    first, last = spline.cells(low), spline.cells(high)
    corners = np.array([_on_cells(spline, cells, low, high) for cells in product(*zip(first, last, strict=True))])
    found = Intervals(corners[:, 0].min(0), corners[:, 1].max(0))
    for box in zip(*np.nonzero((last - first > 1).any(0)), strict=True):
        block = tuple(map(slice, first[:, *box], last[:, *box] + 1))
        whole = _on_all_cells(spline)
        found.low[box], found.high[box] = whole.low[block].min(), whole.high[block].max()
    return _only_where(spline.covers(low) & spline.covers(high), found)


@lru_cache(maxsize=32)
def _on_all_cells(spline: Spline) -> Intervals:
    return _on_cells(spline, np.indices([len(knots) - 1 for knots in spline.knots]), *np.transpose(spline.ends))


def _no_rule(_: Operator, a: Intervals, *__: Intervals) -> Intervals:
    return Intervals(np.nan * a.low, np.nan * a.high)


# By an operator's shape, or else its name.
_RULES: dict[str, Callable[..., Intervals]] = {
    "monotone": _monotone,
    "even": _even,
    **dict.fromkeys(["sin", "cos"], _wave),
    **dict.fromkeys(ops.COMPARISONS, _comparison),
    **dict.fromkeys(ops.LOGIC, _logic),
    "tan": _tangent,
    "/": _quotient,
    "^": _power,
    "where": _where,
}


class IntervalArithmetic(Arithmetic[Intervals]):
    """Intervals have the axes (patch, unit, point). `switches` marks patches that a kink or jump may cross."""

    def __init__(self) -> None:
        self.switches: Floats = np.zeros(1, bool)

    def constant(self, values: Floats | float) -> Intervals:
        exact = np.array(values, float, ndmin=3)
        return Intervals(exact, exact)

    def apply(self, operator: Operator, *operands: Any) -> Intervals:
        lifted = [self.lifted(operand) for operand in operands]
        if operator.not_smooth and operator.not_smooth.kind in ("kink", "jump"):
            switch = self.compute(operator.not_smooth.at_zero_of, *lifted)
            self.switches = self.switches | ~switch.excludes_zero.all((1, 2))
        if operator.name == "sign":  # it is exact, and whoever asks whether it is constant compares its ends
            return Intervals(np.sign(lifted[0].low), np.sign(lifted[0].high))
        ends = np.broadcast_arrays(*(end for operand in lifted for end in operand))
        if isinstance(operator, Spline):
            crosses_knot = operator.cells(ends[::2]) < operator.cells(ends[1::2], "left")
            self.switches = self.switches | crosses_knot.any((0, 2, 3))
            return _table(operator, ends[::2], ends[1::2])
        rule = _RULES.get(operator.shape or operator.name, _no_rule)
        return rule(operator, *map(Intervals, ends[::2], ends[1::2]))

    def linear(self, matrix: Floats, operand: Intervals) -> Intervals:
        middle = (operand.low + operand.high) / 2
        radius = (operand.high - operand.low) / 2 + (matrix.shape[1] + 4) * ROUNDOFF * operand.magnitude
        return around(matrix @ middle, abs(matrix) @ radius + TINY)
