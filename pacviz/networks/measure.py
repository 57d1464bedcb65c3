"""Evaluating a network or a loss at any number of points, from NumPy to NumPy, in chunks that fit the device."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.networks.device import Noise, to_numpy, with_smaller_chunks
from pacviz.networks.jets import JetPlan, values_only
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network
from pacviz.networks.weight_noise import PointNoise

# Numbers in one layer's output for one chunk. A CPU wants them to stay in its cache, and a GPU wants few launches.
_CPU_LAYER = 2**19
_GPU_LAYER = 2**26
_FEWEST_POINTS = 16


def _in_chunks(
    network: Network, points: Floats, rows_per_point: int, evaluate: Callable[[Iterable[Tensor]], Iterable[Tensor]]
) -> Floats:
    """Joins what `evaluate` gives for each of the chunks, along the last axis. If memory runs out, it starts again."""
    budget = _GPU_LAYER if network.device.type == "cuda" else _CPU_LAYER
    chunk_size = max(_FEWEST_POINTS, budget // (rows_per_point * network.architecture.width))
    on_device = network.tensor(points, torch.float64)
    return with_smaller_chunks(lambda size: to_numpy(torch.cat([*evaluate(on_device.split(size))], -1)), chunk_size)


def _rows_per_point(loss: Loss, weights: Tensor, with_gradient: bool) -> int:
    return len(weights) * len(loss.plan(with_gradient).orders) * len(loss.sites)


def residuals(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """The scaled residual for each row of `weights`, as (draw, point)."""
    rows = _rows_per_point(loss, weights, with_gradient=False)
    return _in_chunks(loss.network, points, rows, lambda chunks: (loss.residual(weights, chunk) for chunk in chunks))


def jets(network: Network, weights: Tensor, plan: JetPlan, points: Floats) -> Floats:
    """The scaled fields' jet, as (draw, derivative, field, point), on rows of the coordinates and any unknowns."""
    sites = [(None,) * len(network.problem.coordinates)]

    def evaluate(chunks: Iterable[Tensor]) -> Iterator[Tensor]:
        for chunk in chunks:
            yield network.forward(weights, plan, network.input_jet(plan, sites, chunk))[:, :, 0].mT

    return _in_chunks(network, points, len(weights) * len(plan.orders), evaluate)


def fields(network: Network, weights: Tensor, points: Floats) -> Floats:
    """The fields in the problem's units, as (draw, field, point), on rows of the coordinates and any unknowns."""
    scaled = jets(network, weights, values_only(len(network.problem.coordinates)), points)[:, 0]
    return network.scaling.in_own_units(scaled.swapaxes(0, 1)).swapaxes(0, 1)


def signed(
    loss: Loss,
    weights: Tensor,
    points: Floats,
    with_gradient: bool,
    sigma: float = 0,
    labels: tuple[object, ...] = (),
    continuous: bool = False,
) -> Floats:
    """The scaled residual and then, `with_gradient`, each of its slopes, as (row, draw, point).

    With a σ, each point has its own draw from N(weights, σ²I). The draws are seeded from `labels` and not from σ. If
    they are also `continuous`, as in `PointNoise`, each point's curve over σ is smooth.
    """

    def evaluate(chunks: Iterable[Tensor]) -> Iterator[Tensor]:
        noise = PointNoise(sigma, Noise(loss.network.device, loss.name, *labels), continuous) if sigma else None
        for chunk in chunks:
            rows = loss.with_slopes(weights, chunk, noise) if with_gradient else [loss.residual(weights, chunk, noise)]
            yield torch.stack(rows)

    return _in_chunks(loss.network, points, _rows_per_point(loss, weights, with_gradient), evaluate)


def squared(rows: Floats) -> Floats:
    """ℓ and |∇ℓ|² as (2, …), from what `signed` gave. Without slopes, the second row is zero."""
    with np.errstate(all="ignore"):  # whoever reads a result that is not finite deals with it
        squares = rows**2
        return np.array([squares[0], 4 * squares[0] * squares[1:].sum(0)])


def losses_and_gradients(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """ℓ and |∇ℓ|² for each row of `weights`, as (2, draw, point)."""
    return squared(signed(loss, weights, points, with_gradient=True))


def under_noise(
    loss: Loss, centre: Tensor, sigma: float, points: Floats, labels: tuple[object, ...], with_gradient: bool
) -> Floats:
    """ℓ and |∇ℓ|² as (2, point), each point under its own draw of the weights from N(centre, σ²I)."""
    return squared(signed(loss, centre, points, with_gradient, sigma, labels))[:, 0]
