"""Finding a part of an equation's region where it has no finite value, whatever the network.

Training meets a thin part only by luck, perhaps first on the fresh split that spends a reserve. So this looks where
such a part must lie: on the region's edges, and where the operand of a root, logarithm or power passes through 0.
A point counts only if its neighbours fail too, since 1/r at r = 0 is never sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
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
        formulas += [(f"Equation {equation.name}", equation, root) for root in (*equation.curves, equation.residual)]
    if labels_from_solution and problem.solution:
        whole_domain = problem.losses[DATA]
        formulas += [("The solution", whole_domain, root) for root in problem.solution.values()]
    for subject, equation, root in formulas:
        points = _Search(equation, root).undefined_points()
        if len(points):
            return (
                f"{subject} is undefined on part of its region, such as at {_describe(equation, points[0])}. A root, "
                "logarithm or fractional power meets a negative value there, or it divides by zero or overflows. "
                "Correct it, shrink the domain, or guard the formula, as in sqrt(max(…, 0))."
            )
    return None


def _describe(equation: Equation, point: Floats) -> str:
    domain = equation.domain
    shown = {domain.variables[axis] for axis in equation.axes} | set(domain.unknowns)
    parts = [f"{name} = {value:.6g}" for name, value in zip(domain.variables, point, strict=True) if name in shown]
    return ", ".join(parts) or "its one point"


@dataclass(frozen=True)
class _Search:
    """A search of an equation's region for points where `root` is undefined. Points are rows of all the variables."""

    equation: Equation
    root: Node

    @np.errstate(all="ignore")
    def undefined_points(self) -> Floats:
        fails = self.is_undefined(self.uniform)
        if fails.any():
            return self.uniform[fails]
        rounding = _ROUNDING * abs(self.ranges).max(axis=1)
        cancellation = np.maximum(_CANCELLATION * self.widths, rounding)
        found = [self.failing_all_around(self.edges, self.is_undefined, cancellation)]
        for node in self.root.postorder:
            operand = break_of(node, "edge")
            if operand and not operand.terms:
                candidates = np.vstack([self.edges, self.near_zeros(operand)])
                found.append(self.failing_all_around(candidates, partial(self.is_beyond_edge, operand), rounding))
        return np.vstack(found)

    @cached_property
    def ranges(self) -> Floats:
        return np.array(self.equation.domain.ranges)

    @cached_property
    def widths(self) -> Floats:
        return np.ptp(self.ranges, axis=1)

    @cached_property
    def uniform(self) -> Floats:
        return sample_region(self.equation, _POINTS, "definedness")

    def holds_at(self, points: Floats) -> Floats:
        return self.equation.holds_at(points, slack=0.0)

    def values(self, node: Node, points: Floats) -> Floats:
        return evaluate_at(node, self.equation.domain.variables, points)

    def is_undefined(self, points: Floats) -> Floats:
        """Whatever depends on a field is given a harmless value, so that only the given functions can fail."""
        harmless = np.full(len(points), 0.5)

        def visit(node: Node, args: list[tuple[Any, bool]]) -> tuple[Any, bool]:
            """The node's values, and whether it depends on a field."""
            if not node.operator:
                return (harmless, True) if node.term else (self.values(node, points), False)
            values = node.operator.evaluate(*(values for values, _ in args))
            if any(depends_on_field for _, depends_on_field in args):
                return np.where(np.isfinite(values), harmless, values), True
            return values, False

        values, _ = self.root.fold(visit)
        return ~np.isfinite(values)

    def is_beyond_edge(self, operand: Node, points: Floats) -> Floats:
        """Where the operand is negative, and no `where` guards against that."""
        return (self.values(operand, points) < 0) & self.is_undefined(points)

    @cached_property
    def edges(self) -> Floats:
        """Points on the faces, edges and corners of the box, or where the way to one of those leaves the region."""
        rng = stream("edges")
        ends = np.where(rng.random(self.uniform.shape) < 0.5, *self.ranges.T)
        points = np.where(rng.random(self.uniform.shape) < 0.5, ends, self.uniform)
        cut_off = ~self.holds_at(points)
        if cut_off.any():
            points[cut_off], _ = bisect(self.holds_at, self.uniform[cut_off], points[cut_off], halvings=52)
        return points

    def near_zeros(self, operand: Node) -> Floats:
        """The points with a negative operand that are met in random searches for its zeros."""
        rng = stream("zeros")
        best = self.uniform[:_STARTS]
        negative = []
        for step in range(_STEPS):
            moves = _SHRINKING**step * self.widths * rng.uniform(-1, 1, (_TRIES, *best.shape))
            moves[0] = 0  # the best point so far stays in the running
            tried = np.clip(best + moves, *self.ranges.T).reshape(_TRIES * _STARTS, -1)
            values = np.where(self.holds_at(tried), self.values(operand, tried), np.nan)
            negative.append(tried[values < 0])
            distances = np.nan_to_num(abs(values), nan=np.inf).reshape(_TRIES, _STARTS)
            best = tried.reshape(moves.shape)[distances.argmin(axis=0), np.arange(_STARTS)]
        return np.vstack(negative)

    def failing_all_around(self, points: Floats, fails: Callable[[Floats], Floats], reach: Floats) -> Floats:
        """The points of the region that fail, and still do after each of several inward moves of up to `reach`."""
        points = points[fails(points)]
        points = points[self.holds_at(points)]
        for target in self.uniform[:_NEIGHBOURS]:
            points = points[fails(points + (target - points) / self.widths * reach)]
        return points
