"""Trials with finer and finer splines, whose cells shrink where residual is left, until a budget of work is spent."""

from collections.abc import Iterator
from math import prod

import numpy as np
from scipy.interpolate import NdBSpline

from pacviz.accuracy.estimate.least_squares import TooWideError
from pacviz.accuracy.estimate.levels import gauge_equations
from pacviz.accuracy.estimate.newton import CONDITION_WEIGHT, Newton, slowest_axis
from pacviz.accuracy.estimate.residuals import Jets, Sampled, Terms, read_terms, risks_of, sample_on
from pacviz.accuracy.estimate.splines import Splines
from pacviz.accuracy.estimate.trial import Trial
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem

# By number of coordinates.
_DEGREES = (7, 5, 4, 3)
_FIRST_CELLS = (96, 16, 6, 2)
_GROWTH = (2.0, 2.2, 2.0, 1.8)  # of the number of unknowns, from one trial to the next
# Work is counted in about seconds of one core.
BUDGET = 4.0
_MOST_STEPS = 12
_MOST_TRIALS = 7
_PROBES = 4_096


def _first_splines(problem: Problem) -> Splines:
    count = len(problem.coordinates)
    orders = np.max([term.order for equation in problem.equations for term in equation.terms], axis=0)
    degrees = np.maximum(_DEGREES[count - 1], orders + (3 if count < 3 else 1))
    edges = [np.linspace(low, high, _FIRST_CELLS[count - 1] + 1) for low, high in problem.box]
    return Splines(tuple(edges), tuple(degrees.tolist()))


def _work(problem: Problem, splines: Splines) -> float:
    """The cost of one step: to factorise the band, and to assemble it."""
    band = slowest_axis(problem, splines)[2]
    points = prod(2 * len(edges) + 2 for edges in splines.edges)
    entries = points * prod(np.add(splines.degrees, 1)) * sum(len(e.fields) for e in problem.equations if e.interior)
    return float(0.005 + len(problem.fields) * prod(splines.shape) * band**2 / 4e10 + entries / 1e7 + points / 3e5)


def _size_of(sampled: Sampled, terms: Terms, amplitudes: Floats) -> float:
    """How far the residual moves when the fields change by their amplitudes across the domain."""
    deviations = sampled.equation.domain.widths / np.sqrt(12)
    return sum(
        float(sampled.weights @ abs(slope) * amplitudes[term.field] / np.prod(deviations**term.order))
        for term, slope in sampled.slopes(terms).items()
    )


def _roughness(newton: Newton) -> list[Floats]:
    """For each cell along each coordinate, how much the leftover residual varies across it in that direction."""
    edges = newton.splines.edges
    found = [np.zeros(len(each) - 1) for each in edges]
    ends = np.cumsum([len(weights) for weights in newton.weights])
    for sampled, leftover in zip(newton.equations, np.split(newton.leftover, ends[:-1]), strict=True):
        on_grid = np.full(sampled.kept.shape, np.nan)
        on_grid[sampled.kept] = leftover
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


def spline_trials(problem: Problem, amplitudes: Floats, network: Jets, survey: Floats) -> Iterator[Trial]:
    """Ever better trials."""
    count = len(problem.coordinates)
    gauges = gauge_equations(problem, survey[0])
    splines = _first_splines(problem)
    parts: list[NdBSpline] = []
    sizes: list[float] = []
    amplifications: list[float] = []
    budget = BUDGET
    for _ in range(_MOST_TRIALS):
        work = _work(problem, splines)
        if work > budget:
            return
        equations = [
            sample_on(equation, splines.edges, 2 if count > 2 or (count == 2 and equation.interior) else 4)
            for equation in (*problem.by_role, *gauges)
        ]
        if not all(len(sampled.points) for sampled in equations):  # a small region lies between the points
            splines = _finer(splines, [np.ones(len(edges) - 1) for edges in splines.edges], 2 * _GROWTH[count - 1])
            continue
        terms = read_terms(network, equations)
        for own in terms[len(problem.equations) :]:  # a gauge holds the error at zero, and not the field
            own.update({term: 0 * values for term, values in own.items()})
        risks = risks_of(equations, terms)
        sizes = sizes or [
            _size_of(sampled, own, amplitudes) or 1.0 for sampled, own in zip(equations, terms, strict=True)
        ]
        weights = [
            np.sqrt(sampled.weights) / size * (1 if sampled.equation.interior else CONDITION_WEIGHT)
            for sampled, size in zip(equations, sizes, strict=True)
        ]
        newton = Newton(problem, splines, equations, terms, weights, parts)
        for _ in range(_MOST_STEPS):
            budget -= work
            try:
                if not newton.step() or budget < 4 * work:
                    break
            except TooWideError:
                return
        fit = newton.fit(survey[:_PROBES], amplitudes)
        if fit.is_singular and len(amplifications) > 1 and fit.amplification < 1.5 * max(amplifications):
            return  # the cells have become too small for the solver, through no fault of the equations
        amplifications.append(fit.amplification)
        yield Trial(newton.found(), risks, fit)
        parts = newton.parts
        splines = _finer(splines, _roughness(newton), _GROWTH[count - 1])
        del newton
