"""The equations at the Gauss points of a grid of cells, with the network's derivatives there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from pacviz.accuracy.estimate.splines import spread_evenly
from pacviz.accuracy.residuals import Jets
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Order, Site, Term
from pacviz.problems.sampling import in_box, stream

Terms = dict[Term, Floats]
_legendre = cache(np.polynomial.legendre.leggauss)


class NoEstimateError(Exception):
    """Nothing can be said of the error. The message tells a user why."""


def values_of(function: Jets, points: Floats) -> Floats:
    """The fields at rows of coordinates, as (field, point)."""
    order = (0,) * points.shape[1]
    return function([order], points)[order]


def rms(values: Floats) -> Floats:
    """The root mean square along the last axis."""
    return np.sqrt(np.mean(values**2, -1))


def _gauss_rule(edges: Floats, per_cell: int, extra: int) -> tuple[Floats, Floats]:
    """Points and weights along one variable. The end cells get `extra` points, since splines are freest there."""
    points = []
    weights = []
    for part, count in ((edges[:2], per_cell + extra), (edges[1:-1], per_cell), (edges[-2:], per_cell + extra)):
        nodes, shares = _legendre(count)
        widths = np.diff(part)[:, None]
        points.append((part[:-1, None] + widths * (nodes + 1) / 2).ravel())
        weights.append((widths * shares).ravel())
    return np.concatenate(points), np.concatenate(weights)


def _edges_along(equation: Equation, axis: int, edges: Sequence[Floats]) -> Floats:
    """Cells of a variable of [along], in each of which the curve crosses about one cell of the coordinates."""
    steps = np.linspace(*equation.domain.ranges[axis], 513)
    lines = np.repeat(in_box(equation.domain.ranges, 8, stream("curves")), len(steps), axis=0)
    lines[:, axis] = np.tile(steps, 8)
    crossed = np.full(len(steps) - 1, 4 / len(steps))
    for site in equation.sites:
        for column, each in zip(equation.places(site, lines).T, edges, strict=True):
            position = np.interp(column, each, range(len(each))).reshape(8, -1)
            crossed = np.fmax(crossed, abs(np.diff(position)).max(0))
    return spread_evenly(steps, crossed)


@dataclass(frozen=True, eq=False)
class Sampled:
    """One equation at the points of its region that lie on a grid."""

    equation: Equation
    lines: list[Floats]  # the grid's values of each of the equation's `axes`
    kept: Floats  # which points of the grid lie in its region
    points: Floats  # rows of the equation's `columns`
    weights: Floats  # which sum to 1

    @cached_property
    def places(self) -> dict[Site, Floats]:
        return {site: self.equation.places(site, self.points) for site in self.equation.sites}

    def residual(self, terms: Terms) -> Floats:
        return self.equation.evaluate(self.equation.residual, self.points, terms)

    def slopes(self, terms: Terms) -> Terms:
        """The residual's derivative with respect to each term, or 0 where that is not finite, as for √u at u = 0."""
        return {
            term: np.nan_to_num(self.equation.evaluate(partial, self.points, terms), posinf=0, neginf=0)
            for term, partial in self.equation.partials.items()
        }


def sample_on(equation: Equation, edges: Sequence[Floats], per_cell: int) -> Sampled:
    """The equation at Gauss points of the cells with these edges along each coordinate."""
    cells = [edges[axis] if axis < len(edges) else _edges_along(equation, axis, edges) for axis in equation.axes]
    rules = [_gauss_rule(each, per_cell, 2 if len(edges) < 3 else 1) for each in cells]
    lines = [nodes for nodes, _ in rules]
    weights = reduce(np.multiply.outer, [each for _, each in rules], np.ones(()))
    points = np.tile(np.mean(equation.domain.ranges, axis=1), (weights.size, 1))
    for axis, column in zip(equation.axes, np.meshgrid(*lines, indexing="ij"), strict=True):
        points[:, axis] = column.ravel()
    kept = equation.holds_at(points) | equation.at_point
    inside = weights.ravel()[kept]
    return Sampled(equation, lines, kept.reshape(weights.shape), points[kept], inside / inside.sum())


def read_terms(function: Jets, equations: Sequence[Sampled]) -> list[Terms]:
    """Each equation's terms for a function. It is evaluated once at points that several equations share."""
    wanted: dict[bytes, tuple[Floats, set[Order]]] = {}
    for sampled in equations:
        for term in sampled.equation.terms:
            places = sampled.places[term.site]
            wanted.setdefault(places.tobytes(), (places, set()))[1].add(term.order)
    jets = {key: function(sorted(orders), places) for key, (places, orders) in wanted.items()}
    return [
        {term: jets[sampled.places[term.site].tobytes()][term.order][term.field] for term in sampled.equation.terms}
        for sampled in equations
    ]


def risks_of(equations: Sequence[Sampled], terms: Sequence[Terms]) -> dict[str, float]:
    """Each equation's mean squared residual, in its own units. Raises `NoEstimateError` if one is not finite."""
    risks = {}
    for sampled, own in zip(equations, terms, strict=True):
        name = sampled.equation.name
        risks[name] = float(sampled.weights @ sampled.residual(own) ** 2)
        if not np.isfinite(risks[name]):
            raise NoEstimateError(
                f"The network's residual in equation {name} is not a finite number everywhere, so its error cannot "
                "be estimated."
            )
    return risks
