"""The stage that learns the posterior over a problem's unknown coefficients, with a family's weights held still.

Here an unknown's value is a position from 0 to 1 in its range, so that all unknowns are of one size.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pacviz.bounds.catoni import data_confidence, gibbs_posterior
from pacviz.bounds.rates import menu_cap
from pacviz.bounds.sign_flips import Linearised
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients
from pacviz.problems.problem import DATA
from pacviz.records.fit import Fit
from pacviz.stages.context import Context
from pacviz.stages.forward_models import Trained, with_slopes
from pacviz.stages.least_squares import Misfit
from pacviz.stages.progress import Progress
from pacviz.stages.requests import FitCoefficients

_WINDOW = 4.5  # standard deviations of ρ, each way


def _midpoints(cells: Sequence[Floats], nodes: Floats | int) -> Floats:
    """The positions of all combinations of these cells, where each range is cut into so many `nodes`."""
    return (np.array(list(itertools.product(*cells))) + 0.5) / nodes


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


def _posterior(request: FitCoefficients, misfit: Misfit, nodes: Floats, fit: Linearised) -> Coefficients:
    """The Gibbs posterior at the λ that gives the smallest bound. Any other would be valid too."""

    def tightest(positions: Floats) -> tuple[Floats, float, float]:
        """ρ's weights on these nodes, with the cap and the λ, as a share of m/cap, that they were found at."""
        losses = misfit.losses(positions)
        if not np.isfinite(losses).all():
            raise NotFiniteError([DATA])
        cap = menu_cap(losses[losses.sum(1).argmin()].max())
        confidence = data_confidence(request.delta)
        options = {share: gibbs_posterior(losses, cap, share, confidence, nodes.prod()) for share in request.shares}
        share = min(options, key=lambda share: options[share][1])
        return options[share][0], cap, share

    best = np.minimum(fit.position * nodes, nodes - 1).astype(int)
    _, cap, share = tightest((best[None] + 0.5) / nodes)
    # Near the best node, −ln ρ grows about as share/cap times the sum of squares. That foretells ρ's width.
    support = _support(request, nodes, best, np.linalg.norm(fit.axes, axis=1) * math.sqrt(cap / (2 * share)))
    weights, _, _ = tightest(support)
    kept = weights > request.negligible * weights.max()
    return Coefficients(values=request.problem.domain.values(support[kept]), weights=weights[kept].astype(np.float32))


def fit_coefficients(request: FitCoefficients, context: Context) -> Fit:
    """The posterior ρ over the unknowns, around the family's best fit to the sample."""
    context.report(Progress(stage="Learning the unknowns"))
    problem = request.problem
    domain = problem.domain
    scaling = request.prior.scaling
    misfit = Misfit.of(Trained(request, context), problem, request.sample.places(DATA), request.sample.measured)
    # In these units, a row's squared errors sum to its data loss.
    amplitudes = np.array(scaling.amplitudes)[misfit.fields] if len(problem.fields) > 1 else np.ones(1)
    misfit = replace(misfit, units=amplitudes * math.sqrt(scaling.losses[DATA]))
    fit = misfit.descend(misfit.starts(len(problem.unknowns))[0])

    # The grid depends on no label. Its step narrows as 1/√m, as ρ does, and stays as fine in each decade of a range.
    fewest, per_root = request.grids[len(problem.unknowns) - 1]
    count = max(fewest, math.ceil(per_root * math.sqrt(request.sample.labels)))
    spans = [math.log(high / low) if name in domain.logarithmic else 1 for name, (low, high) in domain.unknowns.items()]
    nodes = np.ceil(count * np.array(spans)).astype(int)
    return Fit(
        nodes=tuple(nodes.tolist()),
        posterior=_posterior(request, misfit, nodes, fit),
        estimate=tuple(domain.values(fit.position)),
        standard_errors=tuple(fit.standard_errors(with_slopes(domain.values, fit.position)[1].diagonal())),
        inflation=tuple(fit.inflation),
    )
