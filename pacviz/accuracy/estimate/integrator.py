"""Trials for ODEs whose conditions all hold at one end, by integrating from there with tighter and tighter tolerances.

An integrator needs no first guess, so it finds the solution however far off the network is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.integrate import LSODA, OdeSolution

from pacviz.accuracy.estimate.residuals import Jets, read_terms, risks_of, sample_on, values_of
from pacviz.accuracy.estimate.trial import Trial
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate
from pacviz.problems.problem import Problem

_TOLERANCES = (1e-5, 1e-7, 1e-9, 1e-11, 1e-13)
_SEED = 1e-6  # of a field's amplitude: values are followed to the tolerance down to this size, since they may grow
_FEWEST_STEPS = 64
_MOST_EVALUATIONS = 40_000
_NEWTON_STEPS = 30
Slot = tuple[int, int]  # a field and an order of derivative


def _slot(term: Term) -> Slot:
    return term.field, term.order[0]


class _Roots:
    """Solves equations for some derivatives of the fields, given the others, by Newton's method."""

    def __init__(self, equations: Sequence[Equation], wanted: list[Slot], guess: Floats) -> None:
        self.residuals = [equation.residual for equation in equations]
        self.terms = {term: _slot(term) for equation in equations for term in equation.terms}
        self.wanted = wanted
        self.found = guess
        self.slopes = [
            (row, wanted.index(_slot(term)), slope)
            for row, equation in enumerate(equations)
            for term, slope in equation.partials.items()
            if _slot(term) in wanted
        ]
        self.is_linear = not any(_slot(term) in wanted for *_, slope in self.slopes for term in slope.terms)

    def __call__(self, given: dict[Any, Any]) -> Floats:
        """Raises `LinAlgError` if they have no single solution. `given` holds the coordinate, and other slots."""
        found = 0 * self.found if self.is_linear else self.found
        for _ in range(_NEWTON_STEPS):
            values = given | dict(zip(self.wanted, found, strict=True))
            values |= {term: values[slot] for term, slot in self.terms.items()}
            slopes = np.zeros((len(self.residuals), len(found)))
            for row, column, slope in self.slopes:
                slopes[row, column] += slope.constant or evaluate(slope, values)
            step = np.linalg.solve(slopes, [evaluate(residual, values) for residual in self.residuals])
            found = found - step
            if np.isfinite(found).all() and (self.is_linear or (abs(step) <= 1e-10 * abs(found)).all()):
                self.found = found
                return found
        raise np.linalg.LinAlgError


def integrator_trials(problem: Problem, amplitudes: Floats, network: Jets) -> Iterator[Trial]:
    """Ever better trials, or none if the problem is of another kind or cannot be integrated to its other end."""
    odes = [equation for equation in problem.by_role if equation.interior]
    conditions = [equation for equation in problem.by_role if not equation.interior]
    sites = {site for condition in conditions for site in condition.sites}
    if len(problem.box) > 1 or len(sites) != 1 or any(ode.cut_by or ode.sites != [(None,)] for ode in odes):
        return
    start, end = problem.box[0][:: -1 if sites == {problem.box[0][1:]} else 1]
    orders = [0] * len(problem.fields)
    for field, order in (_slot(term) for ode in odes for term in ode.terms):
        orders[field] = max(orders[field], order)
    state = [(field, order) for field, highest in enumerate(orders) for order in range(highest)]
    highest = list(enumerate(orders))
    in_conditions = {_slot(term) for condition in conditions for term in condition.terms}
    if sites != {(start,)} or not all(orders) or not in_conditions <= set(state):
        return

    at_start = network([(order,) for order in range(max(orders) + 1)], np.array([[start]]))
    guesses = {(field, order): jet[field, 0] for (order,), jet in at_start.items() for field in range(len(orders))}
    sizes = np.array([amplitudes[field] / abs(end - start) ** order for field, order in state])
    fields = [state.index((field, 0)) for field in range(len(orders))]
    solve_odes = _Roots(odes, highest, np.array([guesses[slot] for slot in highest]))

    def rates(time: float, values: Floats) -> list[float]:
        known: dict[Any, Any] = {problem.coordinates[0]: np.float64(time), **dict(zip(state, values, strict=True))}
        known |= zip(highest, solve_odes(known), strict=True)
        return [known[field, order + 1] for field, order in state]

    evaluations = 0
    for tolerance in _TOLERANCES:
        times = [start]
        pieces = []
        try:
            initial = _Roots(conditions, state, np.array([guesses[slot] for slot in state]))({})
            longest = abs(end - start) / _FEWEST_STEPS
            solver = LSODA(rates, start, initial, end, max_step=longest, rtol=tolerance, atol=tolerance * _SEED * sizes)
            while solver.status == "running":
                solver.step()
                if solver.status == "failed" or evaluations + solver.nfev > _MOST_EVALUATIONS or solver.t == times[-1]:
                    return
                times.append(solver.t)
                pieces.append(solver.dense_output())
        except np.linalg.LinAlgError:
            return
        evaluations += solver.nfev
        solution = OdeSolution(times, pieces)
        equations = [sample_on(equation, [np.sort(times)], 2) for equation in problem.by_role]

        def error(points: Floats, solution: OdeSolution = solution) -> Floats:
            return values_of(network, points) - solution(points[:, 0])[fields]

        yield Trial(error, risks_of(equations, read_terms(network, equations)))
