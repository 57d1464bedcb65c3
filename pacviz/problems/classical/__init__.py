"""Solutions by classical methods, which guide a network's training and give its fields their scales.

They read the equations alone, so a prior that they guide is still independent of every label. They cover ODEs, and PDEs
in time and one coordinate of space. A solution counts only if it agrees with a coarser one.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.classical.first_order import FirstOrder
from pacviz.problems.classical.solution import Solution
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region

ROUGH = 0.01  # the largest difference between two solutions that agree, over the variation
_CASES = 128
_MOST_GAIN = 30  # by which a solution is trusted to beat the one before
ROUNDING = 1e-9  # of a field's largest value: a field that varies less is constant


def guided_cases(problem: Problem) -> Floats | None:
    """The values of any unknowns at which a guide is wanted, as (case, unknown), or None if none is.

    Linear equations with hinted frequencies need none. With unknowns, only an ODE is cheap enough to solve many times.
    """
    is_linear = not any(slope.terms for each in problem.equations for slope in each.partials.values())
    if (is_linear and problem.hints.frequencies) or (problem.unknowns and not _is_initial_value_ode(problem)):
        return None
    if not problem.unknowns:
        return np.empty((1, 0))
    return sample_region(problem.by_role[0], _CASES, "guide")[:, -len(problem.unknowns) :]


def _is_initial_value_ode(problem: Problem) -> bool:
    return len(problem.coordinates) == 1 and FirstOrder(problem).initial() is not None


def _together(cases: tuple[Solution, ...]) -> Solution:
    """Solutions of one case each, as one solution on the first one's lines."""
    lines = cases[0].lines

    def at(points: Floats) -> Floats:
        return np.concatenate([case.at(points) for case in cases])

    if len(cases) == 1:
        return cases[0]
    on_grid = at(np.stack(np.meshgrid(*lines, indexing="ij"), -1).reshape(-1, len(lines)))
    return Solution(at, lines, on_grid.reshape(len(cases), -1, *map(len, lines)))


def _ever_finer(problem: Problem, values: Floats, effort: float) -> Iterator[Solution]:
    # SciPy's solvers take a third of a second to import, which reading a problem should not wait for.
    from pacviz.problems.classical.method_of_lines import evolution_solutions
    from pacviz.problems.classical.odes import boundary_value_solutions, initial_value_solutions

    system = FirstOrder(problem)
    is_ode = len(problem.coordinates) == 1
    if not system.exists or not (is_ode or problem.domain.time == 1):
        return iter(())
    if _is_initial_value_ode(problem):
        return initial_value_solutions(system, values, effort)
    method = boundary_value_solutions if is_ode else evolution_solutions
    by_case = [method(system, dict(zip(problem.unknowns, case, strict=True)), effort) for case in values]
    return map(_together, zip(*by_case, strict=False))


@np.errstate(all="ignore")
def classical_solution(
    problem: Problem, values: Floats | None = None, tolerance: float = 1e-8, effort: float = 1
) -> Solution | None:
    """The problem's solution, or None if no method suits it or none settles within its budget.

    Args:
        values: Of the problem's unknowns, as (case, unknown).
        tolerance: It refines no further once its estimated `error` is below this.
        effort: Multiplies the budget.
    """
    points = sample(problem, 2_000, "classical")
    best = coarser = None
    last_difference = 0.0
    # A solver raises these at a singular point of the equations, or where they are not finite.
    with suppress(np.linalg.LinAlgError, RuntimeError, ValueError):
        for solution in _ever_finer(problem, np.empty((1, 0)) if values is None else values, effort):
            fields = solution.at(points)
            if coarser is not None:
                variations = fields.std((0, 2)) + ROUNDING * abs(fields).max((0, 2)) + np.finfo(float).tiny
                difference = float((np.sqrt(np.square(fields - coarser).mean((0, 2))) / variations).max())
                # The difference is the coarser one's error, and this one is taken to have gained as much as that did.
                error = difference / np.clip(last_difference / (difference or 1), 1, _MOST_GAIN)
                if best and difference > last_difference:  # rounding has taken over
                    break
                last_difference = difference
                if difference < ROUGH:
                    best = solution._replace(error=error)
                    if error < tolerance:
                        break
            coarser = fields
    return best
