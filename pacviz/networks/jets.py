"""Taylor-mode differentiation, and how a jet passes through the perceptron's activations.

A jet holds a quantity and its derivatives along the coordinates. An order, such as (2, 0) for ∂²/∂x², counts the
differentiations along each coordinate. With s = φ′(z), the jet of a = φ(z) follows from ∂a = s·∂z by Leibniz's rule,
and so does its adjoint. So an activation only has to say how to get its value, and each derivative of s.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import product
from math import comb, prod
from typing import NamedTuple

import torch
from torch import Tensor

from pacviz.problems.expressions import Order

Products = list[tuple[int, int, int]]  # (coefficient, i, j), for the sum of coefficient · left[i] · right[j]
Rows = tuple[Tensor, ...]  # a jet, unstacked


def _leibniz_terms(order: Order) -> Iterator[tuple[int, Order, Order]]:
    """Each way to share `order` between two factors, after its binomial coefficient."""
    for first in product(*(range(count + 1) for count in order)):
        second = tuple(whole - part for whole, part in zip(order, first, strict=True))
        yield prod(map(comb, order, first)), first, second


def shifted(order: Order, axis: int, by: int) -> Order:
    """The order with `by` more differentiations along the axis."""
    return tuple(count + by * (k == axis) for k, count in enumerate(order))


class JetPlan:
    """The derivatives that must be carried to reach the wanted ones, and the products that give each."""

    def __init__(self, wanted: Iterable[Order], affine: bool = False) -> None:
        needed = {lower for order in wanted for _, lower, _ in _leibniz_terms(order)}
        self.orders = sorted(needed, key=lambda order: (sum(order), order))  # the first is the value itself
        self.index = {order: k for k, order in enumerate(self.orders)}
        self.given = sum(not affine or sum(order) < 2 for order in self.orders)  # how many rows the jet of z has
        # By order: the terms of a product's derivative, of a square's, and of φ(z)'s from the jets of φ′(z) and z.
        self.product = [self._indexed(_leibniz_terms(order)) for order in self.orders]
        self.square = [
            [(count if i == j else 2 * count, i, j) for count, i, j in products if i <= j] for products in self.product
        ]
        self.chain: list[Products] = [[], *map(self._chain_rule, self.orders[1:])]
        self.slopes_used = {i for products in self.chain for _, i, _ in products}
        self.adjoint: list[Products] = [[] for _ in self.orders]  # of z, from that of φ(z) and the jet of φ′(z)
        for k, products in enumerate(self.product):
            for count, i, j in products:
                self.adjoint[i].append((count, k, j))

    @cached_property
    def of_affine(self) -> "JetPlan":
        """The same plan for a z that is affine in the coordinates, whose jet leaves out the derivatives that vanish."""
        return JetPlan(self.orders, affine=True)

    def _indexed(self, terms: Iterable[tuple[int, Order, Order]]) -> Products:
        return [(count, self.index[first], self.index[second]) for count, first, second in terms]

    def _chain_rule(self, order: Order) -> Products:
        axis = next(axis for axis, count in enumerate(order) if count)
        terms = _leibniz_terms(shifted(order, axis, -1))
        products = self._indexed((count, first, shifted(second, axis, 1)) for count, first, second in terms)
        return [(count, i, j) for count, i, j in products if j < self.given]


@cache
def plan_for(wanted: frozenset[Order]) -> JetPlan:
    """The plan that reaches these derivatives."""
    return JetPlan(wanted)


def values_only(coordinates: int) -> JetPlan:
    """The plan that carries no derivative."""
    return plan_for(frozenset({(0,) * coordinates}))


def _sum_products(out: Tensor, products: Products, left: Rows, right: Rows, sign: int = 1) -> None:
    (count, i, j), *rest = products
    torch.mul(left[i], right[j], out=out)
    if sign * count != 1:
        out.mul_(sign * count)
    for count, i, j in rest:
        out.addcmul_(left[i], right[j], value=sign * count)


class ActivationRule(NamedTuple):
    """One activation φ. The last two write into `out`, where autograd cannot follow."""

    function: Callable[[Tensor], Tensor]
    value: Callable[[Tensor, Tensor], object]  # (z, out) writes φ(z)
    slope: Callable[[JetPlan, int, Rows, Rows, Tensor], None]  # (plan, k, z, a, out) writes row k of the jet of s


def _sine_slope(plan: JetPlan, k: int, z: Rows, a: Rows, out: Tensor) -> None:
    """s = cos z, and so ∂s = −a·∂z."""
    if k:
        _sum_products(out, plan.chain[k], a, z, sign=-1)
    else:
        torch.cos(z[0], out=out)


def _tanh_value(z: Tensor, out: Tensor) -> None:
    """2·sigmoid(2z) − 1 takes half the time of torch.tanh on a CPU."""
    torch.add(z, z, out=out).sigmoid_().mul_(2).sub_(1)


def _tanh_slope(plan: JetPlan, k: int, _: Rows, a: Rows, out: Tensor) -> None:
    """s = 1 − a²."""
    if k:
        _sum_products(out, plan.square[k], a, a, sign=-1)
    else:
        torch.addcmul(out.new_ones(()), a[0], a[0], value=-1, out=out)


ACTIVATIONS = {
    "sine": ActivationRule(torch.sin, lambda z, out: torch.sin(z, out=out), _sine_slope),
    "tanh": ActivationRule(torch.tanh, _tanh_value, _tanh_slope),
}


def activate(plan: JetPlan, activation: ActivationRule, jet: Tensor, for_adjoint: bool) -> tuple[Tensor, Tensor]:
    """The jets of φ(z) and φ′(z), from that of z, all on axis 1. The second is complete only when `for_adjoint`."""
    values = jet.new_empty(len(jet), len(plan.orders), *jet.shape[2:])
    slopes = torch.empty_like(values)
    z = jet.unbind(1)
    a = values.unbind(1)
    s = slopes.unbind(1)
    activation.value(z[0], a[0])
    for k in range(len(a)):
        if k:
            _sum_products(a[k], plan.chain[k], s, z)
        if for_adjoint or k in plan.slopes_used:
            activation.slope(plan, k, z, a, s[k])
    return values, slopes


def pull_back(plan: JetPlan, slopes: Tensor, adjoint: Tensor) -> Tensor:
    """Turns the adjoint of φ(z) into that of z. It works in place, since row k needs only the rows from k on."""
    rows = adjoint.unbind(1)
    s = slopes.unbind(1)
    for row, products in zip(rows, plan.adjoint, strict=True):
        _sum_products(row, products, rows, s)
    return adjoint
