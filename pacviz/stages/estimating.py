"""The stages that estimate a problem's unknowns by least squares, and that train a network at given values of them.

An unknown's value is a position from 0 to 1 in its range until it goes into a record.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy  # which loads its parts when they are first used

from pacviz.accuracy.residuals import with_values
from pacviz.bounds.sign_flips import Linearised, SignFlips
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import spread_over
from pacviz.experiments.observations import field_rows
from pacviz.experiments.splits import Split
from pacviz.problems.classical import classical_solution
from pacviz.problems.expressions import bind
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import sample, stream
from pacviz.records.estimation import BAND_LEVELS, LEVELS, Estimation
from pacviz.records.weights import Prior
from pacviz.stages.context import Context
from pacviz.stages.forward_models import Corrected, Model, Solutions, Solver, Trained, with_slopes
from pacviz.stages.grids import FAN_LINES
from pacviz.stages.least_squares import TOLERANCE, Misfit
from pacviz.stages.progress import Progress
from pacviz.stages.requests import EstimateUnknowns, OnPrior, TrainAtNode, TrainAtValues, TrainPrior
from pacviz.stages.solution_samples import lines, most_varied
from pacviz.stages.weight_training import train_prior

_MOST_STARTS = 4
_ROWS_FOR_SEARCH = 2_000
_SEARCH_TOLERANCE = 1e-4  # of the solver and of a descent, while minima are compared
_MOST_CORRECTIONS = 5  # of a network, each around the last estimate
_SETTLED = 1e-3  # a move of the estimate after which another correction would change nothing
_MOST_WEIGHTINGS = 4
_UNEQUAL_NOISE = 3  # the ratio of the fields' noises from which their errors are weighted
_DISTANCES = np.array([0, 1, 2, 4, 8, 16, np.inf])  # along a path, as multiples of the estimate's typical error
_RIVAL_LEVEL = 0.05  # the δ at which a second minimum is named
_STEPS = 101  # of the line that is drawn
_SHOWN_ROWS = 300
_NEAR = 0.25  # the share of the rows that count as near the line


def _solver_for(problem: Problem) -> Solver | None:
    """The classical solver, if the problem is an ODE that it solves somewhere in the ranges."""
    tries = (problem.domain.values(position)[None] for position in (0.5, 0.25, 0.75, 0, 1))
    is_solved = (classical_solution(problem, values, _SEARCH_TOLERANCE) for values in tries)
    return Solver(problem) if len(problem.coordinates) == 1 and any(is_solved) else None


def _squares(fit: Linearised) -> float:
    return float((fit.errors**2).sum())


def _noise(misfit: Misfit, fit: Linearised) -> Floats:
    """Each measured field's root-mean-square misfit in its own units, or NaN if the fit leaves it no spare row."""
    spare = np.isfinite(misfit.labels).sum(1) - (fit.whitened**2).sum((0, 2))
    return np.sqrt((fit.errors**2).sum(1) / np.where(spare > 0.5, spare, np.nan)) * misfit.units


def _weighted_fit(misfit: Misfit, start: Floats, tolerance: float) -> tuple[Misfit, Linearised]:
    """Plain least squares, unless the fields' noises are so unequal that the noisiest would drown the others."""
    fit = misfit.descend(start, tolerance)
    for done in range(_MOST_WEIGHTINGS if len(misfit.fields) > 1 else 0):
        noise = _noise(misfit, fit)
        noise = np.where(noise > 0, noise, misfit.units)
        units = noise if noise.max() > _UNEQUAL_NOISE * noise.min() else np.ones(len(noise))
        if done and np.allclose(units, misfit.units, rtol=0.1, atol=0):
            break
        misfit = replace(misfit, units=units)
        fit = misfit.descend(fit.position, tolerance)
    return misfit, fit


def _minima(misfit: Misfit, unknowns: int) -> list[Floats]:
    """The positions of a few minima, the best first."""
    some = misfit.some(_ROWS_FOR_SEARCH)
    fits = [some.descend(start, _SEARCH_TOLERANCE) for start in some.starts(unknowns)[:_MOST_STARTS]]
    return [fit.position for fit in sorted(fits, key=_squares)]


