"""Where a problem lives: a box, perhaps cut by a condition, its curved edges, and the ranges of its unknowns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.expressions import Expression, Node, evaluate
from pacviz.problems.operations import COMPARISONS

TIME = "t"
ROUNDING = 1e-8  # the slack, as a share of each side, for a place that was computed
FEW_DIGITS = 1e-4  # and for one that was typed or measured, so that 6.2832 still counts as 2π
Interval = tuple[float, float]


def _may_be_true(condition: Node, values: Mapping[str, Floats], nudges: Mapping[str, float]) -> Any:
    """On its edge a comparison counts as both true and false, so an edge passes even under `not`.

    Equal sides are an edge only if a nudge changes the outcome, since they can also be equal over an area.
    """

    def compared(node: Node) -> tuple[Floats, Floats]:
        left, right, _ = np.broadcast_arrays(
            *(evaluate(side, values) for side in node.args), next(iter(values.values()))
        )
        holds, edge = COMPARISONS[node.op](left, right), np.zeros(len(left), bool)
        if (tied := left == right).any():
            for signs in product((-1, 0, 1), repeat=len(nudges)):
                moved = {
                    name: values[name][tied] + sign * nudges[name] for name, sign in zip(nudges, signs, strict=True)
                }
                edge[tied] |= (evaluate(node, moved) != 0) != holds[tied]
        return holds | edge, ~holds | edge

    def outcomes(node: Node, args: list[Any]) -> Any:
        match node.op, args:
            case "not", [(true, false)]:
                return false, true
            case "and", [(true, false), (also_true, also_false)]:
                return true & also_true, false | also_false
            case "or", [(true, false), (also_true, also_false)]:
                return true | also_true, false & also_false
            case "<" | "<=" | ">" | ">=", _:
                return compared(node)
        return (node.value != 0, node.value == 0) if node.op == "number" else None

    return condition.fold(outcomes)[0]


@dataclass(frozen=True, eq=False)
class Domain:
    coordinates: tuple[str, ...]  # with t last, if there is one
    box: tuple[Interval, ...]
    inside: Expression | None = None
    along: Mapping[str, Interval] = field(default_factory=dict)
    unknowns: Mapping[str, Interval] = field(default_factory=dict)  # coefficients, to be found from observations

    @property
    def variables(self) -> tuple[str, ...]:
        """All that can be sampled. Any unknowns come last, in every kind of row."""
        return (*self.coordinates, *self.along, *self.unknowns)

    @property
    def ranges(self) -> tuple[Interval, ...]:
        return (*self.box, *self.along.values(), *self.unknowns.values())

    @property
    def time(self) -> int | None:
        """The axis of t."""
        return len(self.coordinates) - 1 if self.coordinates[-1] == TIME else None

    def outside(self, axis: int, values: Floats | float) -> Any:
        """Whether values of one coordinate lie beyond the box."""
        low, high = self.box[axis]
        return np.abs(values - (low + high) / 2) > (0.5 + FEW_DIGITS) * (high - low)

    def contains(self, points: Floats, slack: float = ROUNDING, axes: Iterable[int] | None = None) -> Floats:
        """Which rows of coordinates pass `inside`, edge included, or would if moved by `slack` along one of `axes`."""
        if not self.inside:
            return np.ones(len(points), bool)
        values = dict(zip(self.coordinates, points.T, strict=False))
        nudges = {name: ROUNDING * (high - low) for name, (low, high) in zip(values, self.box, strict=False)}
        found = np.zeros(len(points), bool) | _may_be_true(self.inside.node, values, nudges)
        for axis in range(len(self.box)) if axes is None else axes:
            name, (low, high) = self.coordinates[axis], self.box[axis]
            for step in (-slack, slack):
                found |= _may_be_true(self.inside.node, values | {name: values[name] + step * (high - low)}, nudges)
        return found
