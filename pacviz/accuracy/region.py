"""An equation's region in its sampled variables. Boxes are arrays of (box, variable, low or high end)."""

from typing import Any

import numpy as np

from pacviz.accuracy.arithmetic import Arithmetic, T
from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.common.model import Floats
from pacviz.problems.domain import ROUNDING
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Site, places_of
from pacviz.problems.sampling import sample_region

_SAMPLE = 2_000


class Region:
    """The `names` of the variables that an equation samples, their `box`, and where in it the equation holds."""

    def __init__(self, equation: Equation) -> None:
        self.equation = equation
        self.names = [equation.domain.variables[axis] for axis in equation.axes]
        self.box = np.array([equation.domain.ranges[axis] for axis in equation.axes]).reshape(-1, 2)

    def sample(self) -> Floats:
        """Uniform points, as rows of the sampled variables."""
        return sample_region(self.equation, _SAMPLE if self.names else 1, "enclosing")[:, self.equation.axes]

    def place(self, point: Floats) -> dict[str, float]:
        """One such row, by name."""
        return dict(zip(self.names, point.tolist(), strict=True))

    def columns(self, points: Floats) -> Floats:
        """Rows of its sampled variables as rows of all the domain's, with the others in the middle of their ranges."""
        rows = np.tile(np.mean(self.equation.domain.ranges, axis=1), (len(points), 1))
        rows[:, self.equation.axes] = points
        return rows

    def holds_at(self, points: Floats) -> Floats:
        """Which rows of the sampled variables lie in the region."""
        return self.equation.holds_at(self.columns(points))

    def places(self, arithmetic: Arithmetic[T], site: Site, variables: dict[Any, T]) -> list[T]:
        """Each coordinate of a site, given the sampled variables."""
        return arithmetic.evaluate_all(places_of(site, self.equation.domain.coordinates), variables)

    def meets(self, boxes: Floats) -> tuple[Floats, Floats]:
        """Which boxes surely lie within the region, and which may meet it. This is `Equation.holds_at` on intervals."""
        equation = self.equation
        domain = equation.domain
        arithmetic = IntervalArithmetic()
        ends = boxes.transpose(1, 2, 0)[..., None, None]
        variables = {name: Intervals(*pair) for name, pair in zip(self.names, ends, strict=True)}
        holds = np.ones((2, len(boxes), 1, 1))
        if equation.where and self.names:
            holds = holds * arithmetic.evaluate(equation.where.node, variables)
        if domain.inside and domain.inside in equation.cut_by and self.names:
            for site in equation.sites:
                places = dict(zip(domain.coordinates, self.places(arithmetic, site, variables), strict=True))
                tries: list[dict[str, Any]] = [places]
                for name, place, width in zip(domain.coordinates, site, domain.widths, strict=True):
                    if isinstance(place, float):  # a fixed place may miss the shape by a rounding
                        tries += [places | {name: place + sign * ROUNDING * float(width)} for sign in (-1, 1)]
                outcomes = [holds * arithmetic.evaluate(domain.inside.node, each) for each in tries]
                holds = np.max(outcomes, axis=0)
        return holds[0].ravel() > 0, holds[1].ravel() > 0


def place_in_words(place: dict[str, float]) -> str:
    """Such as "x = 0.3, t = 1"."""
    return ", ".join(f"{name} = {value:.4g}" for name, value in place.items())