def _fit_solver(solver: Solver, rows: Floats, measured: tuple[str, ...]) -> tuple[Misfit, Linearised, list[Floats]]:
    """The weighted misfit, the best fit, and the positions of other minima."""
    problem = solver.problem
    misfit = Misfit.of(Solver(problem, _SEARCH_TOLERANCE), problem, rows, measured)
    best, *others = _minima(misfit, len(problem.unknowns))
    misfit, fit = _weighted_fit(misfit, best, _SEARCH_TOLERANCE)
    misfit = replace(misfit, model=solver)
    return misfit, misfit.descend(fit.position), others


def _fit_network(
    request: OnPrior[Estimation], context: Context, rows: Floats, measured: tuple[str, ...], is_open: bool
) -> tuple[Misfit, Linearised, list[Floats]]:
    """The same with a corrected network. `is_open` says that the labels may have to stand in for conditions."""
    problem = request.problem
    trained = Trained(request, context)
    misfit = Misfit.of(trained, problem, rows, measured)
    if request.prior.coefficients:
        best, others = problem.domain.positions(np.array(request.prior.coefficients)).clip(0, 1), []
    else:
        best, *others = _minima(misfit, len(problem.unknowns))
    labels = field_rows(rows, len(problem.coordinates), measured) if is_open else {}
    for _ in range(_MOST_CORRECTIONS):
        misfit, fit = _weighted_fit(replace(misfit, model=Corrected(trained, best, labels)), best, TOLERANCE)
        move, best = abs(fit.position - best).max(), fit.position
        if move < _SETTLED:
            break
    return misfit, fit, others


def _groups(problem: Problem, places: Floats) -> Floats:
    """Each row's group, from 0. Rows at one place in space may share a sensor's offset, and so share a group."""
    in_space = places[:, : problem.domain.time]
    return np.unique(in_space, axis=0, return_inverse=True)[1].ravel() if in_space.size else np.arange(len(places))


def _follow(misfit: Misfit, fit: Linearised, flips: SignFlips, line: Floats) -> tuple[Floats, Floats]:
    """Tests the true solutions along straight paths from the estimate, which the linearised ones may flatter.

    The paths run both ways towards each unknown's extreme in the linearised set, and along each whitened axis.

    Returns:
        Where the set ends on each path, as (level, path, unknown), and the band on the line at `BAND_LEVELS`.
    """
    unknowns = len(fit.position)
    towards_extremes = fit.axes @ fit.axes.T / np.linalg.norm(fit.axes, axis=1, keepdims=True)
    one_way = np.vstack([towards_extremes, fit.axes.T]) if unknowns > 1 else towards_extremes
    typical = np.median(np.linalg.norm(flips.sums(fit.scores(fit.errors)), axis=1)) + np.finfo(float).tiny
    directions = np.vstack([one_way, -one_way])
    # A path ends where the unknown that moves fastest along it has crossed its range.
    to_edges = np.where(directions > 0, 1 - fit.position, fit.position) / np.fmax(abs(directions), 1e-300)
    longest = to_edges[np.arange(len(directions)), abs(directions).argmax(1)]
    distances = np.minimum(typical * _DISTANCES, longest[:, None])  # (path, step)
    positions = (fit.position + distances[..., None] * directions[:, None]).clip(0, 1)
    reaches = []
    curves = []
    for paths in misfit.batches(np.arange(len(directions)), len(_DISTANCES)):
        solutions = misfit.model.solve(positions[paths].reshape(-1, unknowns))
        errors = np.split(misfit.errors_of(solutions), len(paths))
        reaches += [flips.reach(distances[path], fit.scores(own)) for path, own in zip(paths, errors, strict=True)]
        curves += np.split(solutions(line), len(paths))

    changes = []
    for along_path, reach, own in zip(distances, reaches, curves, strict=True):
        steps = np.interp(reach[np.searchsorted(LEVELS, BAND_LEVELS)], along_path, np.arange(len(own)))
        changes.append(scipy.interpolate.interp1d(np.arange(len(own)), own - own[0], axis=0)(steps))
    seen = np.concatenate(curves)
    # Changes along the axes add in quadrature, which is exact for a ball and a linear model.
    on_axes = np.nan_to_num(np.reshape(changes, (2, -1, *changes[0].shape))[:, -unknowns:])
    fall = np.linalg.norm(on_axes.min(0).clip(max=0), axis=0)
    rise = np.linalg.norm(on_axes.max(0).clip(min=0), axis=0)
    band = (seen[0] + np.stack([-fall, rise], 1)).clip(np.fmin.reduce(seen), np.fmax.reduce(seen))
    return fit.position + np.transpose(reaches)[..., None] * directions, band


