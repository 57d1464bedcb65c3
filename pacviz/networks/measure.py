"""Evaluating a network or a loss at any number of points, from NumPy to NumPy, in chunks that fit the device."""

from collections.abc import Callable

import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.networks.device import Noise, to_numpy, with_smaller_chunks
from pacviz.networks.jets import values_only
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network
from pacviz.networks.weight_noise import PointNoise

# Numbers in one layer's output for one chunk. A CPU wants them to stay in its cache, and a GPU wants few launches.
_CPU_LAYER = 2**19
_GPU_LAYER = 2**26
_FEWEST_POINTS = 16


def _chunk_size(loss: Loss, with_gradient: bool, draws: int) -> int:
    network = loss.network
    budget = _GPU_LAYER if network.device.type == "cuda" else _CPU_LAYER
    per_point = len(loss.plan(with_gradient).orders) * len(loss.sites) * draws * network.architecture.width
    return max(_FEWEST_POINTS, budget // per_point)


def _in_chunks(
    network: Network,
    evaluate: Callable[[Tensor, PointNoise | None], Tensor],
    points: Floats,
    chunk_size: int,
    start_noise: Callable[[], PointNoise | None] = lambda: None,
) -> Floats:
    """Joins what `evaluate` gives for each chunk along the last axis. A retry starts the noise from its beginning."""
    on_device = network.tensor(points, torch.float64)

    def work(size: int) -> Floats:
        noise = start_noise()
        return to_numpy(torch.cat([evaluate(chunk, noise) for chunk in on_device.split(size)], dim=-1))

    return with_smaller_chunks(work, chunk_size)


def residuals(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """The scaled residual for each row of `weights`, as (draw, point)."""
    chunk_size = _chunk_size(loss, False, len(weights))
    return _in_chunks(loss.network, lambda chunk, _: loss.residual(weights, chunk), points, chunk_size)


def fields(network: Network, weights: Tensor, points: Floats) -> Floats:
    """The fields in the problem's units, as (draw, field, point), on rows of the coordinates and any unknowns."""
    coordinates = len(network.problem.coordinates)
    plan = values_only(coordinates)

    def evaluate(chunk: Tensor, _: PointNoise | None) -> Tensor:
        return network.forward(weights, plan, network.input_jet(plan, [(None,) * coordinates], chunk))[:, 0, 0].mT

    chunk_size = max(_FEWEST_POINTS, _CPU_LAYER // (len(weights) * network.architecture.width))
    scaled = _in_chunks(network, evaluate, points, chunk_size)
    return network.scaling.in_own_units(scaled.swapaxes(0, 1)).swapaxes(0, 1)


def losses_and_gradients(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """ℓ and |∇ℓ|² for each row of `weights`, as (2, draw, point)."""

    def evaluate(chunk: Tensor, _: PointNoise | None) -> Tensor:
        return torch.stack(loss.with_gradient(weights, chunk))

    return _in_chunks(loss.network, evaluate, points, _chunk_size(loss, True, len(weights)))


def under_noise(
    loss: Loss, centre: Tensor, sigma: float, points: Floats, labels: tuple[object, ...], with_gradient: bool
) -> Floats:
    """ℓ and |∇ℓ|² as (2, point), each point under its own draw of the weights from N(centre, σ²I).

    The draws are seeded from `labels` and not from σ, so curves over σ are smooth. Without `with_gradient`, the second
    row is zero.
    """

    def evaluate(chunk: Tensor, noise: PointNoise | None) -> Tensor:
        if with_gradient:
            return torch.cat(loss.with_gradient(centre, chunk, noise))
        values = loss.residual(centre, chunk, noise).square()
        return torch.cat([values, torch.zeros_like(values)])

    def start_noise() -> PointNoise | None:
        return PointNoise(sigma, Noise(loss.network.device, loss.name, *labels)) if sigma else None

    return _in_chunks(loss.network, evaluate, points, _chunk_size(loss, with_gradient, 1), start_noise)
