"""What the paper's network costs to train and to measure: python benchmarks/full_size.py"""

import time
import timeit

import numpy as np
import torch
from common import bundled, show

from pacviz.certificate.records import Records
from pacviz.experiments.recipes import Adam
from pacviz.networks import measure
from pacviz.networks.device import Noise
from pacviz.networks.kinds import load_network
from pacviz.problems.reader import BENCHMARKS
from pacviz.settings import Experiment
from pacviz.stages.requests import Measure
from pacviz.stages.summaries import draw_order, summarise_prefix
from pacviz.training.adam import KernelAdam
from pacviz.training.losses import TrainingLoss

CPU = torch.device("cpu")
PAPERS_DRAWS = 100
TIMED_DRAWS = 10


def bundled_prior(name: str) -> tuple[Records, list[TrainingLoss], torch.Tensor]:
    """The run, its physics losses, and its prior's weights as a batch of one."""
    records = bundled(Experiment(problem=name, preset="paper"))
    problem = records.setup.problem
    network = load_network(records.prior, problem, CPU)
    losses = [TrainingLoss(equation, network) for equation in problem.equations]
    return records, losses, network.tensor(records.prior.weights)[None]


def step_seconds(name: str) -> float:
    """The fastest of 150 training steps."""
    records, losses, weights = bundled_prior(name)
    split = records.setup.split("prior")
    batches = [loss.network.tensor(split.points(loss.name)[:300], torch.float64) for loss in losses]
    optimiser = KernelAdam(losses, batches, weights[0], Adam(), 0)
    loss_weights = weights.new_ones(len(losses))
    return min(timeit.repeat(lambda: optimiser.step(batches, loss_weights, 1e-6), number=1, repeat=150))


def one_draw_per_point(name: str) -> list[str]:
    """The time and standard error of measuring the physics risk as pacviz does."""
    records, losses, weights = bundled_prior(name)
    setup = records.setup
    sigma = records.default_sigma
    request = Measure(setup.problem, records.prior, None, setup.split("posterior"), setup.split("test"), sigma, (), "")
    points = [request.sample.points(loss.name) for loss in losses]
    order = draw_order(len(points[0]), False, request)
    errors = []
    start = time.perf_counter()
    for loss, rows in zip(losses, points, strict=True):
        values = measure.under_noise(loss, weights, sigma, rows[order], (), True)
        errors.append(summarise_prefix(values, order, len(rows), request).risk_error)
    return [f"{time.perf_counter() - start:.1f} s", f"{np.linalg.norm(errors):.1e}"]


def all_points_per_draw(name: str) -> list[str]:
    """The same for the paper's way. Every draw costs the same, so a few are timed and scaled up."""
    records, losses, weights = bundled_prior(name)
    points = {loss: records.setup.split("posterior").points(loss.name) for loss in losses}
    start = time.perf_counter()
    draws = weights + records.default_sigma * Noise(CPU).normal(TIMED_DRAWS, weights.shape[1], dtype=weights.dtype)
    risks = [
        sum(measure.losses_and_gradients(loss, draw, rows)[0].mean() for loss, rows in points.items())
        for draw in draws.split(1)
    ]
    seconds = (time.perf_counter() - start) * PAPERS_DRAWS / TIMED_DRAWS
    return [f"{seconds:.0f} s", f"{np.std(risks, ddof=1) / np.sqrt(PAPERS_DRAWS):.1e}"]


def main() -> None:
    show("A training step", ["Problem", "Time"], [[name, f"{1e3 * step_seconds(name):.0f} ms"] for name in BENCHMARKS])
    rows = [
        ["One draw per point", *one_draw_per_point("reaction")],
        [f"{PAPERS_DRAWS} draws on all points", *all_points_per_draw("reaction")],
    ]
    show("Measuring reaction's physics losses", ["Method", "Time", "Standard error of the risk"], rows)


if __name__ == "__main__":
    main()
