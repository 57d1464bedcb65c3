"""The stages that measure the prior under weight noise on the calibration split."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.splits import Split
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.records.statistics import Calibration, DefaultSigma
from pacviz.stages.context import Context, Loaded
from pacviz.stages.interpolation import Curve
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Calibrate, ChooseSigma
from pacviz.stages.summaries import summarise


def _under_noise(
    loaded: Loaded, curves: Mapping[Hashable, Curve], split: Split, sigma: float, with_gradient: bool
) -> dict[str, Floats]:
    """What `measure.under_noise` gives for each loss, by name."""

    def measured(loss: Loss) -> Floats:
        points = partial(split.points, loss.name)
        return loaded.under_noise(curves[loss.name], sigma, loss, points, (split.seed, "calibration"), with_gradient)

    losses = loaded.losses(split)
    return dict(zip(losses, side_by_side(loaded.network, measured, losses.values()), strict=True))


def choose_sigma(request: ChooseSigma, context: Context) -> DefaultSigma:
    """The largest σ of the ladder at which noise at most doubles the physics risk, or else the lowest."""
    context.report(Progress(stage="Choosing σ"))
    loaded = Loaded(request, context)
    curves: dict[Hashable, Curve] = defaultdict(Curve)

    def risk(sigma: float) -> float:
        found = _under_noise(loaded, curves, request.points, sigma, with_gradient=False)
        return sum(losses.mean() for losses, _ in found.values())

    limit = request.most_risk * risk(0)
    ladder = request.ladder
    # Trying the low end first often settles it, and otherwise lets the search interpolate.
    if len(ladder) == 1 or not risk(ladder[1]) <= limit:
        return DefaultSigma(sigma=ladder[0])
    first_too_large = bisect_left(ladder, True, lo=2, key=lambda sigma: not risk(sigma) <= limit)
    return DefaultSigma(sigma=ladder[first_too_large - 1])


def calibrate(request: Calibrate, context: Context) -> Calibration:
    context.report(Progress(stage="Calibrating"))
    sigma = request.sigma
    curves: Mapping[Hashable, Curve] = context.curves(request) if request.roughly else defaultdict(Curve)
    found = _under_noise(Loaded(request, context), curves, request.points, sigma, bool(sigma))
    summaries = {name: summarise(values, request) for name, values in found.items() if np.isfinite(values).all()}
    return Calibration(losses=summaries, broken=[name for name in found if name not in summaries])
