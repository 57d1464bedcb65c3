"""The bookkeeping of Taylor-mode differentiation.

A jet holds a quantity and its derivatives along the coordinates. An order, such as (2, 0) for ∂²/∂x², counts the
differentiations along each coordinate. A `JetPlan` fixes which orders a jet holds, and spells out their products.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from math import comb, prod

from pacviz.problems.expressions import Order

Products = list[tuple[int, int, int]]  # (coefficient, i, j), for the sum of coefficient · left[i] · right[j]


def _leibniz_terms(order: Order) -> Iterator[tuple[int, Order, Order]]:
    """Each way to share `order` between two factors, after its binomial coefficient."""
    for first in product(*(range(count + 1) for count in order)):
        second = tuple(whole - part for whole, part in zip(order, first, strict=True))
        yield prod(map(comb, order, first)), first, second


def shifted(order: Order, axis: int, by: int) -> Order:
    """The order with `by` more differentiations along the axis."""
    return tuple(count + by * (k == axis) for k, count in enumerate(order))


class JetPlan:
    """The derivatives that must be carried to reach the wanted ones, and the products that give each.

    Attributes:
        orders: Those derivatives, lowest first. The first is the value itself.
        index: Where each order is in `orders`. The lists below are in the same order.
        product: The derivatives of left · right, from the jets of both.
        square: The same where left is right, with equal terms merged.
        chain: The derivatives of φ(z), from the jets of φ′(z) and z. This is Leibniz's rule on ∂φ(z) = φ′(z)·∂z.
        adjoint: The adjoint of z, from that of φ(z) and the jet of φ′(z).
        slopes_used: The derivatives of φ′(z) that `chain` reads.
    """

    def __init__(self, wanted: Iterable[Order]) -> None:
        needed = {lower for order in wanted for _, lower, _ in _leibniz_terms(order)}
        self.orders = sorted(needed, key=lambda order: (sum(order), order))
        self.index = {order: k for k, order in enumerate(self.orders)}
        self.product = [self._indexed(_leibniz_terms(order)) for order in self.orders]
        self.square = [
            [(count if i == j else 2 * count, i, j) for count, i, j in products if i <= j] for products in self.product
        ]
        self.chain: list[Products] = [[], *map(self._chain_rule, self.orders[1:])]
        self.slopes_used = {i for products in self.chain for _, i, _ in products}
        self.adjoint: list[Products] = [[] for _ in self.orders]
        for k, products in enumerate(self.product):
            for count, i, j in products:
                self.adjoint[i].append((count, k, j))

    def _indexed(self, terms: Iterable[tuple[int, Order, Order]]) -> Products:
        return [(count, self.index[first], self.index[second]) for count, first, second in terms]

    def _chain_rule(self, order: Order) -> Products:
        axis = next(axis for axis, count in enumerate(order) if count)
        terms = _leibniz_terms(shifted(order, axis, -1))
        return self._indexed((count, first, shifted(second, axis, 1)) for count, first, second in terms)


@cache
def plan_for(wanted: frozenset[Order]) -> JetPlan:
    """The plan that reaches these derivatives."""
    return JetPlan(wanted)


def values_only(coordinates: int) -> JetPlan:
    """The plan that carries no derivative."""
    return plan_for(frozenset({(0,) * coordinates}))
