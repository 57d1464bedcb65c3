"""The core's speed, as ratios within one run: python benchmarks/speed.py [PART …]

The part `rival` needs `pip install -r benchmarks/requirements.txt`.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import bundled, command, show

from pacviz.certificate.records import Records
from pacviz.experiments.recipes import Adam
from pacviz.experiments.setup import Setup
from pacviz.networks import measure
from pacviz.networks.device import Noise
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network
from pacviz.networks.products import product
from pacviz.problems.reader import BENCHMARKS
from pacviz.problems.sampling import exact_values, sample
from pacviz.settings import Experiment, Sizes
from pacviz.stages.requests import Measure
from pacviz.stages.summaries import draw_order, summarise_prefix
from pacviz.stages.weight_training import PHYSICS_POINTS
from pacviz.training.adam import KernelAdam
from pacviz.training.loop import Race
from pacviz.training.prior import PriorTraining

CPU, TARGET, RIVAL_LIMIT, TIMED_DRAWS = torch.device("cpu"), 1e-2, 200, 10


class _ReachedError(Exception):
    pass


def fastest(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def our_time_to_error(setup: Setup) -> float:
    """Every racing start counts. As for the rival, the time spent computing the error does not."""
    problem, recipe, split = setup.problem, setup.recipe, setup.split("prior")
    points, watching = sample(problem, 2_000, "race"), 0.0
    split = replace(split, size=PHYSICS_POINTS * split.size)
    truth, rows = exact_values(problem, points), {name: split.points(name) for name in split.losses}

    def watch(race: Race) -> None:
        nonlocal watching
        now = time.perf_counter()
        predicted = measure.fields(race.leader.network, race.leader.kept, points)[0]
        error = np.linalg.norm(predicted - truth) / np.linalg.norm(truth)
        watching += time.perf_counter() - now
        if error <= TARGET:
            raise _ReachedError

    training, start = (
        PriorTraining(problem, recipe.network, recipe.optimiser, setup.seed, rows, CPU),
        time.perf_counter(),
    )
    try:
        training.run(None, watch)
    except _ReachedError:
        return time.perf_counter() - start - watching
    return np.inf


def rival() -> None:
    from rival import time_to_error

    rows = []
    for name in BENCHMARKS:
        setups = [Setup.of(Experiment(problem=name, seed=seed)) for seed in range(1, 6)]
        ours = np.median([our_time_to_error(setup) for setup in setups])
        theirs, error = time_to_error(name, setups[0].problem, TARGET, RIVAL_LIMIT)
        missed = error > TARGET
        stopped = f", stopped at an error of {error:.2g}" * missed
        rows.append([name, f"{ours:.2f} s", f"{theirs:.1f} s{stopped}", f"{'over ' * missed}{theirs / ours:.0f}×"])
    show("Time to a relative L2 error of 0.01", ["Problem", "pacviz", "DeepXDE", "Ratio"], rows)


def full_size(name: str) -> tuple[Records, list[Loss], torch.Tensor]:
    records = bundled(Experiment(problem=name, preset="paper"))
    prior, problem = records.prior, records.setup.problem
    network = Network(prior.network, problem, prior.scaling, CPU)
    return records, [Loss(equation, network) for equation in problem.equations], network.tensor(prior.weights)[None]


def measuring() -> None:
    """The paper's way is timed on a few draws and scaled to 100, since its cost is the same for each."""
    records, losses, centre = full_size("reaction")
    setup, sigma = records.setup, records.default_sigma
    request = Measure(setup.problem, records.prior, None, setup.split("posterior"), setup.split("test"), sigma, (), "")
    points = [request.sample.points(loss.name) for loss in losses]
    order, start = draw_order(len(points[0]), False, request), time.perf_counter()
    summaries = [
        summarise_prefix(measure.under_noise(loss, centre, sigma, rows[order], (), True), order, len(rows), request)
        for loss, rows in zip(losses, points, strict=True)
    ]
    ours, start = time.perf_counter() - start, time.perf_counter()
    draws = centre + sigma * Noise(CPU).normal(TIMED_DRAWS, centre.shape[1], dtype=centre.dtype)
    pairs = list(zip(losses, points, strict=True))
    risks = [
        sum(measure.losses_and_gradients(loss, one, rows)[0].mean() for loss, rows in pairs) for one in draws.split(1)
    ]
    theirs = (time.perf_counter() - start) * 100 / TIMED_DRAWS
    our_error, their_error = np.hypot.reduce([summary.risk_error for summary in summaries]), np.std(risks, ddof=1) / 10
    rows = [
        ["One draw per point", f"{ours:.1f} s", f"{our_error:.1e}"],
        ["100 draws on all points", f"{theirs:.0f} s", f"{their_error:.1e}"],
    ]
    rows.append(["Ratio", f"{theirs / ours:.0f}×", f"{their_error / our_error:.1f}×"])
    show("Measuring reaction's physics losses at full size", ["Method", "Time", "Standard error of the risk"], rows)


def step_times(name: str) -> list[str]:
    records, losses, centre = full_size(name)
    network, split = losses[0].network, records.setup.split("prior")
    batches = [network.tensor(split.points(loss.name)[:300], torch.float64) for loss in losses]
    optimiser, ones = KernelAdam(losses, batches, centre[0], Adam(), 0), centre.new_ones(len(losses))
    operands = [
        (torch.randn(300 * len(loss.plan(False).orders) * len(loss.sites), inputs), torch.randn(inputs, outputs))
        for loss in losses
        for inputs, outputs in network.architecture.shapes
    ]

    def products() -> None:
        for inputs, matrix in operands:
            outputs = product(inputs[None], matrix[None])
            _ = product(inputs.T[None], outputs), (product(outputs, matrix.T[None]) if len(matrix) > 2 else None)

    pairs = [(fastest(lambda: optimiser.step(batches, ones, 1e-6), 10), fastest(products, 10)) for _ in range(15)]
    whole, alone = np.min(pairs, axis=0)
    return [name, f"{1e3 * whole:.1f} ms", f"{1e3 * alone:.1f} ms", f"{whole / alone:.2f}×"]


def step() -> None:
    show(
        "A full-size training step", ["Problem", "Step", "Its matrix products", "Ratio"], [*map(step_times, BENCHMARKS)]
    )


def scaling() -> None:
    runs = []
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as cache:
            sizes = {name: size * factor for name, size in Sizes() if name != "directions"}
            (settings := Path(cache) / "settings.json").write_text(json.dumps({"sizes": sizes}))
            runs.append(command(cache, "certify", "wave", "--seed", 1, "--settings", settings))
    rows = [
        [
            f"{run.report['m_d']:,}",
            f"{run.seconds:.0f} s",
            f"{run.seconds / runs[0].seconds:.1f}×",
            f"{run.megabytes:.0f} MB",
        ]
        for run in runs
    ]
    show("A cold certify of wave, with every split scaled", ["Posterior points", "Time", "Ratio", "Memory"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (step, measuring, scaling, rival)}
    for name in sys.argv[1:] or parts:
        parts[name]()
