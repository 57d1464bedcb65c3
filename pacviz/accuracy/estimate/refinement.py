"""Trials with finer and finer splines, whose cells shrink where residual is left, until a budget of work is spent."""

from collections.abc import Iterator
from math import prod

import numpy as np

from pacviz.accuracy.estimate.collocation import Sampled, Terms, read_terms, risks_of, sample_on, values_of
from pacviz.accuracy.estimate.least_squares import TooWideError
from pacviz.accuracy.estimate.levels import gauge_equations
from pacviz.accuracy.estimate.newton import Newton, System
from pacviz.accuracy.estimate.ordering import best_layers, unknowns
from pacviz.accuracy.estimate.splines import Splines
from pacviz.accuracy.estimate.verdict import MOST_DRIFT, Trial
from pacviz.accuracy.residuals import Jets
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import grid

# By number of coordinates.
_DEGREES = (7, 5, 4, 3)
_FIRST_CELLS = (96, 16, 6, 2)
_GROWTH = (2.0, 2.2, 2.0, 1.6)  # of the number of basis functions, from one trial to the next

BUDGET = 4.0  # of work, whose unit is about a second of one core. It is counted and not timed, so results repeat
_MOST_TRIALS = 7
_MOST_STEPS = 12  # in one trial
_CONDITION_WEIGHT = 10.0  # a condition's residual passes straight into the error, and an interior one is smoothed
_PROBES = 4_096


def spline_trials(problem: Problem, amplitudes: Floats, network: Jets, survey: Floats) -> Iterator[Trial]:
    """Ever better trials. `survey` has uniform points of the domain."""
    splines = _first_splines(problem)
    growth = _GROWTH[len(problem.box) - 1]
    parts = [splines.function(np.zeros((len(amplitudes), prod(splines.shape))))]
    per_cell = _per_cell(problem)
    on_edges = max(per_cell, 4) if len(problem.box) == 2 else per_cell
    probes = survey[:_PROBES]
    levels = values_of(network, probes[:256]).mean(1)
    sizes: list[float] = []
    amplifications: list[float] = []
    budget = BUDGET
    for _ in range(_MOST_TRIALS):
        work = _work(problem, splines, per_cell)
        if work > budget:
            return
        equations = [
            sample_on(equation, splines.edges, per_cell if equation.interior else on_edges)
            for equation in (*problem.by_role, *gauge_equations(problem, survey[0]))
        ]
        if not all(len(sampled.points) for sampled in equations):  # a small region lies between the points
            splines = _finer(splines, [np.ones(len(edges) - 1) for edges in splines.edges], growth)
            continue
        terms = read_terms(network, equations)
        for own in terms[len(problem.equations) :]:  # a gauge holds the error at zero, and not the field
            own.update({term: 0 * values for term, values in own.items()})
        risks = risks_of(equations, terms)
        sizes = sizes or [_size_of(sampled, own, amplitudes) for sampled, own in zip(equations, terms, strict=True)]
        weights = [np.sqrt(sampled.weights) / size for sampled, size in zip(equations, sizes, strict=True)]
        whole_domain = sample_on(problem.losses[DATA], splines.edges, per_cell)
        solved_for = unknowns(problem, splines, whole_domain.points[:, : len(problem.box)])
        system = System(splines, solved_for, equations, terms, weights, amplitudes[:, None], probes)
        newton = Newton(system, parts)
        try:
            for _ in range(_MOST_STEPS):
                budget -= work
                if not newton.step() or budget < 4 * work:  # the next trial needs the rest
                    break
        except TooWideError:
            return
        unresolved = newton.unresolved(levels)
        fit = newton.fit(unresolved)
        if fit.is_singular and len(amplifications) > 1 and fit.amplification < MOST_DRIFT * max(amplifications):
            return  # the cells have become too small for the solver, through no fault of the equations
        amplifications.append(fit.amplification)
        yield Trial(newton.error(), risks, fit)
        parts = newton.parts
        shortfalls = [newton.leftover] if fit.follows_network else [newton.leftover, unresolved]
        splines = _finer(splines, _roughness(system, shortfalls), growth)
        del newton, system  # with the factor, which takes most of the memory


