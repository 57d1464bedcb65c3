"""Warnings about a problem that can be read, but is probably not what was meant."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, reduce

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.bare_names import stray_variables
from pacviz.problems.constant import constant_risks
from pacviz.problems.domain import FEW_DIGITS
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, bind, evaluate_at, substitute
from pacviz.problems.posing.missing import missing_warnings
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample_region
from pacviz.problems.scales import Scaling, natural_scaling
from pacviz.problems.symbolic import total_derivative

_POINTS = 200
# These are residuals in natural units.
_SOLUTION_TOLERANCE = 1e-5
_CORNER_TOLERANCE = 1e-3
_INSETS = (1e-2, 3e-3, 1e-3, 1e-4, 1e-6)  # a long step extrapolates badly, and a short one loses digits


@lru_cache(maxsize=32)
def problem_warnings(stated: Problem, prior_sees_labels: bool = False) -> list[str]:
    """Sentences on what seems missing or inconsistent. Labels that the prior sees stand in for what is missing."""
    problem = _with_typical_unknowns(stated)
    scaling = natural_scaling(problem)
    warnings = [warning for function in problem.functions.values() for warning in function.warnings]
    if not prior_sees_labels:
        profiles = {name: node for each in problem.by_role for name, node in _initial_profile(each).items()}
        warnings += missing_warnings(problem, profiles) or _constant_warnings(problem, scaling)
    warnings += _free_coordinate_warnings(problem) + _stray_curve_warnings(problem)
    return warnings + _solution_warnings(problem, scaling) + _corner_warnings(problem, scaling)


def residual_of(equation: Equation, formulas: Mapping[str, Node], points: Floats, inset: float = 0) -> Floats:
    """An equation's residual on rows of its `columns`, when each field is a given formula in the coordinates.

    Args:
        formulas: By the field's name.
        inset: The formulas are taken further in than the terms' fixed places, by this share of each side of the box.
    """
    domain = equation.domain
    terms = {}
    for term in equation.terms:
        formula = reduce(total_derivative, term.letters, formulas[term.stem])
        places = equation.places(term.site, points)
        inward = np.where(places > np.mean(domain.box, axis=1), -domain.widths, domain.widths)
        is_fixed = [place is not None for place in term.site]
        terms[term] = evaluate_at(formula, domain.coordinates, places + inset * inward * is_fixed)
    return equation.evaluate(equation.residual, points, terms)


@np.errstate(all="ignore")
def _worst_residual(equation: Equation, formulas: Mapping[str, Node], points: Floats) -> float:
    """The largest |residual|. Where a formula is 0/0, as sin(x)/x is at 0, its limit from inside counts."""
    sizes = abs(residual_of(equation, formulas, points))
    undefined = np.isnan(sizes)
    for inset in _INSETS if undefined.any() else ():
        one, two, three = (residual_of(equation, formulas, points[undefined], steps * inset) for steps in (1, 2, 3))
        limit = 3 * one - 3 * two + three  # of the parabola through those
        sizes[undefined] = np.fmin(sizes[undefined], abs(limit))
    return float(sizes.max(initial=0))


def _with_typical_unknowns(problem: Problem) -> Problem:
    """Each unknown takes the value that makes the labels, or else one off the middle of its range, which may be 0."""
    typical = dict(zip(problem.unknowns, problem.domain.values(0.618).tolist(), strict=True))
    values = {name: problem.parameters.get(name, value) for name, value in typical.items()}
    domain = replace(problem.domain, unknowns={})
    equations = [replace(each, residual=bind(each.residual, values), domain=domain) for each in problem.equations]
    solution = problem.solution if typical.keys() <= problem.parameters.keys() else None
    return replace(problem, domain=domain, equations=tuple(equations), solution=solution)


def _initial_profile(equation: Equation) -> dict[str, Node]:
    """For a condition a·u(x, t0) = f(x), the profile f/a by its field's name. It is empty for any other equation."""
    if equation.role != "initial value" or len(equation.terms) != 1 or equation.where:
        return {}
    (term,) = equation.terms
    factor = equation.partials[term]
    if any(term.order) or factor.terms or not isinstance(term.site[-1], float):
        return {}
    rest = substitute(equation.residual, lambda node: ZERO if node.term else node)
    return {term.stem: ZERO - rest / factor}


def _constant_warnings(problem: Problem, scaling: Scaling) -> list[str]:
    if any(constant_risks(problem, scaling).values()):
        return []
    constant = ", ".join(f"{name} = {level:g}" for name, level in zip(problem.fields, scaling.offsets, strict=True))
    return [
        f"The constant {constant} satisfies every equation, so the network may settle on it. If another solution "
        "is meant, add a condition that rules this one out."
    ]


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
    for equation in problem.equations:
        if not equation.along:
            continue
        points = sample_region(equation, _POINTS, "checks")
        places = np.concatenate([equation.places(site, points) for site in equation.sites])
        share = 1 - problem.domain.contains(places, FEW_DIGITS).mean()
        if share > 0.01:
            warnings.append(f"About {share:.0%} of the curve of equation {equation.name} lies outside the domain.")
    return warnings


def _solution_warnings(problem: Problem, scaling: Scaling) -> list[str]:
    solution = problem.solution or {}
    warnings = []
    for equation in problem.equations:
        if any(term.stem not in solution for term in equation.terms):
            continue
        worst = _worst_residual(equation, solution, sample_region(equation, _POINTS, "checks"))
        if not worst <= _SOLUTION_TOLERANCE * scaling.losses[equation.name] ** 0.5:
            size = f"reaches {worst:.2g}" if np.isfinite(worst) else "is not a finite number in places"
            warnings.append(
                f"The given solution does not satisfy equation {equation.name}: its residual {size}. "
                "Errors and labels that come from it will mislead."
            )
    return warnings


def _corner_warnings(problem: Problem, scaling: Scaling) -> list[str]:
    """Only values that disagree make the solution jump. Slopes that do are common, and leave it continuous."""
    edges = [equation for equation in problem.equations if _sets_values_at_all_times(equation)]
    warnings = []
    for initial in problem.equations:
        profile = _initial_profile(initial)
        for edge in edges:
            if not profile or edge.fields != initial.fields:
                continue
            time = initial.terms[0].site[-1]
            points = sample_region(edge, _POINTS, "checks")
            points[:, problem.domain.time] = time
            mismatch = _worst_residual(edge, profile, points[edge.holds_at(points)])
            if mismatch > _CORNER_TOLERANCE * scaling.losses[edge.name] ** 0.5:
                warnings.append(
                    f"Equations {initial.name} and {edge.name} disagree by {mismatch:.2g} where they meet, at t = "
                    f"{time:g}. No smooth network can satisfy both there, so expect large residuals near that corner."
                )
    return warnings


def _sets_values_at_all_times(equation: Equation) -> bool:
    return equation.role == "boundary" and all(not any(term.order) and term.site[-1] is None for term in equation.terms)
