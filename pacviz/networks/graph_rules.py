"""Taylor jets through any of torch's core operators. Three kinds have quick rules, and the rest take a general one."""

import math
import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from pacviz.networks.activations import ACTIVATIONS, activate
from pacviz.networks.jets import JetPlan, Products
from pacviz.problems.expressions import Order

Operator = Any
# Linear in all their real arguments together.
_LINEAR = frozenset([
    "add", "sub", "neg", "sum", "mean", "cumsum", "where", "alias", "clone", "copy", "_to_copy", "view", "permute",
    "expand", "repeat", "squeeze", "unsqueeze", "select", "slice", "split_with_sizes", "cat", "flip", "index", "gather",
    "index_select", "slice_scatter", "select_scatter", "diagonal",
])  # fmt: skip
_INDEXED = frozenset(["index", "gather", "index_select"])
_BILINEAR = frozenset(["mul", "mm", "bmm"])
_OUR_ACTIVATIONS = {"tanh": ACTIVATIONS["tanh"], "sin": ACTIVATIONS["sine"]}  # quicker, but hidden from autograd
_OF_SHAPE_ALONE = frozenset(["full_like"])
_BEYOND_THE_CORE = frozenset(["linalg_vector_norm", "lift_fresh_copy", "silu", "softplus", "mish"])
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


def is_allowed(operator: Operator) -> bool:
    """Whether it only computes, in the same way each time, and gives a shape that its inputs' shapes fix."""
    tags, tag = set(getattr(operator, "tags", ())), torch.Tag
    if getattr(operator, "namespace", "") != "aten" or operator._schema.is_mutable or _UNSAFE.search(_name(operator)):
        return False
    if tags & {tag.nondeterministic_seeded, tag.data_dependent_output} or _name(operator) == "nonzero":
        return False
    return bool(tags & {tag.core, tag.pointwise}) or _name(operator) in _BEYOND_THE_CORE


def _name(operator: Operator) -> str:
    return str(operator.overloadpacket.__name__)


def _mapped(arguments: Any, function: Callable[[Any], Any]) -> Any:
    return [_mapped(item, function) for item in arguments] if isinstance(arguments, list) else function(arguments)


def _jets(arguments: Any) -> list[Jet]:
    if isinstance(arguments, list):
        return [jet for item in arguments for jet in _jets(item)]
    return [arguments] if isinstance(arguments, Jet) else []


def _value(item: Any) -> Any:
    return item[0] if isinstance(item, Jet) else item


def _linear(function: Callable[..., Any], arguments: list[Any], name: str, k: int) -> Any:
    """A constant's derivative is zero, whatever its type. A condition or an index is kept."""

    def derivative(item: Any) -> Any:
        if isinstance(item, Tensor):
            return item.new_zeros(()).expand(item.shape)
        return item[k] if isinstance(item, Jet) else 0 if name in ("add", "sub") else item

    if name == "where":
        return function(arguments[0], *map(derivative, arguments[1:]))
    if name in _INDEXED:
        return function(derivative(arguments[0]), *arguments[1:])
    return function(*_mapped(arguments, derivative))


