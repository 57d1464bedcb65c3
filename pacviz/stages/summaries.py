"""From losses point by point to what is stored of them."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.records.histogram import pack
from pacviz.records.statistics import Summary
from pacviz.stages.requests import Calibrate, Measure


def summarise(values: Floats, request: Calibrate | Measure) -> Summary:
    """`values` has the rows ℓ and |∇ℓ|²."""
    (losses, gradients), bins = values, request.bins_per_octave
    packed = pack(losses, bins, octaves=request.octaves)
    return Summary(m=len(losses), bins_per_octave=bins, once=packed, peak=losses.max(), gradient=gradients.mean())


def draw_order(count: int, is_data: bool, request: Measure) -> Floats:
    """The point that each draw is for: every point once, then, under noise, repeats of the first ones."""
    first = np.arange(min(count, request.repeated_points) if request.sigma else 0)
    repeats = np.maximum(1, request.scarce_draws // (first + 1)) if is_data else 1
    return np.concatenate([np.arange(count), np.repeat(first, repeats)])


def summarise_prefix(values: Floats, order: Floats, m: int, request: Measure) -> Summary:
    """The first m points. Errors come from the spread between draws at the same point."""
    once = summarise(values[:, :m], request)
    if not request.sigma:
        return once
    values, order = values[:, order < m], order[order < m]
    draws = np.bincount(order)
    means = np.array([np.bincount(order, row) / draws for row in values])
    squares = np.array([np.bincount(order, row**2) for row in values - means[:, order]])
    repeated = draws > 1
    variance = squares[:, repeated] / (draws[repeated] - 1)
    of_mean = ((variance / draws[repeated]).sum(1) + variance.mean(1) * (m - repeated.sum())) / m**2
    few = m < request.averaged_below
    return once.replace(
        averaged=pack(values[0], request.bins_per_octave, 1 / draws[order], request.octaves) if few else None,
        gradient=means[1].mean(),
        risk_error=np.sqrt(of_mean[0]),
        gradient_error=np.sqrt(of_mean[1]),
        single_draw_error=np.sqrt(variance[0].mean() / m),
    )
