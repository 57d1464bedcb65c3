"""The stages that evaluate a network on a grid, for pictures. Values outside the domain are NaN."""

import numpy as np
import torch

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import centre, draw, on_grid
from pacviz.networks import measure
from pacviz.networks.device import Noise
from pacviz.networks.losses import Loss
from pacviz.problems.sampling import exact_values, grid, stream
from pacviz.records.statistics import Maps, Spread
from pacviz.stages.context import Context, Loaded
from pacviz.stages.requests import DrawMaps, DrawSpread


def draw_maps(request: DrawMaps, context: Context) -> Maps:
    problem, loaded = request.problem, Loaded(request, context, request.posterior, request.sigma)
    points = on_grid(problem, grid(problem, request.shape), centre(problem, request.coefficients))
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


def draw_spread(request: DrawSpread, context: Context) -> Spread:
    loaded = Loaded(request, context, request.posterior, request.sigma)
    problem, middle, points = request.problem, loaded.centre, grid(request.problem, request.shape)
    noise = Noise(context.device, request.seed, "spread").normal(request.draws, middle.shape[1], dtype=torch.float32)
    values = draw(problem, request.coefficients, request.draws, stream("spread"))
    fields = [  # one draw at a time, since a user's network may be large
        measure.fields(loaded.network, middle + request.sigma * offset.to(middle.dtype), on_grid(problem, points, at))
        for offset, at in zip(noise, values, strict=True)
    ]
    spread, shown = np.concatenate(fields).std(0, ddof=1), problem.domain.contains(points)
    largest = float(spread[:, shown].max(initial=0)) or 1.0
    relative = np.where(shown, spread / largest, np.nan).reshape(-1, *request.shape)
    # Fields in different units can lie further apart than half precision reaches.
    return Spread(largest=largest, relative=relative.astype(np.float16 if len(spread) == 1 else np.float32))
