"""What the four arithmetics share: plain numbers, intervals, complex discs, and numbers with their rounding errors.

Expressions and networks are evaluated by the same code in each. Arrays have the axes (patch, unit, point), and any of
those may have length 1.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any, Generic, TypeVar

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.expressions import Node, bind
from pacviz.problems.operators import ADD, Operator
from pacviz.problems.parser import CONSTANTS, parse_table_formula

T = TypeVar("T")
OPERANDS = ("a", "b", "c")
ROUNDOFF = 2.0**-52  # bounds the relative error of +, −, × and ÷, with a factor of 2 to spare
TINY = 1e-300  # bounds what underflow can lose


def relative_error(operator: Operator) -> float:
    """What we assume of the libraries: 16 units in the last place, and far more for scipy's erfc."""
    return 2.0**-40 if operator.name == "erfc" else 16 * ROUNDOFF


@cache
def formula(text: str) -> Node:
    """A formula in the operands a, b and c, their derivatives da, db and dc, and the result f."""
    return bind(parse_table_formula(text, ("f", *OPERANDS, "da", "db", "dc")), CONSTANTS)


class Arithmetic(Generic[T]):
    """How to compute with one kind of quantity. An operand may also be a float, which is taken as exact."""

    def constant(self, values: Floats | float) -> T:
        """Exact numbers as a quantity."""
        raise NotImplementedError

    def apply(self, operator: Operator, *operands: Any) -> T:
        """The operator's result, unit by unit."""
        raise NotImplementedError

    def linear(self, matrix: Floats, operand: T) -> T:
        """The product of an (output, input) matrix with the operand's units."""
        raise NotImplementedError

    def stacked(self, parts: Sequence[T]) -> T:
        """Quantities of one unit each as the units of one quantity."""
        columns = np.eye(len(parts))[..., None]
        return reduce(partial(self.apply, ADD), map(self.linear, columns, parts))

    def unit(self, operand: T, index: int, units: int) -> T:
        """One of the operand's units."""
        return self.linear(np.eye(units)[None, index], operand)

    def lifted(self, operand: Any) -> T:
        """The operand as a quantity, even if it is a float."""
        return self.constant(operand) if isinstance(operand, float) else operand

    def evaluate_all(self, roots: Sequence[Node], leaves: Mapping[Any, Any]) -> list[T]:
        """Each expression's value, given those of its names and terms. Shared nodes are computed once."""
        results: dict[Node, Any] = {}
        for root in roots:
            for node in root.postorder:
                if node in results:
                    continue
                if node.operator:
                    results[node] = self.apply(node.operator, *(results[operand] for operand in node.args))
                else:
                    results[node] = leaves[node.value] if node.constant is None else node.constant
        return [self.lifted(results[root]) for root in roots]

    def evaluate(self, root: Node, leaves: Mapping[Any, Any]) -> T:
        """One expression's value."""
        return self.evaluate_all([root], leaves)[0]

    def compute(self, text: str, *operands: Any) -> T:
        """The value of a formula in a, b and c."""
        return self.evaluate(formula(text), dict(zip(OPERANDS, operands, strict=False)))


class Plain(Arithmetic[Floats]):
    """Ordinary floating point, which proves nothing."""

    def constant(self, values: Floats | float) -> Floats:
        return np.array(values, float, ndmin=3)

    def apply(self, operator: Operator, *operands: Any) -> Floats:
        return operator.evaluate(*operands)

    def linear(self, matrix: Floats, operand: Floats) -> Floats:
        return matrix @ operand
