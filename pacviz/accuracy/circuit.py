"""A network as a list of two kinds of step, which every arithmetic can follow.

Result 0 is the coordinates, step i gives result i + 1, and the last result is the fields in the problem's own units.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import product
from typing import Any

import numpy as np

from pacviz.accuracy.arithmetic import OPERANDS, Arithmetic, Plain, T, formula
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.expressions import Node, Order, Term, leaf, substitute
from pacviz.problems.symbolic import total_derivative
from pacviz.records.portable import Portable

CHUNK = 2**16  # numbers in one array, so that a layer's arrays stay in the processor's cache
_ACTIVATIONS = {"sine": "sin(a)", "tanh": "tanh(a)"}


class NoCircuitError(Exception):
    """A network that a circuit cannot express. The message says why, as a sentence for the user."""


@dataclass(frozen=True, eq=False)
class Dense:
    """matrix · (the `inputs`, one after another) + bias."""

    inputs: tuple[int, ...]
    matrix: Floats  # (output, input)
    bias: Floats


@dataclass(frozen=True, eq=False)
class Formula:
    """A formula of the problem language, unit by unit. Its `inputs` are a, b and c, and have equally many units."""

    inputs: tuple[int, ...]
    text: str


def _operand(index: int, order: Order) -> Term:
    """A derivative of a formula's input. It poses as a field, so that the problem language can differentiate it."""
    return Term(order, (None,) * len(order), index, OPERANDS[index], tuple(map(str, range(len(order)))))


@cache
def _derivatives(text: str, orders: tuple[Order, ...]) -> list[Node]:
    """The formula's derivative of each order, with equal subexpressions shared."""
    inputs = {name: leaf(_operand(index, orders[0])) for index, name in enumerate(OPERANDS)}
    found = {orders[0]: substitute(formula(text), lambda node: inputs.get(node.value, node))}
    for order in orders[1:]:
        axis = next(axis for axis, count in enumerate(order) if count)
        lower = tuple(count - (k == axis) for k, count in enumerate(order))
        found[order] = total_derivative(found[lower], str(axis))
    shared: dict[Any, Node] = {}

    def share(node: Node, operands: list[Node]) -> Node:
        return shared.setdefault((node.operator, node.value, *operands), replace(node, args=tuple(operands)))

    return [root.fold(share) for root in found.values()]


def with_lower_orders(wanted: Iterable[Order]) -> tuple[Order, ...]:
    """These derivatives and all that they are computed from, lowest first."""
    needed = {lower for order in wanted for lower in product(*(range(count + 1) for count in order))}
    return tuple(sorted(needed, key=lambda order: (sum(order), order)))


@dataclass(frozen=True, eq=False)
class Circuit:
    """The function that the steps compute, in exact arithmetic."""

    steps: Sequence[Dense | Formula]

    @cached_property
    def widths(self) -> list[int]:
        """The number of units in each result."""
        reads_coordinates = (step for step in self.steps if isinstance(step, Dense) and set(step.inputs) == {0})
        first = next(reads_coordinates)
        widths = [first.matrix.shape[1] // len(first.inputs)]
        for step in self.steps:
            widths.append(len(step.matrix) if isinstance(step, Dense) else widths[step.inputs[0]])
        return widths

    @property
    def weights(self) -> int:
        return sum(step.matrix.size for step in self.steps if isinstance(step, Dense))

    def plus(self, other: "Circuit", factor: float = 1.0) -> "Circuit":
        """The circuit of self + factor · other."""
        shift = len(self.steps)
        moved = [replace(step, inputs=tuple(k + shift if k else 0 for k in step.inputs)) for step in other.steps]
        identity = np.eye(self.widths[-1])
        total = Dense((shift, shift + len(moved)), np.hstack([identity, factor * identity]), np.zeros(len(identity)))
        return Circuit([*self.steps, *moved, total])

    def run(self, arithmetic: Arithmetic[T], coordinates: T, orders: tuple[Order, ...]) -> dict[Order, T]:
        """The fields' derivatives in any arithmetic. `orders` is as `with_lower_orders` gives it."""
        # A coordinate's first derivative along itself is 1, and its other derivatives are 0.
        slopes = (np.array(order)[None, :, None] * (sum(order) == 1) for order in orders[1:])
        results = {0: [coordinates, *map(arithmetic.constant, slopes)]}
        last_use = {earlier: index for index, step in enumerate(self.steps, 1) for earlier in step.inputs}
        for index, step in enumerate(self.steps, 1):
            inputs = [results[earlier] for earlier in step.inputs]
            if isinstance(step, Dense):
                results[index] = self._dense(arithmetic, step, inputs)
            else:
                leaves = {_operand(k, order): jet[n] for k, jet in enumerate(inputs) for n, order in enumerate(orders)}
                results[index] = self._formula(arithmetic, _derivatives(step.text, orders), leaves, self.widths[index])
            results = {k: jet for k, jet in results.items() if k == index or last_use.get(k, 0) > index}
        return dict(zip(orders, results[len(self.steps)], strict=True))

    @staticmethod
    def _formula(arithmetic: Arithmetic[T], roots: list[Node], leaves: dict[Term, T], units: int) -> list[T]:
        jet = arithmetic.evaluate_all(roots, leaves)
        for k, root in enumerate(roots):
            if root.constant is not None:  # a later product needs it in every unit
                jet[k] = arithmetic.constant(np.full((1, units, 1), root.constant))
        return jet

    def _dense(self, arithmetic: Arithmetic[T], step: Dense, inputs: list[list[T]]) -> list[T]:
        def add(a: T, b: T) -> T:
            return arithmetic.apply(ops.ADD, a, b)

        ends = np.cumsum([self.widths[earlier] for earlier in step.inputs])
        blocks = np.split(step.matrix, ends[:-1], axis=1)
        jet = [reduce(add, map(arithmetic.linear, blocks, parts)) for parts in zip(*inputs, strict=True)]
        if step.bias.any():
            jet[0] = add(jet[0], arithmetic.constant(step.bias[None, :, None]))
        return jet

    @np.errstate(all="ignore")
    def jets(self, orders: Sequence[Order], points: Floats) -> dict[Order, Floats]:
        """Each derivative at rows of coordinates, as (field, point), in ordinary floating point."""
        needed = with_lower_orders(orders)
        found = {order: np.empty((self.widths[-1], len(points))) for order in orders}
        size = max(CHUNK // max(self.widths), 256)
        for start in range(0, len(points), size):
            jet = self.run(Plain(), points[start : start + size].T[None], needed)
            for order in orders:
                found[order][:, start : start + size] = jet[order][0]
        return found


def perceptron_circuit(network: Portable) -> Circuit:
    """The circuit of a network that pacviz trained."""
    centre, spread, offset, amplitude = (np.array(values) for values in network.scaling.values())
    steps: list[Dense | Formula] = [
        Dense((0,), np.eye(len(centre)), -centre),
        Dense((1,), np.diag(1 / spread), np.zeros(len(centre))),
    ]
    for matrix, bias in network.layers:
        steps += [Dense((len(steps),), matrix, bias), Formula((len(steps) + 1,), _ACTIVATIONS[network.activation])]
    steps[-1] = Dense((len(steps) - 1,), np.diag(amplitude), offset)
    return Circuit(steps)
