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
    """The fields, errors and residuals of the network without weight noise, at one value of any unknowns."""
    problem = request.problem
    loaded = Loaded(request, context, request.posterior, request.sigma)
    points = on_grid(problem, grid(problem, request.shape), centre(problem, request.coefficients))
    predicted = loaded.fields(points)
    predicted[:, ~problem.domain.contains(points)] = np.nan

    def residual(loss: Loss) -> Floats:
        values = measure.residuals(loss, loaded.centre, points)[0] / loss.unit  # back in the equation's own units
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
    """Each field's standard deviation over draws of both the weight noise and any unknowns."""
    problem = request.problem
    loaded = Loaded(request, context, request.posterior, request.sigma)
    points = grid(problem, request.shape)

    def deviations(sigma: float) -> Floats:
        """Each draw's distance from the mean of all, as (field, draw and point)."""
        noise = Noise(context.device, request.seed, "spread")
        offsets = noise.normal(request.draws, request.prior.network.size, dtype=torch.float32)
        coefficients = draw(problem, request.coefficients, request.draws, stream("spread"))
        middle = loaded.centre_at(sigma)
        fields = []
        for offset, values in zip(offsets, coefficients, strict=True):  # one at a time, since a network may be large
            weights = middle + sigma * offset.to(middle.dtype)
            fields.append(measure.fields(loaded.network, weights, on_grid(problem, points, values))[0])
        return np.hstack(fields - np.mean(fields, axis=0))

    found = context.curves(request)["deviations"].at(request.sigma, deviations)
    spread = found.reshape(-1, request.draws, len(points)).std(1, ddof=1)
    inside = problem.domain.contains(points)
    largest = float(spread[:, inside].max(initial=0)) or 1.0
    relative = np.where(inside, spread / largest, np.nan).reshape(-1, *request.shape)
    # All fields are divided by one `largest`, so in half precision a field in smaller units could round to 0.
    return Spread(largest=largest, relative=relative.astype(np.float16 if len(spread) == 1 else np.float32))
