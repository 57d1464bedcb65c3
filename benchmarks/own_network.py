"""Certifying a user's network on wave: python benchmarks/own_network.py [--large]

The time does not depend on what the weights are, so they are not trained.
"""

import argparse
import os
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from common import show
from torch import Tensor, nn

import pacviz
from pacviz.experiments.setup import Setup
from pacviz.settings import Experiment, Sizes

_BATCH = 4_096
_TURNS = 7


def tanh_network(width: int, depth: int, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    hidden = (each for k in range(depth) for each in (nn.Linear(width if k else 2, width), nn.Tanh()))
    return nn.Sequential(*hidden, nn.Linear(width, 1))


def plain_autograd(module: nn.Module, dtype: torch.dtype) -> None:
    """Wave's residuals, on as many points as `held_out` reads."""

    def slopes(values: Tensor, at: Tensor) -> Tensor:
        return torch.autograd.grad(values.sum(), at, create_graph=True)[0]

    setup = Setup.of(Experiment(problem="wave"))
    module = module.to(dtype)
    for split in map(setup.split, ("calibration", "posterior", "test")):
        for loss in split.losses:
            for batch in torch.tensor(split.places(loss)[:, :2], dtype=dtype).split(_BATCH):
                at = batch.requires_grad_()
                first = slopes(module(at), at) if loss in ("p", "ig") else module(at)
                if loss == "p":
                    slopes(first[:, 1], at)[:, 1] - 4 * slopes(first[:, 0], at)[:, 0]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def speed() -> None:
    certify = partial(pacviz.certify, "wave", progress=False)
    first = seconds(lambda: certify(network=tanh_network(50, 4, 0), quick=True))
    turns = [
        (
            seconds(partial(certify, network=module, quick=True)),
            *(seconds(partial(plain_autograd, module, dtype)) for dtype in (torch.float32, torch.float64)),
        )
        for module in (tanh_network(50, 4, seed) for seed in range(1, 1 + _TURNS))
    ]
    quick, single, double = map(statistics.median, zip(*turns, strict=True))
    pairs = {
        "held_out, over autograd in float32": (quick, single),
        "held_out, over autograd in float64": (quick, double),
        "A process's first held_out, over autograd in float32": (first, single),
    }
    rows = [[name, f"{ours:.2f} s", f"{other:.2f} s", f"{ours / other:.2f}"] for name, (ours, other) in pairs.items()]
    show("A 4 × 50 tanh network", ["", "Ours", "Against", "Ratio"], rows)


def memory() -> None:
    """Points are taken a few hundred at a time, so a few thousand reach the same peak as all."""
    module = tanh_network(578, 4, 0)
    sizes = Sizes(calibration=600, calibration_labels=600, posterior=600, test=600, probe=200)
    report = pacviz.certify("wave", network=module, sigma=1e-6, settings={"sizes": sizes.model_dump()}, progress=False)
    pacviz.figure(report, "spread")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    show(
        "All bounds and the spread",
        ["Weights", "Peak memory"],
        [[f"{report['network']['weights']:,}", f"{peak:.2f} GB"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="Measure the memory of a million weights instead.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"PACVIZ_CACHE": folder, "PACVIZ_DATA": str(Path(folder, "data"))}
        memory() if options.large else speed()


if __name__ == "__main__":
    main()
