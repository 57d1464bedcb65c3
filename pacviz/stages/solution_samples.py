"""The stage that draws the solutions which a prior and a posterior over unknown coefficients allow."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, at_each, spread_over
from pacviz.networks import measure
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import stream
from pacviz.records.solution_samples import Fan
from pacviz.stages.context import Context, Loaded
from pacviz.stages.requests import DrawFan

_TRIAL_STEPS = 9


def _lines(problem: Problem, through: Floats, steps: int) -> Floats:
    """Rows of coordinates, for each row of all but the last in turn."""
    along = np.linspace(*problem.box[-1], steps)
    return np.column_stack([np.repeat(through, steps, axis=0), np.tile(along, len(through))])


def _evenly(posterior: Coefficients, count: int) -> Floats:
    """At even steps of probability, which is steadier than drawing at random."""
    return posterior.values[np.searchsorted(posterior.shares.cumsum(), (np.arange(count) + 0.5) / count)]


def draw_fan(request: DrawFan, context: Context) -> Fan:
    problem, sample, loaded = request.problem, request.sample, Loaded(request, context)
    count, measured = len(problem.coordinates), [problem.fields.index(name) for name in sample.measured]

    def fields(points: Floats, values: Floats) -> Floats:
        """The measured ones, as (field, value, point)."""
        found = measure.fields(loaded.network, loaded.centre, at_each(points, values))[0][measured]
        return found.reshape(len(measured), len(values), len(points))

    # Only places are read of the pool, and it is the same for every m_d. So the line holds still.
    pool = request.pool.places(DATA)[:, : count - 1]
    from_prior = spread_over(problem, request.curves, stream("fan"), corners=False)
    trial = _lines(problem, pool, _TRIAL_STEPS)
    spreads = fields(trial, from_prior).std(1) * problem.domain.contains(trial)
    spreads = spreads.reshape(len(measured), len(pool), -1).sum(2)
    spreads /= np.array(request.prior.scaling.amplitudes)[measured, None]
    field, best = np.unravel_index(spreads.argmax(), spreads.shape)
    through, line = pool[best], _lines(problem, pool[best : best + 1], request.steps)

    def curves(values: Floats) -> Floats:
        return np.where(problem.domain.contains(line), fields(line, values)[field], np.nan).astype(np.float32)

    def distances(places: Floats) -> Floats:
        return np.linalg.norm((places - through) / np.diff(problem.box)[:-1, 0], axis=1)

    rows = sample.places(DATA)
    moved = np.column_stack([np.tile(through, (len(rows), 1)), rows[:, count - 1]])
    near = distances(rows[:, : count - 1]) <= np.quantile(distances(pool), request.nearest)
    is_measured = ~np.isnan(rows[:, count + field])
    kept = np.flatnonzero(is_measured & near & problem.domain.contains(moved))[: request.most_dots]
    values = rows[kept, count + field]
    if len(kept):
        there, here = (fields(at[kept, :count], request.posterior.mode[None])[field, 0] for at in (rows, moved))
        values = values + here - there
    return Fan(
        field=sample.measured[field],
        through=tuple(through.tolist()),
        prior=curves(from_prior),
        posterior=curves(_evenly(request.posterior, request.curves)),
        observations=np.column_stack([moved[kept, -1], values]),
    )