def _summed(products: Products, left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    (count, i, j), *rest = products
    total = left[i] * right[j] if count == 1 else count * left[i] * right[j]
    for count, i, j in rest:
        total = total.addcmul(left[i], right[j], value=count)  # not in place, which autograd's own zeros forbid
    return total


def _bilinear(function: Callable[..., Tensor], left: Any, right: Any, products: Products, k: int) -> Any:
    if isinstance(left, Jet) and isinstance(right, Jet):
        return sum(count * function(left[i], right[j]) for count, i, j in products)
    return function(left[k], right) if isinstance(left, Jet) else function(left, right[k])


def _slopes(function: Callable[[Tensor], Tensor], at: Tensor, highest: int) -> list[Tensor]:
    """φ, φ′, φ″, … of a function that acts on each entry alone."""
    with torch.enable_grad():
        z = at.view_as(at) if at.requires_grad else at.detach().requires_grad_()
        slopes = [function(z)]
        for _ in range(highest):
            if not (last := slopes[-1]).requires_grad:
                slopes.append(torch.zeros_like(at))
            else:
                ones = last.new_ones(()).expand(last.shape)
                slopes += torch.autograd.grad(last, z, ones, create_graph=True, materialize_grads=True)
    return slopes if at.requires_grad else [slope.detach() for slope in slopes]


def _pointwise(plan: JetPlan, function: Callable[[Tensor], Tensor], z: Jet) -> Jet:
    """The jet of φ(z) follows from a shorter one of φ′(z), and that from a shorter one of φ″(z)."""
    highest = sum(plan.orders[-1])
    inner: list[Tensor] = []
    for depth, slope in enumerate(reversed(_slopes(function, z[0], highest))):
        wanted = [k for k, order in enumerate(plan.orders) if 0 < sum(order) <= depth]
        inner = [slope, *(_summed(plan.chain[k], inner, z) for k in wanted)]
    return Jet(inner)


def _angle(plan: JetPlan, y: Jet, x: Jet) -> Jet:
    """atan2 is its own value, plus the arctangent of the slope in axes that are turned by that value."""
    turned = [(x[0] * b - y[0] * a, x[0] * a + y[0] * b) for a, b in zip(x, y, strict=True)]
    slope = apply(plan, torch.ops.aten.div.Tensor, [Jet(each) for each in zip(*turned, strict=True)], {})
    return Jet([torch.atan2(y[0], x[0]), *_pointwise(plan, torch.atan, slope)[1:]])


def _general(plan: JetPlan, function: Callable[..., Tensor], arguments: list[Any], wanted: Order) -> Tensor:
    """Forward-mode differentiation, once an order, of the function on its arguments' Taylor polynomials."""

    def moved(step: Tensor) -> Tensor:
        def polynomial(item: Any) -> Any:
            if not isinstance(item, Jet):
                return item
            pairs = (
                (o, term) for o, term in zip(plan.orders, item, strict=True) if min(map(int.__sub__, wanted, o)) >= 0
            )
            return sum(
                term * math.prod(step[axis] / (k + 1) for axis, count in enumerate(order) for k in range(count))
                for order, term in pairs
            )

        return function(*_mapped(arguments, polynomial))

    def along(inner: Callable[[Tensor], Tensor], direction: Tensor, step: Tensor) -> Any:
        return torch.func.jvp(inner, (step,), (direction,))[1]

    derivative, like = moved, _jets(arguments)[0][0]
    for direction, count in zip(torch.eye(len(wanted), dtype=like.dtype, device=like.device), wanted, strict=True):
        for _ in range(count):
            derivative = partial(along, derivative, direction)
    with _FORWARD_MODE:
        return derivative(like.new_zeros(len(wanted)))


def apply(plan: JetPlan, operator: Operator, arguments: list[Any], options: dict[str, Any]) -> Any:
    """An operator on tensors, of which some may be jets. It gives a tensor, a jet, or a list of those."""
    function: Callable[..., Any] = partial(operator, **options)
    name, jets = _name(operator), _jets(arguments)
    if name == "view":  # a derivative need not lie in memory as the traced value did
        function = torch.reshape
    if name in _OUR_ACTIVATIONS and jets and not jets[0][0].requires_grad:
        return Jet.unstacked(activate(plan, _OUR_ACTIVATIONS[name], jets[0].stacked[None], False)[0][0])
    if name == "div" and isinstance(arguments[1], Jet) and not options.get("rounding_mode"):
        return apply(
            plan, torch.ops.aten.mul.Tensor, [_pointwise(plan, torch.reciprocal, arguments[1]), arguments[0]], {}
        )
    value, later = function(*_mapped(arguments, _value)), range(1, len(plan.orders))
    if not jets or name in _OF_SHAPE_ALONE or (isinstance(value, Tensor) and not value.is_floating_point()):
        return value
    if not later:
        return (
            Jet([value])
            if isinstance(value, Tensor)
            else [Jet([each]) if each.is_floating_point() else each for each in value]
        )
    if name in _LINEAR:
        parts = [value, *(_linear(function, arguments, name, k) for k in later)]
        return Jet(parts) if isinstance(value, Tensor) else [Jet(each) for each in zip(*parts, strict=True)]
    if name in _BILINEAR or (name == "div" and not options.get("rounding_mode")):
        return Jet([value, *(_bilinear(function, *arguments, plan.product[k], k) for k in later)])  # type: ignore[call-arg]
    if name == "atan2" and len(jets) == 2:
        return _angle(plan, *jets)
    if torch.Tag.pointwise in operator.tags and len(jets) == 1:
        z = Jet(part.expand(value.shape) for part in jets[0])
        return _pointwise(plan, lambda at: function(*(at if isinstance(a, Jet) else a for a in arguments)), z)

    def jet_of(output: Tensor, function: Callable[..., Tensor]) -> Tensor | Jet:
        derivatives = (_general(plan, function, arguments, order) for order in plan.orders[1:])
        return Jet([output, *derivatives]) if output.is_floating_point() else output

    if isinstance(value, Tensor):
        return jet_of(value, function)
    return [jet_of(output, lambda *given, k=k: function(*given)[k]) for k, output in enumerate(value)]