def _rivals(misfit: Misfit, fit: Linearised, others: list[Floats], box: Floats) -> list[tuple[Linearised, float]]:
    """Other minima outside the best one's box, each with the δ below which an F-test cannot tell it from the best."""
    low, high = box[np.searchsorted(LEVELS, _RIVAL_LEVEL)]
    unknowns = len(low)
    found = []
    for other in others:
        if ((other < low) | (other > high)).any():
            rival = misfit.descend(other, _SEARCH_TOLERANCE)
            excess = (_squares(rival) / (_squares(fit) or np.finfo(float).tiny) - 1) * fit.spare / unknowns
            if ((rival.position < low) | (rival.position > high)).any():
                found.append((rival, float(scipy.special.fdtrc(unknowns, fit.spare, max(excess, 0)))))
    return found


class ConfidenceSet(NamedTuple):
    """In positions, and otherwise as in `Estimation`."""

    ends: Floats  # (level, 2, unknown)
    bands: Floats
    rival: Floats | None
    groups: int


def confidence_set(
    problem: Problem, misfit: Misfit, fit: Linearised, others: list[Floats], line: Floats
) -> ConfidenceSet:
    """What sign flips allow around the best fit and around any `others` as good, widened by the model's own error."""
    groups = _groups(problem, misfit.places)
    flips = SignFlips(groups)
    box = flips.box(fit)
    on_paths, bands = _follow(misfit, fit, flips, line)
    rivals = _rivals(misfit, fit, others, box)
    around = [np.where(LEVELS[:, None, None] < level, flips.box(rival), fit.position) for rival, level in rivals]
    held = np.concatenate([box, on_paths, *around], 1)
    allowance = fit.shift(misfit.model.error(fit.position, misfit.places)[misfit.fields] / misfit.units[:, None])
    ends = np.stack([held.min(1) - allowance, held.max(1) + allowance], 1)
    named = next((rival.position for rival, level in rivals if level > _RIVAL_LEVEL), None)
    return ConfidenceSet(ends, bands, named, int(groups.max()) + 1)


def _network_error(request: EstimateUnknowns, context: Context, at_estimate: Solutions, position: Floats) -> float:
    points = sample(request.problem, 2_000, "estimate")
    (solution,) = at_estimate(points)
    (network,) = Trained(request, context).solve(position[None])(points)
    variations = solution.std(1) + 1e-9 * abs(solution).max(1) + np.finfo(float).tiny
    return float((np.sqrt(((network - solution) ** 2).mean(1)) / variations).max())


def _through(request: EstimateUnknowns, model: Model, places: Floats) -> Floats:
    """The other coordinates of the line that is drawn: that on which the unknowns move the solution most."""
    problem = request.problem
    if len(problem.coordinates) == 1:
        return np.empty(0)
    places = request.pool.places(DATA) if request.pool else places[:FAN_LINES]
    across_ranges = model.solve(problem.domain.positions(spread_over(problem, 8, stream("fan"), corners=False)))
    units = np.array(request.prior.scaling.amplitudes)
    return most_varied(problem, places[:, : len(problem.coordinates) - 1], across_ranges, units)[1]


def _shown_rows(problem: Problem, misfit: Misfit, at_estimate: Solutions, through: Floats) -> dict[str, Any]:
    """The fields of an `Estimation` that hold some of the rows."""
    shown = misfit.some(_SHOWN_ROWS)
    on_line = np.column_stack([np.tile(through, (len(shown.places), 1)), shown.places[:, -1]])
    fitted, fitted_on_line = (at_estimate(points)[0, misfit.fields] for points in (shown.places, on_line))
    distances = np.linalg.norm((shown.places - on_line) / problem.domain.widths, axis=1)
    return {
        "places": shown.places,
        "observed": shown.labels,
        "fitted": fitted,
        "moved": shown.labels - fitted + fitted_on_line,
        "near": (distances <= np.quantile(distances, _NEAR)) & problem.domain.contains(on_line),
    }


