"""Warnings about a problem that is readable but probably not what was meant."""

import itertools
from functools import lru_cache
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.expressions import AXES, ZERO, Node, Term, evaluate, substitute
from pacviz.problems.problem import Equation, Problem
from pacviz.problems.sampling import sample
from pacviz.problems.scales import natural_scaling

_TOLERANCE = 1e-5  # in natural units


def _term_of(field: Node, term: Term, points: Floats) -> Floats:
    from pacviz.problems.symbolic import total_derivative

    for axis, count in enumerate(term.order):
        for _ in range(count):
            field = total_derivative(field, axis)
    at = [points[:, axis] if fixed is None else np.full(len(points), fixed) for axis, fixed in enumerate(term.site)]
    return np.zeros(len(points)) + evaluate(field, dict(zip(AXES, at, strict=True)))


def residual_of(equation: Equation, field: Node, points: Floats) -> Floats:
    """The residual when u is a given formula in x and t."""
    values: dict[Any, Floats] = {term: _term_of(field, term, points) for term in equation.terms}
    return np.zeros(len(points)) + evaluate(equation.residual, {"x": points[:, 0], "t": points[:, 1], **values})


def _solution_warnings(problem: Problem, sizes: dict[str, float]) -> list[str]:
    if problem.solution is None:
        return []
    points, warnings = sample(problem, 200, "checks"), []
    for equation in problem.equations:
        worst = np.abs(residual_of(equation, problem.solution, points)).max()
        if not worst <= _TOLERANCE * sizes[equation.name]:
            warnings.append(
                f"The given solution does not satisfy equation {equation.name}: its residual reaches {worst:.2g}. "
                "Errors and labels that come from it will mislead."
            )
    return warnings


def _initial_profile(equation: Equation) -> tuple[Node, float] | None:
    """For a condition a·u(x, t0) = f(x), the profile f/a and t0."""
    if equation.role != "initial value" or len(equation.terms) != 1:
        return None
    (term,) = equation.terms
    slope = equation.partials[term]
    if any(term.order) or slope.leaves("term") or term.site[1] is None:
        return None
    return ZERO - substitute(equation.residual, lambda leaf: ZERO if leaf.op == "term" else leaf) / slope, term.site[1]


def _corner_warnings(problem: Problem, sizes: dict[str, float]) -> list[str]:
    warnings = []
    for initial, edge in itertools.product(problem.equations, repeat=2):
        start = _initial_profile(initial)
        if not start or edge.role != "boundary" or any(term.order[1] for term in edge.terms):
            continue
        profile, time = start
        mismatch = abs(residual_of(edge, profile, np.array([[problem.box[0][0], time]]))[0])
        if mismatch > 100 * _TOLERANCE * sizes[edge.name]:
            warnings.append(
                f"Equations {initial.name} and {edge.name} disagree by {mismatch:.2g} where they meet, at t = "
                f"{time:g}. "
                "No smooth network can satisfy both there, so expect large residuals near that corner."
            )
    return warnings


@lru_cache(maxsize=32)
def problem_warnings(problem: Problem) -> list[str]:
    sizes = {name: scale**0.5 for name, scale in natural_scaling(problem).losses.items()}
    warnings = _solution_warnings(problem, sizes) + _corner_warnings(problem, sizes)
    if all(equation.role == "PDE" for equation in problem.equations):
        warnings.append("There is no initial or boundary condition, so the network may settle on any solution.")
    return warnings
