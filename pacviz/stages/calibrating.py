"""The stages that measure the prior under weight noise on the calibration split."""

from functools import cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.networks import measure
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.records.statistics import Calibration, DefaultSigma
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Calibrate, ChooseSigma
from pacviz.stages.summaries import summarise


def choose_sigma(request: ChooseSigma, context: Context) -> DefaultSigma:
    """The largest σ of the ladder at which noise at most doubles the physics risk, or else the lowest."""
    context.report(Progress(stage="Choosing σ"))
    loaded = Loaded(request, context)
    split = request.points
    ladder = request.ladder
    losses = [(loaded.loss(split, name), split.points(name)) for name in split.losses]
    draws = (split.seed, "calibration")

    def risk(sigma: float) -> float:
        measured = (measure.under_noise(loss, loaded.centre, sigma, points, draws, False) for loss, points in losses)
        return sum(values.mean() for values, _ in measured)

    middle = ladder[len(ladder) // 2]
    noiseless, noisy = side_by_side(loaded.network, risk, [0, middle])
    limit = request.most_risk * noiseless
    # Noise adds about σ² times a constant, which says where to start looking.
    expected_risks = [noiseless + (noisy - noiseless) * (sigma / middle) ** 2 for sigma in ladder]
    step = max(sum(expected <= limit for expected in expected_risks) - 1, 0)

    @cache
    def allowed(index: int) -> bool:
        return index == 0 or (index < len(ladder) and risk(ladder[index]) <= limit)

    while True:
        here, above = side_by_side(loaded.network, allowed, [step, step + 1])
        if here and not above:
            return DefaultSigma(sigma=ladder[step])
        step += 1 if here else -1


def calibrate(request: Calibrate, context: Context) -> Calibration:
    context.report(Progress(stage="Calibrating"))
    loaded = Loaded(request, context)
    split = request.points

    def measured(loss: Loss) -> Floats:
        points = split.points(loss.name)
        draws = (split.seed, "calibration")
        return measure.under_noise(loss, loaded.centre, request.sigma, points, draws, bool(request.sigma))

    found = side_by_side(loaded.network, measured, [loaded.loss(split, name) for name in split.losses])
    summaries = {}
    for name, values in zip(split.losses, found, strict=True):
        if np.isfinite(values).all():
            summaries[name] = summarise(values, request)
    return Calibration(losses=summaries, broken=[name for name in split.losses if name not in summaries])
