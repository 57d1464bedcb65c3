"""From losses point by point to the `Summary` that is stored of them.

`values` always has two rows, ℓ and |∇ℓ|², and a column for each draw of the weights.
"""

import numpy as np

from pacviz.common.model import Floats
from pacviz.records.histogram import pack
from pacviz.records.statistics import Summary
from pacviz.stages.requests import Calibrate, Measure


def summarise(values: Floats, request: Calibrate | Measure) -> Summary:
    """The summary of a sample that has one draw at each point."""
    losses, gradients = values
    bins = request.bins_per_octave
    packed = pack(losses, bins, octaves=request.octaves)
    return Summary(m=len(losses), bins_per_octave=bins, once=packed, peak=losses.max(), gradient=gradients.mean())


def draw_order(count: int, is_data: bool, request: Measure) -> Floats:
    """The point that each draw is for: every point once, then, under noise, repeats of the first ones."""
    repeated = np.arange(min(count, request.repeated_points) if request.sigma else 0)
    repeats = np.maximum(1, request.scarce_draws // (repeated + 1)) if is_data else 1
    return np.concatenate([np.arange(count), np.repeat(repeated, repeats)])


def summarise_prefix(values: Floats, order: Floats, m: int, request: Measure) -> Summary:
    """The summary of the first m points, with Monte Carlo errors from the spread between draws at one point.

    Args:
        order: The point that each draw is for, as `draw_order` gave it.
    """
    once = summarise(values[:, :m], request)
    if not request.sigma:
        return once
    values = values[:, order < m]
    order = order[order < m]
    draws = np.bincount(order)
    means = np.array([np.bincount(order, row) / draws for row in values])
    squares = np.array([np.bincount(order, row**2) for row in values - means[:, order]])
    repeated = draws > 1
    variances = squares[:, repeated] / (draws[repeated] - 1)
    # A point with one draw shows no variance, so it is given the mean of the others'.
    from_repeated = (variances / draws[repeated]).sum(1)
    from_single = variances.mean(1) * (m - repeated.sum())
    risk_error, gradient_error = np.sqrt((from_repeated + from_single) / m**2)
    averaged = None
    if m < request.averaged_below:
        averaged = pack(values[0], request.bins_per_octave, 1 / draws[order], request.octaves)
    return once.replace(
        averaged=averaged,
        gradient=means[1].mean(),
        risk_error=risk_error,
        gradient_error=gradient_error,
        single_draw_error=np.sqrt(variances[0].mean() / m),
    )
