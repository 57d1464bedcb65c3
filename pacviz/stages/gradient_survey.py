"""The steepest gradient in many directions around the prior, as in the paper's Fig. 4."""

import math

import numpy as np

from pacviz.experiments.coefficients import beside, draw, spread_over
from pacviz.networks import measure
from pacviz.problems.sampling import stream
from pacviz.records.statistics import Steepest
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import ProbeFurther


def probe_further(request: ProbeFurther, context: Context) -> Steepest:
    """The directions, and the value of any unknowns in each, are the same at every σ."""
    loaded, split, problem, size = Loaded(request, context), request.points, request.problem, request.prior.network.size
    rng, largest = stream("further probes", split.seed), []
    if request.family:
        values = spread_over(problem, request.directions, rng, corners=False)
    else:
        values = draw(problem, split.coefficients, request.directions, rng)
    losses = [
        (loaded.loss(split, name), split.places(name)[: 1 if name in problem.at_points else request.count])
        for name in split.losses
    ]
    for done, at in enumerate(values):
        context.report(Progress(stage="Probing in further directions", done=done, total=request.directions))
        direction = rng.standard_normal(size)
        offset = request.sigma * math.sqrt(size) * direction / np.linalg.norm(direction)
        weights = loaded.centre + loaded.network.tensor(offset)
        largest.append(
            [measure.losses_and_gradients(loss, weights, beside(places, at))[1].max() for loss, places in losses]
        )
    return Steepest(largest=np.array(largest).T)
