"""Carrying jets through torch's core operators, for a user's traced network.

Linear, bilinear and pointwise operators have quick rules. Any other takes torch's forward-mode differentiation.
"""

import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from pacviz.networks.jets import ACTIVATIONS, JetPlan, Products, activate
from pacviz.problems.expressions import Order

T = TypeVar("T")
Operator = Any  # an overload of an ATen operator, such as torch.ops.aten.add.Tensor
aten = torch.ops.aten

# These are linear in all their real arguments together.
LINEAR = frozenset([
    "add", "sub", "neg", "sum", "mean", "cumsum", "where", "alias", "clone", "copy", "_to_copy", "view", "permute",
    "expand", "repeat", "squeeze", "unsqueeze", "select", "slice", "split_with_sizes", "cat", "flip", "index", "gather",
    "index_select", "slice_scatter", "select_scatter", "diagonal",
])  # fmt: skip
_INDEXING = frozenset(["index", "gather", "index_select"])
_BILINEAR = frozenset(["mul", "mm", "bmm"])
_OUR_ACTIVATIONS = {"tanh": ACTIVATIONS["tanh"], "sin": ACTIVATIONS["sine"]}  # quicker, but hidden from autograd
_ALLOWED_BEYOND_THE_CORE = frozenset(["linalg_vector_norm", "lift_fresh_copy", "silu", "softplus", "mish"])
# A stored graph may come from someone else, and these could reach outside a tensor or show what memory held before.
_UNSAFE = re.compile("as_strided|empty|resize_|(pool|dense|convolution).*_backward|embedding_bag|fft|native_")
_FORWARD_MODE = threading.Lock()  # torch keeps its levels for the whole process, and losses are measured side by side


class Jet(tuple[Tensor, ...]):
    """A tensor and its derivatives along the coordinates, in the order of `JetPlan.orders`."""

    @cached_property
    def stacked(self) -> Tensor:
        return torch.stack(self)

    @classmethod
    def unstacked(cls, stacked: Tensor) -> "Jet":
        jet = cls(stacked.unbind())
        jet.stacked = stacked
        return jet


def _name(operator: Operator) -> str:
    return str(operator.overloadpacket.__name__)


def is_allowed(operator: Operator) -> bool:
    """Whether it only computes, in the same way each time, and gives a shape that its inputs' shapes fix."""
    if getattr(operator, "namespace", "") != "aten" or operator._schema.is_mutable:
        return False
    name = _name(operator)
    tags = set(operator.tags)
    varies = name == "nonzero" or tags & {torch.Tag.nondeterministic_seeded, torch.Tag.data_dependent_output}
    if varies or _UNSAFE.search(name):
        return False
    return bool(tags & {torch.Tag.core, torch.Tag.pointwise}) or name in _ALLOWED_BEYOND_THE_CORE


def map_nested(arguments: Any, function: Callable[[Any], Any]) -> Any:
    """The same nested lists, with the function applied to everything in them that is not a list."""
    return [map_nested(item, function) for item in arguments] if isinstance(arguments, list) else function(arguments)


def found_in(arguments: Any, kind: type[T]) -> list[T]:
    """Everything of this kind in the nested lists, in order."""
    if isinstance(arguments, list):
        return [each for item in arguments for each in found_in(item, kind)]
    return [arguments] if isinstance(arguments, kind) else []


def _value(item: Any) -> Any:
    return item[0] if isinstance(item, Jet) else item


def _linear(function: Callable[..., Any], arguments: list[Any], name: str, k: int) -> Any:
    """Derivative k of a linear operator is that operator on its arguments' derivatives k."""

    def derivative(item: Any) -> Any:
        if isinstance(item, Jet):
            return item[k]
        if isinstance(item, Tensor):
            return item.new_zeros(()).expand(item.shape)
        return 0 if name in ("add", "sub") else item  # for the others, a plain number is an axis or a size

    if name == "where":  # its condition is kept
        return function(arguments[0], *map(derivative, arguments[1:]))
    if name in _INDEXING:  # its indices are kept
        return function(derivative(arguments[0]), *arguments[1:])
    return function(*map_nested(arguments, derivative))


def _bilinear(plan: JetPlan, function: Callable[..., Tensor], arguments: list[Any], k: int) -> Any:
    """Derivative k of a product, by Leibniz's rule."""
    left, right = arguments
    if isinstance(left, Jet) and isinstance(right, Jet):
        return sum(count * function(left[i], right[j]) for count, i, j in plan.product[k])
    return function(left[k], right) if isinstance(left, Jet) else function(left, right[k])


