"""Warnings about a problem that is readable but probably not what was meant."""

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.bare_names import stray_variables
from pacviz.problems.constant import constant_risks
from pacviz.problems.domain import FEW_DIGITS
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, evaluate, substitute
from pacviz.problems.posing.missing import missing_warnings
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample_region
from pacviz.problems.scales import natural_scaling

_TOLERANCE = 1e-5  # in natural units
_INSETS = (1e-2, 3e-3, 1e-3, 1e-4, 1e-6)


def residual_of(equation: Equation, formulas: Mapping[str, Node], points: Floats, inset: float = 0) -> Floats:
    """The residual on rows of its `columns`, when each field is a given formula in the coordinates.

    The formulas are taken further in than the terms' sites, by `inset` of each side of the box.
    """
    from pacviz.problems.symbolic import total_derivative

    values: dict[Any, Floats] = dict(zip(equation.columns, points.T, strict=False))
    low, high = np.array(equation.domain.box).T
    for term in equation.terms:
        formula = reduce(total_derivative, term.letters, formulas[term.stem])
        site = equation.places(term.site, points)
        inward = np.where(site > (low + high) / 2, low - high, high - low) * [at is not None for at in term.site]
        places = dict(zip(term.coordinates, (site + inset * inward).T, strict=True))
        values[term] = np.zeros(len(points)) + evaluate(formula, places)
    return np.zeros(len(points)) + evaluate(equation.residual, values)


@np.errstate(all="ignore")
def _worst_residual(equation: Equation, formulas: Mapping[str, Node], points: Floats) -> float:
    """Where a formula is 0/0, as sin(x)/x is at 0, its limit from inside counts."""
    sizes = abs(residual_of(equation, formulas, points))
    if (undefined := np.isnan(sizes)).any():
        for inset in _INSETS:  # a long step extrapolates badly, and a short one loses digits
            one, two, three = (residual_of(equation, formulas, points[undefined], k * inset) for k in (1, 2, 3))
            sizes[undefined] = np.fmin(sizes[undefined], abs(3 * one - 3 * two + three))
    return float(sizes.max(initial=0))


def _solution_warnings(problem: Problem, sizes: dict[str, float]) -> list[str]:
    solution, warnings = problem.solution or {}, []
    for equation in problem.equations:
        if any(term.stem not in solution for term in equation.terms):
            continue
        worst = _worst_residual(equation, solution, sample_region(equation, 200, "checks"))
        if not worst <= _TOLERANCE * sizes[equation.name]:
            size = f"reaches {worst:.2g}" if np.isfinite(worst) else "is not a finite number in places"
            warnings.append(
                f"The given solution does not satisfy equation {equation.name}: its residual {size}. "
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
    """Only values that disagree, which make the solution jump. Slopes that do are common, and leave it continuous."""
    warnings = []
    for initial, edge in itertools.product(problem.equations, repeat=2):
        start = _initial_profile(initial)
        if not start or edge.role != "boundary" or edge.fields != initial.fields:
            continue
        if any(any(term.order) or term.site[-1] is not None for term in edge.terms):
            continue
        (profile, time), points = start, sample_region(edge, 200, "checks")
        points[:, problem.domain.time] = time
        mismatch = _worst_residual(edge, profile, points[edge.holds_at(points)])
        if mismatch > 100 * _TOLERANCE * sizes[edge.name]:
            warnings.append(
                f"Equations {initial.name} and {edge.name} disagree by {mismatch:.2g} where they meet, at t = "
                f"{time:g}. "
                "No smooth network can satisfy both there, so expect large residuals near that corner."
            )
    return warnings


def _free_coordinate_warnings(problem: Problem) -> list[str]:
    return [
        f"Equation {equation.name} is imposed for every {name} at once, though each term that runs along {name} is "
        "multiplied by 0. If one place is meant, remove those terms."
        for equation in problem.equations
        for name in stray_variables(equation, equation.terms)
    ]


def _stray_curve_warnings(problem: Problem) -> list[str]:
    """`inside` does not cut a curve, so nothing else would notice one that misses the domain."""
    warnings = []
    for equation in (equation for equation in problem.equations if equation.along):
        points = sample_region(equation, 200, "checks")
        places = np.concatenate([equation.places(site, points) for site in equation.sites])
        if (share := 1 - problem.domain.contains(places, FEW_DIGITS).mean()) > 0.01:
            warnings.append(f"About {share:.0%} of the curve of equation {equation.name} lies outside the domain.")
    return warnings


def _with_typical_values(stated: Problem) -> Problem:
    """An unknown takes the value that makes the labels, or else one off the middle of its range, which may be 0."""
    typical = {name: low + 0.618 * (high - low) for name, (low, high) in stated.unknowns.items()}
    problem = stated.knowing(typical | dict(stated.parameters))
    return problem if typical.keys() <= stated.parameters.keys() else replace(problem, solution=None)


@lru_cache(maxsize=32)
def problem_warnings(stated: Problem, prior_sees_labels: bool = False) -> list[str]:
    """Labels can stand in for conditions, and for the equation of a field, so then none is missed."""
    problem = _with_typical_values(stated)
    scaling = natural_scaling(problem)
    sizes = {name: scale**0.5 for name, scale in scaling.losses.items()}
    profiles = filter(None, map(_initial_profile, problem.by_role))
    start = {name: node for profile, _ in profiles for name, node in profile.items()}
    warnings = [] if prior_sees_labels else missing_warnings(problem, start)
    if not (warnings or prior_sees_labels) and not any(constant_risks(problem, scaling).values()):
        constant = ", ".join(f"{name} = {level:g}" for name, level in zip(problem.fields, scaling.offsets, strict=True))
        warnings.append(
            f"The constant {constant} satisfies every equation, so the network may settle on it. If another solution "
            "is meant, add a condition that rules this one out."
        )
    warnings += _free_coordinate_warnings(problem) + _stray_curve_warnings(problem)
    return warnings + _solution_warnings(problem, sizes) + _corner_warnings(problem, sizes)
