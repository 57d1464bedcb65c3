"""The stages that train: the prior, a posterior, and the baseline of the paper's tables."""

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
from pacviz.training.posterior import PosteriorTraining
from pacviz.training.prior import PriorTraining
from pacviz.training.race import Race

CHECKPOINT_SECONDS = 5
PHYSICS_POINTS = 10  # times the prior split's size, from the same stream


def _train(
    title: str, request: TrainPrior, points: dict[str, Floats], context: Context, measured: tuple[str, ...]
) -> Prior:
    """Trains a network, with a preview after each round and a checkpoint every few seconds."""
    problem = request.problem
    training = PriorTraining(
        problem,
        request.network,
        request.optimiser,
        request.points.seed,
        points,
        context.device,
        measured,
        observed=bool(request.points.labels),
    )
    shape = preview_shape(problem)
    preview_points = on_grid(problem, grid(problem, shape), centre(problem, None))
    inside = problem.domain.contains(preview_points)
    saved_at = time.monotonic()

    def watch(race: Race) -> None:
        nonlocal saved_at
        leader = race.leader
        fields = measure.fields(leader.network, leader.kept, preview_points)[0]
        shown = fields if len(shape) == 1 else fields[0]
        preview = np.where(inside, shown, np.nan).reshape(-1, shape[-1]).tolist()
        total = max(training.planned_steps(race), race.steps)
        context.report(Progress(stage=title, done=race.steps, total=total, curve=leader.curve, preview=preview))
        if time.monotonic() - saved_at > CHECKPOINT_SECONDS:
            context.keep(race.checkpoint())
            saved_at = time.monotonic()

    context.report(Progress(stage=title, total=training.planned_steps()))
    return training.run(context.checkpoint, watch)


def _training_split(request: TrainPrior) -> Split:
    """Gauss-Newton fits points so closely that a shock would hide between too few. Physics points cost nothing."""
    times = PHYSICS_POINTS if isinstance(request.optimiser, GaussNewton) else 1
    return replace(request.points, size=times * request.points.size)


def train_prior(request: TrainPrior, context: Context, title: str = "Training the prior") -> Prior:
    split = _training_split(request)
    points = {name: split.points(name) for name in split.losses}
    return _train(title, request, points, context, split.measured if DATA in points else ())


def train_companion(request: TrainPrior, context: Context) -> Prior:
    return train_prior(request, context, "Training a network to compare yours with")


def train_baseline(request: TrainBaseline, context: Context) -> Baseline:
    like = replace(request.like, optimiser=request.like.optimiser.replace(steps=request.steps))
    prior_split = _training_split(like)
    sample = request.sample
    points = {name: np.concatenate([prior_split.points(name), sample.points(name)]) for name in prior_split.losses}
    points[DATA] = sample.points(DATA)
    trained = _train("Training the baseline", like, points, context, sample.measured)
    loaded = Loaded(OnPrior(like.problem, trained), context)
    test = request.test
    risks = {}
    for name, loss in loaded.losses(test).items():
        rows = measure.under_noise(loss, loaded.centre, request.sigma, test.points(name), (test.seed, "test"), False)
        risks[name] = rows[0].mean()
    return Baseline(steps=trained.curve.steps[-1], test_risks=risks)


def _at_prior(request: TrainPosterior) -> Evidence:
    problem = request.problem
    records = (request.calibration, request.probes, request.at_prior)
    return Evidence.of_prior(request.settings, problem.stand_in, *records, problem.at_points).learnt(request.fit)


def train_posterior(request: TrainPosterior, context: Context) -> Posterior:
    loaded = Loaded(request, context)
    sample = request.sample
    schedule = request.schedule
    # Any unknowns get draws of their own, since those that are measured must be independent of the posterior.
    points = [
        sample.points(name, slice(request.settings.m_d if name == DATA else None), "training") for name in sample.losses
    ]
    noise = Noise(context.device, sample.seed, "posterior training", sample.split_seed)
    losses = list(loaded.losses(sample).values())

    def report(done: int) -> None:
        context.report(Progress(stage="Training the posterior", done=done, total=schedule.steps))

    training = PosteriorTraining(losses, loaded.centre, request.objective, _at_prior(request), noise)
    with own_threads(context.device, loaded.network.architecture.width):  # a second core would only slow it
        return training.run(points, schedule, sample.seed, report)


def tabulate(request: Tabulate, context: Context) -> Outcome:
    posterior = train_posterior(request.training, context)
    at_prior = _at_prior(request.training)
    kl = posterior.kl(request.like.prior, request.like.sigma)
    measured = measure_network(replace(request.like, posterior=posterior), context)
    tests = {name: summary.histogram for name, summary in measured.test.items()}
    return Outcome(
        at_posterior=vars(at_prior.moved(measured, kl).statistics),
        at_prior=vars(at_prior.statistics),
        test_risks={name: test.mean() for name, test in tests.items()},
        test_risk=capped_means(tests.values(), at_prior.caps).sum(),
    )
