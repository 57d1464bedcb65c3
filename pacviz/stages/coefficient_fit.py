"""The stage that learns a problem's unknown coefficients from observations, with the weights held still.

Here an unknown's value is a position from 0 to 1 in its range, so that all unknowns are of one size.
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
from pacviz.problems.problem import DATA
from pacviz.records.fit import Fit
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import FitCoefficients

_STARTS = {1: 48, 2: 16, 3: 8}  # along each range, by the number of unknowns
_ROWS_FOR_STARTS = 200
_ROWS_AT_ONCE = 2**22  # three unknowns on 30,000 observations would take gigabytes
_STEP = 1e-3  # for derivatives by differences; a float32 network allows no smaller
_WINDOW = 4.5  # standard deviations of ρ, each way
_UNRESOLVED = 1e8  # a variance inflation at which only rounding is left


class _DataErrors:
    """The network's errors on the observations, scaled so that a row's squares sum to its data loss."""

    def __init__(self, request: FitCoefficients, context: Context) -> None:
        problem = request.problem
        scaling = request.prior.scaling
        self.loaded = Loaded(request, context)
        self.places, labels = np.hsplit(request.sample.places(DATA), [len(problem.coordinates)])
        self.labels = labels.T
        self.measured = request.sample.measured
        fields = [problem.fields.index(name) for name in self.measured]
        amplitudes = np.array(scaling.amplitudes)[fields] if len(problem.fields) > 1 else np.ones(1)
        self.units = amplitudes[:, None] * math.sqrt(scaling.losses[DATA])
        self.low, high = np.array(list(problem.unknowns.values())).T
        self.widths = high - self.low

    def values(self, positions: Floats) -> Floats:
        """The unknowns in their own units."""
        return self.low + self.widths * positions

    def at(self, positions: Floats, count: int | None = None) -> Floats:
        """The errors as (node, field, row), at (node, unknown) positions and on the first `count` rows.

        A field that a row does not measure has an error of 0 there.
        """
        fields = self.loaded.fields(at_each(self.places[:count], self.values(positions)), self.measured)
        predicted = fields.reshape(len(fields), len(positions), -1).swapaxes(0, 1)
        labels = self.labels[:, :count]
        return np.where(np.isnan(labels), 0.0, (predicted - labels) / self.units)

    def losses(self, positions: Floats, count: int | None = None) -> Floats:
        """The data loss as (node, row)."""
        evaluations = len(positions) * len(self.places[:count])
        groups = np.array_split(positions, math.ceil(evaluations / _ROWS_AT_ONCE))
        losses = np.concatenate([(self.at(group, count) ** 2).sum(1) for group in groups])
        if not np.isfinite(losses).all():
            raise NotFiniteError([DATA])
        return losses

    def slopes(self, position: Floats) -> Floats:
        """The errors' derivatives as (unknown, field, row)."""
        steps = _STEP * np.eye(len(position))
        return (self.at(position + steps) - self.at(position - steps)) / (2 * _STEP)


def _midpoints(cells: Sequence[Floats], nodes: Floats | int) -> Floats:
    """The positions of all combinations of these cells, where each range is cut into so many `nodes`."""
    return (np.array(list(itertools.product(*cells))) + 0.5) / nodes


def _least_squares(errors: _DataErrors) -> Floats:
    """The best position within the ranges. It starts from the best of a coarse grid, as there may be several minima."""
    unknowns = len(errors.low)
    starts = _midpoints([np.arange(_STARTS[unknowns])] * unknowns, _STARTS[unknowns])
    risks = errors.losses(starts, _ROWS_FOR_STARTS).mean(1)
    size = math.sqrt(risks.min()) or 1.0  # the solver's tolerance on the gradient is absolute
    return scipy.optimize.least_squares(
        lambda position: errors.at(position[None]).ravel() / size,
        starts[risks.argmin()],
        lambda position: errors.slopes(position).reshape(unknowns, -1).T / size,
        bounds=(0, 1),
        max_nfev=30,
    ).x


