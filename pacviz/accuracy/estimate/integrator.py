"""Trials for ODEs whose conditions all hold at the start, by integrating with tighter and tighter tolerances.

A trial is the network's error against one numerical solution. An integrator needs no first guess, so it finds that
solution however far off the network is.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.integrate import LSODA, OdeSolution

from pacviz.accuracy.estimate.collocation import read_terms, risks_of, sample_on, values_of
from pacviz.accuracy.estimate.verdict import Trial
from pacviz.accuracy.residuals import Jets
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate
from pacviz.problems.problem import Problem

_TOLERANCES = (1e-5, 1e-7, 1e-9, 1e-11, 1e-13)
_SMALLEST_SHARE = 1e-6  # of a field's amplitude: the tolerance stays relative down to here, as small values may grow
_FEWEST_STEPS = 64
_MOST_EVALUATIONS = 30_000  # at all tolerances together
Slot = tuple[int, int]  # a field, and an order of derivative


def _slot(term: Term) -> Slot:
    return term.field, term.order[0]


def _solve_for(equations: list[Equation], wanted: list[Slot], given: dict[Any, Any]) -> Floats:
    """The wanted derivatives, in which the equations are linear. `given` holds the coordinate and any other slots."""
    # With the wanted slots at 0, each residual is its equation's constant term.
    values = given | {term: given.get(_slot(term), np.float64(0)) for each in equations for term in each.terms}
    slopes = np.zeros((len(equations), len(wanted)))
    for row, equation in enumerate(equations):
        for term, slope in equation.partials.items():
            if _slot(term) in wanted:
                slopes[row, wanted.index(_slot(term))] += slope.constant or evaluate(slope, values)
    return -np.linalg.solve(slopes, [evaluate(equation.residual, values) for equation in equations])


def _is_linear(equations: list[Equation], slots: list[Slot]) -> bool:
    slopes = [slope for each in equations for term, slope in each.partials.items() if _slot(term) in slots]
    return not any(_slot(term) in slots for slope in slopes for term in slope.terms)


def _integrated(solver: LSODA, budget: int) -> OdeSolution | None:
    """The solver's whole path, or None if it fails, gets stuck or needs too many evaluations."""
    times = [solver.t]
    pieces = []
    while solver.status == "running":
        with warnings.catch_warnings(action="ignore"):  # it warns as well as failing
            solver.step()
        is_stuck = solver.status == "running" and solver.step_size <= 1e-14 * abs(solver.t)
        if solver.status == "failed" or is_stuck or solver.nfev > budget or not np.isfinite(solver.y).all():
            return None
        times.append(solver.t)
        pieces.append(solver.dense_output())
    return OdeSolution(times, pieces)


def integrator_trials(problem: Problem, amplitudes: Floats, network: Jets) -> Iterator[Trial]:
    """Ever better trials, or none if the problem is of another kind or cannot be integrated to its end."""
    start, end = problem.box[0]
    odes = [each for each in problem.by_role if each.sites == [(None,)] and not each.cut_by]
    conditions = [each for each in problem.by_role if each.sites == [(start,)]]
    slots = [_slot(term) for ode in odes for term in ode.terms]
    orders = [max((order for each, order in slots if each == field), default=0) for field in range(len(amplitudes))]
    highest = list(enumerate(orders))  # the slots that the ODEs are solved for
    state = [(field, order) for field, top in highest for order in range(top)]  # all lower slots, which are integrated
    at_start = {_slot(term) for condition in conditions for term in condition.terms}
    is_initial = len(odes) + len(conditions) == len(problem.equations) and all(orders) and at_start == set(state)
    if not (is_initial and _is_linear(odes, highest) and _is_linear(conditions, state)):
        return

    def rates(time: float, values: Floats) -> list[float]:
        known: dict[Any, Any] = {problem.coordinates[0]: np.float64(time), **dict(zip(state, values, strict=True))}
        known |= zip(highest, _solve_for(odes, highest, known), strict=True)
        return [known[field, order + 1] for field, order in state]

    def error(solution: OdeSolution, points: Floats) -> Floats:
        return values_of(network, points) - solution(points[:, 0])[[order == 0 for _, order in state]]

    floors = np.array([_SMALLEST_SHARE * amplitudes[field] / (end - start) ** order for field, order in state])
    longest_step = (end - start) / _FEWEST_STEPS
    budget = _MOST_EVALUATIONS
    with suppress(np.linalg.LinAlgError):  # too few or too many equations, or a singular point
        initial = _solve_for(conditions, state, {problem.coordinates[0]: start})
        for tolerance in _TOLERANCES if np.isfinite(initial).all() else ():
            solver = LSODA(rates, start, initial, end, max_step=longest_step, rtol=tolerance, atol=tolerance * floors)
            solution = _integrated(solver, budget)
            budget -= solver.nfev
            if not solution:
                return
            equations = [sample_on(equation, [solution.ts], 2) for equation in problem.by_role]
            yield Trial(partial(error, solution), risks_of(equations, read_terms(network, equations)))
