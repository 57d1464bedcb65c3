"""One equation's residual on one network: at points, on real boxes and on complex discs."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pacviz.accuracy import chebyshev
from pacviz.accuracy.arithmetic import ROUNDOFF, Arithmetic, Plain
from pacviz.accuracy.circuit import CHUNK, Circuit, with_lower_orders
from pacviz.accuracy.discs import SLACK, DiscArithmetic, Discs, disc
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.accuracy.pieces import Pieces
from pacviz.accuracy.region import Region
from pacviz.accuracy.rounding import Rounded, RoundedArithmetic
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Node, Term, apply
from pacviz.problems.symbolic import break_of

_MARGIN = 0.2  # of a disc's radius, over which Cauchy's estimate bounds derivatives
_MOST_THREADS = 4  # more would only wait for the interpreter's lock
_DISC_NUMBERS = 2**20  # in one layer's symbols, for one chunk of patches


def _defined_everywhere(residual: Node) -> Node:
    """The same wherever it is defined, since a patch that an edge cuts may reach where a given root is not.

    A condition is left alone, since it is false where a root in it has no value. So is a power whose exponent varies,
    since that may be whole, and then allows a negative base.
    """

    def visit(node: Node, operands: list[Node]) -> Node:
        if not node.operator or node.is_condition:
            return node
        exponent_varies = node.operator is ops.POWER and node.args[1].constant is None
        if break_of(node, "edge") and not node.args[0].terms and not exponent_varies:
            operands[0] = apply(ops.CHOICES["max"], operands[0], ZERO)
        return Node(node.operator, tuple(operands))

    return residual.fold(visit)


def _in_chunks(work: Callable[[Floats], Floats], rows: Floats, size: int) -> Floats:
    """What `work` gives for all the rows, a few at a time and on several cores. Their number changes no result."""
    size = max(size, 1)
    chunks = [rows[start : start + size] for start in range(0, len(rows), size)]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return np.concatenate(list(pool.map(np.errstate(all="ignore")(work), chunks)))


class Residual:
    """One equation's residual on one network, in each arithmetic."""

    def __init__(self, equation: Equation, circuit: Circuit) -> None:
        self.region = Region(equation)
        self.circuit = circuit
        self.node = _defined_everywhere(equation.residual)
        self.pieces = Pieces(self.node, self.region.names)
        self.width = max(circuit.widths)
        self.terms = {site: [term for term in equation.terms if term.site == site] for site in equation.sites}

    def _leaves(self, arithmetic: Arithmetic[Any], variables: list[Any]) -> dict[Any, Any]:
        """The variables and terms, with derivatives carried through the network."""
        leaves: dict[Any, Any] = dict(zip(self.region.names, variables, strict=True))
        for site, terms in self.terms.items():
            coordinates = arithmetic.stacked(self.region.places(arithmetic, site, leaves))
            jet = self.circuit.run(arithmetic, coordinates, with_lower_orders(term.order for term in terms))
            leaves |= {term: arithmetic.unit(jet[term.order], term.field, self.circuit.widths[-1]) for term in terms}
        return leaves

    def _value(self, arithmetic: Arithmetic[Any], variables: list[Any]) -> Any:
        return arithmetic.evaluate(self.node, self._leaves(arithmetic, variables))

    def at(self, points: Floats) -> Floats:
        """Its values at rows of its sampled variables, in ordinary floating point."""

        def work(rows: Floats) -> Floats:
            return np.zeros(len(rows)) + self._value(Plain(), list(rows.T[:, None, None])).ravel()

        return _in_chunks(work, points, max(CHUNK // self.width, 256))

    def by_intervals(self, boxes: Floats) -> Floats:
        """For each box: a low end, a high end, and whether a kink or a jump may cross it."""

        def work(some: Floats) -> Floats:
            arithmetic = IntervalArithmetic()
            low, high = self._value(arithmetic, [Intervals(*ends[..., None, None]) for ends in some.transpose(1, 2, 0)])
            blank = np.zeros(len(some))
            return np.column_stack([blank + low.ravel(), blank + high.ravel(), blank + arithmetic.switches])

        return _in_chunks(work, boxes, CHUNK // self.width)

    def at_nodes(self, boxes: Floats, degree: int) -> tuple[Floats, Floats]:
        """Its values at each box's Chebyshev points, as (box, point), and each box's bound on their rounding."""

        def work(some: Floats) -> Floats:
            points = chebyshev.points_in(some, degree)
            misplaced = 16 * ROUNDOFF * abs(some).max(-1)
            variables = [
                Rounded(points[:, None, :, k], misplaced[:, k, None, None]) for k in range(len(self.region.names))
            ]
            found = self.pieces.evaluate(RoundedArithmetic(), some, self._leaves(RoundedArithmetic(), variables))
            values = np.broadcast_to(found.values[:, 0], points.shape[:2])
            return np.column_stack([values, np.broadcast_to(found.error.ravel(), len(some))])

        table = _in_chunks(work, boxes, 2 * CHUNK // (self.width * (degree + 1) ** len(self.region.names)))
        return table[:, :-1], table[:, -1]

    def swing(self, boxes: Floats, stretch: Floats, roughly: bool = False) -> Floats:
        """How far it can be from a constant on complex discs around each box, or NaN if it may not be analytic there.

        Args:
            stretch: Each disc's radius, over half of the box's side along that variable.
            roughly: Puts each field in place of its derivatives. That bounds nothing, but it shows along which variable
                the residual changes, which the derivatives' crude bounds would hide.
        """

        def work(some: Floats) -> Floats:
            centres = some.mean(-1)
            halves = np.ptp(some, axis=-1) / 2
            radii = stretch * halves * (1 + SLACK) + 2 * ROUNDOFF * abs(centres)
            shares = (halves / np.ptp(self.region.box, axis=-1)).min(1)
            leaves: dict[Any, Discs] = {
                name: disc(centres[:, k, None, None], radii[:, k, None, None])
                for k, name in enumerate(self.region.names)
            }
            for site, terms in self.terms.items():
                used = [term._replace(order=(0,) * len(site)) if roughly else term for term in terms]
                found = self._terms_on_discs(used, self.region.places(DiscArithmetic(), site, leaves), shares)
                leaves |= zip(terms, found, strict=True)
            return np.zeros(len(some)) + self.pieces.evaluate(DiscArithmetic(), some, leaves).reach.ravel()

        return _in_chunks(work, boxes, _DISC_NUMBERS // (self.width * sum(self.circuit.widths)))

    def _terms_on_discs(self, terms: list[Term], places: list[Discs], shares: Floats) -> list[Discs]:
        """Only the fields' values go through the network. Cauchy's estimate on wider discs bounds their derivatives."""
        count = len(places)
        blank = np.zeros((len(shares), 1))
        centres = np.hstack([blank + place.centre[:, 0] for place in places])
        inner = np.hstack([blank + place.reach[:, 0] for place in places])
        is_differentiated = np.any([term.order for term in terms], axis=0)
        margins = _MARGIN * np.maximum(inner, shares[:, None] * self.region.equation.domain.widths) * is_differentiated
        outer = (inner + margins) * (1 + SLACK)
        coordinates = Discs(centres[..., None], outer[..., None] * np.eye(count), np.zeros((1, 1, 1)))
        values_only = ((0,) * count,)
        (fields,) = self.circuit.run(DiscArithmetic(count), coordinates, values_only).values()

        # Each field is a linear function of the coordinates, plus an analytic rest of at most this size.
        rest = Discs(fields.centre, fields.symbols[..., count:], fields.radius).reach[..., 0]
        found = []
        for term in terms:
            linear = fields.symbols[:, term.field, :count]
            cauchy = math.prod(map(math.factorial, term.order)) / (margins ** np.array(term.order)).prod(1)
            centre = np.zeros(len(shares))
            radius = cauchy * rest[:, term.field]
            if sum(term.order) == 0:
                centre = fields.centre[:, term.field, 0]
                radius = radius + abs(linear).sum(1)
            elif sum(term.order) == 1:
                axis = term.order.index(1)
                centre = linear[:, axis] / outer[:, axis]
            found.append(disc(centre[:, None, None], (radius + SLACK * (radius + abs(centre)))[:, None, None]))
        return found
