"""The error as a spline: the one whose removal leaves the least residual, by damped Gauss-Newton steps.

With F the residuals and J their slopes at u − e, the next error e′ solves J·e′ = F + J·e by least squares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
from scipy import sparse
from scipy.interpolate import NdBSpline

from pacviz.accuracy.estimate.collocation import Sampled, Terms, read_terms, rms, values_of
from pacviz.accuracy.estimate.least_squares import Augmented, Cholesky
from pacviz.accuracy.estimate.splines import Splines
from pacviz.accuracy.estimate.verdict import Fit
from pacviz.common.model import Floats
from pacviz.problems.expressions import Order
from pacviz.problems.sampling import stream

_TILE_CELLS = (8, 4, 2)  # along each coordinate, for two, three and four coordinates
_HALVINGS = 8
_SMALL_STEP = 0.03  # as a share of the error
_POWER_STEPS = 4


@dataclass(frozen=True, eq=False)
class System:
    """The equations at one resolution. A vector of residuals has the points of one equation after another."""

    splines: Splines
    unknowns: Floats  # as `ordering.unknowns` gives them
    equations: list[Sampled]
    network: list[Terms]  # for each equation
    weights: list[Floats]  # on each equation's residuals
    amplitudes: Floats  # of the fields, as a column
    probes: Floats  # uniform points of the domain, at which fields are compared

    def corrected(self, error: list[Terms]) -> list[Terms]:
        """The terms of the network less this error."""
        return [{term: u[term] - e[term] for term in u} for u, e in zip(self.network, error, strict=True)]

    def residual(self, terms: list[Terms]) -> Floats:
        each = zip(self.equations, self.weights, terms, strict=True)
        return np.concatenate([weights * sampled.residual(own) for sampled, weights, own in each])

    def slopes(self, terms: list[Terms]) -> list[Terms]:
        each = zip(self.equations, self.weights, terms, strict=True)
        return [
            {term: weights * slope for term, slope in sampled.slopes(own).items()} for sampled, weights, own in each
        ]

    def solver(self, slopes: list[Terms]) -> Cholesky | Augmented:
        """A solver for J, whose columns are the `unknowns`."""
        blocks = []
        for sampled, own in zip(self.equations, slopes, strict=True):
            by_field = [sparse.csr_array((len(sampled.points), prod(self.splines.shape)))] * len(self.amplitudes)
            for field, site in dict.fromkeys((term.field, term.site) for term in own):
                factors = {term.order: own[term] for term in own if (term.field, term.site) == (field, site)}
                part = self.splines.matrix(sampled.places[site], factors)
                by_field[field] = by_field[field] + part if by_field[field].nnz else part
            blocks.append(sparse.hstack(by_field, "csr")[:, self.unknowns])
        matrix = sparse.vstack(blocks, "csr")
        del blocks
        if len(self.splines.shape) == 1:
            return Augmented(matrix)
        places = np.concatenate([sampled.places[sampled.equation.sites[0]] for sampled in self.equations])
        tiles = self.splines.cells(places) // _TILE_CELLS[len(self.splines.shape) - 2]
        return Cholesky(matrix, np.ravel_multi_index(tuple(tiles), self.splines.shape))

    def coefficients(self, solved: Floats) -> Floats:
        """From the values of the `unknowns` to (field, function)."""
        found = np.zeros((len(self.amplitudes), prod(self.splines.shape)))
        found.flat[self.unknowns] = solved
        return found


def _applied(slopes: list[Terms], terms: list[Terms]) -> Floats:
    """J times the function that has these terms."""
    pairs = zip(slopes, terms, strict=True)
    return np.concatenate([np.sum([slope[term] * own[term] for term in own], 0) for slope, own in pairs])


def _jets(parts: Sequence[NdBSpline], orders: Sequence[Order], points: Floats) -> dict[Order, Floats]:
    """Derivatives of a sum of splines."""
    return {order: np.sum([part(points, nu=order).T for part in parts], 0) for order in orders}


class Newton:
    """The search for the error at one resolution. The error is the sum of `parts`, which may start on coarser cells."""

    def __init__(self, system: System, parts: list[NdBSpline]) -> None:
        self.system = system
        self.parts = parts
        self._terms = read_terms(partial(_jets, parts), system.equations)
        self.leftover = system.residual(system.corrected(self._terms))
        self._solver: Cholesky | Augmented | None = None

    def error(self) -> Callable[[Floats], Floats]:
        """The error so far, from rows of coordinates to (field, point)."""
        return partial(values_of, partial(_jets, self.parts))

    def step(self) -> bool:
        """Takes one step, and says whether another is worth taking."""
        system = self.system
        self._slopes = system.slopes(system.corrected(self._terms))
        self._solver = None  # so that two factors are never held at once
        self._solver = system.solver(self._slopes)
        target = self.leftover + _applied(self._slopes, self._terms)
        solved = self._solver.solve(target)
        expected = target - self._solver.matrix @ solved
        spline = system.splines.function(system.coefficients(solved))
        proposed = read_terms(partial(_jets, [spline]), system.equations)
        values = spline(system.probes).T
        is_small = (rms(values - self.error()(system.probes)) < _SMALL_STEP * rms(values)).all()
        before = np.linalg.norm(self.leftover)
        for share in 0.5 ** np.arange(_HALVINGS):
            pairs = zip(self._terms, proposed, strict=True)
            terms = [{term: old[term] + share * (new[term] - old[term]) for term in old} for old, new in pairs]
            leftover = system.residual(system.corrected(terms))
            after = np.linalg.norm(leftover)
            is_linear = share == 1 and np.linalg.norm(leftover - expected) <= 0.1 * np.linalg.norm(expected) + 1e-14
            if is_linear or after < before:
                kept = [NdBSpline(part.t, (1 - share) * part.c, part.k) for part in self.parts if share < 1]
                same_cells = kept.pop().c if kept and kept[-1].c.shape == spline.c.shape else 0
                self.parts = [*kept, NdBSpline(spline.t, share * spline.c + same_cells, spline.k)]
                self._terms = terms
                self.leftover = leftover
                return bool(not is_linear and not is_small and after < 0.98 * before)
        return False

    def unresolved(self, levels: Floats) -> Floats:
        """What is left of J·(u − levels) by the best spline. It is small only if the splines can follow the network."""
        assert self._solver
        varying = [
            {term: values - (0 if any(term.order) else levels[term.field]) for term, values in own.items()}
            for own in self.system.network
        ]
        target = _applied(self._slopes, varying)
        return target - self._solver.matrix @ self._solver.solve(target)

    def fit(self, unresolved: Floats) -> Fit:
        """How well the steps have done. Inverse iteration finds the change of the fields that costs least residual."""
        assert self._solver
        system = self.system
        probes = system.probes
        basis = system.splines.matrix(probes, {(0,) * probes.shape[1]: np.ones(len(probes))})
        change = stream("loosest").standard_normal((len(system.amplitudes), len(probes)))
        for _ in range(_POWER_STEPS):
            solved = self._solver.inverse(((change / system.amplitudes) @ basis).ravel()[system.unknowns])
            change = (basis @ system.coefficients(solved).T).T / system.amplitudes
            size = rms(change).max()
            change /= size
            solved /= size
        cost = np.linalg.norm(self._solver.matrix @ solved)
        return Fit(
            residual=float(np.linalg.norm(system.residual(system.network))),
            leftover=float(np.linalg.norm(self.leftover)),
            unresolved=float(np.linalg.norm(unresolved)),
            amplification=float(1 / np.fmax(cost, 1e-16)),
            loosest=probes[abs(change).max(0).argmax()],
            is_singular=not cost**2 > 3 * self._solver.ridge @ solved**2,
        )
