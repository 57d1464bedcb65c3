"""The corners of a plane domain, where a steady solution is often singular.

No smooth network meets the PDE at such a corner, and uniform points never show how it fails there. So points and
first-layer units are placed at every scale around the corners, and a residual of order k is multiplied by the k-th
power of its distance from them. Each scale then counts alike.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Self

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, leaf, number
from pacviz.problems.problem import Problem

# These are shares of the box's sides.
_SMALLEST_SCALE = 3e-3
_REACH = 0.1  # beyond which a residual counts in full
_CLOSE = 0.05

_SHARPNESS = 0.03  # at a distance of 1. Steeper units would start with ridges across the whole domain


@dataclass(frozen=True, eq=False)
class Corners:
    """The places where a problem's boundary conditions end."""

    problem: Problem
    places: Floats  # (corner, coordinate)

    @classmethod
    def of(cls, problem: Problem, points: Mapping[str, Floats]) -> Self | None:
        """Found from each condition's `points`. There are none unless the problem is steady, in two coordinates."""
        if len(problem.coordinates) != 2 or problem.domain.time is not None:
            return None
        places: list[Floats] = []
        for equation in problem.by_role:
            if len(equation.axes) == 1:
                along = points[equation.name][:, equation.axes[0]]
                ends = equation.places(equation.sites[0], points[equation.name][[along.argmin(), along.argmax()]])
                places += [end for end in ends if not (places and cls(problem, np.array(places)).is_close(end[None]))]
        return cls(problem, np.array(places)) if places else None

    def _distances(self, rows: Floats) -> Floats:
        return np.linalg.norm((rows[:, None, :2] - self.places) / self.problem.domain.widths, axis=2).min(1)

    def is_close(self, rows: Floats) -> Floats:
        """Which rows lie next to a corner."""
        return self._distances(rows) < _CLOSE

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Places in the box, uniform in the logarithm of their distance, and the sharpness there."""
        distances = _SMALLEST_SCALE ** rng.random((count, 1))
        angles = rng.uniform(0, 2 * np.pi, (count, 1))
        offsets = distances * np.hstack([np.cos(angles), np.sin(angles)]) * self.problem.domain.widths
        low, high = np.array(self.problem.box).T
        places = rng.choice(self.places, count) + offsets
        places = high - abs(high - low - abs(places - low))  # mirrored in the box's sides
        return places, np.tile(_SHARPNESS / distances, 2)

    def _nearness(self, corner: Floats) -> Node:
        """The squared distance from a corner, levelling off at 1."""
        steps = zip(self.problem.coordinates, corner, self.problem.domain.widths * _REACH, strict=True)
        x, y = ((leaf(name) - number(centre)) / number(reach) for name, centre, reach in steps)
        square = x * x + y * y
        return square / (square + number(1))

    def weighted(self, equation: Equation) -> Equation:
        """The equation as it is trained."""
        if not equation.interior:
            return equation
        order = max(sum(term.order) for term in equation.terms)
        return equation.weighted_by(reduce(mul, list(map(self._nearness, self.places)) * order, number(1)))
