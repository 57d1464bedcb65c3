"""Trials for ODEs whose conditions all hold at one end, by integrating with tighter and tighter tolerances.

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
from pacviz.problems.classical.odes import initial_value_solutions
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import Problem


def integrator_trials(problem: Problem, network: Jets) -> Iterator[Trial]:
    """Ever better trials, or none if the problem is of another kind or cannot be integrated to its end."""
    system = FirstOrder(problem)
    if len(problem.coordinates) > 1 or not system.exists:
        return

    def error(solution: Solution, points: Floats) -> Floats:
        return values_of(network, points) - solution.at(points)[0]

    with suppress(np.linalg.LinAlgError):  # a singular point
        for solution in initial_value_solutions(system, np.empty((1, 0))):
            equations = [sample_on(equation, solution.lines, 2) for equation in problem.by_role]
            yield Trial(partial(error, solution), risks_of(equations, read_terms(network, equations)))