def _inverse_curvature(slopes: Floats) -> tuple[Floats, Floats]:
    """(JᵀJ)⁻¹, kept finite where JᵀJ is singular, and each unknown's variance inflation."""
    curvature = np.einsum("afr,bfr->ab", slopes, slopes)
    sizes = np.sqrt(np.maximum(curvature.diagonal(), 1e-100))
    ridge = np.eye(len(sizes)) / (100 * _UNRESOLVED)
    inverse_correlation = np.linalg.inv(curvature / np.outer(sizes, sizes) + ridge)
    return inverse_correlation / np.outer(sizes, sizes), inverse_correlation.diagonal()


def _support(request: FitCoefficients, nodes: Floats, best: Floats, spreads: Floats) -> Floats:
    """The nodes on which ρ may be above zero: all, if there is time, or else evenly spaced ones around the best."""
    unknowns = len(nodes)
    affordable = min(request.evaluations // request.sample.labels, request.most_nodes)
    affordable = max(affordable, 9**unknowns)
    if nodes.prod() <= affordable:
        return _midpoints([np.arange(count) for count in nodes], nodes)
    reach = np.ceil(np.minimum(_WINDOW * spreads, 1) * nodes).astype(int) + 1
    first = np.maximum(best - reach, 0)
    last = np.minimum(best + reach, nodes - 1)
    strides = np.ceil((last - first + 1) / affordable ** (1 / unknowns)).astype(int)
    first += (best - first) % strides  # so that the best node is among them
    return _midpoints([np.arange(*steps) for steps in zip(first, last + 1, strides, strict=True)], nodes)


def _posterior(
    request: FitCoefficients, errors: _DataErrors, nodes: Floats, estimate: Floats, inverse: Floats
) -> Coefficients:
    """The Gibbs posterior at the λ that gives the smallest bound. Any other would be valid too."""

    def tightest(losses: Floats) -> tuple[Floats, float, float]:
        """ρ's weights on these nodes, with the cap and the λ, as a share of m/cap, that they were found at."""
        cap = menu_cap(losses[losses.sum(1).argmin()].max())
        confidence = data_confidence(request.delta)
        options = {share: gibbs_posterior(losses, cap, share, confidence, nodes.prod()) for share in request.shares}
        share = min(options, key=lambda share: options[share][1])
        return options[share][0], cap, share

    best = np.minimum(estimate * nodes, nodes - 1).astype(int)
    _, cap, share = tightest(errors.losses((best[None] + 0.5) / nodes))
    # Near the best node, −ln ρ grows about as share/cap times the sum of squares. That foretells ρ's width.
    support = _support(request, nodes, best, np.sqrt(inverse.diagonal() * cap / (2 * share)))
    weights, _, _ = tightest(errors.losses(support))
    kept = weights > request.negligible * weights.max()
    return Coefficients(values=errors.values(support[kept]), weights=weights[kept].astype(np.float32))


def fit_coefficients(request: FitCoefficients, context: Context) -> Fit:
    """The unknowns' least-squares estimate with its standard errors, and the posterior ρ over them."""
    context.report(Progress(stage="Learning the unknowns"))
    errors = _DataErrors(request, context)
    estimate = _least_squares(errors)
    slopes = errors.slopes(estimate)
    inverse, inflation = _inverse_curvature(slopes)

    # The sandwich (HC1) estimate does not assume that all observations are equally noisy.
    m = request.sample.labels
    spare = m - len(estimate)
    influence = inverse @ np.einsum("afr,fr->ar", slopes, errors.at(estimate[None])[0])
    standard_errors = np.sqrt((influence**2).sum(1) * m / max(spare, 1)) * errors.widths
    is_resolved = (inflation < _UNRESOLVED) & (spare > 0)

    # ρ narrows as 1/√m, and so does the grid's step. The grid depends on no label.
    fewest, per_root = request.grids[len(estimate) - 1]
    nodes = np.full(len(estimate), max(fewest, math.ceil(per_root * math.sqrt(m))))
    return Fit(
        nodes=tuple(nodes.tolist()),
        posterior=_posterior(request, errors, nodes, estimate, inverse),
        estimate=tuple(errors.values(estimate)),
        standard_errors=tuple(error if ok else None for error, ok in zip(standard_errors, is_resolved, strict=True)),
        inflation=tuple(inflation),
    )
