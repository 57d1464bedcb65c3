"""The stages that train."""

import time
from dataclasses import replace

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.common.model import Floats
from pacviz.experiments.coefficients import centre, on_grid
from pacviz.experiments.recipes import GaussNewton
from pacviz.experiments.splits import Split
from pacviz.networks import measure
from pacviz.networks.cores import own_threads
from pacviz.networks.device import Noise
from pacviz.problems.problem import DATA
from pacviz.problems.sampling import grid
from pacviz.records.statistics import Baseline, Outcome
from pacviz.records.weights import Posterior, Prior
from pacviz.stages.context import Context, Loaded
from pacviz.stages.grids import preview_shape
from pacviz.stages.measuring import measure_network
from pacviz.stages.progress import Progress
from pacviz.stages.requests import OnPrior, Tabulate, TrainBaseline, TrainPosterior, TrainPrior
from pacviz.training.loop import Race
from pacviz.training.posterior import PosteriorTraining
from pacviz.training.prior import PriorTraining

CHECKPOINT_SECONDS = 5
PHYSICS_POINTS = 10  # times the prior split's size, from the same stream


def _train(
    title: str, request: TrainPrior, points: dict[str, Floats], context: Context, measured: tuple[str, ...] = ()
) -> Prior:
    problem, seed = request.problem, request.points.seed
    observed = bool(request.points.labels)
    training = PriorTraining(
        problem, request.network, request.optimiser, seed, points, context.device, measured, observed
    )
    saved_at, shape = time.monotonic(), preview_shape(problem)
    preview_points = on_grid(problem, grid(problem, shape), centre(problem, None))
    shown = problem.domain.contains(preview_points)

    def watch(race: Race) -> None:
        nonlocal saved_at
        current = race.leader
        fields = measure.fields(current.network, current.kept, preview_points)[0]
        preview = np.where(shown, fields if len(shape) == 1 else fields[0], np.nan).reshape(-1, shape[-1])
        total = max(training.planned_steps(race), race.steps)
        context.report(
            Progress(stage=title, done=race.steps, total=total, curve=current.curve, preview=preview.tolist())
        )
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            context.keep(race.checkpoint())
            saved_at = time.monotonic()

    context.report(Progress(stage=title, total=training.planned_steps()))
    return training.run(context.checkpoint, watch)


def _widened(request: TrainPrior) -> Split:
    """Gauss-Newton fits points so closely that a shock would hide between too few. Physics points cost nothing."""
    times = PHYSICS_POINTS if isinstance(request.optimiser, GaussNewton) else 1
    return replace(request.points, size=times * request.points.size)


def train_prior(request: TrainPrior, context: Context) -> Prior:
    split = _widened(request)
    points = {name: split.points(name) for name in split.losses}
    return _train("Training the prior", request, points, context, split.measured if DATA in points else ())


def train_baseline(request: TrainBaseline, context: Context) -> Baseline:
    like, sample, test = request.like, request.sample, request.test
    prior = _widened(like)
    points = {name: np.concatenate([prior.points(name), sample.points(name)]) for name in like.points.losses}
    longer = replace(like, optimiser=like.optimiser.replace(steps=request.steps))
    trained = _train("Training the baseline", longer, {**points, DATA: sample.points(DATA)}, context, sample.measured)
    loaded, draws = Loaded(OnPrior(like.problem, trained), context), (test.seed, "test")
    risks = {
        name: measure.under_noise(
            loaded.loss(test, name), loaded.centre, request.sigma, test.points(name), draws, False
        )
        for name in test.losses
    }
    return Baseline(steps=trained.curve.steps[-1], test_risks={name: rows[0].mean() for name, rows in risks.items()})


def _at_prior(request: TrainPosterior) -> Evidence:
    problem, records = request.problem, (request.calibration, request.probes, request.at_prior)
    return Evidence.of_prior(request.settings, problem.stand_in, *records, problem.at_points).learnt(request.fit)


def train_posterior(request: TrainPosterior, context: Context) -> Posterior:
    loaded, sample, schedule = Loaded(request, context), request.sample, request.schedule
    # Any unknowns get draws of their own, since those that are measured must be independent of the posterior.
    points = [
        sample.points(name, slice(request.settings.m_d if name == DATA else None), "training") for name in sample.losses
    ]
    noise = Noise(context.device, sample.seed, "posterior training", sample.split_seed)
    losses = [loaded.loss(sample, name) for name in sample.losses]

    def report(done: int) -> None:
        context.report(Progress(stage="Training the posterior", done=done, total=schedule.steps))

    training = PosteriorTraining(losses, loaded.centre, request.objective, _at_prior(request), noise)
    with own_threads(context.device, loaded.network.architecture.width):  # a second core would only slow it
        return training.run(points, schedule, sample.seed, report)


def tabulate(request: Tabulate, context: Context) -> Outcome:
    posterior, at_prior = train_posterior(request.training, context), _at_prior(request.training)
    measured = measure_network(replace(request.like, posterior=posterior), context)
    tests = {name: summary.histogram for name, summary in measured.test.items()}
    return Outcome(
        at_posterior=vars(at_prior.moved(measured, posterior.kl(request.like.prior, request.like.sigma)).statistics),
        at_prior=vars(at_prior.statistics),
        test_risks={name: test.mean() for name, test in tests.items()},
        test_risk=capped_means(tests.values(), at_prior.caps).sum(),
    )
