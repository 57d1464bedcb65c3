"""The stages that measure a network on the posterior and test splits."""

from itertools import product

import numpy as np

from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, at_each, beside, centre
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.cores import side_by_side
from pacviz.networks.losses import Loss
from pacviz.problems.problem import DATA
from pacviz.problems.sampling import sample, with_exact_labels
from pacviz.records.histogram import pack
from pacviz.records.statistics import ConstantRisk, Measurement, Noiseless, Summary
from pacviz.stages.calibrating import calibrate
from pacviz.stages.context import Context, Loaded
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Measure, MeasureConstant, MeasureNoiseless
from pacviz.stages.summaries import draw_order, summarise, summarise_prefix


def measure_constant(request: MeasureConstant, _: Context) -> ConstantRisk:
    test, scaling = request.test, request.prior.scaling
    return ConstantRisk(risk=sum(test.constant_losses(name, scaling).mean() for name in test.losses))


def _solution_errors(loaded: Loaded, test: Split) -> tuple[float | None, float | None]:
    """Against the exact solution, or else the test observations: over the truth's size, and over its variation.

    Each is the worst field's, leaving out fields that are not known or have no size or variation.
    """
    problem = test.problem
    if problem.solution:
        known, rows = (
            tuple(problem.solution),
            with_exact_labels(problem, sample(problem, test.size, test.seed, DATA, "test")),
        )
    elif test.labels:
        known, rows = test.measured, test.places(DATA)
    else:
        return None, None
    points, truths = np.hsplit(rows, [len(problem.coordinates)])
    points = beside(points, centre(problem, test.coefficients))
    predicted = dict(zip(problem.fields, measure.fields(loaded.network, loaded.centre, points)[0], strict=True))
    over_size, over_variation = [], []
    for name, truth in zip(known, truths.T, strict=True):
        is_known = ~np.isnan(truth)
        if not is_known.any():
            continue
        truth = truth[is_known]
        error, size = np.sqrt(np.mean((predicted[name][is_known] - truth) ** 2)), np.sqrt(np.mean(truth**2))
        if size:
            over_size.append(error / size)
        if truth.std() > 1e-14 * size:  # a constant's is rounding
            over_variation.append(error / truth.std())
    return max(over_size, default=None), max(over_variation, default=None)


def _over_nodes(request: Measure, loaded: Loaded, posterior: Coefficients, drawn: Summary) -> Summary:
    """Every observation at every node, so that the mean over the nodes has no Monte Carlo error."""
    sample, bins = request.sample, 4 * request.bins_per_octave  # finer, since −ln(1 − y) bends sharply near the cap
    rows, draws = at_each(sample.places(DATA), posterior.values), (sample.seed, "nodes", request.draws)
    losses = measure.under_noise(loaded.loss(sample, DATA), loaded.centre, request.sigma, rows, draws, False)[0]
    if not np.isfinite(losses).all():
        raise NotFiniteError([DATA])
    return Summary(
        m=sample.labels,
        bins_per_octave=bins,
        once=pack(losses, bins, np.repeat(posterior.shares, sample.labels), octaves=24),
        peak=losses.reshape(-1, sample.labels)[posterior.weights.argmax()].max(),
        single_draw_error=drawn.single_draw_error * np.linalg.norm(posterior.shares),  # each node has its own draws
    )


def measure_network(request: Measure, context: Context) -> Measurement:
    sigma, seed, names = request.sigma, request.sample.seed, request.sample.losses
    loaded = Loaded(request, context, request.posterior, sigma)
    title = f"Measuring the {'posterior' if request.posterior else 'prior' if sigma else 'network without noise'}"
    physics, data, test, broken = {}, {}, {}, []
    counts = {name: request.sample.labels if name == DATA else request.sample.size for name in names}
    orders = {name: draw_order(count, name == DATA, request) for name, count in counts.items()}

    def measured(job: tuple[Loss, bool]) -> Floats:
        loss, testing = job
        if testing:
            points = request.test.points(loss.name)
            return measure.under_noise(loss, loaded.centre, sigma, points, (seed, "test"), False)
        points = request.sample.points(loss.name, orders[loss.name], request.draws)
        return measure.under_noise(loss, loaded.centre, sigma, points, (seed, "posterior", request.draws), bool(sigma))

    context.report(Progress(stage=title))
    jobs = list(product([loaded.loss(request.sample, name) for name in names], (False, True)))
    found = side_by_side(loaded.network, measured, jobs)
    for name, values, tested in zip(names, found[::2], found[1::2], strict=True):
        order, count = orders[name], counts[name]
        if not (np.isfinite(values).all() and np.isfinite(tested).all()):
            broken.append(name)
            continue
        test[name] = summarise(tested, request)
        if name == DATA:
            data = {m: summarise_prefix(values, order, m, request) for m in request.prefixes}
        else:
            physics[name] = summarise_prefix(values, order, count, request)
    relative, over_variation = _solution_errors(loaded, request.test)
    learnt = request.sample.coefficients if request.family and not (request.posterior or broken) else None
    return Measurement(
        over_nodes=_over_nodes(request, loaded, learnt, data[request.sample.labels]) if learnt else None,
        physics=physics,
        data=data,
        test=test,
        broken=broken,
        relative_l2_error=relative,
        error_over_variation=over_variation,
    )


def measure_noiseless(request: MeasureNoiseless, context: Context) -> Noiseless:
    calibration = calibrate(request.calibration, context)
    return Noiseless(calibration=calibration, measurement=measure_network(request.measurement, context))
