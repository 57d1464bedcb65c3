"""The stage that draws the solutions which a prior and a posterior over unknown coefficients allow.

They are drawn along one line, which runs along the last coordinate. `through` holds the other coordinates.
"""

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, at_each, spread_over
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.records.solution_samples import Fan
from pacviz.stages.context import Context, Loaded
from pacviz.stages.forward_models import Solutions
from pacviz.stages.requests import DrawFan

_TRIAL_STEPS = 9  # along each line that might be chosen


def lines(problem: Problem, through: Floats, steps: int) -> Floats:
    """Rows of coordinates along one line after another, for each row of `through`."""
    along = np.linspace(*problem.box[-1], steps)
    return np.column_stack([np.repeat(through, steps, axis=0), np.tile(along, len(through))])


def _quantiles(posterior: Coefficients, count: int) -> Floats:
    """Values at even steps of probability, which is steadier than drawing at random."""
    return posterior.values[np.searchsorted(posterior.shares.cumsum(), (np.arange(count) + 0.5) / count)]


def _measured_fields(request: DrawFan, loaded: Loaded, points: Floats, unknowns: Floats) -> Floats:
    """The measured fields as (field, row of `unknowns`, point)."""
    return loaded.fields(at_each(points, unknowns), request.sample.measured).reshape(-1, len(unknowns), len(points))


def most_varied(problem: Problem, candidates: Floats, fields_at: Solutions, units: Floats) -> tuple[int, Floats]:
    """The field that varies most between some cases, for its units, and the candidate line on which it does."""
    points = lines(problem, candidates, _TRIAL_STEPS)
    spreads = fields_at(points).std(0) * problem.domain.contains(points)
    by_line = spreads.reshape(len(units), len(candidates), -1).sum(2) / units[:, None]
    field, line = np.unravel_index(by_line.argmax(), by_line.shape)
    return int(field), candidates[line]


def _nearby_observations(request: DrawFan, loaded: Loaded, field: int, through: Floats, candidates: Floats) -> Floats:
    """Rows of the last coordinate and the field. Each is moved onto the line, and keeps its misfit."""
    problem = request.problem

    def distances(others: Floats) -> Floats:
        return np.linalg.norm((others - through) / np.diff(problem.box)[:-1, 0], axis=1)

    def best_solution(points: Floats) -> Floats:
        return _measured_fields(request, loaded, points, request.posterior.mode[None])[field, 0]

    places, labels = np.hsplit(request.sample.places(DATA), [len(problem.coordinates)])
    moved = np.column_stack([np.tile(through, (len(places), 1)), places[:, -1]])
    is_near = distances(places[:, :-1]) <= np.quantile(distances(candidates), request.nearest)
    is_measured = ~np.isnan(labels[:, field])
    shown = np.flatnonzero(is_measured & is_near & problem.domain.contains(moved))[: request.most_dots]
    values = labels[shown, field]
    if len(shown):
        values = values + best_solution(moved[shown]) - best_solution(places[shown])
    return np.column_stack([moved[shown, -1], values])


def draw_fan(request: DrawFan, context: Context) -> Fan:
    """One field's curves under the prior and the posterior over the unknowns, with the observations near them."""
    problem = request.problem
    loaded = Loaded(request, context)
    from_prior = spread_over(problem, request.curves, stream("fan"), corners=False)
    # No label of the pool is read, and it is the same for every m_d. So the line holds still.
    candidates = request.pool.places(DATA)[:, : len(problem.coordinates) - 1]
    units = np.array([request.prior.scaling.amplitudes[problem.fields.index(name)] for name in request.sample.measured])
    field, through = most_varied(
        problem, candidates, lambda points: _measured_fields(request, loaded, points, from_prior).swapaxes(0, 1), units
    )
    line = lines(problem, through[None], request.steps)

    def curves(unknowns: Floats) -> Floats:
        values = _measured_fields(request, loaded, line, unknowns)[field]
        return np.where(problem.domain.contains(line), values, np.nan).astype(np.float32)

    return Fan(
        field=request.sample.measured[field],
        through=tuple(through.tolist()),
        prior=curves(from_prior),
        posterior=curves(_quantiles(request.posterior, request.curves)),
        observations=_nearby_observations(request, loaded, field, through, candidates),
    )
