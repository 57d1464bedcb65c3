"""Distributions over a problem's unknown coefficients, and rows of points with the unknowns as further columns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray
from pacviz.problems.problem import Problem


class Coefficients(Record):
    """A distribution on a few nodes, each with a value for every unknown. None in its place is the uniform prior."""

    values: StoredArray  # (node, unknown)
    weights: StoredArray  # by node, and not yet normalised

    @classmethod
    def at(cls, values: Sequence[float] | Floats) -> Self:
        """The distribution on one node."""
        return cls(values=np.array([values], dtype=float), weights=np.ones(1))

    @cached_property
    def shares(self) -> Floats:
        """Each node's probability."""
        return self.weights.astype(float) / self.weights.sum(dtype=float)

    @property
    def mode(self) -> Floats:
        """The most probable node's values."""
        return self.values[self.weights.argmax()]

    @property
    def mean(self) -> Floats:
        return self.shares @ self.values

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.shares @ (self.values - self.mean) ** 2)


def draw(problem: Problem, coefficients: Coefficients | None, count: int, rng: np.random.Generator) -> Floats:
    """Independent draws of the unknowns, as (draw, unknown). There is no column if the problem has none."""
    if coefficients:
        return rng.choice(coefficients.values, count, p=coefficients.shares)
    return problem.domain.values(rng.random((count, len(problem.unknowns))))


def spread_over(problem: Problem, count: int, rng: np.random.Generator, corners: bool) -> Floats:
    """A Latin hypercube of `count` values of the unknowns, as (value, unknown), followed by any `corners`."""
    positions = np.column_stack([(rng.permutation(count) + rng.random(count)) / count for _ in problem.unknowns])
    values = problem.domain.values(positions)
    return np.vstack([values, *product(*problem.unknowns.values())]) if corners else values


def centre(problem: Problem, coefficients: Coefficients | None) -> Floats:
    """The values of the unknowns at which a network is pictured and its error is taken."""
    return coefficients.mode if coefficients else problem.domain.values(0.5)


def at_each(rows: Floats, values: Floats) -> Floats:
    """All the rows beside the first of the (node, unknown) values, then beside the second, and so on."""
    return np.hstack([np.tile(rows, (len(values), 1)), np.repeat(values, len(rows), axis=0)])


def on_grid(problem: Problem, points: Floats, values: Floats) -> Floats:
    """Rows of coordinates as rows of the problem's `columns`, at one value of the unknowns."""
    return beside(points, np.concatenate([np.zeros(len(problem.domain.along)), values]))


def beside(rows: Floats, values: Floats) -> Floats:
    """Rows with the unknowns' columns added: one value for all, or one for each."""
    return np.hstack([rows, np.broadcast_to(values, (len(rows), values.shape[-1]))])