def _first_splines(problem: Problem) -> Splines:
    count = len(problem.box)
    orders = np.max([term.order for equation in problem.equations for term in equation.terms], axis=0)
    degrees = np.maximum(_DEGREES[count - 1], orders + (3 if count < 3 else 1))
    edges = [np.linspace(low, high, _FIRST_CELLS[count - 1] + 1) for low, high in problem.box]
    return Splines(tuple(edges), tuple(degrees.tolist()))


def _per_cell(problem: Problem) -> int:
    """How many Gauss points a cell has along each coordinate. A shape needs more, or the cells it cuts hold too few."""
    count = len(problem.box)
    if count == 1 or not problem.domain.inside:
        return 4 if count == 1 else 2
    share = problem.domain.contains(grid(problem, [round(4_096 ** (1 / count))] * count), axes=()).mean()
    return min(round(3 / max(share, 1e-3) ** (1 / count)), (10, 4, 3)[count - 2])


def _work(problem: Problem, splines: Splines, per_cell: int) -> float:
    """The cost of one step: to evaluate the network, to assemble the band, and to factorise it."""
    points = prod(per_cell * len(edges) for edges in splines.edges) / (per_cell - 1 if problem.domain.inside else 1)
    blocks = sum(len(equation.fields) for equation in problem.equations if equation.interior)
    entries = points * blocks * prod(degree + 1 for degree in splines.degrees)
    products = len(problem.fields) * prod(splines.shape) * best_layers(problem, splines).bandwidth ** 2
    return points / 3e5 + entries / 1e7 + products / 4e10


def _size_of(sampled: Sampled, terms: Terms, amplitudes: Floats) -> float:
    """What a residual is divided by: how far it moves when the fields change by their amplitudes across the domain."""
    deviations = sampled.equation.domain.widths / np.sqrt(12)
    size = sum(
        float(sampled.weights @ abs(slope) * amplitudes[term.field] / np.prod(deviations**term.order))
        for term, slope in sampled.slopes(terms).items()
    )
    return (size or 1.0) / (1 if sampled.equation.interior else _CONDITION_WEIGHT)


def _roughness(system: System, shortfalls: list[Floats]) -> list[Floats]:
    """For each cell along each coordinate, how much these vectors of residuals bend across it in that direction."""
    edges = system.splines.edges
    found = [np.zeros(len(each) - 1) for each in edges]
    starts = np.cumsum([len(weights) for weights in system.weights[:-1]], dtype=int)
    for shortfall in shortfalls:
        for sampled, own in zip(system.equations, np.split(shortfall / np.linalg.norm(shortfall), starts), strict=True):
            on_grid = np.full(sampled.kept.shape, np.nan)
            on_grid[sampled.kept] = own
            for position, (axis, line) in enumerate(zip(sampled.equation.axes, sampled.lines, strict=True)):
                if axis < len(edges):
                    bends = np.diff(np.moveaxis(on_grid, position, 0), 2, axis=0).reshape(len(line) - 2, -1)
                    found[axis] += np.histogram(line[1:-1], edges[axis], weights=np.nansum(bends**2, 1))[0]
    return [np.convolve(np.pad(each, 1, "edge"), [1, 2, 1], "valid") for each in found]


def _finer(splines: Splines, roughness: list[Floats], growth: float) -> Splines:
    """Splines with `growth` times as many functions. Every cell shrinks a little, and rough ones shrink most."""
    peak = max(each.max() for each in roughness) or 1.0
    needs = [(each / peak + 1e-12) ** 0.2 for each in roughness]
    for strength in 1.1 ** np.arange(1, 80):
        finer = splines.refined([np.clip(strength * need, 1.1, 4) for need in needs])
        if prod(finer.shape) >= growth * prod(splines.shape):
            break
    return finer
