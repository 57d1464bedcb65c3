"""The functions that are added to the network to make a barrier: products of one Gaussian for each coordinate.

Barriers are functions that provably lie above and below the solution. docs/proofs.md has the argument.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pacviz.accuracy.circuit import Circuit, Dense, Formula
from pacviz.common.model import Floats
from pacviz.problems.domain import Domain

_OVERLAP = 1.7  # a Gaussian's width over the gap between two; sums of narrower ones ripple


@dataclass(frozen=True, eq=False)
class Gaussians:
    """exp(−(slope·x + shift)²) along one coordinate. The first is constant, and the next two span its whole range."""

    knots: Floats  # the centres of the remaining, narrow ones, except for one more beyond each end
    slopes: Floats
    shifts: Floats

    @classmethod
    def at(cls, knots: Floats) -> Self:
        gaps = np.diff(knots)
        local = np.concatenate([[knots[0] - gaps[0]], knots, [knots[-1] + gaps[-1]]])
        centres = np.concatenate([knots[[0, 0, -1]], local])
        slopes = np.concatenate([np.array([0, 0.5, 0.5]) / np.ptp(knots), 1 / (_OVERLAP * np.gradient(local))])
        return cls(knots, slopes, -slopes * centres)

    def places(self, count: int) -> Floats:
        """This many places from end to end, graded like the knots."""
        return np.interp(np.linspace(0, 1, count), np.linspace(0, 1, len(self.knots)), self.knots)

    def values(self, places: Floats, order: int) -> Floats:
        """Their derivative of order 0, 1 or 2, as (place, Gaussian)."""
        a = np.multiply.outer(places, self.slopes) + self.shifts
        return (1, -2 * a, 4 * a * a - 2)[order] * self.slopes**order * np.exp(-np.minimum(a * a, 60))


def mesh(lines: Sequence[Floats]) -> Floats:
    """Rows of every combination, with the last line's values varying fastest."""
    return np.column_stack([each.ravel() for each in np.meshgrid(*lines, indexing="ij")])


def graded_basis(domain: Domain, network: Circuit, cells: int) -> list[Gaussians]:
    """Gaussians for each coordinate, packed closer where the network is sharply curved.

    Their knots make `cells` cells a side. In one or two coordinates, curvature can raise that up to fourfold.
    """
    basis = []
    for axis, ends in enumerate(domain.box):
        line = np.linspace(*ends, 1025)
        points = mesh([line if each == axis else np.linspace(*box, 4) for each, box in enumerate(domain.box)])
        order = tuple(2 * (each == axis) for each in range(len(domain.box)))
        curvature = np.nan_to_num(abs(network.jets([order], points)[order][0]), posinf=0) * domain.contains(points)
        steepness = np.sqrt(curvature.reshape(4**axis, len(line), -1).max((0, 2))) + 1e-150
        sizes = np.maximum(steepness / steepness.mean(), 1) ** -1.5
        # Neighbouring cells must be alike, so a size may grow only in proportion to the distance.
        sizes = (sizes + 3 * abs(line - line[:, None]) / np.ptp(line)).min(1)
        # The cells needed up to each place, as a multiple of `cells`. Knots lie at equal steps of it.
        needed = np.concatenate([[0], np.cumsum(2 / (sizes[1:] + sizes[:-1]))]) / (len(line) - 1)
        count = int(cells * min(needed[-1] if len(domain.box) < 3 else 1, 4))
        basis.append(Gaussians.at(np.interp(np.linspace(0, needed[-1], max(count, cells) + 1), needed, line)))
    return basis


def as_circuit(basis: Sequence[Gaussians], weights: Floats) -> Circuit:
    """The weighted sum of all products, with the last coordinate's index varying fastest in `weights`."""
    steps: list[Dense | Formula] = []

    def add(step: Dense | Formula) -> int:
        steps.append(step)
        return len(steps)  # by which later steps read its result; 0 is the coordinates

    def dense(source: int, matrix: Floats) -> int:
        return add(Dense((source,), matrix, np.zeros(len(matrix))))

    def gaussians(axis: int) -> int:
        matrix = np.outer(basis[axis].slopes, np.eye(len(basis))[axis])
        return add(Formula((add(Dense((0,), matrix, basis[axis].shifts)),), "exp(-a^2)"))

    # Sum over one coordinate's Gaussians at a time, from the last. `units` counts the partial sums that remain.
    matrix = weights.reshape(-1, len(basis[-1].slopes))
    total, units = dense(gaussians(len(basis) - 1), matrix), len(matrix)
    for axis in reversed(range(len(basis) - 1)):
        count = len(basis[axis].slopes)
        units //= count
        factor = gaussians(axis) if units == 1 else dense(gaussians(axis), np.tile(np.eye(count), (units, 1)))
        total = dense(add(Formula((total, factor), "a*b")), np.kron(np.eye(units), np.ones(count)))
    return Circuit(tuple(steps))
