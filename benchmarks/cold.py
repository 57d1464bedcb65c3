"""Time, memory and accuracy of `pacviz certify` from an empty cache: python benchmarks/cold.py NAME … [OPTION …]

A name is that of a benchmark, or of a file in examples/ or benchmarks/problems/. The trainer was not tuned on the last.
The time runs from the start of Python to its exit, and leaves out the work on the solution's error that follows the
PAC-Bayes bounds. Each figure is the geometric mean over the seeds.
"""

import argparse
import itertools
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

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
# These run in either checkout, so they use only what 9d1f99d has too.
TO_THE_BOUNDS = """
from pacviz.runs import tasks
tasks.accuracy_of = lambda *_, **__: None
"""
THEN_THE_LADDER = """
import time
certify = tasks.certify

def with_ladder(opened, settings, device, *more, **named):
    tasks.certify = certify
    report = certify(opened, settings, device, *more, **named)
    start = time.perf_counter(), time.process_time()
    tasks.explore(opened, settings, device, lambda _: None)
    return report | {"ladder": [time.perf_counter() - start[0], time.process_time() - start[1]]}

tasks.certify = with_ladder
"""


class Figures(NamedTuple):
    seconds: float
    processor_seconds: float
    ladder_seconds: float
    ladder_processor_seconds: float
    megabytes: float
    relative_error: float
    error_over_variation: float
    capped: float
    test_risk: float


def errors_against(reference: Floats, cache: str, run: str) -> list[float]:
    """A stored prior's relative L2 error, and its worst field's root-mean-square error over its standard deviation.

    The reference may leave out the last fields.
    """
    workspace = Workspace(Path(cache, "data"), Path(cache))
    records = workspace.open(workspace.library.named(run).id).records
    problem = records.setup.problem
    network = load_network(records.prior, problem, torch.device("cpu"))
    points, truth = np.hsplit(reference, [len(problem.coordinates)])
    error = fields(network, network.tensor(records.prior.weights)[None], points)[0, : truth.shape[1]].T - truth
    over_variation = np.sqrt(np.mean(error**2, axis=0)) / truth.std(axis=0)
    return [float(np.linalg.norm(error) / np.linalg.norm(truth)), float(over_variation.max())]


def measure(name: str, seed: int, checkout: Path, ladder: bool) -> Figures:
    problem: list[object] = [name] if name in BENCHMARKS else [FILES[name]]
    observations = ROOT / "examples" / f"{name}.csv"
    if observations.exists():
        problem += ["--observations", observations]
    prelude = TO_THE_BOUNDS + (THEN_THE_LADDER if ladder else "")
    with tempfile.TemporaryDirectory() as cache:
        run = command(cache, "certify", *problem, "--seed", seed, checkout=checkout, prelude=prelude)
        if name in REFERENCES:
            errors = errors_against(REFERENCES[name](), cache, run.report["run"])
        else:
            # They are null where no solution is known.
            errors = [run.report[key] or np.nan for key in ("relative_l2_error", "error_over_variation")]
    capped = run.report["bounds"]["capped"]
    exploring = run.report.get("ladder", [0, 0])
    times = np.subtract([run.seconds, run.processor_seconds], exploring)
    return Figures(*times, *exploring, run.megabytes, *errors, capped["value"], capped["test_risk"])


def row(name: str, figures: Figures) -> list[str]:
    both = (figures.relative_error, figures.error_over_variation)
    errors = ["unknown" if np.isnan(each) else number(each, 2, style="plain") for each in both]
    risks = [bound(figures.capped, "plain"), number(figures.test_risk, style="plain")]
    return [name, f"{figures.seconds:.1f} s", f"{figures.megabytes:.0f} MB", *errors, *risks]


def show_ratios(title: str, ratios: dict[str, dict[str, float]]) -> None:
    """Prints each problem's ratios, and their geometric means."""
    headings = list(next(iter(ratios.values())))
    rows = {name: list(each.values()) for name, each in ratios.items()}
    rows["Geometric mean"] = gmean(list(rows.values())).tolist()
    show(title, ["Problem", *headings], [[name, *(f"{each:.3g}" for each in values)] for name, values in rows.items()])


def against_checkout(ours: Figures, theirs: Figures) -> dict[str, float]:
    return {
        "Time": ours.seconds / theirs.seconds,
        "Processor time": ours.processor_seconds / theirs.processor_seconds,
        "Relative L2 error": ours.relative_error / theirs.relative_error,
        "`capped`": ours.capped / theirs.capped,
    }


def against_cold(ours: Figures, theirs: Figures | None) -> dict[str, float]:
    return {
        "Seconds": ours.ladder_seconds,
        "Over a cold run": ours.ladder_seconds / ours.seconds,
        "The same in processor time": ours.ladder_processor_seconds / ours.processor_seconds,
    } | ({"Over the other checkout's ladder": ours.ladder_seconds / theirs.ladder_seconds} if theirs else {})


def main(names: list[str], seeds: list[int], against: Path | None, ladder: bool) -> None:
    checkouts = [ROOT, against] if against else [ROOT]
    found = defaultdict(list)
    for name, seed, checkout in itertools.product(names, seeds, checkouts):  # in turns, so that both meet the same load
        found[name, checkout].append(figures := measure(name, seed, checkout, ladder))
        print(*row(f"{checkout}: {name}, seed {seed}", figures), sep=" | ", file=sys.stderr, flush=True)
    means = {key: Figures(*gmean(by_seed)) for key, by_seed in found.items()}
    show("From an empty cache", HEADINGS, [row(name, means[name, ROOT]) for name in names])
    if against:
        show_ratios(
            f"Over {against}", {name: against_checkout(means[name, ROOT], means[name, against]) for name in names}
        )
    if ladder:
        ratios = {name: against_cold(means[name, ROOT], means.get((name, against))) for name in names}
        show_ratios("The whole σ ladder", ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*BENCHMARKS, *FILES], metavar="NAME")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="also run this pacviz, and give the ratios")
    parser.add_argument("--ladder", action="store_true", help="go on to measure every σ and m_d, as the app does")
    main(**vars(parser.parse_args()))
