"""Measuring a network: under weight noise, at probes, and on a grid."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from pacviz.bounds import histogram
from pacviz.bounds.capped import SCARCE
from pacviz.common.model import Floats
from pacviz.pinn.device import Noise, to_numpy, with_smaller_chunks
from pacviz.pinn.losses import Loss
from pacviz.pinn.network import Network, PointNoise
from pacviz.problems.problem import DATA_EQUATION
from pacviz.records import Summary

REPEATED_POINTS = 2_000  # these get a second draw, from which the Monte Carlo error is estimated
SCARCE_DRAWS = 1_000  # observation j gets this many draws over j, so that every short prefix is well averaged


def _chunk(loss: Loss, with_gradient: bool, draws: int) -> int:
    """Points per pass: a CPU wants a layer to stay in cache, and a GPU wants few launches."""
    budget = 2**26 if loss.network.device.type == "cuda" else 2**19
    columns = len(loss.plan(with_gradient).orders) * len(loss.sites) * draws
    return max(16, budget // (columns * loss.network.architecture.width))


def _in_chunks(
    evaluate: Callable[[Tensor, PointNoise | None], Tensor],
    points: Tensor,
    chunk: int,
    noise: Callable[[], PointNoise | None],
) -> Floats:
    def work(size: int) -> Floats:
        source = noise()
        return to_numpy(torch.cat([evaluate(part, source) for part in points.split(size)], dim=-1))

    return with_smaller_chunks(work, chunk)


def residuals(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """The scaled residual of each network in `weights`, as (network, point)."""
    on_device = loss.network.tensor(points, torch.float64)
    chunk = _chunk(loss, False, len(weights))
    return _in_chunks(lambda part, _: loss.residual(weights, part), on_device, chunk, lambda: None)


def field(network: Network, weights: Tensor, points: Floats) -> Floats:
    """u as (network, point)."""
    loss = Loss(DATA_EQUATION, network)
    return residuals(loss, weights, np.column_stack([points[:, :2], np.zeros(len(points))])) / loss.unit


def losses_and_gradients(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """ℓ and |∇ℓ|² as (2, network, point)."""
    on_device = loss.network.tensor(points, torch.float64)
    # On a CPU one network at a time keeps the matrix products large.
    groups = [weights] if loss.network.device.type == "cuda" else weights.split(1)

    def of(group: Tensor) -> Floats:
        chunk = _chunk(loss, True, len(group))
        return _in_chunks(lambda part, _: torch.stack(loss.with_gradient(group, part)), on_device, chunk, lambda: None)

    return np.concatenate([of(group) for group in groups], axis=1)


def under_noise(
    loss: Loss, centre: Tensor, sigma: float, points: Floats, labels: tuple[object, ...], with_gradient: bool
) -> Floats:
    """Rows ℓ and |∇ℓ|² (zero unless asked for), each point under its own draw from N(centre, σ²I).

    The draws depend on `labels` and not on σ, so curves over σ are smooth.
    """

    def evaluate(part: Tensor, noise: PointNoise | None) -> Tensor:
        if with_gradient:
            return torch.cat(loss.with_gradient(centre, part, noise))
        values = loss.residual(centre, part, noise).square()
        return torch.cat([values, torch.zeros_like(values)])

    network = loss.network
    return _in_chunks(
        evaluate,
        network.tensor(points, torch.float64),
        _chunk(loss, with_gradient, 1),
        lambda: PointNoise(sigma, Noise(network.device, loss.name, *labels)),
    )


def summarise(values: Floats, octaves: int = 8) -> Summary:
    losses, gradients = values
    packed = histogram.pack(losses, octaves=octaves)
    return Summary(m=len(losses), once=packed, peak=losses.max(), gradient=gradients.mean())


def draw_order(count: int, scarce: bool) -> Floats:
    """The point that each draw is for: every point once, then repeats of the first ones."""
    first = np.arange(min(count, REPEATED_POINTS))
    repeats = np.maximum(1, SCARCE_DRAWS // (first + 1)) if scarce else 1
    return np.concatenate([np.arange(count), np.repeat(first, repeats)])


def summarise_prefix(values: Floats, order: Floats, m: int) -> Summary:
    """The first m points. Errors come from the spread between draws at the same point."""
    values, order = values[:, order < m], order[order < m]
    draws = np.bincount(order)
    means = np.array([np.bincount(order, row) / draws for row in values])
    squares = np.array([np.bincount(order, row**2) for row in values - means[:, order]])
    repeated = draws > 1
    variance = squares[:, repeated] / (draws[repeated] - 1)
    of_mean = ((variance / draws[repeated]).sum(1) + variance.mean(1) * (m - repeated.sum())) / m**2
    return summarise(values[:, :m]).replace(
        averaged=histogram.pack(values[0], 1 / draws[order]) if m < SCARCE else None,
        gradient=means[1].mean(),
        risk_error=np.sqrt(of_mean[0]),
        gradient_error=np.sqrt(of_mean[1]),
        single_draw_error=np.sqrt(variance[0].mean() / m),
    )
