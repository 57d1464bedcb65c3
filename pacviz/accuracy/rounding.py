"""Values at points, with a proved bound on how far rounding has moved them from the exact ones.

One bound serves all the points of a patch, so that carrying it costs far less than the values do.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacviz.accuracy.arithmetic import OPERANDS, ROUNDOFF, TINY, Arithmetic, formula, relative_error
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals, outward
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.expressions import bind
from pacviz.problems.operators import Operator

_OWN_ROUNDING = 1 + 1e-9  # covers the rounding of the bounds themselves, for sums of up to a million terms


@dataclass(frozen=True)
class Rounded:
    """`values` is (patch, unit, point), and each is within `error`, (patch, unit, 1), of the exact value."""

    values: Floats
    error: Floats

    @cached_property
    def computed(self) -> Intervals:
        """The range of the values in each patch."""
        return Intervals(self.values.min(-1, keepdims=True), self.values.max(-1, keepdims=True))

    @cached_property
    def size(self) -> Floats:
        return self.computed.magnitude

    @property
    def hull(self) -> Intervals:
        """Holds the computed values, the exact ones, and all between."""
        widened = outward(self.computed.low - self.error, self.computed.high + self.error)
        is_exact = self.error == 0
        return Intervals(*(np.where(is_exact, *ends) for ends in zip(self.computed, widened, strict=True)))


def _carried_error(operator: Operator, operands: tuple[Any, ...]) -> Floats:
    """How far the operands' errors can move the result, by the mean value theorem on the table's derivative."""
    intervals = IntervalArithmetic()
    hulls = [operand if isinstance(operand, float) else operand.hull for operand in operands]
    leaves: dict[str, Any] = {"f": intervals.apply(operator, *hulls)}
    exact: dict[str, float] = {}
    for name, operand, hull in zip(OPERANDS, operands, hulls, strict=False):
        if isinstance(operand, float):
            exact |= {name: operand, f"d{name}": 0.0}
        else:
            leaves |= {name: hull, f"d{name}": Intervals(-operand.error, operand.error)}
    result = leaves["f"]
    if operator.is_condition or operator.name == "sign":  # exact, unless it may fall on either side of its jump
        return result.high - result.low
    moved = intervals.evaluate(bind(formula(operator.derivative), exact), leaves).magnitude
    if operator is ops.WHERE:  # an undecided condition may have picked the wrong branch
        condition = intervals.lifted(hulls[0])
        moved = np.where(condition.excludes_zero | (condition.magnitude == 0), moved, result.high - result.low)
    return moved


class RoundedArithmetic(Arithmetic[Rounded]):
    """Floating point with a running error bound."""

    def constant(self, values: Floats | float) -> Rounded:
        return Rounded(np.array(values, float, ndmin=3), np.zeros((1, 1, 1)))

    def apply(self, operator: Operator, *operands: Any) -> Rounded:
        if all(isinstance(each, float) for each in operands):
            operands = (self.constant(operands[0]), *operands[1:])
        values = operator.evaluate(*(each if isinstance(each, float) else each.values for each in operands))
        a, b = self.lifted(operands[0]), self.lifted(operands[-1])
        if operator is ops.NEGATE:
            return Rounded(values, a.error)
        if operator in (ops.ADD, ops.SUBTRACT):
            error = a.error + b.error + ROUNDOFF * (a.size + b.size)
        elif operator is ops.MULTIPLY:
            error = a.size * b.error + (b.size + b.error) * a.error + ROUNDOFF * a.size * b.size
        elif operator.is_condition:
            return Rounded(values, _carried_error(operator, operands))
        else:
            size = abs(values).max(-1, keepdims=True)
            error = _carried_error(operator, operands) + relative_error(operator) * size
        return Rounded(values, error * _OWN_ROUNDING + TINY)

    def linear(self, matrix: Floats, operand: Rounded) -> Rounded:
        # A sum of n products errs by at most n·2⁻⁵³ of the sum of their sizes, in whatever order it is taken.
        error = operand.error + (matrix.shape[1] / 2 + 2) * ROUNDOFF * operand.size
        return Rounded(matrix @ operand.values, abs(matrix) @ error * _OWN_ROUNDING + TINY)
