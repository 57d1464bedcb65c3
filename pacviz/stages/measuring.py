"""The stages that measure a network on the posterior and test splits."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np

from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import Coefficients, at_each, beside, centre
from pacviz.experiments.observations import field_rows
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
from pacviz.stages.interpolation import Curve
from pacviz.stages.progress import Progress
from pacviz.stages.requests import Measure, MeasureConstant, MeasureNoiseless
from pacviz.stages.summaries import draw_order, summarise, summarise_prefix


def measure_constant(request: MeasureConstant, _: Context) -> ConstantRisk:
    """The test risk of fields that stay at their offsets."""
    test = request.test
    return ConstantRisk(risk=sum(test.constant_losses(name, request.prior.scaling).mean() for name in test.losses))


def _truths(test: Split) -> dict[str, Floats]:
    """For each field that is known, rows of the coordinates and its value: exact, or else as it was observed."""
    problem = test.problem
    if not problem.solution:
        return test.rows_by_field() if test.labels else {}
    rows = with_exact_labels(problem, sample(problem, test.size, test.seed, DATA, "test"))
    return field_rows(rows, len(problem.coordinates), list(problem.solution))


def _solution_errors(request: Measure, loaded: Loaded, curves: Mapping[Hashable, Curve]) -> tuple[float | None, ...]:
    """The root-mean-square error over the truth's size, and over its variation.

    Each is the worst field's, leaving out fields that are not known or have no size or variation.
    """
    test = request.test

    def errors(name: str, rows: Floats, sigma: float) -> Floats:
        points = beside(rows[:, :-1], centre(test.problem, test.coefficients))
        predicted = measure.fields(loaded.network, loaded.centre_at(sigma), points)[0]
        return predicted[test.problem.fields.index(name)] - rows[:, -1]

    over_size = []
    over_variation = []
    for name, rows in _truths(test).items():
        found = curves["error", name].at(request.sigma if request.posterior else 0, partial(errors, name, rows))
        truth = rows[:, -1]
        error = np.sqrt(np.mean(found**2))
        size = np.sqrt(np.mean(truth**2))
        if size:
            over_size.append(error / size)
        if truth.std() > 1e-14 * size:  # a constant varies by its rounding alone
            over_variation.append(error / truth.std())
    return max(over_size, default=None), max(over_variation, default=None)


def _over_nodes(request: Measure, loaded: Loaded, curve: Curve, posterior: Coefficients, drawn: Summary) -> Summary:
    """The data loss of every observation at every node, so that the mean over the nodes has no Monte Carlo error.

    Args:
        drawn: The data loss's usual summary, for which each observation drew one node.
    """
    split = request.sample
    rows = partial(at_each, split.places(DATA), posterior.values)
    draws = (split.seed, "nodes", request.draws)
    losses, _ = loaded.under_noise(curve, request.sigma, loaded.losses(split)[DATA], rows, draws, False)
    if not np.isfinite(losses).all():
        raise NotFiniteError([DATA])
    bins = 4 * request.bins_per_octave  # finer, since −ln(1 − y) bends sharply near the cap
    return Summary(
        m=split.labels,
        bins_per_octave=bins,
        once=pack(losses, bins, np.repeat(posterior.shares, split.labels), octaves=24),
        peak=losses.reshape(-1, split.labels)[posterior.weights.argmax()].max(),
        single_draw_error=drawn.single_draw_error * np.linalg.norm(posterior.shares),  # each node has its own draws
    )


def _title(request: Measure) -> str:
    if request.posterior:
        return "Measuring the posterior"
    return "Measuring the prior" if request.sigma else "Measuring the network without noise"


def measure_network(request: Measure, context: Context) -> Measurement:
    """Each loss under weight noise, on the posterior split for every m_d that is asked for, and on the test split."""
    split = request.sample
    sigma = request.sigma
    loaded = Loaded(request, context, request.posterior, sigma)
    # A certificate's own split is never interpolated.
    curves: Mapping[Hashable, Curve] = defaultdict(Curve) if split.split_seed else context.curves(request)

    def measured(job: tuple[Loss, bool]) -> dict[int, Summary] | None:
        """Its summaries by the number of points, or None if the loss is not finite."""
        loss, is_test = job
        curve = curves[loss.name, is_test]
        if is_test:
            points = partial(request.test.points, loss.name)
            values = loaded.under_noise(curve, sigma, loss, points, (split.seed, "test"), False)
            return {values.shape[1]: summarise(values, request)} if np.isfinite(values).all() else None
        is_data = loss.name == DATA
        order = draw_order(split.labels if is_data else split.size, is_data, request)
        points = partial(split.points, loss.name, order, request.draws)
        values = loaded.under_noise(curve, sigma, loss, points, (split.seed, "posterior", request.draws), bool(sigma))
        counts = request.prefixes if is_data else [split.size]
        return {m: summarise_prefix(values, order, m, request) for m in counts} if np.isfinite(values).all() else None

    context.report(Progress(stage=_title(request)))
    jobs = [(loss, is_test) for loss in loaded.losses(split).values() for is_test in (False, True)]
    found = side_by_side(loaded.network, measured, jobs)
    physics = {}
    data = {}
    test = {}
    broken = []
    for name, on_sample, on_test in zip(split.losses, found[::2], found[1::2], strict=True):
        if on_sample is None or on_test is None:
            broken.append(name)
            continue
        (test[name],) = on_test.values()
        if name == DATA:
            data = on_sample
        else:
            physics[name] = on_sample[split.size]

    over_nodes = None
    if request.family and split.coefficients and not request.posterior and not broken:
        over_nodes = _over_nodes(request, loaded, curves["nodes"], split.coefficients, data[split.labels])
    relative, over_variation = _solution_errors(request, loaded, curves)
    return Measurement(
        over_nodes=over_nodes,
        physics=physics,
        data=data,
        test=test,
        broken=broken,
        relative_l2_error=relative,
        error_over_variation=over_variation,
    )


def measure_noiseless(request: MeasureNoiseless, context: Context) -> Noiseless:
    """The calibration and the measurement of one network, without weight noise."""
    calibration = calibrate(request.calibration, context)
    return Noiseless(calibration=calibration, measurement=measure_network(request.measurement, context))
