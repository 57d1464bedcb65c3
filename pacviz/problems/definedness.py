"""Finding a part of an equation's region where it has no finite value, whatever the network.

Training meets a thin part only by luck, perhaps first on the fresh split that spends a reserve. So this looks where
such a part must lie: on the region's edges, and where the operand of a root, logarithm or power passes through 0.
A point counts only if its neighbours fail too, since 1/r at r = 0 is never sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node, evaluate
from pacviz.problems.operations import compute
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import bisect, sample_region, stream

_POINTS = 4_096
_STARTS = 256  # of the search for an operand's zeros
_TRIES = 8  # for each start, in each step
_STEPS = 100  # each is 0.7 times as long as the last, so they end at the rounding of a coordinate
_NEIGHBOURS = 16
_ROUNDING = 1e-14  # of a variable's magnitude. A negative operand counts on any part that is thicker than this
_CANCELLATION = 1e-6  # of a variable's range. 0/0 needs a thicker part, since 1 - cos(x) rounds to 0 up to x = 1e-8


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
        curves = [place.node for site in equation.sites for place in site if isinstance(place, Expression)]
        formulas += [(f"Equation {equation.name}", equation, root) for root in (*curves, equation.residual)]
    if labels_from_solution and problem.solution:
        whole_domain = problem.losses[DATA]
        formulas += [("The solution", whole_domain, root) for root in problem.solution.values()]
    for subject, equation, root in formulas:
        points = _Search(equation, root).undefined_points()
        if len(points):
            return (
                f"{subject} is undefined on part of its region, such as at {_describe(equation, points)}. A root, "
                "logarithm or fractional power meets a negative value there, or it divides by zero or overflows. "
                "Correct it, shrink the domain, or guard the formula, as in sqrt(max(…, 0))."
            )
    return None


def _describe(equation: Equation, points: Floats) -> str:
    """The first of the points, in the variables that the equation depends on."""
    domain = equation.domain
    shown = {domain.variables[axis] for axis in equation.axes} | set(domain.unknowns)
    parts = [f"{name} = {value:.6g}" for name, value in zip(domain.variables, points[0], strict=True) if name in shown]
    return ", ".join(parts) or "its one point"


@dataclass(frozen=True)
class _Search:
    """A search of an equation's region for points where `root` is undefined. Points are rows of all variables."""

    equation: Equation
    root: Node

    @np.errstate(all="ignore")
    def undefined_points(self) -> Floats:
        if self.is_undefined(self.uniform).any():
            return self.uniform[self.is_undefined(self.uniform)]
        ranges = np.array(self.equation.domain.ranges)
        rounding = _ROUNDING * abs(ranges).max(axis=1)
        cancellation = np.maximum(_CANCELLATION * np.ptp(ranges, axis=1), rounding)
        found = [self.failing_all_around(self.edges, self.is_undefined, cancellation)]
        for operand in _restricted_operands(self.root):

            def fails(points: Floats, operand: Node = operand) -> Floats:
                return (self.values(operand, points) < 0) & self.is_undefined(points)

            for points in (self.edges, self.near_zeros(operand)):
                found.append(self.failing_all_around(points, fails, rounding))
        return np.vstack(found)

    @cached_property
    def uniform(self) -> Floats:
        return sample_region(self.equation, _POINTS, "definedness")

    def holds_at(self, points: Floats) -> Floats:
        return self.equation.holds_at(points, slack=0.0)

    def values(self, node: Node, points: Floats) -> Floats:
        variables = dict(zip(self.equation.domain.variables, points.T, strict=True))
        return np.zeros(len(points)) + evaluate(node, variables)

    def is_undefined(self, points: Floats) -> Floats:
        """Whatever depends on a field is given a harmless value, so only the given functions can fail."""
        harmless = np.full(len(points), 0.5)
        variables = dict(zip(self.equation.domain.variables, points.T, strict=True))

        def visit(node: Node, args: list[tuple[Any, bool]]) -> tuple[Any, bool]:
            if node.op == "term":
                return harmless, True
            if not args:
                return evaluate(node, variables), False
            value = compute(node.op, [value for value, _ in args])
            if any(depends_on_field for _, depends_on_field in args):
                return np.where(np.isfinite(value), harmless, value), True
            return value, False

        return ~np.isfinite(self.root.fold(visit)[0] + harmless)

    @cached_property
    def edges(self) -> Floats:
        """Points on the faces, edges and corners of the box, or where the way to one of those leaves the region."""
        rng = stream("edges")
        low, high = np.array(self.equation.domain.ranges).T
        ends = np.where(rng.random(self.uniform.shape) < 0.5, low, high)
        outer = np.where(rng.random(self.uniform.shape) < 0.5, ends, self.uniform)
        cut_off = ~self.holds_at(outer)
        if cut_off.any():
            outer[cut_off] = bisect(self.holds_at, self.uniform[cut_off], outer[cut_off], halvings=52)[0]
        return outer

    def near_zeros(self, operand: Node) -> Floats:
        """The points with a negative operand that are met in random searches for its zeros."""
        rng = stream("zeros")
        low, high = np.array(self.equation.domain.ranges).T
        best = self.uniform[:_STARTS]
        negative = []
        for step in range(_STEPS):
            moves = 0.7**step * (high - low) * rng.uniform(-1, 1, (_TRIES, *best.shape))
            moves[0] = 0
            tried = np.clip(best + moves, low, high).reshape(-1, len(low))
            values = np.where(self.holds_at(tried), self.values(operand, tried), np.nan)
            negative.append(tried[values < 0])
            distances = np.nan_to_num(abs(values), nan=np.inf).reshape(_TRIES, _STARTS)
            best = tried.reshape(moves.shape)[distances.argmin(axis=0), np.arange(_STARTS)]
        return np.vstack(negative)

    def failing_all_around(self, points: Floats, fails: Callable[[Floats], Floats], reach: Floats) -> Floats:
        """The points of the region that fail, and still do after each of several inward moves of up to `reach`."""
        widths = np.ptp(self.equation.domain.ranges, axis=1)
        points = points[fails(points)]
        points = points[self.holds_at(points)]
        for target in self.uniform[:_NEIGHBOURS]:
            points = points[fails(points + (target - points) / widths * reach)]
        return points


def _restricted_operands(root: Node) -> list[Node]:
    """The operands that must not be negative, and that depend on no field."""
    operands = [
        node.args[0]
        for node in root.postorder
        if node.op in ("sqrt", "log")
        or (node.op == "^" and not (node.args[1].op == "number" and node.args[1].value.is_integer()))
    ]
    return [operand for operand in dict.fromkeys(operands) if not operand.leaves("term")]
