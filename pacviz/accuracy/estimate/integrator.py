"""Trials for initial-value problems, by integrating in time with tighter and tighter tolerances.

A trial is the network's error against one numerical solution. An integrator needs no first guess, so it finds that
solution however far off the network is.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from pacviz.accuracy.estimate.collocation import read_terms, risks_of, sample_on, values_of
from pacviz.accuracy.estimate.verdict import Trial
from pacviz.accuracy.residuals import Jets
from pacviz.common.model import Floats
from pacviz.problems.classical.first_order import FirstOrder
from pacviz.problems.classical.method_of_lines import evolution_solutions
from pacviz.problems.classical.odes import initial_value_solutions
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import Problem

_EFFORT = 3  # multiplies the budget of a guide


def _error(network: Jets, solution: Solution, points: Floats) -> Floats:
    return values_of(network, points) - solution.at(points)[0]


def integrator_trials(problem: Problem, network: Jets) -> Iterator[Trial]:
    """Ever better trials, or none if the problem is no ODE with its conditions at one end, or the integrator fails."""
    system = FirstOrder(problem)
    if len(problem.coordinates) > 1 or not system.exists:
        return

    with suppress(np.linalg.LinAlgError):  # a singular point
        for solution in initial_value_solutions(system, np.empty((1, 0))):
            equations = [sample_on(equation, solution.lines, 2) for equation in problem.by_role]
            yield Trial(partial(_error, network, solution), risks_of(equations, read_terms(network, equations)))


def _has_every_boundary_condition(system: FirstOrder) -> bool:
    """Whether each end has its half of the conditions that the PDEs' order asks for.

    A grid would make up a missing one, and so find one of many solutions.
    """
    order = sum(
        max(term.order[0] for term in system.terms if term.field == field) for field, _ in system.highest.wanted
    )
    sides = [{site[0] for site in each.sites} for each in system.conditions if each.axes == (1,)]
    return len(sides) == order and all(2 * sum(end in side for side in sides) >= order for end in system.problem.box[0])


def method_of_lines_trials(problem: Problem, network: Jets, risks: dict[str, float]) -> Iterator[Trial]:
    """The same for PDEs in time and one coordinate of space. Each trial repeats the network's known `risks`."""
    system = FirstOrder(problem)
    if problem.domain.time != 1 or not system.exists or not _has_every_boundary_condition(system):
        return
    with suppress(np.linalg.LinAlgError, RuntimeError, ValueError):  # as in `classical_solution`
        for solution in evolution_solutions(system, {}, _EFFORT):
            yield Trial(partial(_error, network, solution), risks)
