"""Proving that conditions cover the whole boundary of a plane shape.

Each boundary point is a zero of a *level*: a comparison in `inside`, or a face of the box. Take a rectangle in which a
level is strictly monotone along y. It has at most one zero for each x there, so an arc on which it is 0, and which
crosses the rectangle from side to side, passes through all of them. Boxes are halved until each lies in such a
rectangle or holds no boundary. What remains, at corners and where arcs end, must be very near a condition.

Boxes are arrays of (box, coordinate, low or high end).
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.enclosing import enclose
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.accuracy.proof.algebra import (
    NoProofError,
    has_break,
    minus,
    on_region_of,
    plus,
    rewritten,
    sampled,
    times,
    usual_sign,
)
from pacviz.accuracy.region import place_in_words
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.domain import Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ONE, Node, Term, leaf, number, places_of
from pacviz.problems.symbolic import total_derivative

TOLERANCE = 1e-6  # of the box's side. An identity such as cos² + sin² = 1 can be checked only up to rounding.
_OFFSET = 1e-9  # of an arc from the boundary. It is under `ROUNDING`, so `inside` does not cut such an arc away.
_HALVINGS = 25
_MOST_BOXES = 4096
_POSITIVE = number(1e-200)  # taken off a quantity that must not even be 0


def ranges(node: Node, names: Sequence[str], boxes: Floats) -> Intervals:
    """An expression's range on each box of these variables. Its ends are NaN where it may be undefined."""
    variables = {name: Intervals(*boxes[:, k].T[..., None, None]) for k, name in enumerate(names)}
    with np.errstate(all="ignore"):
        return Intervals(
            *(np.zeros(len(boxes)) + end.ravel() for end in IntervalArithmetic().evaluate(node, variables))
        )


def _within(boxes: Floats, others: Floats) -> Floats:
    """Which boxes lie wholly in one of the others."""
    fits: Any = (boxes[:, None, :, 0] >= others[..., 0]) & (boxes[:, None, :, 1] <= others[..., 1])
    return fits.all(2).any(1)


class _Curve:
    """The curve of one condition, cut into arcs at `knots` of the variable that runs along it."""

    def __init__(self, equation: Equation, plane: list[int]) -> None:
        domain, site = equation.domain, equation.sites[0]
        self.equation = equation
        self.axes = [axis for axis in equation.axes if axis in plane or axis >= len(site)]
        self.names = [domain.variables[axis] for axis in self.axes]
        places = places_of(site, domain.coordinates)
        self.places = {domain.coordinates[axis]: places[axis] for axis in plane}
        self.knots = np.linspace(*domain.ranges[self.axes[0]], 33) if self.axes else np.empty(0)

    def along(self, node: Node) -> Node:
        return rewritten(node, lambda part: self.places.get(part.value, part))

    def largest(self, level: Node, network: Circuit, budget: float) -> float:
        """A bound on the level's size wherever `where` holds. A straight edge is left to intervals, arc by arc."""
        if not self.equation.along:  # its region is cut by `inside` too, so an enclosure would skip a dent in the edge
            return math.inf
        return enclose(on_region_of(self.equation, self.along(level)), network, budget).worst

    def arcs(self, span: int) -> tuple[Floats, Floats]:
        """A box around the arc from each knot to the `span`th next, and whether the condition holds all along it."""
        stretches = np.column_stack([self.knots[: len(self.knots) - span], self.knots[span:]])[:, None]
        boxes = np.array([ranges(place, self.names, stretches) for place in self.places.values()]).transpose(2, 0, 1)
        where = self.equation.where
        return boxes, ranges(where.node if where else ONE, self.names, stretches).low > 0

    def refine(self, boxes: Floats) -> None:
        """Halves the arcs that are near these boxes and much larger."""
        arcs, _ = self.arcs(1)
        size = np.ptp(boxes, axis=2).max(0)
        is_near = (arcs[:, None, :, 0] <= boxes[..., 1] + 8 * size) & (arcs[:, None, :, 1] >= boxes[..., 0] - 8 * size)
        chosen = is_near.all(2).any(1) & (np.ptp(arcs, axis=2) > 8 * size.max()).any(1)
        self.knots = np.union1d(self.knots, (self.knots[1:] + self.knots[:-1])[chosen][:_MOST_BOXES] / 2)


