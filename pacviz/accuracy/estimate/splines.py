"""Tensor products of B-splines on a box, and how their knots are refined."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline, NdBSpline

from pacviz.common.model import Floats
from pacviz.problems.expressions import Order

_GRADING = 0.4  # how much wider than its neighbour a cell may be, as a share
_SAMPLES_PER_CELL = 16


@dataclass(frozen=True, eq=False)
class Splines:
    """The functions that are polynomials in each cell, and as smooth as can be across the cells' edges."""

    edges: tuple[Floats, ...]  # of the cells, along each coordinate
    degrees: tuple[int, ...]

    @cached_property
    def knots(self) -> tuple[Floats, ...]:
        return tuple(np.pad(edges, degree, "edge") for edges, degree in zip(self.edges, self.degrees, strict=True))

    @property
    def shape(self) -> tuple[int, ...]:
        """How many basis functions there are along each coordinate."""
        return tuple(len(edges) - 1 + degree for edges, degree in zip(self.edges, self.degrees, strict=True))

    def cells(self, points: Floats) -> Floats:
        """The index of each point's cell, as (coordinate, point)."""
        pairs = zip(self.edges, points.T, strict=True)
        return np.array([np.searchsorted(edges[1:-1], column, "right") for edges, column in pairs], np.int32)

    def matrix(self, points: Floats, factors: dict[Order, Floats]) -> sparse.csr_array:
        """Σ factor · derivative of each basis function, as (point, function). A factor has a value at each point."""
        count = len(points)
        columns = np.zeros((count, 1), np.int32)
        products = {order: factor[:, None] for order, factor in factors.items()}
        for axis, first in enumerate(self.cells(points)):
            # Only `width` consecutive functions are nonzero at a point, so one spline can hold every width-th function.
            width = self.degrees[axis] + 1
            combs = BSpline(self.knots[axis], np.eye(width)[np.arange(self.shape[axis]) % width], width - 1)
            indices = first[:, None] + (np.arange(width, dtype=np.int32) - first[:, None]) % width
            columns = (self.shape[axis] * columns[:, :, None] + indices[:, None]).reshape(count, -1)
            distinct, repeats = np.unique(points[:, axis], return_inverse=True)
            summed: dict[Order, Floats] = {}  # by the order along the remaining axes
            for order, product in products.items():
                outer = np.einsum("pi,pj->pij", product, combs(distinct, order[0])[repeats]).reshape(count, -1)
                summed[order[1:]] = summed[order[1:]] + outer if order[1:] in summed else outer
            products = summed
        starts = np.arange(count + 1, dtype=np.int32) * columns.shape[1]
        return sparse.csr_array((products[()].ravel(), columns.ravel(), starts), (count, prod(self.shape)))

    def function(self, coefficients: Floats) -> NdBSpline:
        """The fields that have these coefficients, which are given as (field, function)."""
        return NdBSpline(self.knots, coefficients.T.reshape(*self.shape, -1), self.degrees)

    def refined(self, factors: Sequence[Floats]) -> Self:
        """Splines whose cells are narrower by about these factors, one for each cell along each coordinate."""
        return type(self)(tuple(map(_refined_edges, self.edges, factors)), self.degrees)


def _refined_edges(edges: Floats, factors: Floats) -> Floats:
    """New edges, graded so that neighbouring cells have similar widths."""
    fine = np.interp(np.arange(len(factors) * _SAMPLES_PER_CELL + 1) / _SAMPLES_PER_CELL, range(len(edges)), edges)
    widths = np.repeat(np.diff(edges) / factors, _SAMPLES_PER_CELL)
    ramp = _GRADING * (fine[1:] - fine[0])
    from_left = ramp + np.minimum.accumulate(widths - ramp)
    from_right = np.minimum.accumulate((widths + ramp)[::-1])[::-1] - ramp
    return spread_evenly(fine, np.diff(fine) / np.minimum(from_left, from_right))


def spread_evenly(edges: Floats, counts: Floats) -> Floats:
    """The edges of new cells, of which each old cell holds about its count. A count need not be whole."""
    running = np.concatenate([[0], counts.cumsum()])
    return np.interp(np.linspace(0, running[-1], int(np.ceil(running[-1])) + 1), running, edges)
