"""How a user's operators are broken into ones that have a quick rule for their jets."""

from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _normalised(x: Tensor, mean: Tensor, variance: Tensor, weight: Any, bias: Any, eps: float) -> tuple[Tensor, ...]:
    """torch's own normalisers hold their statistics fixed in higher derivatives."""
    scaled = (x - mean) * (variance + eps).rsqrt() * (1 if weight is None else weight)
    return scaled + (0 if bias is None else bias), mean, variance


def _layer_norm(x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float) -> tuple[Tensor, ...]:
    axes = list(range(-len(shape), 0))
    mean = x.mean(axes, keepdim=True)
    return _normalised(x, mean, (x - mean).square().mean(axes, keepdim=True), weight, bias, eps)


def _batch_norm(x: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    """In eval mode. One that uses the batch's statistics is refused before it is traced."""
    weight, bias, mean, variance = (None if t is None else t.view(-1, *[1] * (x.dim() - 2)) for t in rest[:4])
    assert mean is not None and variance is not None
    return _normalised(x, mean, variance, weight, bias, rest[-1])


def _addmm(bias: Tensor, x: Tensor, matrix: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return x.mm(matrix) + bias if beta == alpha == 1 else alpha * x.mm(matrix) + beta * bias


def _softmax(x: Tensor, axis: int, _: bool) -> Tensor:
    powers = (x - x.gather(axis, x.argmax(axis, keepdim=True))).exp()
    return powers / powers.sum(axis, keepdim=True)


def _norm(x: Tensor, order: float = 2, axes: list[int] | None = None, keepdim: bool = False, **_: Any) -> Any:
    return x.square().sum(axes, keepdim).sqrt() if order == 2 else NotImplemented


def _product(x: Tensor, axis: int, keepdim: bool = False, **_: Any) -> Tensor:
    product: Tensor = reduce(torch.mul, x.unbind(axis))
    return product.unsqueeze(axis) if keepdim else product


@cache
def decompositions() -> dict[Any, Any]:
    """Down to torch's core operators, except for activations that are quicker to differentiate whole."""
    table = torch.export.default_decompositions().materialize()
    for whole in (aten.silu.default, aten.softplus.default, aten.mish.default):
        table.pop(whole, None)
    return table | {
        aten.addmm.default: _addmm,
        aten.maximum.default: lambda one, other: torch.where(one > other, one, other),
        aten.minimum.default: lambda one, other: torch.where(one < other, one, other),
        aten._softmax.default: _softmax,
        aten.linalg_vector_norm.default: _norm,
        aten.prod.dim_int: _product,
        aten.native_layer_norm.default: _layer_norm,
        aten.native_batch_norm.default: _batch_norm,
        aten._native_batch_norm_legit_no_training.default: _batch_norm,
    }
