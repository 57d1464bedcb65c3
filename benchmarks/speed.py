"""The core's speed, as ratios within one run: python benchmarks/speed.py [PART …]

The part `rival` needs `pip install -r benchmarks/requirements.txt`.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from common import command, show

from pacviz.networks import measure
from pacviz.training.adam import KernelAdam
from pacviz.networks.device import Noise
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network
from pacviz.training.prior import PriorTraining
from pacviz.training.loop import Training
from pacviz.pipeline.run import Run
from pacviz.experiments.recipes import Adam, Sizes
from pacviz.problems.reader import BENCHMARKS
from pacviz.problems.sampling import exact_values, sample
from pacviz.settings import Experiment
from pacviz.store import Store

CPU, TARGET, RIVAL_LIMIT, TIMED_DRAWS = torch.device("cpu"), 1e-2, 90, 10


class _ReachedError(Exception):
    pass


def fastest(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def our_time_to_error(run: Run) -> float:
    """Every racing start counts. As for the rival, the time spent computing the error does not."""
    points, watching = sample(run.problem, 2_000, "race"), 0.0
    truth, splits = exact_values(run.problem, points), {name: run.splits.points(name, "prior") for name in run.physics}

    def watch(training: Training, *_: object) -> None:
        nonlocal watching
        now = time.perf_counter()
        error = np.linalg.norm(measure.field(training.network, training.kept, points)[0] - truth) / np.linalg.norm(
            truth
        )
        watching += time.perf_counter() - now
        if error <= TARGET:
            raise _ReachedError

    start = time.perf_counter()
    try:
        PriorTraining(run.problem, run.recipe, 0, splits, CPU).run(None, watch)
    except _ReachedError:
        return time.perf_counter() - start - watching
    return np.inf


def rival() -> None:
    from rival import time_to_error

    rows = []
    for name in BENCHMARKS:
        run = Run(Experiment(problem=name), Store())
        ours = our_time_to_error(run)
        theirs, error = time_to_error(name, run.problem, TARGET, RIVAL_LIMIT)
        missed = error > TARGET
        stopped = f", stopped at an error of {error:.2g}" * missed
        rows.append([name, f"{ours:.2f} s", f"{theirs:.1f} s{stopped}", f"{'over ' * missed}{theirs / ours:.1f}×"])
    show("Time to a relative L2 error of 0.01", ["Problem", "pacviz", "DeepXDE", "Ratio"], rows)


def full_size(name: str) -> tuple[Run, list[Loss], torch.Tensor]:
    run = Run(Experiment(problem=name, preset="paper"), Store())
    network = Network(run.prior.network, run.problem, run.prior.scaling, CPU)
    return run, [Loss(equation, network) for equation in run.problem.equations], network.tensor(run.prior.weights)[None]


def measuring() -> None:
    """The paper's way is timed on a few draws and scaled to 100, since its cost is the same for each."""
    run, losses, centre = full_size("reaction")
    points, sigma = [run.splits.points(loss.name, "posterior") for loss in losses], run.default_sigma
    order, start = measure.draw_order(len(points[0]), scarce=False), time.perf_counter()
    summaries = [
        measure.summarise_prefix(measure.under_noise(loss, centre, sigma, rows[order], (), True), order, len(rows))
        for loss, rows in zip(losses, points, strict=True)
    ]
    ours, start = time.perf_counter() - start, time.perf_counter()
    draws = centre + sigma * Noise(CPU).normal(TIMED_DRAWS, centre.shape[1], dtype=centre.dtype)
    risks = sum(
        measure.losses_and_gradients(loss, draws, rows)[0].mean(1) for loss, rows in zip(losses, points, strict=True)
    )
    theirs = (time.perf_counter() - start) * 100 / TIMED_DRAWS
    our_error, their_error = np.hypot.reduce([summary.risk_error for summary in summaries]), np.std(risks, ddof=1) / 10
    rows = [
        ["One draw per point", f"{ours:.1f} s", f"{our_error:.1e}"],
        ["100 draws on all points", f"{theirs:.0f} s", f"{their_error:.1e}"],
    ]
    rows.append(["Ratio", f"{theirs / ours:.0f}×", f"{their_error / our_error:.1f}×"])
    show("Measuring reaction's physics losses at full size", ["Method", "Time", "Standard error of the risk"], rows)


def step_times(name: str) -> list[str]:
    run, losses, centre = full_size(name)
    network = losses[0].network
    batches = [network.tensor(run.splits.points(loss.name, "prior")[:300], torch.float64) for loss in losses]
    optimiser, ones = KernelAdam(losses, batches, centre[0], Adam(), 0), centre.new_ones(len(losses))
    operands = [
        (torch.randn(300 * len(loss.plan(False).orders) * len(loss.sites), inputs), torch.randn(inputs, outputs))
        for loss in losses
        for inputs, outputs in network.architecture.shapes
    ]

    def products() -> None:
        for inputs, matrix in operands:
            outputs = inputs @ matrix
            _ = inputs.T @ outputs, (outputs @ matrix.T if len(matrix) > 2 else None)

    pairs = [
        (fastest(lambda: optimiser.step(batches, ones, ones[0] * 1e-6), 10), fastest(products, 10)) for _ in range(15)
    ]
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
            runs.append(command(cache, "certify", "wave", "--settings", settings))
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