@np.errstate(over="ignore")
def estimate_unknowns(request: EstimateUnknowns, context: Context) -> Estimation:
    """The unknowns' estimate and intervals, the noise, and a picture of the fit."""
    context.report(Progress(stage="Estimating the unknowns"))
    problem = request.problem
    domain = problem.domain
    source = request.rows
    rows, measured = (
        (source.places(DATA), source.measured) if isinstance(source, Split) else (source.rows, source.fields)
    )
    if solver := _solver_for(problem):
        misfit, fit, others = _fit_solver(solver, rows, measured)
    else:
        misfit, fit, others = _fit_network(request, context, rows, measured, request.is_open)

    through = _through(request, Trained(request, context) if request.family else misfit.model, misfit.places)
    line = lines(problem, through[None], _STEPS)
    found = confidence_set(problem, misfit, fit, others, line)
    at_estimate = misfit.model.solve(fit.position[None])
    inside = np.where(domain.contains(line), 1, np.nan)
    noise = zip(measured, _noise(misfit, fit).tolist(), strict=True)
    return Estimation(
        values=tuple(domain.values(fit.position)),
        standard_errors=tuple(fit.standard_errors(with_slopes(domain.values, fit.position)[1].diagonal())),
        inflation=tuple(fit.inflation),
        ends=domain.values(found.ends).swapaxes(1, 2),
        rival=None if found.rival is None else tuple(domain.values(found.rival)),
        rows=len(rows),
        groups=found.groups,
        noise={name: level for name, level in noise if math.isfinite(level)},
        is_weighted=len(set(misfit.units)) > 1,
        by_solver=bool(solver),
        network_error=_network_error(request, context, at_estimate, fit.position),
        through=tuple(through),
        along=line[:, -1],
        curves=at_estimate(line)[0] * inside,
        bands=(found.bands * inside).astype(np.float32),
        measured=measured,
        **_shown_rows(problem, misfit, at_estimate, through),
    )


def _train_at(request: TrainPrior, values: Floats, context: Context, title: str) -> Prior:
    """A network for the equations with these numbers in them. It sees no label, and nothing else of the unknowns."""
    named = dict(zip(request.problem.unknowns, values.tolist(), strict=True))
    emphasis = {name: bind(weight, named) for name, weight in request.problem.emphasis.items()}
    problem = replace(with_values(request.problem, named), emphasis=emphasis)
    fixed = replace(request, problem=problem, points=replace(request.points, problem=problem, labels=0))
    return train_prior(fixed, context, title).replace(coefficients=tuple(named.values()))


def train_at_values(request: TrainAtValues, context: Context) -> Prior:
    return _train_at(request, np.array(request.values), context, "Training a network at the estimate")


def train_at_node(request: TrainAtNode, context: Context) -> Prior:
    """The network at the node that is nearest to the sample's best fit."""
    context.report(Progress(stage="Learning the unknowns"))
    problem = request.problem
    sample = request.sample
    observed = (sample.places(DATA), sample.measured)
    if solver := _solver_for(problem):
        _, fit, _ = _fit_solver(solver, *observed)
    else:
        # Another seed gives other physics points, since the node may not depend on those that are bounded.
        jointly = replace(request.start, points=replace(sample, seed=sample.seed + 1, size=request.points.size))
        # The sample may be waiting to certify, and the bounds pay only for the node. So no loss or picture is shown.
        unwatched = Context(context.device, lambda step: context.report(step.replace(curve=None, preview=None)))
        start = train_prior(jointly, unwatched, "Fitting the unknowns with a network")
        _, fit, _ = _fit_network(OnPrior(problem, start), context, *observed, is_open=False)
    cells = np.minimum(np.floor(fit.position * request.nodes), request.nodes - 1)
    return _train_at(request, problem.domain.values((cells + 0.5) / request.nodes), context, "Training the prior")
