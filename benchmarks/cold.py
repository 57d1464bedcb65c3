"""Cold runs here and in CHECKOUT, which holds the release: python benchmarks/cold.py CHECKOUT PART [ARGUMENT …]

`smooth [SEED …]` takes turns on the benchmarks and on benchmarks/problems/. `steep BURGERS_SHOCK.mat [SEED …]` solves
Burgers and Allen-Cahn. `ladder` times the σ ladder against the cold run before it.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import torch
from common import ROOT, show
from references import REFERENCES
from scipy.stats import gmean

from pacviz.certificate.build import certify
from pacviz.common.formatting import bound, number
from pacviz.common.model import Floats
from pacviz.networks import measure
from pacviz.networks.network import Network
from pacviz.problems.reader import BENCHMARKS
from pacviz.runs.workspace import OpenRun, Workspace

SMOOTH = [*BENCHMARKS, *sorted((ROOT / "benchmarks" / "problems").glob("*.toml"))]
SEED = 1  # which is not bundled


class Cold(NamedTuple):
    seconds: float
    report: dict[str, Any]


def cold_run(checkout: Path, problem: str | Path, seed: int, cache: str) -> Cold:
    command = [sys.executable, "-m", "pacviz", "certify", str(problem), "--seed", str(seed), "--json"]
    environment, start = os.environ | {"PACVIZ_CACHE": cache, "PACVIZ_DATA": f"{cache}/data"}, time.perf_counter()
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True)
    return Cold(time.perf_counter() - start, json.loads(done.stdout))


def cold(checkout: Path, problem: str | Path, seed: int = SEED) -> Cold:
    with tempfile.TemporaryDirectory() as cache:
        return cold_run(checkout, problem, seed, cache)


def opened_in(cache: str, run: str) -> OpenRun:
    workspace = Workspace(Path(cache, "data"), Path(cache))
    return workspace.open(workspace.library.named(run).id)


def predicted(opened: OpenRun, points: Floats) -> Floats:
    """The prior's fields, as (point, field)."""
    prior = opened.records.prior
    network = Network(prior.network, opened.setup.problem, prior.scaling, torch.device("cpu"))
    return measure.fields(network, network.tensor(prior.weights)[None], points)[0].T


def _progress(row: list[str]) -> list[str]:
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row


def smooth(release: Path, *seeds: str) -> None:
    """Each figure is the geometric mean over the seeds."""

    def figures(run: Cold) -> list[float]:
        bounds = run.report["bounds"]
        return [run.seconds, run.report["relative_l2_error"], bounds["capped"]["value"], bounds["sobolev"]["value"]]

    rows, gains = [], []
    for problem in SMOOTH:
        pairs = [[figures(cold(each, problem, int(seed))) for each in (release, ROOT)] for seed in seeds or [str(SEED)]]
        there, here = gmean(np.array(pairs))
        gains.append(there / here)
        times = [f"{there[0]:.1f} s", f"{here[0]:.1f} s", f"{gains[-1][0]:.1f}"]
        others = [f"{number(old, 2)} / {number(new, 2)}" for old, new in zip(there[1:], here[1:], strict=True)]
        rows.append(_progress([Path(problem).stem, *times, *others]))
    rows.append(["Geometric mean of the ratios", "", "", *(number(gain, 3) for gain in gmean(np.array(gains)))])
    show(
        "A cold certify", ["Problem", "Release", "Now", "Ratio", "Error: release / now", "`capped`", "`sobolev`"], rows
    )


def steep(release: Path, burgers: str, *seeds: str) -> None:
    published, rows = scipy.io.loadmat(burgers), []
    x, t = np.meshgrid(published["x"], published["t"], indexing="ij")
    references = {"burgers": np.c_[x.ravel(), t.ravel(), published["usol"].ravel()]}
    for name, reference in (references | {"allen-cahn": REFERENCES["allen-cahn"]()}).items():
        problem, (points, truth) = ROOT / "examples" / f"{name}.toml", np.hsplit(reference, [2])
        before = cold(release, problem)
        _progress([name, "the release", f"{before.seconds:.0f} s", bound(before.report["bounds"]["capped"]["value"])])
        for seed in map(int, seeds or range(1, 6)):
            with tempfile.TemporaryDirectory() as cache:
                run = cold_run(ROOT, problem, seed, cache)
                error = np.linalg.norm(predicted(opened_in(cache, run.report["run"]), points) - truth)
            results = [number(error / np.linalg.norm(truth), 2), bound(run.report["bounds"]["capped"]["value"])]
            times = [f"{run.seconds:.0f} s", f"{run.seconds / before.seconds:.2f}"]
            rows.append(_progress([name, str(seed), *results, *times]))
    show("Steep solutions", ["Problem", "Seed", "Relative L2 error", "`capped`", "Cold", "Over the release's"], rows)


def ladder(release: Path) -> None:
    """Every bound at every step of σ, once the default one is done."""
    rows = []
    for problem in BENCHMARKS:
        with tempfile.TemporaryDirectory() as cache:
            run = cold_run(ROOT, problem, SEED, cache)
            opened, start = opened_in(cache, run.report["run"]), time.perf_counter()
            opened.executor.allow("cpu", lambda _: None)
            for sigma in opened.setup.recipe.ladder:
                certify(opened.records, opened.run.settings.replace(sigma=sigma)).rechecked  # noqa: B018
            seconds = time.perf_counter() - start
        ratios = [f"{seconds / each.seconds:.1f}" for each in (run, cold(release, problem))]
        rows.append(_progress([problem, f"{seconds:.0f} s", *ratios]))
    show("The σ ladder", ["Problem", "Time", "Over the cold run", "Over the release's cold run"], rows)


if __name__ == "__main__":
    parts: dict[str, Any] = {part.__name__: part for part in (smooth, steep, ladder)}
    parts[sys.argv[2]](Path(sys.argv[1]).absolute(), *sys.argv[3:])
