"""Checks a device against the CPU, and times both: python benchmarks/devices.py [DEVICE]"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from common import show

from pacviz.bounds.histogram import Histogram
from pacviz.common.errors import InputError
from pacviz.networks import measure
from pacviz.networks.device import choose_device
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network
from pacviz.pipeline import tasks
from pacviz.pipeline.run import Run, Weights
from pacviz.settings import Experiment, Settings
from pacviz.store import Store

TOLERANCES = {"fast": 1e-5, "paper": 1e-2}  # residuals are small differences of large terms


def noiseless(run: Run, device: str) -> np.ndarray:
    """Each loss's mean and mean squared gradient at the bundled prior."""
    network = Network(run.prior.network, run.problem, run.prior.scaling, torch.device(device))
    centre = network.tensor(run.prior.weights)[None]
    pairs = (
        (Loss(equation, network), run.splits.points(equation.name, "test")[:2_000])
        for equation in run.problem.equations
    )
    return np.array([measure.losses_and_gradients(loss, centre, points).mean((1, 2)) for loss, points in pairs])


def timings(preset: str, device: str) -> tuple[list[float], float, float]:
    """Seconds to train (300 steps at full size) and to measure, and the PDE risk under noise with its error."""
    with tempfile.TemporaryDirectory() as folder:
        store, marks = Store(Path(folder), use_bundled=False), [time.perf_counter()]
        training = Run(Experiment(preset=preset, steps=300 if preset == "paper" else None), store)
        tasks.allow_computing(training, device, lambda _: None)
        assert training.prior.status != "diverged"
        marks.append(time.perf_counter())
        bundled = Run(Experiment(preset=preset), Store(Path(folder)))
        tasks.allow_computing(bundled, device, lambda _: None)
        assert bundled.stages
        summary = bundled.stages.measurement(Weights(), 1e-3, (30_000,)).physics["p"]
        marks.append(time.perf_counter())
        if preset == "fast":  # every other stage, once
            tasks.certify(training, Settings(), device, lambda _: None)
    return np.diff(marks).tolist(), Histogram.unpack(summary.once).mean(), summary.single_draw_error


def main(device: str) -> bool:
    rows, agrees = [], True
    for preset, tolerance in TOLERANCES.items():
        run = Run(Experiment(preset=preset), Store())
        difference = np.abs(noiseless(run, device) / noiseless(run, "cpu") - 1).max()
        (cpu_times, cpu_risk, error), (times, risk, _) = timings(preset, "cpu"), timings(preset, device)
        apart = abs(risk - cpu_risk) / (error * 2**0.5)  # the devices draw different noise
        agrees &= bool(difference < tolerance and apart < 5)
        both = [f"{on_cpu:.1f} s / {there:.1f} s" for on_cpu, there in zip(cpu_times, times, strict=True)]
        rows.append([preset, f"{difference:.1e}", f"{apart:.1f} s.e.", *both])
    show(f"Wave on cpu / {device}", ["Preset", "Noiseless difference", "Under noise", "Training", "Measuring"], rows)
    return agrees


if __name__ == "__main__":
    try:
        sys.exit(0 if main(str(choose_device(sys.argv[1] if sys.argv[1:] else "cuda"))) else "The devices disagree.")
    except InputError as error:
        sys.exit(str(error))
