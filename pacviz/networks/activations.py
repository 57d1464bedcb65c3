"""The perceptron's activations, and how a jet passes through one.

Here a jet is stacked on axis 1 of a tensor. With s = φ′(z), the jet of a = φ(z) follows from ∂a = s·∂z, and so does
its adjoint. So an activation only has to say how to get its value, and each derivative of s.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pacviz.networks.jets import JetPlan, Products

Rows = tuple[Tensor, ...]  # a jet, unstacked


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


def _sine_value(z: Tensor, out: Tensor) -> None:
    torch.sin(z, out=out)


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
    "sine": ActivationRule(torch.sin, _sine_value, _sine_slope),
    "tanh": ActivationRule(torch.tanh, _tanh_value, _tanh_slope),
}


def activate(plan: JetPlan, activation: ActivationRule, jet: Tensor, for_adjoint: bool) -> tuple[Tensor, Tensor]:
    """The jets of φ(z) and φ′(z), from that of z. The second is complete only when `for_adjoint`."""
    values = torch.empty_like(jet)
    slopes = torch.empty_like(jet)
    z = jet.unbind(1)
    a = values.unbind(1)
    s = slopes.unbind(1)
    activation.value(z[0], a[0])
    for k in range(len(z)):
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
