"""Fields that the equations fix only up to a constant, such as a pressure."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Term, leaf
from pacviz.problems.problem import Problem

_LEVEL_DEGREE = 20  # of the polynomial in t that follows a level


def _ignores_level(equation: Equation, field: int) -> bool:
    """Whether the field enters only through its slopes in space, or through a difference such as u(0, y) − u(1, y)."""
    terms = [term for term in equation.terms if term.field == field and not any(term.order[: equation.domain.time])]
    slopes = np.array([equation.partials[term].constant for term in terms], float)  # NaN where one is not a constant
    return len({term.order for term in terms}) <= 1 and slopes.sum() == 0


def free_levels(problem: Problem) -> list[int]:
    """The fields to which a constant can be added, or a function of t if there is time.

    There are none in an ODE, since a free constant there is a missing condition.
    """
    fields = range(len(problem.fields) if len(problem.coordinates) > 1 else 0)
    return [field for field in fields if all(_ignores_level(equation, field) for equation in problem.equations)]


def gauge_equations(problem: Problem, point: Floats) -> list[Equation]:
    """For each free level, the condition that the field is zero at one point of space."""
    time = problem.domain.time
    site = tuple(None if axis == time else float(place) for axis, place in enumerate(point))
    gauges = []
    for field in free_levels(problem):
        value = leaf(Term((0,) * len(site), site, field, problem.fields[field], problem.coordinates))
        gauges.append(Equation(f"level {field}", value, (value, ZERO), problem.domain))
    return gauges


def without_levels(problem: Problem, errors: Floats, points: Floats, count: int) -> Floats:
    """The errors less their free levels, which are their means over space. The first `count` points are uniform."""
    errors = errors.copy()
    times = points[:, -1]
    degree = 0 if problem.domain.time is None else _LEVEL_DEGREE
    for field in free_levels(problem):
        errors[field] -= np.polynomial.Chebyshev.fit(times[:count], errors[field, :count], degree)(times)
    return errors
