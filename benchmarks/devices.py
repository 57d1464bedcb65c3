"""Checks a device against the CPU, and times both: python benchmarks/devices.py [DEVICE]"""

import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from common import bundled, show

from pacviz.certificate.records import Records
from pacviz.common.errors import InputError
from pacviz.experiments.setup import Setup
from pacviz.networks import measure
from pacviz.networks.device import choose_device
from pacviz.networks.kinds import load_network
from pacviz.networks.losses import Loss
from pacviz.runs import tasks, workspace
from pacviz.settings import Experiment, Settings
from pacviz.stages.context import Context
from pacviz.stages.measuring import measure_network
from pacviz.stages.requests import Measure

TOLERANCES = {"fast": 1e-5, "paper": 1e-2}  # residuals are small differences of large terms


def noiseless(records: Records, device: str) -> np.ndarray:
    """Each loss's mean and mean squared gradient at the bundled prior."""
    prior, problem, test = records.prior, records.setup.problem, records.setup.split("test")
    network = load_network(prior, problem, torch.device(device))
    centre = network.tensor(prior.weights)[None]
    pairs = ((Loss(equation, network), test.points(equation.name)[:2_000]) for equation in problem.equations)
    return np.array([measure.losses_and_gradients(loss, centre, points).mean((1, 2)) for loss, points in pairs])


def timings(records: Records, device: str) -> tuple[list[float], float, float]:
    """Seconds to train (300 steps at full size) and to measure, and the PDE risk under noise with its error."""
    setup, preset = records.setup, records.setup.experiment.preset
    splits = setup.split("posterior"), setup.split("test")
    request = Measure(setup.problem, records.prior, None, *splits, sigma=1e-3, prefixes=(30_000,), draws="")
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(workspace, "BUNDLED", None):
        experiment = Experiment(preset=preset, steps=300 if preset == "paper" else None)
        training = workspace.Workspace(Path(folder, "data"), Path(folder)).draft(Setup.of(experiment), Settings())
        marks = [time.perf_counter()]
        training.executor.allow(device, lambda _: None)
        assert training.records.prior.status != "diverged"
        marks.append(time.perf_counter())
        summary = measure_network(request, Context(torch.device(device), lambda _: None)).physics["p"]
        marks.append(time.perf_counter())
        if preset == "fast":  # every other stage, once
            tasks.certify(training, Settings(), device, lambda _: None, confirm=lambda _: False)
    return np.diff(marks).tolist(), summary.histogram.mean(), summary.single_draw_error


def main(device: str) -> bool:
    rows, agrees = [], True
    for preset, tolerance in TOLERANCES.items():
        records = bundled(Experiment(preset=preset))
        difference = np.abs(noiseless(records, device) / noiseless(records, "cpu") - 1).max()
        (cpu_times, cpu_risk, error), (times, risk, _) = timings(records, "cpu"), timings(records, device)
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
