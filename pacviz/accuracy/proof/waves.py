"""The root-mean-square error of the wave equation on an interval, from those of its residuals (docs/proofs.md)."""

import math
from fractions import Fraction

import numpy as np

from pacviz.accuracy.proof.algebra import NoProofError, coefficients, exact_value
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Order, Site
from pacviz.problems.problem import Problem

_MODES = 100_000
_NOT_COVERED = (
    "Of equations of second order in time, only u_tt = c²·u_xx + f(x, t) has a proof. It needs a constant speed, the "
    "initial value and speed, and the value at each end."
)


def _factors(equation: Equation) -> dict[tuple[Order, Site], Fraction | None]:
    """The constant factor of each term, if the equation is linear and holds on all of its region."""
    factors = None if equation.cut_by else coefficients(equation.residual, equation.terms)
    return {(term.order, term.site): exact_value(factor) for term, factor in (factors or {}).items()}


def _edge_square(squared_crossings: Fraction) -> float:
    """The largest mean square of the wave that is driven by one end with a mean square of 1."""
    crossings = math.sqrt(squared_crossings)
    if squared_crossings <= 4:
        return crossings + 2 * max(crossings - 1, 0) / (3 * math.pi)
    round_trips = math.isqrt(math.ceil(squared_crossings / 4) - 1) + 1
    return 1 / math.sin(math.pi / (4 * round_trips + 2)) ** 2


def _mode_squares(crossings: float) -> tuple[float, float, float]:
    """The same for an initial value, an initial speed and a source, in unit time: the largest over the sine modes."""
    rates = math.pi * crossings * np.arange(1, _MODES + 1)
    swings = np.sin(2 * rates) / (4 * rates)
    swings[-1] = 1 / (4 * rates[-1])  # the last stands for all the modes beyond it
    slack = 1e-14  # for the rounding of each difference
    speed = max(((0.5 - swings + slack) / rates**2).max(), (0.5 + swings[-1]) / rates[-1] ** 2)
    source = max(((1 - np.sinc(rates / math.pi) ** 2 + slack) / (4 * rates**2)).max(), 1 / (4 * rates[-1] ** 2))
    return min(0.5 + swings.max(), 1), min(speed, 1 / 3), min(source, 1 / 12)


def wave_constants(problem: Problem, pde: Equation) -> dict[Equation, float]:
    """The c of each equation in: error ≤ Σ c·residual, all as root mean squares. Raises `NoProofError` for no wave."""
    factors = _factors(pde)
    in_time, in_space = (factors.get((order, (None, None))) for order in ((0, 2), (2, 0)))
    if not (len(factors) == 2 and in_time and in_space and in_time * in_space < 0):
        raise NoProofError(_NOT_COVERED)
    (left, right), (start, end) = problem.box
    duration = Fraction(end) - Fraction(start)
    squared_crossings = -in_space / in_time * (duration / (Fraction(right) - Fraction(left))) ** 2
    if not 1e-100 < squared_crossings < 1e100:
        raise NoProofError("The wave is too slow or too fast to compute with.")
    value, speed, source = map(math.sqrt, _mode_squares(math.sqrt(squared_crossings)))
    edge = math.sqrt(_edge_square(squared_crossings))
    constants = {pde: source * float(duration**2 / abs(in_time))}
    needed: dict[tuple[Order, Site], float] = {
        ((0, 0), (None, start)): value,
        ((0, 1), (None, start)): speed * float(duration),
        ((0, 0), (left, None)): edge,
        ((0, 0), (right, None)): edge,
    }
    for equation in problem.by_role:
        match list(_factors(equation).items()):
            case [(key, factor)] if factor and key in needed:
                constants[equation] = needed.pop(key) / float(abs(factor))
    if needed:
        raise NoProofError(_NOT_COVERED)
    return constants
