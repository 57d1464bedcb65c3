"""The stages that evaluate a network on a grid, for pictures."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.networks import measure
from pacviz.networks.device import Noise
from pacviz.problems.sampling import exact_values, grid
from pacviz.records.statistics import Maps, Spread
from pacviz.stages.bench import Bench, Loaded
from pacviz.stages.requests import DrawMaps, DrawSpread


def draw_maps(request: DrawMaps, bench: Bench) -> Maps:
    problem, loaded = request.problem, Loaded(request, bench, request.posterior, request.sigma)
    points = grid(problem, request.shape)
    predicted = measure.fields(loaded.network, loaded.centre, points)[0]
    pde = loaded.loss(next(equation.name for equation in problem.equations if equation.interior))

    def stored(values: Floats) -> Floats:
        return values.reshape(-1, *request.shape).astype(np.float32)

    return Maps(
        predicted=stored(request.prior.scaling.raw(predicted)),
        error=stored(predicted - exact_values(problem, points)) if request.solution else None,
        residual=stored(measure.residuals(pde, loaded.centre, points) / pde.unit),
    )


def draw_spread(request: DrawSpread, bench: Bench) -> Spread:
    loaded = Loaded(request, bench, request.posterior, request.sigma)
    centre, points = loaded.centre, grid(request.problem, request.shape)
    noise = Noise(bench.device, request.seed, "spread").normal(request.draws, centre.shape[1], dtype=centre.dtype)
    spread = measure.fields(loaded.network, centre + request.sigma * noise, points).std(0, ddof=1)
    largest = float(spread.max()) or 1.0
    return Spread(largest=largest, relative=(spread / largest).reshape(-1, *request.shape).astype(np.float16))