def _sum_products(products: Products, left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    (count, i, j), *rest = products
    total = left[i] * right[j] if count == 1 else count * left[i] * right[j]
    for count, i, j in rest:
        total = total.addcmul(left[i], right[j], value=count)  # not in place, which autograd's own zeros forbid
    return total


def _slopes(function: Callable[[Tensor], Tensor], at: Tensor, highest: int) -> list[Tensor]:
    """φ, φ′, φ″, … up to the `highest` derivative, of a function that acts on each entry alone."""
    with torch.enable_grad():
        z = at.view_as(at) if at.requires_grad else at.detach().requires_grad_()
        slopes = [function(z)]
        for _ in range(highest):
            last = slopes[-1]
            if last.requires_grad:
                ones = last.new_ones(()).expand(last.shape)
                slopes += torch.autograd.grad(last, z, ones, create_graph=True, materialize_grads=True)
            else:
                slopes.append(torch.zeros_like(at))
    return slopes if at.requires_grad else [slope.detach() for slope in slopes]


def _pointwise(plan: JetPlan, function: Callable[[Tensor], Tensor], z: Jet) -> Jet:
    """The jet of φ(z) follows from a shorter one of φ′(z), and that from a shorter one of φ″(z), and so on."""
    highest = sum(plan.orders[-1])
    jet: list[Tensor] = []
    for depth, slope in enumerate(reversed(_slopes(function, z[0], highest))):
        wanted = [k for k, order in enumerate(plan.orders) if 0 < sum(order) <= depth]
        jet = [slope, *(_sum_products(plan.chain[k], jet, z) for k in wanted)]
    return Jet(jet)


def _angle(plan: JetPlan, y: Jet, x: Jet) -> Jet:
    """Near a point, atan2 is its value there plus atan(across / along), in axes that are turned towards that point."""
    across = Jet(x[0] * dy - y[0] * dx for dx, dy in zip(x, y, strict=True))
    along = Jet(x[0] * dx + y[0] * dy for dx, dy in zip(x, y, strict=True))
    turn = _pointwise(plan, torch.atan, apply(plan, aten.div.Tensor, [across, along], {}))
    return Jet([torch.atan2(y[0], x[0]), *turn[1:]])


def _by_forward_mode(plan: JetPlan, function: Callable[..., Tensor], arguments: list[Any], wanted: Order) -> Tensor:
    """One derivative of any function, by differentiating it at zero on its arguments' Taylor polynomials."""

    def polynomial(step: Tensor, item: Any) -> Any:
        if not isinstance(item, Jet):
            return item
        return sum(
            term * math.prod(step[axis] / (k + 1) for axis, count in enumerate(order) for k in range(count))
            for order, term in zip(plan.orders, item, strict=True)
            if all(count <= most for count, most in zip(order, wanted, strict=True))
        )

    def after_step(step: Tensor) -> Tensor:
        return function(*map_nested(arguments, partial(polynomial, step)))

    def along(inner: Callable[[Tensor], Tensor], direction: Tensor, step: Tensor) -> Any:
        return torch.func.jvp(inner, (step,), (direction,))[1]

    example = found_in(arguments, Jet)[0][0]
    directions = torch.eye(len(wanted), dtype=example.dtype, device=example.device)
    derivative = after_step
    for direction, count in zip(directions, wanted, strict=True):
        for _ in range(count):
            derivative = partial(along, derivative, direction)
    with _FORWARD_MODE:
        return derivative(example.new_zeros(len(wanted)))


def _general(plan: JetPlan, function: Callable[..., Any], arguments: list[Any], value: Any) -> Any:
    """The jet of an operator with no quick rule, or a list of them if it has several results."""
    if not isinstance(value, Tensor):
        return [
            _general(plan, lambda *given, k=k: function(*given)[k], arguments, each) for k, each in enumerate(value)
        ]
    if not value.is_floating_point():
        return value
    return Jet([value, *(_by_forward_mode(plan, function, arguments, order) for order in plan.orders[1:])])


def apply(plan: JetPlan, operator: Operator, arguments: list[Any], options: dict[str, Any]) -> Any:
    """Calls an operator on arguments of which some may be jets. It gives a tensor, a jet, or a list of those."""
    name = _name(operator)
    jets = found_in(arguments, Jet)
    # A derivative need not lie in memory as the traced value did, which `view` would require.
    function: Callable[..., Any] = torch.reshape if name == "view" else partial(operator, **options)
    is_division = name == "div" and not options.get("rounding_mode")

    if name in _OUR_ACTIVATIONS and jets and not jets[0][0].requires_grad:
        values, _ = activate(plan, _OUR_ACTIVATIONS[name], jets[0].stacked[None], for_adjoint=False)
        return Jet.unstacked(values[0])
    if is_division and isinstance(arguments[1], Jet):
        return apply(plan, aten.mul.Tensor, [_pointwise(plan, torch.reciprocal, arguments[1]), arguments[0]], {})

    value = function(*map_nested(arguments, _value))
    derivatives = range(1, len(plan.orders))
    if not jets or name == "full_like" or (isinstance(value, Tensor) and not value.is_floating_point()):
        return value  # it has no derivative along the coordinates
    if not derivatives:
        return _general(plan, function, arguments, value)
    if name in LINEAR:
        parts = [value, *(_linear(function, arguments, name, k) for k in derivatives)]
        return Jet(parts) if isinstance(value, Tensor) else [Jet(each) for each in zip(*parts, strict=True)]
    if name in _BILINEAR or is_division:
        return Jet([value, *(_bilinear(plan, function, arguments, k) for k in derivatives)])
    if name == "atan2" and len(jets) == 2:
        return _angle(plan, *jets)
    if torch.Tag.pointwise in operator.tags and len(jets) == 1:

        def of_the_jet(z: Tensor) -> Tensor:
            return function(*(z if isinstance(argument, Jet) else argument for argument in arguments))

        return _pointwise(plan, of_the_jet, Jet(part.expand(value.shape) for part in jets[0]))
    return _general(plan, function, arguments, value)
