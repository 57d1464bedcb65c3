"""Warnings about a problem that is readable but probably not what was meant."""

import itertools
from collections.abc import Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, evaluate, substitute
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample_region
from pacviz.problems.scales import natural_scaling

_TOLERANCE = 1e-5  # in natural units


def residual_of(equation: Equation, formulas: Mapping[str, Node], points: Floats) -> Floats:
    """The residual on rows of its `columns`, when each field is a given formula in the coordinates."""
    from pacviz.problems.symbolic import total_derivative

    values: dict[Any, Floats] = dict(zip(equation.columns, points.T, strict=False))
    for term in equation.terms:
        formula = reduce(total_derivative, term.letters, formulas[term.stem])
        places = dict(zip(term.coordinates, equation.places(term.site, points).T, strict=True))
        values[term] = np.zeros(len(points)) + evaluate(formula, places)
    return np.zeros(len(points)) + evaluate(equation.residual, values)


def _solution_warnings(problem: Problem, sizes: dict[str, float]) -> list[str]:
    solution, warnings = problem.solution or {}, []
    for equation in problem.equations:
        if any(term.stem not in solution for term in equation.terms):
            continue
        worst = np.abs(residual_of(equation, solution, sample_region(equation, 200, "checks"))).max()
        if not worst <= _TOLERANCE * sizes[equation.name]:
            warnings.append(
                f"The given solution does not satisfy equation {equation.name}: its residual reaches {worst:.2g}. "
                "Errors and labels that come from it will mislead."
            )
    return warnings


def _initial_profile(equation: Equation) -> tuple[dict[str, Node], float] | None:
    """For a condition a·u(x, t0) = f(x), the profile f/a by its field's name, and t0."""
    if equation.role != "initial value" or len(equation.terms) != 1 or equation.where:
        return None
    (term,) = equation.terms
    slope, time = equation.partials[term], term.site[-1]
    if any(term.order) or slope.leaves("term") or not isinstance(time, float):
        return None
    rest = substitute(equation.residual, lambda leaf: ZERO if leaf.op == "term" else leaf)
    return {term.stem: ZERO - rest / slope}, time


def _corner_warnings(problem: Problem, sizes: dict[str, float]) -> list[str]:
    warnings = []
    for initial, edge in itertools.product(problem.equations, repeat=2):
        start = _initial_profile(initial)
        if not start or edge.role != "boundary" or edge.fields != initial.fields:
            continue
        if any(term.order[-1] or term.site[-1] is not None for term in edge.terms):
            continue
        (profile, time), points = start, sample_region(edge, 200, "checks")
        points[:, problem.domain.time] = time
        mismatch = abs(residual_of(edge, profile, points[edge.holds_at(points)])).max(initial=0)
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
    if all(equation.interior for equation in problem.equations):
        warnings.append("There is no initial or boundary condition, so the network may settle on any solution.")
    return warnings
