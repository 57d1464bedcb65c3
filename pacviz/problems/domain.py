"""Where a problem lives: a box, perhaps cut by a condition, its curved edges, and the ranges of its unknowns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.expressions import Expression, Node, evaluate_at

TIME = "t"
# How far a place may lie outside the domain, as a share of each side.
ROUNDING = 1e-8  # for a place that was computed
FEW_DIGITS = 1e-4  # for one that was typed or measured, so that 6.2832 still counts as 2π
_DECADES_APART = 100 * (1 - 1e-12)  # the ratio of a range's ends from which it is logarithmic, less their rounding
Interval = tuple[float, float]


class _Outcomes(NamedTuple):
    """At each point, whether a condition may be true and whether it may be false. On its edge it may be both."""

    true: Any
    false: Any


@dataclass(frozen=True, eq=False)
class Domain:
    """The variables of a problem, and the values that they take."""

    coordinates: tuple[str, ...]  # with t last, if there is one
    box: tuple[Interval, ...]
    inside: Expression | None = None  # the condition that cuts the box
    along: Mapping[str, Interval] = field(default_factory=dict)  # the variables that run along curved edges
    unknowns: Mapping[str, Interval] = field(default_factory=dict)  # coefficients, to be found from observations
    linear: frozenset[str] = frozenset()  # the unknowns that are uniform in their value, however wide their range

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of all that can be sampled. Any unknowns come last, in every kind of row."""
        return (*self.coordinates, *self.along, *self.unknowns)

    @property
    def ranges(self) -> tuple[Interval, ...]:
        """The range of each of the `variables`."""
        return (*self.box, *self.along.values(), *self.unknowns.values())

    @property
    def logarithmic(self) -> frozenset[str]:
        """The unknowns whose ranges span decades. They are searched, and given their prior, in the logarithm."""
        wide = (name for name, (low, high) in self.unknowns.items() if 0 < _DECADES_APART * low <= high)
        return frozenset(wide) - self.linear

    def evened(self, values: Floats) -> Floats:
        """Values as (..., unknown), on the scale in which their prior is uniform."""
        is_logarithmic = np.array([name in self.logarithmic for name in self.unknowns], bool)
        return np.log(values, out=np.array(values, float), where=is_logarithmic)

    @property
    def ends(self) -> Floats:
        """The unknowns' lowest and highest values, as (2, unknown)."""
        return np.reshape(list(self.unknowns.values()), (-1, 2)).T

    def positions(self, values: Floats) -> Floats:
        """Values as (..., unknown), as positions from 0 to 1 in their ranges. The prior is uniform in those."""
        low, high = self.evened(self.ends)
        return (self.evened(values) - low) / (high - low)

    def values(self, positions: Floats | float) -> Floats:
        """The inverse of `positions`. One that is outside a range gives exactly that range's end."""
        low, high = self.evened(self.ends)
        values = low + (high - low) * np.clip(positions, 0, 1)
        np.exp(values, out=values, where=np.array([name in self.logarithmic for name in self.unknowns], bool))
        return np.select([np.less_equal(positions, 0), np.greater_equal(positions, 1)], list(self.ends), values)

    @property
    def widths(self) -> Floats:
        return np.ptp(self.box, axis=1)

    @property
    def time(self) -> int | None:
        """The axis of t, if there is one."""
        return len(self.coordinates) - 1 if self.coordinates[-1] == TIME else None

    def outside(self, axis: int, values: Floats | float) -> Any:
        """Which values of one coordinate lie beyond the box, by more than a few digits' rounding."""
        low, high = self.box[axis]
        return np.abs(values - (low + high) / 2) > (0.5 + FEW_DIGITS) * (high - low)

    def contains(self, points: Floats, slack: float = ROUNDING, axes: Iterable[int] | None = None) -> Floats:
        """Which points pass `inside`, edge included.

        Args:
            points: Rows that start with the coordinates.
            slack: A point also passes if a move of this share of a side, along one axis, would bring it in.
            axes: The axes of such moves. The default is all.
        """
        found = np.full(len(points), not self.inside)
        if not self.inside:
            return found
        points = points[:, : len(self.box)]
        found |= self._may_hold(self.inside.node, points)
        moves = np.diag(slack * self.widths)
        for axis in range(len(self.box)) if axes is None else axes:
            found |= self._may_hold(self.inside.node, points - moves[axis])
            found |= self._may_hold(self.inside.node, points + moves[axis])
        return found

    def _may_hold(self, condition: Node, points: Floats) -> Any:
        """A comparison counts as both true and false on its edge, so that an edge passes even under `not`."""

        def visit(node: Node, args: list[Any]) -> _Outcomes | None:
            match node.operator, args:
                case ops.NOT, [a]:
                    return _Outcomes(a.false, a.true)
                case ops.AND, [a, b]:
                    return _Outcomes(a.true & b.true, a.false | b.false)
                case ops.OR, [a, b]:
                    return _Outcomes(a.true | b.true, a.false & b.false)
            if node.is_condition:
                return self._compare(node, points)
            return None if node.constant is None else _Outcomes(node.constant != 0, node.constant == 0)

        return condition.fold(visit).true

    def _compare(self, comparison: Node, points: Floats) -> _Outcomes:
        """Equal sides are an edge only if a nudge changes the outcome, since they can also be equal over an area."""
        assert comparison.operator
        left, right = (evaluate_at(side, self.coordinates, points) for side in comparison.args)
        holds = comparison.operator.evaluate(left, right) != 0
        tied = left == right
        on_edge = np.zeros(len(points), bool)
        if tied.any():
            for signs in product((-1, 0, 1), repeat=len(self.box)):
                nudged = points[tied] + ROUNDING * self.widths * signs
                on_edge[tied] |= (evaluate_at(comparison, self.coordinates, nudged) != 0) != holds[tied]
        return _Outcomes(holds | on_edge, ~holds | on_edge)
