"""The stage that learns a problem's unknown coefficients from observations, with the weights held still.

Coefficients are handled as shares of their ranges, so that all are of one size.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import scipy  # which loads its parts when they are first used

from pacviz.bounds.catoni import data_confidence, gibbs_posterior
from pacviz.bounds.rates import menu_cap
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, at_each
from pacviz.networks import measure
from pacviz.problems.problem import DATA
from pacviz.records.fit import Fit
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import FitCoefficients

_SEARCHED = (48, 16, 8)  # starts along each range, by the number of unknowns
_SEARCH_POINTS = 200
_ROWS_AT_ONCE = 2**22  # three unknowns on 30,000 observations would take gigabytes
_STEP = 1e-3  # for derivatives by differences; a float32 network allows no smaller
_WINDOW = 4.5  # standard deviations of ρ, each way
_UNRESOLVED = 1e8  # a variance inflation at which only rounding is left


class Misfit:
    """The network's errors on the observations, scaled so that a point's squares sum to its data loss."""

    def __init__(self, request: FitCoefficients, context: Context) -> None:
        problem, scaling = request.problem, request.prior.scaling
        self.loaded = Loaded(request, context)
        self.places, labels = np.hsplit(request.sample.places(DATA), [len(problem.coordinates)])
        self.labels, self.fields = labels.T, [problem.fields.index(name) for name in request.sample.measured]
        units = np.array(scaling.amplitudes)[self.fields] if len(problem.fields) > 1 else np.ones(1)
        self.units = units[:, None] * math.sqrt(scaling.losses[DATA])
        self.low, high = np.array(list(problem.unknowns.values())).T
        self.widths = high - self.low

    def values(self, shares: Floats) -> Floats:
        return self.low + self.widths * shares

    def errors(self, shares: Floats, count: int | None = None) -> Floats:
        """As (node, field, point), for (node, unknown) shares and the first `count` observations."""
        rows = at_each(self.places[:count], self.values(shares))
        found = measure.fields(self.loaded.network, self.loaded.centre, rows)[0][self.fields]
        predicted = found.reshape(len(found), len(shares), -1).swapaxes(0, 1)
        labels = self.labels[:, :count]
        return np.where(np.isnan(labels), 0.0, (predicted - labels) / self.units)

    def losses(self, shares: Floats, count: int | None = None) -> Floats:
        groups = np.array_split(shares, math.ceil(len(shares) * len(self.places[:count]) / _ROWS_AT_ONCE))
        losses = np.concatenate([(self.errors(group, count) ** 2).sum(1) for group in groups])
        if not np.isfinite(losses).all():
            raise NotFiniteError([DATA])
        return losses

    def slopes(self, share: Floats) -> Floats:
        """As (unknown, field, point)."""
        steps = _STEP * np.eye(len(share))
        return (self.errors(share + steps) - self.errors(share - steps)) / (2 * _STEP)


def _midpoints(indices: Sequence[Floats], nodes: Floats | int) -> Floats:
    return (np.array(list(itertools.product(*indices))) + 0.5) / nodes


def _estimate(misfit: Misfit) -> Floats:
    """Least squares within the ranges, from the best of a coarse grid, since there may be several minima."""
    count = len(misfit.low)
    starts = _midpoints([np.arange(_SEARCHED[count - 1])] * count, _SEARCHED[count - 1])
    risks = misfit.losses(starts, _SEARCH_POINTS).mean(1)
    size = math.sqrt(risks.min()) or 1.0  # the solver's tolerance on the gradient is absolute
    return scipy.optimize.least_squares(
        lambda share: misfit.errors(share[None]).ravel() / size,
        starts[risks.argmin()],
        lambda share: misfit.slopes(share).reshape(count, -1).T / size,
        bounds=(0, 1),
        max_nfev=30,
    ).x


def _inverse(curvature: Floats) -> tuple[Floats, Floats]:
    """Of JᵀJ, kept finite where that is singular, and each unknown's variance inflation."""
    sizes = np.sqrt(np.maximum(curvature.diagonal(), 1e-100))
    inverse = np.linalg.inv(curvature / np.outer(sizes, sizes) + np.eye(len(sizes)) / (100 * _UNRESOLVED))
    return inverse / np.outer(sizes, sizes), inverse.diagonal()


def _window(request: FitCoefficients, nodes: Floats, best: Floats, spreads: Floats) -> Floats:
    """The nodes on which ρ may be above zero: all, if there is time, or else evenly spaced ones around the best."""
    count = len(nodes)
    affordable = max(min(request.evaluations // request.sample.labels, request.most_nodes), 9**count)
    if nodes.prod() <= affordable:
        return _midpoints([np.arange(each) for each in nodes], nodes)
    reach = np.ceil(np.minimum(_WINDOW * spreads, 1) * nodes).astype(int) + 1
    first, last = np.maximum(best - reach, 0), np.minimum(best + reach, nodes - 1)
    strides = np.ceil((last - first + 1) / affordable ** (1 / count)).astype(int)
    first += (best - first) % strides
    return _midpoints([np.arange(*ends) for ends in zip(first, last + 1, strides, strict=True)], nodes)


def _posterior(
    request: FitCoefficients, misfit: Misfit, nodes: Floats, estimate: Floats, inverse: Floats
) -> Coefficients:
    """The Gibbs posterior at the λ that gives the smallest bound. Any other would be valid too."""
    best = np.minimum(estimate * nodes, nodes - 1).astype(int)
    at_best, confidence, count = misfit.losses((best[None] + 0.5) / nodes), data_confidence(request.delta), nodes.prod()
    cap = menu_cap(at_best.max())
    share = min(request.shares, key=lambda share: gibbs_posterior(at_best, cap, share, confidence, count)[1])
    # Near its minimum, Z is about share/cap times the sum of squares.
    window = _window(request, nodes, best, np.sqrt(inverse.diagonal() * cap / (2 * share)))
    losses = misfit.losses(window)
    cap = menu_cap(losses[losses.sum(1).argmin()].max())
    options = (gibbs_posterior(losses, cap, share, confidence, count) for share in request.shares)
    weights = min(options, key=lambda option: option[1])[0]
    kept = weights > request.negligible * weights.max()
    return Coefficients(values=misfit.values(window[kept]), weights=weights[kept].astype(np.float32))


def fit_coefficients(request: FitCoefficients, context: Context) -> Fit:
    context.report(Progress(stage="Learning the unknowns"))
    misfit, m = Misfit(request, context), request.sample.labels
    estimate = _estimate(misfit)
    slopes, errors = misfit.slopes(estimate), misfit.errors(estimate[None])[0]
    inverse, inflation = _inverse(np.einsum("afp,bfp->ab", slopes, slopes))
    # The sandwich estimate, which does not assume that all observations are equally noisy.
    influence, spare = inverse @ np.einsum("afp,fp->ap", slopes, errors), m - len(estimate)
    spreads = np.sqrt((influence**2).sum(1) * m / max(spare, 1)) * misfit.widths
    # ρ narrows as 1/√m, and the grid with it. It depends on no label.
    fewest, per_root = request.grids[len(estimate) - 1]
    nodes = np.full(len(estimate), max(fewest, math.ceil(per_root * math.sqrt(m))))
    return Fit(
        nodes=tuple(nodes.tolist()),
        posterior=_posterior(request, misfit, nodes, estimate, inverse),
        estimate=tuple(misfit.values(estimate)),
        standard_errors=tuple(
            spread if spare > 0 and inflated < _UNRESOLVED else None
            for spread, inflated in zip(spreads, inflation, strict=True)
        ),
        inflation=tuple(inflation),
    )
