"""Rewriting a user's operators, while they are traced, as ones that have a quick rule in `graph_rules.py`.

Each function takes the arguments of the operator that it replaces. It returns NotImplemented to leave a call as it is.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten


def _normalised(x: Tensor, mean: Tensor, variance: Tensor, weight: Any, bias: Any, eps: float) -> tuple[Tensor, ...]:
    """It is spelt out because torch's own normalisation holds its statistics fixed in higher derivatives."""
    scaled = (x - mean) * (variance + eps).rsqrt() * (1 if weight is None else weight)
    return scaled + (0 if bias is None else bias), mean, variance


def _layer_norm(x: Tensor, shape: list[int], weight: Any, bias: Any, eps: float) -> tuple[Tensor, ...]:
    axes = list(range(-len(shape), 0))
    mean = x.mean(axes, keepdim=True)
    return _normalised(x, mean, (x - mean).square().mean(axes, keepdim=True), weight, bias, eps)


def _batch_norm(x: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    """Uses the running statistics. A network that uses the batch's is refused before it is traced."""
    by_channel = (-1, *[1] * (x.dim() - 2))
    weight, bias, mean, variance = (None if tensor is None else tensor.view(by_channel) for tensor in rest[:4])
    assert mean is not None and variance is not None
    return _normalised(x, mean, variance, weight, bias, rest[-1])


def _group_norm(x: Tensor, weight: Any, bias: Any, *sizes: Any) -> tuple[Tensor, ...]:
    rows, channels, _, groups, eps = sizes
    scaled, mean, variance = _layer_norm(x.reshape(rows, groups, -1), [-1], None, None, eps)
    scaled = scaled.reshape(rows, channels, -1) * (1 if weight is None else weight[:, None])
    return (scaled + (0 if bias is None else bias[:, None])).reshape(x.shape), mean, variance


def _addmm(bias: Tensor, x: Tensor, matrix: Tensor, beta: float = 1, alpha: float = 1) -> Tensor:
    return x.mm(matrix) + bias if beta == alpha == 1 else alpha * x.mm(matrix) + beta * bias


def _largest(x: Tensor, axes: Sequence[int] = (), keepdim: bool = False) -> Any:
    if len(axes) != 1:
        return NotImplemented
    largest = x.gather(axes[0], x.argmax(axes[0], keepdim=True))
    return largest if keepdim else largest.squeeze(axes[0])


def _softmax(x: Tensor, axis: int, _: bool) -> Any:
    powers = (x - _largest(x, [axis], True)).exp()
    return powers / powers.sum(axis, keepdim=True)


def _log_softmax(x: Tensor, axis: int, _: bool) -> Any:
    lowered = x - _largest(x, [axis], True)
    return lowered - lowered.exp().sum(axis, keepdim=True).log()


def _norm(x: Tensor, order: float = 2, axes: list[int] | None = None, keepdim: bool = False, **_: Any) -> Any:
    return x.square().sum(axes, keepdim).sqrt() if order == 2 else NotImplemented


def _product(x: Tensor, axis: int, keepdim: bool = False, **_: Any) -> Tensor:
    product: Tensor = reduce(torch.mul, x.unbind(axis))
    return product.unsqueeze(axis) if keepdim else product


@cache
def decompositions() -> dict[Any, Any]:
    """The table for `make_fx`. It reaches torch's core operators, but keeps activations that are quicker whole."""
    table = torch.export.default_decompositions().materialize()
    for whole in (aten.silu.default, aten.softplus.default, aten.mish.default):
        table.pop(whole, None)
    return table | {
        aten.addmm.default: _addmm,
        aten.maximum.default: lambda one, other: torch.where(one > other, one, other),
        aten.minimum.default: lambda one, other: torch.where(one < other, one, other),
        aten.amax.default: _largest,
        aten._softmax.default: _softmax,
        aten._log_softmax.default: _log_softmax,
        aten.empty.memory_format: lambda size, memory_format=None, **options: torch.zeros(size, **options),
        aten.empty_like.default: torch.zeros_like,
        aten.native_group_norm.default: _group_norm,
        aten.linalg_vector_norm.default: _norm,
        aten.prod.dim_int: _product,
        aten.native_layer_norm.default: _layer_norm,
        aten.native_batch_norm.default: _batch_norm,
        aten._native_batch_norm_legit_no_training.default: _batch_norm,
    }
