"""Measuring a network: under weight noise, at probes, and on a grid."""

from collections.abc import Callable

import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.networks.device import Noise, to_numpy, with_smaller_chunks
from pacviz.networks.jets import plan_for
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, PointNoise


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


def fields(network: Network, weights: Tensor, points: Floats) -> Floats:
    """The fields in the problem's units, as (network, field, point), on rows of the coordinates and any unknowns."""
    count = len(network.problem.coordinates)
    plan, chunk = plan_for(frozenset({(0,) * count})), max(16, 2**19 // (len(weights) * network.architecture.width))

    def evaluate(part: Tensor, _: PointNoise | None) -> Tensor:
        return network.forward(weights, plan, network.input_jet(plan, [(None,) * count], part))[:, 0, 0].mT

    raw = _in_chunks(evaluate, network.tensor(points, torch.float64), chunk, lambda: None)
    return network.scaling.in_own_units(raw.swapaxes(0, 1)).swapaxes(0, 1)


def losses_and_gradients(loss: Loss, weights: Tensor, points: Floats) -> Floats:
    """ℓ and |∇ℓ|² as (2, network, point)."""
    on_device, chunk = loss.network.tensor(points, torch.float64), _chunk(loss, True, len(weights))
    return _in_chunks(lambda part, _: torch.stack(loss.with_gradient(weights, part)), on_device, chunk, lambda: None)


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
        lambda: PointNoise(sigma, Noise(network.device, loss.name, *labels)) if sigma else None,
    )
