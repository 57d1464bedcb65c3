"""Enclosing residuals that hold tables.

A table is not analytic across a knot. But on a patch that lies within one cell it equals that cell's polynomial, which
is, so discs and interpolation work there as on any formula. Other patches are left to intervals.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np

from pacviz.accuracy.arithmetic import Arithmetic, T
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.common.model import Floats
from pacviz.problems.expressions import Node, leaf
from pacviz.problems.splines import Spline, horner


class Pieces:
    """A residual as a `formula` in which each table is a polynomial, whose numbers are leaves that vary by patch."""

    def __init__(self, residual: Node, names: Sequence[str]) -> None:
        self.names = names  # of the sampled variables
        self.tables: list[tuple[Spline, tuple[Node, ...], list[Node]]] = []  # each with its operands and its leaves
        self.formula = residual.fold(self._with_polynomials)

    def _with_polynomials(self, node: Node, operands: list[Node]) -> Node:
        spline = node.operator
        if not isinstance(spline, Spline):
            return Node(spline, tuple(operands)) if spline else node
        count = len(operands)
        powers = spline.coefficients.shape[:count]
        leaves = [leaf(f"table {len(self.tables)} {index}") for index in range(count + math.prod(powers))]
        self.tables.append((spline, node.args, leaves))
        offsets = [operand - corner for operand, corner in zip(operands, leaves, strict=False)]
        return horner(np.array(leaves[count:]).reshape(powers), offsets)

    def evaluate(self, arithmetic: Arithmetic[T], boxes: Floats, others: Mapping[Any, T]) -> T:
        """The formula on each box, given its variables and terms. It is NaN where a knot may be inside the box."""
        ends = boxes.transpose(1, 2, 0)[..., None, None]
        variables = {name: Intervals(*pair) for name, pair in zip(self.names, ends, strict=True)}
        found = dict(others)
        for spline, operands, leaves in self.tables:
            ranges = IntervalArithmetic().evaluate_all(operands, variables)
            low, high = (np.broadcast_arrays(*each) for each in zip(*ranges, strict=True))
            cells = spline.cells(low)
            is_within = (spline.cells(high, "left") <= cells).all(0) & spline.covers(low) & spline.covers(high)
            corners = [knots[cell] for knots, cell in zip(spline.knots, cells, strict=True)]
            coefficients = spline.coefficients[(..., *cells)].reshape(-1, *is_within.shape)
            for each, values in zip(leaves, [*corners, *coefficients], strict=True):
                found[each.value] = arithmetic.constant(np.where(is_within, values, np.nan))
        return arithmetic.evaluate(self.formula, found)

    def cut_at_knots(self, box: Floats, most: float) -> Floats:
        """The box, cut wherever one of its variables meets a knot. It stays whole if that would give over `most`."""
        stretches = []
        for name, (low, high) in zip(self.names, box, strict=True):
            cuts = {low, high}
            for spline, operands, _ in self.tables:
                for knots, operand in zip(spline.knots, operands, strict=True):
                    cuts.update(knots[1:-1].clip(low, high) if operand.value == name else ())
            stretches.append(list(pairwise(sorted(cuts))))
        return np.array(list(product(*stretches))) if 1 < math.prod(map(len, stretches)) <= most else box[None]
