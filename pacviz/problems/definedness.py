"""Finding a part of an equation's region where it has no finite value, whatever the network.

Training meets a thin part only by luck, perhaps first on the fresh split that spends a reserve. So this looks where
such a part must lie: on the region's edges, and where the operand of a root, logarithm or power passes through 0.
A point counts only if it still fails when it and the arithmetic are disturbed in their last digits. So 1/r at r = 0
passes, and so does the root of a square that is negative by rounding alone.
"""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, evaluate_at
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import bisect, sample_region, stream
from pacviz.problems.symbolic import break_of

_POINTS = 4_096
_STARTS = 256  # of the search for an operand's zeros
_TRIES = 8  # for each start, in each step
_STEPS = 100
_SHRINKING = 0.7  # of each step, so that the last is at the rounding of a coordinate
_DISTURBANCES = 40  # so many that no point fails them all by chance
_LAST_DIGITS = 1e-14  # of a value


def check_defined(problem: Problem, labels_from_solution: bool = False) -> None:
    """Refuses a problem with an equation that has no finite value on part of its region.

    Call it before training or spending. Reading a problem does not, so that a stored run of such a problem opens.

    Args:
        labels_from_solution: Whether the exact solution makes the labels, and so must be defined too.
    """
    if message := _refusal(problem, labels_from_solution):
        raise InputError(message)


@lru_cache(maxsize=32)
def _refusal(problem: Problem, labels_from_solution: bool) -> str | None:
    formulas = []
    for equation in problem.equations:
        formulas += [(f"Equation {equation.name}", equation, root) for root in (*equation.curves, equation.residual)]
    if labels_from_solution and problem.solution:
        whole_domain = problem.losses[DATA]
        formulas += [("The solution", whole_domain, root) for root in problem.solution.values()]
    for subject, equation, root in formulas:
        points = _undefined_points(equation, root)
        if len(points):
            return (
                f"{subject} is undefined on part of its region, such as at {_describe(equation, points[0])}. A root, "
                "logarithm or fractional power meets a negative value there, or it divides by zero, overflows or reads "
                "a table beyond its ends. Correct it, shrink the domain, or guard the formula, as in sqrt(max(…, 0))."
            )
    return None


def _describe(equation: Equation, point: Floats) -> str:
    domain = equation.domain
    shown = {domain.variables[axis] for axis in equation.axes} | set(domain.unknowns)
    parts = [f"{name} = {value:.6g}" for name, value in zip(domain.variables, point, strict=True) if name in shown]
    return ", ".join(parts) or "its one point"


@np.errstate(all="ignore")
def _undefined_points(equation: Equation, root: Node) -> Floats:
    """Rows of the domain's variables, in the equation's region, where `root` has no finite value."""
    uniform = sample_region(equation, _POINTS, "definedness")
    fails = _is_undefined(equation, root, uniform)
    if fails.any():
        return uniform[fails]
    operands = [break_of(node, "edge") for node in root.postorder]
    near_zeros = [_near_zeros(equation, each, uniform[:_STARTS]) for each in operands if each and not each.terms]
    points = np.vstack([_on_edges(equation, uniform), *near_zeros])
    ranges = np.array(equation.domain.ranges)
    inward_share = _LAST_DIGITS * abs(ranges).max(axis=1) / np.ptp(ranges, axis=1)
    for index, target in enumerate(uniform[:_DISTURBANCES]):
        moved = points + inward_share * (target - points)
        fails = _is_undefined(equation, root, moved)
        points = points[fails & _is_undefined(equation, root, moved, stream("last digits", index))]
    return points


def _is_undefined(equation: Equation, root: Node, points: Floats, rng: np.random.Generator | None = None) -> Floats:
    """Whatever depends on a field is given a harmless value, so that only the given functions can fail.

    Args:
        rng: If given, it disturbs the last digits of each operator's result.
    """
    variables = dict(zip(equation.domain.variables, points.T, strict=True))
    harmless = np.full(len(points), 0.5)

    def visit(node: Node, args: list[tuple[Any, bool]]) -> tuple[Any, bool]:
        """The node's values, and whether it depends on a field."""
        if not node.operator:
            return (harmless, True) if node.term else (variables.get(node.value, node.value), False)
        values = node.operator.evaluate(*(values for values, _ in args))
        if any(depends_on_field for _, depends_on_field in args):
            return np.where(np.isfinite(values), harmless, values), True
        if rng and not node.is_condition:
            values = values * (1 + _LAST_DIGITS * rng.uniform(-1, 1, len(points)))
        return values, False

    values, _ = root.fold(visit)
    return ~np.isfinite(values + harmless)


def _on_edges(equation: Equation, uniform: Floats) -> Floats:
    """Points on the faces, edges and corners of the box, or where the way to one of those leaves the region."""
    rng = stream("edges")
    holds_at = partial(equation.holds_at, slack=0.0)
    ends = np.where(rng.random(uniform.shape) < 0.5, *np.transpose(equation.domain.ranges))
    points = np.where(rng.random(uniform.shape) < 0.5, ends, uniform)
    cut_off = ~holds_at(points)
    points[cut_off], _ = bisect(holds_at, uniform[cut_off], points[cut_off], halvings=52)
    return points


def _near_zeros(equation: Equation, operand: Node, starts: Floats) -> Floats:
    """The points of the region with a negative operand that are met in random searches for its zeros."""
    rng = stream("zeros")
    low, high = np.transpose(equation.domain.ranges)
    best = starts
    negative = []
    for step in range(_STEPS):
        moves = _SHRINKING**step * (high - low) * rng.uniform(-1, 1, (_TRIES, *best.shape))
        moves[0] = 0  # the best point so far stays in the running
        tried = np.clip(best + moves, low, high).reshape(_TRIES * _STARTS, -1)
        values = evaluate_at(operand, equation.domain.variables, tried)
        values[~equation.holds_at(tried, slack=0.0)] = np.nan
        negative.append(tried[values < 0])
        distances = np.nan_to_num(abs(values), nan=np.inf).reshape(_TRIES, _STARTS)
        best = tried.reshape(moves.shape)[distances.argmin(axis=0), np.arange(_STARTS)]
    return np.vstack(negative)
