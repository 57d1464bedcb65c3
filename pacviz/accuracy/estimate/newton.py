"""The error as a spline: the one whose removal leaves the least residual, by damped Gauss-Newton steps.

With F the residuals and J their slopes at u − e, the next error e′ solves J·e′ = F + J·e by least squares.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
from scipy import sparse
from scipy.interpolate import NdBSpline

from pacviz.accuracy.estimate.least_squares import Augmented, Cholesky
from pacviz.accuracy.estimate.residuals import Sampled, Terms, gauss_rule, read_terms, rms, values_of
from pacviz.accuracy.estimate.splines import Splines
from pacviz.accuracy.estimate.trial import Fit
from pacviz.common.model import Floats
from pacviz.problems.expressions import Order
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import stream

CONDITION_WEIGHT = 10.0
_TILE_CELLS = (64, 8, 4, 2)  # along each coordinate, by number of coordinates
_HALVINGS = 8
_POWER_STEPS = 4


def jets_of(parts: Sequence[NdBSpline], fields: int, orders: Sequence[Order], points: Floats) -> dict[Order, Floats]:
    """Derivatives of a sum of splines."""
    zero = np.zeros((fields, len(points)))
    return {order: sum((part(points, nu=order).T for part in parts), zero) for order in orders}


def slowest_axis(problem: Problem, splines: Splines) -> tuple[int, bool, int]:
    """The axis to number last for the narrowest band, whether a condition joins its ends, and that band's width."""
    options = []
    for axis, (count, degree) in enumerate(zip(splines.shape, splines.degrees, strict=True)):
        is_joined = any(len({site[axis] for site in equation.sites}) > 1 for equation in problem.equations)
        layers = min(count, (degree + 1) * (2 if is_joined else 1))
        options.append((axis, is_joined, layers * len(problem.fields) * prod(splines.shape) // count))
    return min(options, key=lambda option: option[2])


def _unknowns(problem: Problem, splines: Splines) -> Floats:
    """Which coefficients are solved for, as flat indices of (field, function), in an order that keeps the band narrow.

    A function is left out if it is zero at every Gauss point of the domain, since it could meet a condition for free.
    """
    is_seen = np.full(splines.shape, not problem.domain.inside)
    if problem.domain.inside:
        lines = np.meshgrid(*(gauss_rule(edges, 2)[0] for edges in splines.edges))
        points = np.column_stack([line.ravel() for line in lines])
        cells = splines.cells(points[problem.domain.contains(points, axes=())])
        for offset in np.ndindex(*np.add(splines.degrees, 1)):
            is_seen[tuple(cells + np.array(offset)[:, None])] = True
    axis, is_joined, _ = slowest_axis(problem, splines)
    functions = np.moveaxis(np.arange(is_seen.size).reshape(splines.shape), axis, 0)
    if is_joined:  # folded in half, so that its ends are neighbours
        layers = np.arange(len(functions))
        functions = functions[np.argsort(np.minimum(layers, layers[::-1]), kind="stable")]
    seen = functions.ravel()[is_seen.ravel()[functions.ravel()]]
    return (seen[:, None] + is_seen.size * np.arange(len(problem.fields))).ravel()


class Newton:
    """The search for the error among one set of splines. It starts from the error that coarser ones found."""

    def __init__(
        self,
        problem: Problem,
        splines: Splines,
        equations: list[Sampled],
        network: list[Terms],
        weights: list[Floats],
        start: list[NdBSpline],
    ) -> None:
        self.problem = problem
        self.splines = splines
        self.equations = equations
        self.network = network
        self.weights = weights
        self.unknowns = _unknowns(problem, splines)
        self.parts = start  # the error is their sum
        self.error = self._terms(start)
        self.leftover = self._residual(self.error)
        places = np.concatenate([next(iter(sampled.places.values())) for sampled in equations])
        tiles = splines.cells(places) // _TILE_CELLS[len(splines.shape) - 1]
        self.tiles = np.ravel_multi_index(tuple(tiles), splines.shape)

    def _terms(self, parts: list[NdBSpline]) -> list[Terms]:
        return read_terms(partial(jets_of, parts, len(self.problem.fields)), self.equations)

    def _corrected(self, error: list[Terms]) -> list[Terms]:
        pairs = zip(self.network, error, strict=True)
        return [{term: network[term] - own[term] for term in network} for network, own in pairs]

    def _residual(self, error: list[Terms]) -> Floats:
        """The weighted residuals of the network less this error, one equation after another."""
        each = zip(self.equations, self.weights, self._corrected(error), strict=True)
        return np.concatenate([weights * sampled.residual(terms) for sampled, weights, terms in each])

    def _coefficients(self, solved: Floats) -> Floats:
        found = np.zeros((len(self.problem.fields), prod(self.splines.shape)))
        found.flat[self.unknowns] = solved
        return found

    def _linearised(self) -> tuple[sparse.csr_array, Floats]:
        """J, and F + J·e."""
        blocks = []
        applied = []
        corrected = self._corrected(self.error)
        for sampled, weights, terms, error in zip(self.equations, self.weights, corrected, self.error, strict=True):
            slopes = {term: weights * slope for term, slope in sampled.slopes(terms).items()}
            applied.append(sum(slope * error[term] for term, slope in slopes.items()))
            by_field = [sparse.csr_array((len(weights), prod(self.splines.shape))) for _ in self.problem.fields]
            for field, site in dict.fromkeys((term.field, term.site) for term in slopes):
                factors = {term.order: slopes[term] for term in slopes if (term.field, term.site) == (field, site)}
                part = self.splines.matrix(sampled.places[site], factors)
                by_field[field] = by_field[field] + part if by_field[field].nnz else part
            blocks.append(sparse.hstack(by_field, "csr")[:, self.unknowns])
        return sparse.vstack(blocks, "csr"), self.leftover + np.concatenate(applied)

    def step(self) -> bool:
        """Takes one step, and says whether another is worth taking."""
        vars(self).pop("solver", None)  # frees its memory before the next is made
        matrix, target = self._linearised()
        self.solver = Cholesky(matrix, self.tiles) if len(self.splines.shape) > 1 else Augmented(matrix)
        solved = self.solver.solve(target)
        expected = target - matrix @ solved
        spline = self.splines.function(self._coefficients(solved))
        proposed = self._terms([spline])
        before = np.linalg.norm(self.leftover)
        for share in 0.5 ** np.arange(_HALVINGS):
            pairs = zip(self.error, proposed, strict=True)
            error = [{term: old[term] + share * (new[term] - old[term]) for term in old} for old, new in pairs]
            leftover = self._residual(error)
            is_linear = share == 1 and np.linalg.norm(leftover - expected) <= 0.1 * np.linalg.norm(expected) + 1e-14
            if is_linear or np.linalg.norm(leftover) < before:
                shares = [(1 - share, part) for part in self.parts if share < 1] + [(share, spline)]
                self.parts = [NdBSpline(part.t, factor * part.c, part.k) for factor, part in shares]
                self.error = error
                self.leftover = leftover
                return not is_linear and bool(np.linalg.norm(leftover) < 0.98 * before)
        return False

    def fit(self, points: Floats, amplitudes: Floats) -> Fit:
        """How well the steps have done. Inverse iteration finds the change, at uniform points, that costs least."""
        basis = self.splines.matrix(points, {(0,) * points.shape[1]: np.ones(len(points))})
        change = stream("loosest").standard_normal((len(amplitudes), len(points)))
        for _ in range(_POWER_STEPS):
            solved = self.solver.inverse(((change / amplitudes[:, None]) @ basis).ravel()[self.unknowns])
            change = (basis @ self._coefficients(solved).T).T / amplitudes[:, None]
            size = rms(change).max()
            change /= size
            solved /= size
        cost = np.linalg.norm(self.solver.matrix @ solved)
        return Fit(
            residual=float(np.linalg.norm(self._residual(self._terms([])))),
            leftover=float(np.linalg.norm(self.leftover)),
            amplification=float(1 / np.fmax(cost, 1e-16)),
            loosest=points[abs(change).max(0).argmax()],
            is_singular=not cost**2 > 3 * self.solver.ridge @ solved**2,
        )

    def found(self) -> Callable[[Floats], Floats]:
        """The error, as a function of rows of coordinates."""
        return partial(values_of, partial(jets_of, self.parts, len(self.problem.fields)))
