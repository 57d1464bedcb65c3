"""Interpolation at Chebyshev points on boxes: its error, and the interpolant's range and mean square.

The error bound is Theorem 8.2 of Trefethen's Approximation Theory and Approximation Practice, one variable at a time.
"""

import math
from functools import cache
from itertools import product

import numpy as np
from numpy.polynomial import chebyshev, legendre

from pacviz.common.model import Floats

RHO = 4.0  # of the Bernstein ellipse in which a function must be analytic
STRETCH = (RHO + 1 / RHO) / 2  # the radius of the disc that holds that ellipse, around [−1, 1]
OWN_ROUNDING = 1e-6  # of the largest value; it covers this module's sums many times over
_CELLS = (1, 256, 96, 20, 10)  # along each variable, by the number of variables


def _nodes(degree: int) -> Floats:
    return -np.cos(np.linspace(0, math.pi, degree + 1))


def _tensor_grid(nodes: Floats, variables: int) -> Floats:
    return np.array(list(product(nodes, repeat=variables))).reshape(len(nodes) ** variables, variables)


@cache
def _grid(degree: int, variables: int) -> Floats:
    return _tensor_grid(_nodes(degree), variables)


def _placed(boxes: Floats, reference: Floats) -> Floats:
    return boxes.mean(-1)[:, None] + np.ptp(boxes, axis=-1)[:, None] / 2 * reference


def points_in(boxes: Floats, degree: int) -> Floats:
    """Each box's Chebyshev points, as (box, point, variable)."""
    return _placed(boxes, _grid(degree, boxes.shape[1]))


def lebesgue_constant(degree: int) -> float:
    """Bounds how far interpolation along one variable can amplify an error in the values."""
    return 1 + 2 / math.pi * math.log(degree + 1)


def interpolation_error(swings: Floats, degree: int) -> Floats:
    """Bounds |f − interpolant| on each box.

    Args:
        swings: As (box, k), how far f is from a constant when variable k is in its ellipse and the others are real.
    """
    amplified = swings @ lebesgue_constant(degree) ** np.arange(swings.shape[1])
    return 4 * amplified * RHO**-degree / (RHO - 1)


def _along_each_variable(matrix: Floats, array: Floats) -> Floats:
    for _ in range(1, array.ndim):
        array = np.tensordot(array, matrix, ([1], [1]))
    return array


class Interpolants:
    """The polynomials that take these values, as (box, point), at the boxes' Chebyshev points."""

    def __init__(self, boxes: Floats, values: Floats, degree: int) -> None:
        self.boxes = boxes
        self.degree = degree
        self.variables = boxes.shape[1]
        self.cells = _CELLS[self.variables]
        to_coefficients = np.linalg.inv(chebyshev.chebvander(_nodes(degree), degree))
        self.coefficients = _along_each_variable(to_coefficients, values.reshape(-1, *[degree + 1] * self.variables))

    def _on_grid(self, nodes: Floats) -> Floats:
        return _along_each_variable(chebyshev.chebvander(nodes, self.degree), self.coefficients)

    def root_mean_square(self) -> Floats:
        """Over each box. Gauss's rule with this many nodes is exact for the square."""
        nodes, weights = legendre.leggauss(self.degree + 1)
        return np.sqrt(_along_each_variable(weights[None] / 2, self._on_grid(nodes) ** 2).ravel())

    def cell_means(self) -> Floats:
        """The mean over each of the small cells that a box is cut into, as (box, cell)."""
        edges = _nodes(self.cells)
        antiderivatives = chebyshev.chebval(edges, chebyshev.chebint(np.eye(self.degree + 1)))
        means = np.diff(antiderivatives) / np.diff(edges)
        return _along_each_variable(means.T, self.coefficients).reshape(len(self.boxes), -1)

    def cell_ranges(self) -> tuple[Floats, Floats]:
        """A low and a high end on each of those cells.

        With x = cos θ the cells are equal in θ, and T_k = cos kθ has a second derivative of at most k². So the
        polynomial is within (Δθ)²/8 · Σ k²|coefficient| of the multilinear one through a cell's corners.
        """
        count = len(self.boxes)
        squares = (_tensor_grid(np.arange(self.degree + 1), self.variables) ** 2).sum(1)
        bulge = (math.pi / self.cells) ** 2 / 8 * (abs(self.coefficients).reshape(count, -1) @ squares)
        low = high = self._on_grid(_nodes(self.cells))
        for axis in range(1, low.ndim):
            low = np.minimum(np.delete(low, 0, axis), np.delete(low, -1, axis))
            high = np.maximum(np.delete(high, 0, axis), np.delete(high, -1, axis))
        return low.reshape(count, -1) - bulge[:, None], high.reshape(count, -1) + bulge[:, None]


@cache
def _reference_cells(variables: int) -> tuple[Floats, Floats]:
    edges = _nodes(_CELLS[variables])
    return _tensor_grid(edges[:-1], variables), _tensor_grid(edges[1:], variables)


def cells_of(boxes: Floats) -> tuple[Floats, Floats]:
    """Those cells as boxes, (box, cell, variable, end), and each cell's share of its box's volume."""
    low, high = _reference_cells(boxes.shape[1])
    rounding = 4e-15 * abs(boxes).max(-1, initial=0)[:, None]
    cells = np.stack([_placed(boxes, low) - rounding, _placed(boxes, high) + rounding], axis=-1)
    return cells, ((high - low) / 2).prod(1)


def cell_count(variables: int) -> int:
    """How many cells a box is cut into."""
    return _CELLS[variables] ** variables
