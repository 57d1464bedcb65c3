"""Trials for ODEs whose conditions all hold at one end, by integrating from there with tighter and tighter tolerances.

An integrator needs no first guess, so it finds the solution however far off the network is.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from scipy.integrate import LSODA, OdeSolution

from pacviz.accuracy.estimate.residuals import Jets, NoEstimateError, read_terms, risks_of, sample_on, values_of
from pacviz.accuracy.estimate.trial import Trial
from pacviz.accuracy.estimate.verdict import place
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate
from pacviz.problems.problem import Problem

_TOLERANCES = (1e-5, 1e-7, 1e-9, 1e-11, 1e-13)
_SEED = 1e-6  # of a field's amplitude: values are followed to the tolerance down to this size, since they may grow
_FEWEST_STEPS = 64
_SHORTEST_STEP = 1e-14  # as a share of the coordinate
_BLOW_UP = 1e6  # times a field's size
_MOST_EVALUATIONS = 25_000
_NEWTON_STEPS = 30
Slot = tuple[int, int]  # a field and an order of derivative


def _slot(term: Term) -> Slot:
    return term.field, term.order[0]


class _Roots:
    """Solves equations for some derivatives of the fields, given the others, by Newton's method."""

    def __init__(self, equations: Sequence[Equation], wanted: list[Slot], guesses: dict[Slot, float]) -> None:
        self.residuals = [equation.residual for equation in equations]
        self.terms = {term: _slot(term) for equation in equations for term in equation.terms}
        self.wanted = wanted
        self.found = np.array([guesses[slot] for slot in wanted])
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
            if np.isfinite(found).all() and (self.is_linear or (abs(step) <= 1e-10 * abs(found) + 1e-100).all()):
                self.found = found
                return found
        raise np.linalg.LinAlgError


class _InitialValueProblem:
    """ODEs as a system of first order, whose state holds each field's derivatives below its highest."""

    def __init__(self, problem: Problem, amplitudes: Floats, network: Jets, start: float, end: float) -> None:
        self.problem = problem
        self.start = start
        self.end = end
        self.highest = _highest_slots(problem)
        self.state = [(field, order) for field, highest in self.highest for order in range(highest)]
        self.sizes = np.array([amplitudes[field] / abs(end - start) ** order for field, order in self.state])
        # Where an equation has several roots, the network's is taken.
        jets = network([(order,) for order in range(max(order for _, order in self.highest) + 1)], np.array([[start]]))
        guesses = {(field, order): float(jets[order,][field, 0]) for field, order in (*self.state, *self.highest)}
        self.solve_odes = _Roots([each for each in problem.by_role if each.interior], self.highest, guesses)
        self.initial = _Roots([each for each in problem.by_role if not each.interior], self.state, guesses)({})
        self.evaluations = 0

    def _rates(self, time: float, values: Floats) -> list[float]:
        self.evaluations += 1
        known: dict[Any, Any] = dict(zip(self.state, values, strict=True))
        known[self.problem.coordinates[0]] = np.float64(time)
        known |= zip(self.highest, self.solve_odes(known), strict=True)
        return [known[field, order + 1] for field, order in self.state]

    def integrate(self, tolerance: float) -> OdeSolution | None:
        """The state all along the domain, or None if the integrator cannot reach its end."""
        options = {"rtol": tolerance, "atol": tolerance * _SEED * self.sizes}
        longest = abs(self.end - self.start) / _FEWEST_STEPS
        solver = LSODA(self._rates, self.start, self.initial, self.end, max_step=longest, **options)
        times = [self.start]
        pieces = []
        while solver.status == "running":
            with warnings.catch_warnings(action="ignore"):  # it warns as well as failing
                solver.step()
            is_stuck = solver.status == "running" and solver.step_size <= _SHORTEST_STEP * abs(solver.t)
            if is_stuck and (abs(solver.y) > _BLOW_UP * (self.sizes + abs(self.initial))).any():
                at = place(self.problem, [solver.t])
                raise NoEstimateError(f"The solution seems to become infinite near {at}, so the error has no size.")
            if is_stuck or solver.status == "failed" or self.evaluations > _MOST_EVALUATIONS:
                return None
            times.append(solver.t)
            pieces.append(solver.dense_output())
        return OdeSolution(times, pieces)


def _highest_slots(problem: Problem) -> list[Slot]:
    """Each field's highest derivative in the ODEs."""
    slots = [_slot(term) for equation in problem.equations if equation.interior for term in equation.terms]
    return [
        max((slot for slot in slots if slot[0] == field), default=(field, 0)) for field in range(len(problem.fields))
    ]


def _start_and_end(problem: Problem) -> tuple[float, float] | None:
    """The ends of the domain, if the problem is of ODEs whose conditions give lower derivatives at the first."""
    odes = [equation for equation in problem.equations if equation.interior]
    if len(problem.box) > 1 or any(ode.cut_by or ode.sites != [(None,)] for ode in odes):
        return None
    given = [term for equation in problem.equations if not equation.interior for term in equation.terms]
    orders = dict(_highest_slots(problem))
    if not all(orders.values()) or any(term.order[0] >= orders[term.field] for term in given):
        return None
    low, high = problem.box[0]
    return next((ends for ends in ((low, high), (high, low)) if {term.site for term in given} == {ends[:1]}), None)


def _error(network: Jets, solution: OdeSolution, rows: list[int], points: Floats) -> Floats:
    return values_of(network, points) - solution(points[:, 0])[rows]


def integrator_trials(problem: Problem, amplitudes: Floats, network: Jets) -> Iterator[Trial]:
    """Ever better trials, or none if the problem is of another kind or cannot be integrated to its other end."""
    ends = _start_and_end(problem)
    if not ends:
        return
    with suppress(np.linalg.LinAlgError):  # too few or too many equations, or a singular point
        system = _InitialValueProblem(problem, amplitudes, network, *ends)
        rows = [system.state.index((field, 0)) for field in range(len(problem.fields))]
        for tolerance in _TOLERANCES:
            solution = system.integrate(tolerance)
            if not solution:
                return
            equations = [sample_on(equation, [np.sort(solution.ts)], 2) for equation in problem.by_role]
            yield Trial(partial(_error, network, solution, rows), risks_of(equations, read_terms(network, equations)))
