"""The stages that measure the prior under weight noise on the calibration split."""

from bisect import bisect_left

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.records.statistics import Calibration, DefaultSigma
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Calibrate, ChooseSigma
from pacviz.stages.summaries import summarise


def _under_noise(loaded: Loaded, split: Split, sigma: float, with_gradient: bool) -> dict[str, Floats]:
    """What `measure.under_noise` gives for each loss, by name."""

    def measured(loss: Loss) -> Floats:
        draws = (split.seed, "calibration")
        return measure.under_noise(loss, loaded.centre, sigma, split.points(loss.name), draws, with_gradient)

    losses = loaded.losses(split)
    return dict(zip(losses, side_by_side(loaded.network, measured, losses.values()), strict=True))


def choose_sigma(request: ChooseSigma, context: Context) -> DefaultSigma:
    """The largest σ of the ladder at which noise at most doubles the physics risk, or else the lowest."""
    context.report(Progress(stage="Choosing σ"))
    loaded = Loaded(request, context)

    def risk(sigma: float) -> float:
        return sum(losses.mean() for losses, _ in _under_noise(loaded, request.points, sigma, False).values())

    limit = request.most_risk * risk(0)
    first_too_large = bisect_left(request.ladder, True, lo=1, key=lambda sigma: not risk(sigma) <= limit)
    return DefaultSigma(sigma=request.ladder[first_too_large - 1])


def calibrate(request: Calibrate, context: Context) -> Calibration:
    context.report(Progress(stage="Calibrating"))
    found = _under_noise(Loaded(request, context), request.points, request.sigma, with_gradient=bool(request.sigma))
    summaries = {name: summarise(values, request) for name, values in found.items() if np.isfinite(values).all()}
    return Calibration(losses=summaries, broken=[name for name in found if name not in summaries])
