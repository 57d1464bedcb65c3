"""The stages that see the calibration split."""

import math
from functools import cache

import numpy as np
from torch import Tensor

from pacviz.bounds.constants import summarise_probes
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import beside, draw, spread_over
from pacviz.networks import measure
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import stream
from pacviz.records.statistics import Calibration, DefaultSigma, Probes
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Calibrate, ChooseSigma, Probe, Recheck
from pacviz.stages.summaries import summarise


def choose_sigma(request: ChooseSigma, context: Context) -> DefaultSigma:
    """The largest step at which noise at most doubles the physics risk, or else the lowest."""
    loaded, split = Loaded(request, context), request.points
    context.report(Progress(stage="Choosing σ"))
    pairs = [(loaded.loss(split, name), split.points(name)) for name in split.losses]

    def risk(sigma: float) -> float:
        draws = (split.seed, "calibration")
        return sum(measure.under_noise(loss, loaded.centre, sigma, at, draws, False)[0].mean() for loss, at in pairs)

    ladder, middle = request.ladder, request.ladder[len(request.ladder) // 2]
    noiseless, noisy = side_by_side(loaded.network, risk, [0, middle])
    limit = request.most_risk * noiseless
    # Noise adds about σ² times a constant, which says where to start looking.
    step = max(sum(noiseless + (noisy - noiseless) * (sigma / middle) ** 2 <= limit for sigma in ladder) - 1, 0)

    @cache
    def allowed(k: int) -> bool:
        return k == 0 or (k < len(ladder) and risk(ladder[k]) <= limit)

    while True:
        here, above = side_by_side(loaded.network, allowed, [step, step + 1])
        if here and not above:
            return DefaultSigma(sigma=ladder[step])
        step += 1 if here else -1


def calibrate(request: Calibrate, context: Context) -> Calibration:
    loaded, split, sigma, losses = Loaded(request, context), request.points, request.sigma, {}
    context.report(Progress(stage="Calibrating"))

    def measured(loss: Loss) -> Floats:
        draws = (split.seed, "calibration")
        return measure.under_noise(loss, loaded.centre, sigma, split.points(loss.name), draws, bool(sigma))

    found = side_by_side(loaded.network, measured, [loaded.loss(split, name) for name in split.losses])
    for name, values in zip(split.losses, found, strict=True):
        if np.isfinite(values).all():
            losses[name] = summarise(values, request)
    return Calibration(losses=losses, broken=[name for name in split.losses if name not in losses])


def _offsets(request: Probe | Recheck, loaded: Loaded, purpose: str, count: int) -> Tensor:
    """Random directions, at the distance σ√n of a draw. They are the same at every σ."""
    size = request.prior.network.size
    directions = stream(purpose, request.points.seed).standard_normal((count, size))
    radius = request.sigma * math.sqrt(size)
    return loaded.network.tensor(radius * directions / np.linalg.norm(directions, axis=1)[:, None])


def _summarised(request: Probe | Recheck, loaded: Loaded, offsets: Tensor, values: Floats, curves: bool) -> Probes:
    """A probe is one hypothesis: an offset, and a row of `values` for any unknowns."""
    split, radius = request.points, request.sigma * math.sqrt(request.prior.network.size)
    jobs, weights = [], loaded.centre + offsets
    # On a CPU one network at a time keeps the matrix products large. A GPU wants few launches.
    together = loaded.network.device.type == "cuda" and not request.family
    groups = [(weights, values[0])] if together else list(zip(weights.split(1), values, strict=True))
    for name in split.losses:
        # Copies of one point could differ by rounding, which would be a variance with no gradient to bound it.
        loss, places = (
            loaded.loss(split, name),
            split.places(name)[: 1 if name in request.problem.at_points else request.count],
        )
        jobs += [(loss, group, beside(places, at)) for group, at in groups]
    parts = side_by_side(loaded.network, lambda job: measure.losses_and_gradients(*job), jobs)
    measured = [np.concatenate(parts[k : k + len(groups)], axis=1) for k in range(0, len(parts), len(groups))]
    losses, gradients = ([pair[row] for pair in measured] for row in (0, 1))
    return summarise_probes(losses, gradients, radius, request.grids, curves)


def probe(request: Probe, context: Context) -> Probes:
    loaded = Loaded(request, context)
    context.report(Progress(stage="Probing around the prior"))
    split, rng = request.points, stream("probed coefficients", request.points.seed, request.sigma)
    if request.family:
        values = spread_over(request.problem, request.directions, rng, corners=not request.sigma)
    else:
        values = draw(request.problem, split.coefficients, request.directions if request.sigma else 1, rng)
    return _summarised(request, loaded, _offsets(request, loaded, "probes", len(values)), values, curves=True)


def recheck(request: Recheck, context: Context) -> Probes:
    loaded = Loaded(request, context, request.posterior, request.sigma)
    context.report(Progress(stage="Checking the constants again"))
    offsets = _offsets(request, loaded, f"recheck {bool(request.posterior)}", request.directions)
    if request.posterior:
        offsets[0] = 0
    rng = stream("rechecked coefficients", request.points.seed)
    values = draw(request.problem, request.points.coefficients, request.directions, rng)
    return _summarised(request, loaded, offsets, values, curves=False)