class Shape:
    """A domain that is cut by `inside`, or whose edges are shared among conditions, in the `plane` of two axes."""

    def __init__(self, domain: Domain, plane: list[int]) -> None:
        self.domain, self.plane = domain, plane
        self.names = [domain.coordinates[axis] for axis in plane]
        self.box = np.array([domain.box[axis] for axis in plane])
        self.inside = domain.inside.node if domain.inside else ONE
        self.edges: list[Equation] = []  # the conditions that the proof uses
        comparisons = [node for node in self.inside.postorder if node.operator in ops.COMPARISONS.values()]
        # Each of these is positive where its comparison is true.
        self.cuts = [
            minus(*node.args[:: 1 if ">" in node.operator.name else -1]) for node in comparisons if node.operator
        ]
        if len(plane) != 2 or not set(self.inside.names) <= set(self.names) or has_break("jump", self.cuts):
            raise NoProofError("A proof needs `inside` to compare continuous functions of two coordinates of space.")
        self.faces = {
            minus(leaf(name), number(end)): np.where(np.arange(2)[:, None] == axis, end, self.box)
            for axis, name in enumerate(self.names)
            for end in self.box[axis]
        }

    def is_edge(self, equation: Equation) -> bool:
        """Whether a condition runs along one continuous curve, at all times, and that seems to lie on a level."""
        curve = _Curve(equation, self.plane)
        is_timeless = all(place is None for axis, place in enumerate(equation.sites[0]) if axis not in self.plane)
        is_one_curve = len(equation.sites) == len(curve.names) == 1 and not has_break("jump", equation.curves)
        is_whole = not equation.where or set(equation.where.node.names) <= set(curve.names)
        return is_timeless and is_one_curve and is_whole and any(self._lies_on(curve, each) for each in self._levels)

    @property
    def _levels(self) -> list[Node]:
        return [*self.cuts, *self.faces]

    def _lies_on(self, curve: _Curve, level: Node) -> bool:
        """By samples. `_rectangles` checks it."""
        slopes = [curve.along(total_derivative(level, name)) for name in self.names]
        allowed = TOLERANCE * np.ptp(self.box, axis=1) @ [abs(sampled(curve.equation, slope)) for slope in slopes]
        return bool((abs(sampled(curve.equation, curve.along(level))) <= allowed).all())

    def clearances(self, equation: Equation, own: Node | None) -> list[Node]:
        """What must be nowhere negative for a condition's curve to keep clear of all cuts but its own."""
        if any(node.operator in (ops.OR, ops.NOT) for node in self.inside.postorder):
            raise NoProofError(
                "With a condition on a slope, a proof needs `inside` to be written without `or` or `not`."
            )
        return [minus(_Curve(equation, self.plane).along(cut), _POSITIVE) for cut in self.cuts if cut is not own]

    def outward(self, equation: Equation, factors: dict[Term, Node]) -> tuple[int, list[Node]]:
        """The sign that makes a condition's slope an outward one, and what must be nowhere negative if it is."""
        curve = _Curve(equation, self.plane)
        own = next((cut for cut in self.cuts if self._lies_on(curve, cut)), None)
        if not own or has_break("kink", [own]) or any(term.letters not in self.names for term in factors):
            raise NoProofError(f"A proof needs the slope in condition {equation.name} to point across a smooth edge.")
        parts = [times(factor, curve.along(total_derivative(own, term.letters))) for term, factor in factors.items()]
        inward = reduce(plus, parts)
        sign = -usual_sign(equation, inward)
        return sign, [minus(times(-sign, inward), _POSITIVE), *self.clearances(equation, own)]

    def prove_covered(self, network: Circuit, budget: float) -> None:
        """Raises `NoProofError` unless every boundary point is within `TOLERANCE` of one of the `edges`."""
        for level in self._levels:
            curves = [_Curve(equation, self.plane) for equation in self.edges]
            offsets = {curve: curve.largest(level, network, budget) for curve in curves if self._lies_on(curve, level)}
            boxes = self.faces.get(level, self.box)[None]
            for _ in range(_HALVINGS):
                boxes = self._halved(boxes)
                inside = ranges(self.inside, self.names, boxes)
                may_bound = (inside.high > 0) & ((inside.low < 1) | (level in self.faces))
                boxes = boxes[may_bound & ~ranges(level, self.names, boxes).excludes_zero]
                for curve, offset in offsets.items():
                    boxes = boxes[~_within(boxes, self._rectangles(curve, level, offset))]
                if not 0 < len(boxes) <= _MOST_BOXES:
                    break
                for curve in curves:
                    curve.refine(boxes)
            reach = TOLERANCE * np.ptp(self.box, axis=1)[:, None] * [-1, 1]
            for points, holds in (curve.arcs(0) for curve in curves):
                holds &= ranges(self.inside, self.names, points + reach * _OFFSET / TOLERANCE).high > 0
                boxes = boxes[~_within(boxes, points[holds][..., ::-1] + reach)]
            if len(boxes):
                place = place_in_words(dict(zip(self.names, boxes[len(boxes) // 2].mean(1), strict=True)))
                raise NoProofError(f"No condition on the value or the outward slope covers the boundary near {place}.")

    @staticmethod
    def _halved(boxes: Floats) -> Floats:
        for axis in np.flatnonzero(np.ptp(boxes[0], axis=1)):
            first, second = boxes.copy(), boxes.copy()
            first[:, axis, 1] = second[:, axis, 0] = boxes[:, axis].mean(1)
            boxes = np.concatenate([first, second])
        return boxes

    def _rectangles(self, curve: _Curve, level: Node, offset: float) -> Floats:
        """Rectangles in which each zero of the level is very near the curve, along which it is at most `offset`."""
        (points, _), (arcs, holds) = curve.arcs(0), curve.arcs(2)
        offsets = np.fmin(offset, ranges(level, self.names, arcs).magnitude)
        found = []
        for axis, other in ((0, 1), (1, 0)):
            first, last = points[:-2, axis], points[2:, axis]
            crossed = np.column_stack([np.minimum(first[:, 1], last[:, 1]), np.maximum(first[:, 0], last[:, 0])])
            rectangles = arcs.copy()
            rectangles[:, axis] = crossed
            rectangles[:, other] += np.ptp(crossed, axis=1)[:, None] * [-0.5, 0.5]
            steepness = ranges(total_derivative(level, self.names[other]), self.names, rectangles).mignitude
            is_defined = np.isfinite(ranges(level, self.names, rectangles).magnitude)
            found.append(rectangles[holds & is_defined & (offsets < _OFFSET * np.ptp(self.box[other]) * steepness)])
        return np.concatenate(found)
