"""One inequality at many points, and how the weights of a correction move it there.

On a grid the matrix of those slopes is a sum of Kronecker products, so it is never formed.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from scipy import ndimage

from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.proof.features import Gaussians, mesh
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term

_GRID = {1: 4096, 2: 240, 3: 40}  # points a side, by the number of coordinates
_MARGIN = 0.15  # of the largest residual nearby, plus its mean


def _row_products(a: Floats, b: Floats) -> Floats:
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)


def _contracted(values: Floats, matrices: Sequence[Floats]) -> Floats:
    """Flat values times the Kronecker product of the matrices."""
    return reduce(lambda total, matrix: total.reshape(len(matrix), -1).T @ matrix, matrices, values).ravel()


class Samples:
    """At these rows of the equation's columns, or else on a grid that fills its region."""

    def __init__(
        self, equation: Equation, network: Circuit, basis: Sequence[Gaussians], points: Floats | None = None
    ) -> None:
        self.equation = equation
        count = _GRID[len(basis)]
        lines = [each.places(max(count, 7 * len(each.knots))) for each in basis]
        lines += [np.linspace(*ends, 3 * count) for ends in equation.domain.along.values()]
        lines = [line if axis in equation.axes else line[:1] for axis, line in enumerate(lines)]
        self._is_grid = is_grid = points is None and not equation.along
        self._shape = shape = [len(line) for line in lines] if points is None else [len(points)]
        points = mesh(lines) if points is None else points
        self._kept = equation.holds_at(points)
        if is_grid and equation.interior:  # one step beyond a shape, since the equation must hold on its rim too
            given = equation.evaluate(equation.residual, points, dict.fromkeys(equation.terms, 1.0))
            self._kept |= ndimage.maximum_filter(self._kept.reshape(shape), 3).ravel() & np.isfinite(given)
        self.points = points[self._kept]
        self._network, self._factors = {}, {}
        for site in equation.sites:
            terms = [term for term in equation.terms if term.site == site]
            places = equation.places(site, self.points)
            jets = network.jets([term.order for term in terms], places)
            if is_grid:
                along = [line if at is None else np.full(len(line), at) for line, at in zip(lines, site, strict=False)]
            for term in terms:
                self._network[term] = jets[term.order][0]
                factors = list(map(Gaussians.values, basis, along if is_grid else places.T, term.order))
                self._factors[term] = factors if is_grid else [reduce(_row_products, factors)]
        self.size = abs(equation.evaluate(equation.residual, self.points, self._network))
        nearby = ndimage.maximum_filter(self._spread(self.size).reshape(shape), 7).ravel()[self._kept]
        self.margin = _MARGIN * (nearby + self.size.mean())
        if not is_grid:  # its factors are for the kept points alone
            self._kept = self._kept[self._kept]
        self._slopes: dict[Term, Floats] = {}

    def _correction(self, term: Term, weights: Floats) -> Floats:
        return _contracted(weights, [factor.T for factor in self._factors[term]])[self._kept]

    def _spread(self, values: Floats) -> Floats:
        whole = np.zeros(len(self._kept))
        whole[self._kept] = values
        return whole

    def linearise(self, weights: Floats, side: int) -> Floats:
        """Returns side × residual ÷ margin with this correction. The methods below then use its matrix A of slopes."""
        terms = {term: value + self._correction(term, weights) for term, value in self._network.items()}

        def in_margins(node: Any) -> Floats:
            return side * self.equation.evaluate(node, self.points, terms) / self.margin

        self._slopes = {term: in_margins(partial) for term, partial in self.equation.partials.items()}
        values = in_margins(self.equation.residual)
        if self._is_grid:  # between two points it may sag, by an eighth of its second difference
            grid = self._spread(values * self.margin).reshape(self._shape)
            for axis in self.equation.axes:
                ends = [(int(each == axis),) * 2 for each in range(grid.ndim)]
                sag = np.pad(np.diff(grid, 2, axis), ends, "edge").clip(0) / 8
                values -= sag.ravel()[self._kept] / self.margin
        return values

    def times(self, weights: Floats) -> Any:
        """A @ weights."""
        return sum(slope * self._correction(term, weights) for term, slope in self._slopes.items())

    def transposed(self, values: Floats) -> Any:
        """A.T @ values."""
        return sum(_contracted(self._spread(values * each), self._factors[term]) for term, each in self._slopes.items())

    def gram(self, emphasis: Floats) -> Floats:
        """A.T @ diag(emphasis) @ A."""
        sizes = [factor.shape[1] for factor in self._factors[self.equation.terms[0]]]
        if len(sizes) == 1:
            rows = sum(slope[:, None] * self._factors[term][0] for term, slope in self._slopes.items())
            rows = np.sqrt(emphasis)[:, None] * rows
            return rows.T @ rows
        # The sum over the last axis costs the most, so the pairs of terms that are alike along it share one.
        partial: dict[Any, Any] = defaultdict(float)
        last = {}
        for a, b in product(self._slopes, repeat=2):
            key = a.order[-1], a.site[-1], b.order[-1], b.site[-1]
            *others, last[key] = map(_row_products, self._factors[a], self._factors[b])
            partial[key] += _contracted(self._spread(emphasis * self._slopes[a] * self._slopes[b]), others)
        stacked = np.vstack(list(last.values()))
        total = _contracted(np.concatenate(list(partial.values())), [stacked]).reshape(np.repeat(sizes, 2))
        return total.transpose(*range(0, total.ndim, 2), *range(1, total.ndim, 2)).reshape(np.prod(sizes), -1)
