"""Distributions over a problem's unknown coefficients."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import in_box


class Coefficients(Record):
    """A distribution on a few values. Where one may be None, that stands for the uniform prior."""

    values: StoredArray  # (node, unknown)
    weights: StoredArray  # by node, and not yet normalised

    @classmethod
    def at(cls, values: Sequence[float] | Floats) -> Self:
        return cls(values=np.array([values], dtype=float), weights=np.ones(1))

    @cached_property
    def shares(self) -> Floats:
        return self.weights.astype(float) / self.weights.sum(dtype=float)

    @property
    def mode(self) -> Floats:
        return self.values[self.weights.argmax()]

    @property
    def mean(self) -> Floats:
        return self.shares @ self.values

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.shares @ (self.values - self.mean) ** 2)


def draw(problem: Problem, coefficients: Coefficients | None, count: int, rng: np.random.Generator) -> Floats:
    """Independent draws, as (count, unknown)."""
    if coefficients:
        return rng.choice(coefficients.values, count, p=coefficients.shares)
    return in_box(list(problem.unknowns.values()), count, rng) if problem.unknowns else np.empty((count, 0))


def spread_over(problem: Problem, count: int, rng: np.random.Generator, corners: bool) -> Floats:
    """Values that cover the ranges: one in each of `count` slices of every range, and perhaps all the corners."""
    ranges = list(problem.unknowns.values())
    values = [low + (high - low) * (rng.permutation(count) + rng.random(count)) / count for low, high in ranges]
    return np.vstack([np.column_stack(values), *(product(*ranges) if corners else ())])


def centre(problem: Problem, coefficients: Coefficients | None) -> Floats:
    """The one value at which a network is pictured and its error is taken."""
    return coefficients.mode if coefficients else np.array([sum(ends) / 2 for ends in problem.unknowns.values()])


def at_each(rows: Floats, values: Floats) -> Floats:
    """All the rows beside the first of the (node, unknown) values, then beside the second, and so on."""
    return np.hstack([np.tile(rows, (len(values), 1)), np.repeat(values, len(rows), axis=0)])


def on_grid(problem: Problem, points: Floats, values: Floats) -> Floats:
    """Rows of coordinates as rows of the problem's `columns`, at one value of the unknowns."""
    return beside(points, np.concatenate([np.zeros(len(problem.domain.along)), values]))


def beside(rows: Floats, values: Floats) -> Floats:
    """Rows with the unknowns' columns added: one value for all, or one for each."""
    return np.hstack([rows, np.broadcast_to(values, (len(rows), values.shape[-1]))])
