"""Taylor-mode derivatives through an activation.

A jet stacks a quantity and its input derivatives on axis 1 of a tensor, in the order of `JetPlan.orders`.
With s = φ'(z), the jet of a = φ(z) follows from ∂a = s·∂z by Leibniz's rule, and so does its adjoint.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from math import comb, prod

import torch
from torch import Tensor

from pacviz.problems.expressions import Order

Products = list[tuple[int, int, int]]  # Σ coefficient · left[i] · right[j]


def _splits(order: Order) -> Iterator[tuple[int, Order, Order]]:
    """Leibniz's rule: each way to share `order` between two factors, with its binomial coefficient."""
    for first in product(*(range(count + 1) for count in order)):
        yield prod(map(comb, order, first)), first, tuple(n - k for n, k in zip(order, first, strict=True))


def shifted(order: Order, axis: int, by: int) -> Order:
    return tuple(count + by * (k == axis) for k, count in enumerate(order))


class JetPlan:
    """The derivatives that must be carried to reach the wanted ones, and the products that give each."""

    def __init__(self, wanted: Iterable[Order]) -> None:
        self.orders = sorted({low for order in wanted for _, low, _ in _splits(order)}, key=lambda o: (sum(o), o))
        index = self.index = {order: k for k, order in enumerate(self.orders)}
        self.chain: list[Products] = [[] for _ in self.orders]
        self.product: list[Products] = [[] for _ in self.orders]
        self.square: list[Products] = [[] for _ in self.orders]
        self.adjoint: list[Products] = [[] for _ in self.orders]
        for k, order in enumerate(self.orders):
            for count, first, second in _splits(order):
                i, j = index[first], index[second]
                self.adjoint[i].append((count, k, j))
                self.product[k].append((count, i, j))
                if i <= j:
                    self.square[k].append((count if i == j else 2 * count, i, j))
            if k:
                axis = next(axis for axis, count in enumerate(order) if count)
                self.chain[k] = [
                    (count, index[first], index[shifted(second, axis, 1)])
                    for count, first, second in _splits(shifted(order, axis, -1))
                ]
        self.slopes_used = {i for products in self.chain for _, i, _ in products}


@cache
def plan_for(wanted: frozenset[Order]) -> JetPlan:
    return JetPlan(wanted)


def _accumulate(
    out: Tensor, products: Products, left: tuple[Tensor, ...], right: tuple[Tensor, ...], sign: int = 1
) -> None:
    (count, i, j), *rest = products
    torch.mul(left[i], right[j], out=out)
    if sign * count != 1:
        out.mul_(sign * count)
    for count, i, j in rest:
        out.addcmul_(left[i], right[j], value=sign * count)


def activate(plan: JetPlan, activation: str, jet: Tensor, for_adjoint: bool) -> tuple[Tensor, Tensor]:
    """The jets of φ(z) and φ'(z). The second is complete only when `for_adjoint`."""
    values, slopes = torch.empty_like(jet), torch.empty_like(jet)
    z, a, s = jet.unbind(1), values.unbind(1), slopes.unbind(1)
    sine = activation == "sine"
    if sine:
        torch.sin(z[0], out=a[0])
    else:  # 2·sigmoid(2z) − 1 takes half the time of torch.tanh on a CPU
        torch.add(z[0], z[0], out=a[0]).sigmoid_().mul_(2).sub_(1)
    for k in range(len(z)):
        if k:
            _accumulate(a[k], plan.chain[k], s, z)
        if not (for_adjoint or k in plan.slopes_used):
            continue
        if sine and k:
            _accumulate(s[k], plan.chain[k], a, z, sign=-1)
        elif sine:
            torch.cos(z[0], out=s[0])
        elif k:
            _accumulate(s[k], plan.square[k], a, a, sign=-1)
        else:
            torch.addcmul(jet.new_ones(()), a[0], a[0], value=-1, out=s[0])
    return values, slopes


def pull_back(plan: JetPlan, slopes: Tensor, adjoint: Tensor) -> Tensor:
    """Turn ∂/∂(jet of φ(z)) into ∂/∂(jet of z), in place: row k needs only the rows from k on."""
    rows, s = adjoint.unbind(1), slopes.unbind(1)
    for row, products in zip(rows, plan.adjoint, strict=True):
        _accumulate(row, products, rows, s)
    return adjoint
