"""Affine arithmetic on complex discs, which bounds a function off the real line and shows that it is analytic there.

A quantity is centre + Σ symbols[k]·ε_k + radius·ε, where each ε is some complex number of modulus at most 1.
Quantities share the ε_k, so their dependence on one another cancels as it should. Every centre and coefficient is
real, since the functions are real on the real line. A radius that is not finite means that a singularity may be near.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacviz.accuracy.arithmetic import TINY, Arithmetic, formula
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals, around
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.operators import Operator

# The relative rounding that each step allows for. It is generous, since a bound on a disc need only be crude.
SLACK = 2.0**-38
_NO_SYMBOLS = np.zeros((1, 1, 0))


@dataclass(frozen=True)
class Discs:
    """`centre` and `radius` are (patch, unit, 1), and `symbols` is (patch, unit, symbol)."""

    centre: Floats
    symbols: Floats
    radius: Floats
    known_spread: Floats | None = None  # Σ|symbols|, where that is known without a pass over them

    @cached_property
    def spread(self) -> Floats:
        return abs(self.symbols).sum(-1, keepdims=True) if self.known_spread is None else self.known_spread

    @cached_property
    def reach(self) -> Floats:
        """The furthest that the quantity can be from its centre. It is NaN unless the quantity is bounded."""
        reach = (self.spread + self.radius) * (1 + SLACK)
        return np.where(np.isfinite(reach + self.centre), reach, np.nan)

    @property
    def size(self) -> Floats:
        return abs(self.centre) + self.reach

    @property
    def real(self) -> Intervals:
        """The real values that it can take."""
        is_exact = self.reach == 0
        return Intervals(*(np.where(is_exact, self.centre, end) for end in around(self.centre, self.reach)))


def disc(centre: Floats, radius: Floats) -> Discs:
    """A quantity that shares no symbol with any other."""
    return Discs(centre, _NO_SYMBOLS, radius)


def _padded(symbols: Floats, count: int) -> Floats:
    missing = count - symbols.shape[-1]
    return np.pad(symbols, ((0, 0), (0, 0), (0, missing))) if missing else symbols


def _combined(first: Floats, a: Discs, second: Floats, b: Discs) -> Floats:
    """The symbols of first·a + second·b."""
    count = max(a.symbols.shape[-1], b.symbols.shape[-1])
    return first * _padded(a.symbols, count) + second * _padded(b.symbols, count)


def _sum(a: Discs, b: Discs, sign: float) -> Discs:
    one = np.ones((1, 1, 1))
    radius = a.radius + b.radius + SLACK * (a.reach + b.reach + abs(a.centre + sign * b.centre))
    if not b.symbols.size:  # such as a layer's bias
        return Discs(a.centre + sign * b.centre, a.symbols, radius, a.spread)
    return Discs(a.centre + sign * b.centre, _combined(one, a, sign * one, b), radius)


def _product(a: Discs, b: Discs) -> Discs:
    radius = abs(a.centre) * b.radius + abs(b.centre) * a.radius + a.reach * b.reach + SLACK * a.size * b.size
    return Discs(a.centre * b.centre, _combined(b.centre, a, a.centre, b), radius + TINY)


def _where(condition: Discs, a: Discs, b: Discs) -> Discs:
    is_true, is_false = condition.real.excludes_zero, condition.real.magnitude == 0
    count = max(a.symbols.shape[-1], b.symbols.shape[-1])
    symbols = np.where(is_true, _padded(a.symbols, count), _padded(b.symbols, count))
    radius = np.where(is_true, a.radius, np.where(is_false, b.radius, np.nan))
    return Discs(np.where(is_true, a.centre, b.centre), symbols, radius)


# From a centre c and a radius r to (value, slope, rest), where |f(c + z) − value − slope·z| ≤ rest for all |z| ≤ r.
Expansion = tuple[Floats, Floats, Floats]


def _of_a_wave(value: Floats, slope: Floats, r: Floats) -> Expansion:
    """For sin, cos, sinh and cosh, whose derivatives alternate between ±value and ±slope."""
    return value, slope, abs(value) * (np.cosh(r) - 1) + abs(slope) * (np.sinh(r) - r)


def _of_exp(c: Floats, r: Floats) -> Expansion:
    """e^r − 1 − r ≤ e^r·min(r²/2, 1), and in this form nothing overflows where the exponential is tiny."""
    value = np.exp(c)
    largest = np.exp(c + r + SLACK * (abs(c) + r)) + TINY
    return value, value, largest * np.minimum(r * r / 2, 1) + TINY * r


def _of_reciprocal(c: Floats, r: Floats) -> Expansion:
    gap = abs(c) - r * (1 + SLACK)
    return 1 / c, -1 / c / c, np.where(gap > 0, (r / c) ** 2 / gap, np.nan) + TINY * r


def _far_from_poles(near: Expansion, limit: Floats, decay: Floats, r: Floats) -> Expansion:
    """Or else a constant, if that is tighter. tanh and sech lie within 2q/(1 − q) of their limit, for q = e^−decay."""
    value, slope, rest = near
    far = np.where(decay > 1e-2, 2 / np.expm1(decay * (1 - 1e-9)), np.nan)
    is_far = ~np.isnan(far) & ~(abs(slope) * r + rest <= far)
    return np.where(is_far, limit, value), np.where(is_far, 0, slope), np.where(is_far, far, rest)


def _of_tanh(c: Floats, r: Floats) -> Expansion:
    """From tanh(c + z) = (T + τ)/(1 + Tτ), where T = tanh c and |τ| = |tanh z| ≤ tan r."""
    value = np.tanh(c)
    slope = np.cosh(c) ** -2.0
    tangent = np.where(r < 1.5, np.tan(r), np.nan)
    gap = 1 - abs(value) * tangent
    rest = np.where(gap > 1e-2, slope * (tangent - r + abs(value) * tangent**2 / gap), np.nan)
    return _far_from_poles((value, slope, rest), np.sign(c), 2 * (abs(c) - r), r)


def _of_sech(c: Floats, r: Floats) -> Expansion:
    """From cosh(c + z) = cosh c·(1 + tanh c·z + h), where |h| ≤ `curved`."""
    value = 1 / np.cosh(c)
    _, slope, curved = _of_a_wave(np.ones_like(c), np.tanh(c), r)
    moved = abs(slope) * r + curved
    rest = np.where(moved < 0.99, value * (curved + moved**2 / (1 - moved)), np.nan)
    return _far_from_poles((value, -value * slope, rest), np.zeros_like(c), abs(c) - r, r)


_EXPANSIONS: dict[str, Callable[[Floats, Floats], Expansion]] = {
    "sin": lambda c, r: _of_a_wave(np.sin(c), np.cos(c), r),
    "cos": lambda c, r: _of_a_wave(np.cos(c), -np.sin(c), r),
    "sinh": lambda c, r: _of_a_wave(np.sinh(c), np.cosh(c), r),
    "cosh": lambda c, r: _of_a_wave(np.cosh(c), np.sinh(c), r),
    "exp": _of_exp,
    "tanh": _of_tanh,
    "sech": _of_sech,
}


def _expanded(expand: Callable[[Floats, Floats], Expansion], a: Discs) -> Discs:
    value, slope, rest = expand(a.centre, a.reach)
    rounding = SLACK * (abs(value) + abs(slope) * a.reach + rest) + TINY
    return Discs(value, slope * a.symbols, abs(slope) * a.radius + rest + rounding, abs(slope) * a.spread)


class DiscArithmetic(Arithmetic[Discs]):
    """One evaluation. It numbers the symbols, of which the inputs already use the first `symbols`."""

    def __init__(self, symbols: int = 0) -> None:
        self.symbols = symbols

    def constant(self, values: Floats | float) -> Discs:
        return disc(np.array(values, float, ndmin=3), np.zeros((1, 1, 1)))

    def apply(self, operator: Operator, *operands: Any) -> Discs:
        lifted = [self.lifted(operand) for operand in operands]
        a, b = lifted[0], lifted[-1]
        if operator.is_condition or operator.name == "sign":  # analytic only where it is constant
            low, high = IntervalArithmetic().apply(operator, *(operand.real for operand in lifted))
            return disc(low, np.where(low == high, 0.0, np.nan))
        match operator, operands[-1]:
            case ops.ADD | ops.SUBTRACT, _:
                return _sum(a, b, 1 if operator is ops.ADD else -1)
            case ops.NEGATE, _:
                return Discs(-a.centre, -a.symbols, a.radius)
            case ops.MULTIPLY, _:
                return _product(a, b)
            case ops.DIVIDE, _:
                return _product(a, _expanded(_of_reciprocal, b))
            case ops.POWER, float(exponent) if exponent.is_integer():
                return self._whole_power(a, int(exponent))
            case ops.WHERE, _:
                return _where(*lifted)
        if operator.same_as:
            return self.compute(operator.same_as, *lifted)
        return _expanded(_EXPANSIONS.get(operator.name) or self._by_its_derivative(operator), a)

    def _whole_power(self, a: Discs, exponent: int) -> Discs:
        if exponent < 0:
            return self._whole_power(_expanded(_of_reciprocal, a), -exponent)
        result = self.constant(1.0)
        for bit in f"{exponent:b}":
            result = _product(result, result)
            if bit == "1":
                result = _product(result, a)
        return result

    def _by_its_derivative(self, operator: Operator) -> Callable[[Floats, Floats], Expansion]:
        """f(c + z) − f(c) is z times a mean of f′ over the disc."""

        def expand(c: Floats, r: Floats) -> Expansion:
            slope = self.evaluate(formula(operator.derivative), {"a": disc(c, r), "da": 1.0, "f": disc(c, np.nan * r)})
            return operator.evaluate(c), slope.centre, slope.reach * r

        return expand

    def linear(self, matrix: Floats, operand: Discs) -> Discs:
        """Each unit's radius becomes a symbol of its own, so that it can cancel in later layers."""
        patches, inputs, _ = np.broadcast_shapes(operand.centre.shape, operand.reach.shape)
        shared = np.broadcast_to(operand.symbols, (patches, inputs, operand.symbols.shape[-1]))
        symbols = np.zeros((patches, len(matrix), self.symbols + inputs))
        np.matmul(matrix, shared, out=symbols[..., : shared.shape[-1]])
        np.multiply(matrix, operand.radius.swapaxes(1, 2), out=symbols[..., self.symbols :])
        self.symbols += inputs
        rounding = (SLACK + inputs * 2.0**-52) * (abs(matrix) @ operand.size) + TINY
        return Discs(matrix @ operand.centre, symbols, rounding)
