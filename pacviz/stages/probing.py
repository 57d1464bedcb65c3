"""The stages that measure networks near the prior on calibration points, from which the constants are estimated.

A probe is one such network: the centre moved in a random direction by σ√n, the typical length of a draw of n weights.
With unknown coefficients, each probe also has its own values of them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from pacviz.bounds.constants import join_probes, summarise_probes
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import beside, draw, spread_over
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.problems.problem import DATA
from pacviz.problems.sampling import stream
from pacviz.records.recheck import RecheckedProbes
from pacviz.records.statistics import Probes, Steepest
from pacviz.stages.context import Context, Loaded
from pacviz.stages.interpolation import Curve
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Probe, ProbeFurther, Recheck

NUMBERS_AT_ONCE = 2**23  # in one batch of probes, counting their weights and their losses point by point


def _probed_places(split: Split, count: int) -> dict[str, Floats]:
    # Copies of one point could differ by rounding, which would be a variance with no gradient to bound it.
    return {name: split.places(name)[: 1 if name in split.problem.at_points else count] for name in split.losses}


def _directions(
    request: Probe | ProbeFurther | Recheck, loaded: Loaded, count: int, rng: np.random.Generator
) -> Tensor:
    """The next `count` probes' distances from the centre in units of σ, as (probe, weight)."""
    size = request.prior.network.size
    normals = rng.standard_normal((count, size))
    return loaded.network.tensor(math.sqrt(size) * normals / np.linalg.norm(normals, axis=1)[:, None])


def _measure_probes(
    request: Probe | Recheck,
    loaded: Loaded,
    curves: Mapping[Hashable, Curve],
    places: dict[str, Floats],
    directions: Tensor,
    coefficients: Floats,
) -> Probes:
    """`directions` and `coefficients` have one row for each probe."""

    def measured(job: tuple[Loss, int]) -> Floats:
        loss, index = job

        def moved(sigma: float) -> Floats:
            weights = loaded.centre_at(sigma) + sigma * directions[index]
            return measure.signed(loss, weights, beside(places[loss.name], coefficients[index]), with_gradient=True)

        # At σ = 0, the probes that have the same unknowns are one network.
        unmoved = curves[loss.name, coefficients[index].tobytes()]
        rows = curves[loss.name, index].at(request.sigma, lambda sigma: moved(sigma) if sigma else unmoved.at(0, moved))
        return measure.squared(rows)

    count = len(directions)
    on_all_cores = partial(side_by_side, loaded.network)
    parts = on_all_cores(measured, itertools.product(loaded.losses(request.points).values(), range(count)))
    by_loss = [np.concatenate(parts[k : k + count], axis=1) for k in range(0, len(parts), count)]
    losses = [pair[0] for pair in by_loss]
    gradients = [pair[1] for pair in by_loss]
    radius = request.sigma * math.sqrt(request.prior.network.size)
    return summarise_probes(losses, gradients, radius, request.grids, isinstance(request, Probe), on_all_cores)


def probe(request: Probe, context: Context) -> Probes:
    """Measures probes around the prior. Their directions are the same at every σ."""
    context.report(Progress(stage="Probing around the prior"))
    loaded = Loaded(request, context)
    split = request.points
    rng = stream("probed coefficients", split.seed, request.sigma)
    if request.family:
        coefficients = spread_over(request.problem, request.directions, rng, corners=not request.sigma)
    else:
        coefficients = draw(request.problem, split.coefficients, request.directions if request.sigma else 1, rng)
    places = _probed_places(split, request.count)
    numbers_per_probe = request.prior.network.size + sum(map(len, places.values()))
    batch_size = max(1, NUMBERS_AT_ONCE // numbers_per_probe)
    rng = stream("probes", split.seed)
    # Only the same probes form curves over σ, and only if they all fit in memory.
    are_curves = request.roughly and not request.family and len(coefficients) <= batch_size
    batches = []
    for first in range(0, len(coefficients), batch_size):
        batch = coefficients[first : first + batch_size]
        curves: Mapping[Hashable, Curve] = context.curves(request) if are_curves else defaultdict(Curve)
        directions = _directions(request, loaded, len(batch), rng)
        batches.append(_measure_probes(request, loaded, curves, places, directions, batch))
    return join_probes(batches)


def _rechecked_places(split: Split, count: int) -> tuple[dict[str, Floats], list[str]]:
    """As many places as the probes had, and the losses for which the probes used none of them.

    Physics points cost nothing, so they are drawn further along the same stream. Labels are limited to the split's own:
    where it has too few new ones, the rest are made up with rows that the probes used.
    """
    longer = replace(split, size=2 * min(count, split.size))
    places = {}
    on_new_points = []
    for name, probed in _probed_places(split, count).items():
        rows = (split if name == DATA else longer).places(name)[: 2 * len(probed)]
        places[name] = rows[-len(probed) :]
        if len(rows) == 2 * len(probed):
            on_new_points.append(name)
    return places, on_new_points


def recheck(request: Recheck, context: Context) -> RecheckedProbes:
    """Measures probes in new directions and on new points. Around a posterior, the first is its centre."""
    context.report(Progress(stage="Checking the constants again"))
    loaded = Loaded(request, context, request.posterior, request.sigma)
    split = request.points
    rng = stream(f"recheck {bool(request.posterior)}", split.seed)
    directions = _directions(request, loaded, request.directions, rng)
    if request.posterior:
        directions[0] = 0
    rng = stream("rechecked coefficients", split.seed)
    coefficients = draw(request.problem, split.coefficients, request.directions, rng)
    places, on_new_points = _rechecked_places(split, request.count)
    probes = _measure_probes(request, loaded, context.curves(request), places, directions, coefficients)
    return RecheckedProbes(**dict(probes), on_new_points=tuple(on_new_points))


def probe_further(request: ProbeFurther, context: Context) -> Steepest:
    """Finds the steepest gradient in each of many more directions, as in the paper's Fig. 4."""
    loaded = Loaded(request, context)
    split = request.points
    rng = stream("further probes", split.seed)
    if request.family:
        coefficients = spread_over(request.problem, request.directions, rng, corners=False)
    else:
        coefficients = draw(request.problem, split.coefficients, request.directions, rng)
    places = _probed_places(split, request.count)
    losses = [(loss, places[name]) for name, loss in loaded.losses(split).items()]
    largest = []
    for done, values in enumerate(coefficients):
        context.report(Progress(stage="Probing in further directions", done=done, total=request.directions))
        weights = loaded.centre + request.sigma * _directions(request, loaded, 1, rng)
        measured = [measure.losses_and_gradients(loss, weights, beside(rows, values)) for loss, rows in losses]
        largest.append([gradients.max() for _, gradients in measured])
    return Steepest(largest=np.array(largest).T)
