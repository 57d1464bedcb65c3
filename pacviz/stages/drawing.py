"""The stages that evaluate a network on a grid, for pictures. Values outside the domain are NaN."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.networks import measure
from pacviz.networks.device import Noise
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import exact_values, grid
from pacviz.records.statistics import Maps, Spread
from pacviz.stages.bench import Bench, Loaded
from pacviz.stages.requests import DrawMaps, DrawSpread


def draw_maps(request: DrawMaps, bench: Bench) -> Maps:
    problem, loaded = request.problem, Loaded(request, bench, request.posterior, request.sigma)
    points = grid(problem, request.shape)
    predicted = measure.fields(loaded.network, loaded.centre, points)[0]
    predicted[:, ~problem.domain.contains(points)] = np.nan

    def residual(loss: Loss) -> Floats:
        values = measure.residuals(loss, loaded.centre, points)[0] / loss.unit
        return np.where(loss.equation.holds_at(points), values, np.nan)

    def stored(values: Floats) -> Floats:
        return values.reshape(-1, *request.shape).astype(np.float32)

    residuals = [residual(Loss(equation, loaded.network)) for equation in problem.equations if equation.interior]
    return Maps(
        predicted=stored(request.prior.scaling.raw(predicted)),
        error=stored(predicted - exact_values(problem, points)) if request.solution else None,
        residual=stored(np.array(residuals)),
    )


def draw_spread(request: DrawSpread, bench: Bench) -> Spread:
    loaded = Loaded(request, bench, request.posterior, request.sigma)
    centre, points = loaded.centre, grid(request.problem, request.shape)
    noise = Noise(bench.device, request.seed, "spread").normal(request.draws, centre.shape[1], dtype=centre.dtype)
    spread = measure.fields(loaded.network, centre + request.sigma * noise, points).std(0, ddof=1)
    shown = request.problem.domain.contains(points)
    largest = float(spread[:, shown].max(initial=0)) or 1.0
    relative = np.where(shown, spread / largest, np.nan).reshape(-1, *request.shape)
    # Fields in different units can lie further apart than half precision reaches.
    return Spread(largest=largest, relative=relative.astype(np.float16 if len(spread) == 1 else np.float32))
