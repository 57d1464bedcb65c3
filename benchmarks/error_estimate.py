"""The estimate of a network's error, against its true error.

    python benchmarks/error_estimate.py FOLDER [tuning | held-out | CASE ...]

FOLDER keeps the trained networks, which take about ten minutes to make. A case is a problem's name, perhaps with
`:STEPS` for a network whose training is cut short, or `:paper` for the paper's network. The estimator sees no solution.
"""

import runpy
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import ROOT, show
from references import REFERENCES
from scipy.integrate import solve_ivp

from pacviz.accuracy.enclosing import BUDGET
from pacviz.accuracy.estimate import estimate_error
from pacviz.accuracy.residuals import Jets
from pacviz.certificate.accuracy import MOST_COORDINATES
from pacviz.certificate.records import prior_request
from pacviz.common.errors import MissingError
from pacviz.common.model import Floats
from pacviz.experiments.setup import problem_settings
from pacviz.networks.kinds import jets_of
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import exact_values, sample
from pacviz.records.error_estimate import ErrorEstimate
from pacviz.records.weights import Prior
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings
from pacviz.stages.accuracy_requests import EncloseResiduals, EstimateError
from pacviz.stages.compute import compute
from pacviz.stages.context import Context
from pacviz.stages.grids import map_shape

TUNING = """
    wave reaction convection reaction:paper convection:paper oscillator poisson-disk heat-plate shock epidemic beam
    layer wave:10 reaction:3 convection:3 annulus resonance:100 fisher channel:60 poisson-l-shape burgers
    black-scholes kovasznay cube:60 burgers:30
"""
# These were written down before the estimator was. Only `ball` has shaped it: it showed that shapes need more points.
HELD_OUT = """
    wave:paper lotka-volterra logistic bratu turning sphere heat helmholtz film robin_slab soliton string tracer
    helmholtz:8 schrodinger:10 lotka-volterra:5 allen-cahn:30 insulated:100 crack:200 quench:200 plate:60 ball:100
    schrodinger allen-cahn kdv
"""
HALVES = {"tuning": TUNING.split(), "held-out": HELD_OUT.split()}
FOLDERS = ("examples", "benchmarks/problems", "benchmarks/problems/hard")
FILES = {path.stem: path for folder in FOLDERS for path in (ROOT / folder).glob("*.toml")}
CONTEXT = Context(torch.device("cpu"), lambda _: None)
FREE_LEVELS = ("channel", "insulated")  # whose last field is fixed only up to a constant


def trained(case: str, folder: Path) -> tuple[Problem, Prior]:
    """A case's problem and network. The network is a bundled one, or one kept in the folder, or else is trained."""
    name, _, variant = case.partition(":")
    experiment = Experiment(
        **problem_settings(FILES.get(name, name)),
        preset="paper" if variant == "paper" else "fast",
        steps=int(variant) if variant.isdigit() else None,
    )
    with tempfile.TemporaryDirectory() as empty:
        workspace = Workspace(Path(empty, "data"), Path(empty))
        setup = workspace.setup(experiment)
        path = folder / case.replace(":", "-")
        if not path.exists():
            try:
                prior = workspace.find(setup, Settings()).records.prior
            except MissingError:
                prior = compute(prior_request(setup), CONTEXT)
            path.write_bytes(prior.encode())
    return setup.problem, Prior.decode(path.read_bytes())


def solution(name: str, problem: Problem) -> tuple[Floats, Floats]:
    """Rows of coordinates that are spread evenly over the domain, and the true fields there as (field, point)."""
    points = sample(problem, 20_000, "truth")
    if problem.solution:
        return points, exact_values(problem, points)
    if name == "epidemic":

        def rates(_: float, state: Floats) -> list[float]:
            infections = 0.75 * state[0] * state[1]
            return [-infections, infections - 0.25 * state[1], 0.25 * state[1]]

        found = solve_ivp(rates, (0, 60), [0.996, 0.004, 0], "DOP853", rtol=1e-12, atol=1e-14, dense_output=True)
        return points, found.sol(points[:, 0])
    formulas = runpy.run_path(str(ROOT / "examples" / "make_data.py"))
    if name in formulas:
        return points, formulas[name](*points.T)[None]
    rows = REFERENCES[name]()
    return rows[:, : len(problem.box)], rows[:, len(problem.box) :].T


def true_error(name: str, problem: Problem, network: Jets, amplitudes: Sequence[float]) -> float:
    """The worst field's root-mean-square error over its standard deviation, or over its amplitude if it is constant."""
    points, truth = solution(name, problem)
    order = (0,) * len(problem.coordinates)
    errors = network([order], points)[order] - truth
    if name in FREE_LEVELS:
        errors[-1] -= errors[-1].mean()
    return (np.sqrt(np.mean(errors**2, 1)) / np.where(truth.std(1), truth.std(1), amplitudes)).max()


def estimated(problem: Problem, prior: Prior) -> tuple[ErrorEstimate, float]:
    """The estimate that pacviz reports, and the processor time that it takes beside the proved residuals."""
    start = time.process_time()
    found = estimate_error(problem, prior.scaling, jets_of(prior, problem, {}), map_shape(problem))
    seconds = time.process_time() - start
    if found.verdict == "accurate":  # which the proved residuals may withdraw
        budget = BUDGET if len(problem.coordinates) <= MOST_COORDINATES else 0
        residuals = compute(EncloseResiduals(problem, prior, {}, budget), CONTEXT)
        found = compute(EstimateError(problem, prior, {}, residuals, map_shape(problem)), CONTEXT)
        for name, each in residuals.equations.items():
            if budget and each.why_not:
                print(f"{problem.title}, {name}: {each.why_not}", file=sys.stderr)
    return found, seconds


def main(folder: Path, names: list[str]) -> None:
    torch.set_num_threads(1)
    folder.mkdir(parents=True, exist_ok=True)
    for title, cases in ({name: HALVES[name] for name in names if name in HALVES} or {"Cases": names}).items():
        rows = []
        outcomes = []
        for case in cases:
            problem, prior = trained(case, folder)
            network = jets_of(prior, problem, {})
            found, seconds = estimated(replace(problem, solution=None), prior)
            truth = true_error(case.partition(":")[0], problem, network, prior.scaling.amplitudes)
            ratio = np.nan if found.relative is None else found.relative / truth
            outcomes.append((truth, ratio, found.verdict))
            figures = [f"{truth:.2g}", f"{ratio:.2f}", f"{seconds:.2f}", f"{len(found.encode()) / 1e3:.0f}"]
            rows.append([case, found.verdict, *figures, found.cause or ""])
        show(title, ["Case", "Verdict", "True error", "Estimate ÷ true", "Seconds", "kB", "Cause"], rows)
        accurate = [verdict for truth, _, verdict in outcomes if truth < 0.01]
        wrong = [verdict for truth, _, verdict in outcomes if truth > 0.03]
        print(f"Within 1.5 times: {sum(1 / 1.5 <= ratio <= 1.5 for _, ratio, _ in outcomes)} of {len(outcomes)}")
        print(f"Called accurate, of those over 3%: {wrong.count('accurate')} of {len(wrong)}")
        print(f"Called unknown, of those under 1%: {accurate.count('unknown')} of {len(accurate)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(HALVES))
