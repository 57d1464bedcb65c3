"""Time, memory and accuracy of `pacviz certify` from an empty cache: python benchmarks/cold.py NAME … [--seeds N …]

A name is that of a benchmark, or of a file in examples/ or benchmarks/problems/. The trainer was not tuned on the last.
Each figure is the geometric mean over the seeds.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import ROOT, command, show
from references import REFERENCES
from scipy.stats import gmean

from pacviz.common.formatting import bound, number
from pacviz.common.model import Floats
from pacviz.networks.kinds import load_network
from pacviz.networks.measure import fields
from pacviz.problems.reader import BENCHMARKS
from pacviz.runs.workspace import Workspace

FILES = {path.stem: path for folder in ("examples", "benchmarks/problems") for path in (ROOT / folder).glob("*.toml")}
HEADINGS = ["Problem", "Time", "Memory", "Relative L2 error", "Error over variation", "`capped`", "Test risk"]


def errors_against(reference: Floats, cache: str, run: str) -> list[float]:
    """A stored prior's relative L2 error, and its worst field's root-mean-square error over its standard deviation."""
    workspace = Workspace(Path(cache, "data"), Path(cache))
    records = workspace.open(workspace.library.named(run).id).records
    problem = records.setup.problem
    network = load_network(records.prior, problem, torch.device("cpu"))
    points, truth = np.hsplit(reference, [len(problem.coordinates)])
    error = fields(network, network.tensor(records.prior.weights)[None], points)[0].T - truth
    over_variation = np.sqrt(np.mean(error**2, axis=0)) / truth.std(axis=0)
    return [float(np.linalg.norm(error) / np.linalg.norm(truth)), float(over_variation.max())]


def measure(name: str, seed: int) -> list[float]:
    """The figures of one run, in the order of `HEADINGS`."""
    problem: list[object] = [name] if name in BENCHMARKS else [FILES[name]]
    observations = ROOT / "examples" / f"{name}.csv"
    if observations.exists():
        problem += ["--observations", observations]
    with tempfile.TemporaryDirectory() as cache:
        run = command(cache, "certify", *problem, "--seed", seed)
        if name in REFERENCES:
            errors = errors_against(REFERENCES[name](), cache, run.report["run"])
        else:
            errors = [run.report["relative_l2_error"], run.report["error_over_variation"]]
    capped = run.report["bounds"]["capped"]
    return [run.seconds, run.megabytes, *errors, capped["value"], capped["test_risk"]]


def row(name: str, figures: list[float]) -> list[str]:
    seconds, megabytes, relative, over_variation, capped, test_risk = figures
    errors = [number(each, 2, style="plain") for each in (relative, over_variation)]
    risks = [bound(capped, "plain"), number(test_risk, style="plain")]
    return [name, f"{seconds:.0f} s", f"{megabytes:.0f} MB", *errors, *risks]


def main(names: list[str], seeds: list[int]) -> None:
    rows = []
    for name in names:
        by_seed = []
        for seed in seeds:
            by_seed.append(measure(name, seed))
            print(*row(f"{name}, seed {seed}", by_seed[-1]), sep=" | ", file=sys.stderr, flush=True)
        rows.append(row(name, gmean(by_seed).tolist()))
    show("From an empty cache", HEADINGS, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*BENCHMARKS, *FILES], metavar="NAME")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    main(**vars(parser.parse_args()))
