"""The proved bound on a network's error, against its true error: python benchmarks/error_proof.py FOLDER [CASE ...]

FOLDER keeps the networks that are not bundled, which take about two minutes to train. A case is a problem's name,
perhaps with `:paper` for the paper's network, or `:rough` for ours plus ripples a thousand times its error. The proof
sees no solution.
"""

import resource
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import show
from error_estimate import trained

from pacviz.accuracy.circuit import Circuit, Dense, Formula
from pacviz.accuracy.proof import prove_error
from pacviz.certificate.accuracy import PROOF_BUDGET
from pacviz.common.model import Floats
from pacviz.networks.kinds import circuit_of
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import exact_values, grid

CASES = "reaction convection heat poisson-disk wave reaction:rough reaction:paper convection:paper heat-plate burgers"
HEADINGS = ["Case", "Proved worst", "Over the true", "Proved root mean square", "Over the true", "Processor time"]


def heat(x: Floats, t: Floats) -> Floats:
    waves = np.pi / 0.04 * np.array([[1], [3]])
    return 1000 + [50, 15] @ (np.sin(waves * x) * np.exp(-1.2e-5 * waves**2 * t))


def burgers(x: Floats, t: Floats) -> Floats:
    """By the Cole-Hopf transform, with the trapezoidal rule."""
    viscosity = 0.01 / np.pi
    above = below = np.zeros(len(x))
    for z in np.linspace(-12, 12, 481):
        origin = np.pi * (x - z * np.sqrt(4 * viscosity * t))
        weight = np.exp(-np.cos(origin) / (2 * np.pi * viscosity) - z * z)
        above, below = above - np.sin(origin) * weight, below + weight
    return above / below


def true_errors(name: str, problem: Problem, network: Circuit) -> tuple[float, float]:
    """The worst and the root-mean-square error on a grid."""
    points = grid(problem, (101, 2001) if len(problem.box) == 2 else (61,) * 3)
    points = points[problem.domain.contains(points)]
    formula = {"heat": heat, "burgers": burgers}.get(name)
    order = (0,) * len(problem.box)
    errors = network.jets([order], points)[order] - (formula(*points.T) if formula else exact_values(problem, points))
    return abs(errors).max(), np.sqrt(np.mean(errors**2))


def ripples(problem: Problem, size: float) -> Circuit:
    """A random layer of units, whose sum is at most this large."""
    rng = np.random.default_rng(0)
    first = Dense((0,), rng.normal(size=(32, len(problem.box))) / problem.domain.widths, rng.normal(size=32) / 2)
    steps = [first, Formula((1,), "tanh(8*a)"), Dense((2,), rng.normal(size=(1, 32)), np.zeros(1))]
    order = (0,) * len(problem.box)
    largest = abs(Circuit(steps).jets([order], grid(problem, (101,) * len(order)))[order]).max()
    return Circuit([*steps, Dense((3,), np.array([[size / largest]]), np.zeros(1))])


def row(case: str, folder: Path) -> list[str]:
    name, _, variant = case.partition(":")
    problem, prior = trained(case if variant == "paper" else name, folder)
    network = circuit_of(prior, problem, {})
    subject = (
        network.plus(ripples(problem, 1000 * true_errors(name, problem, network)[0])) if variant == "rough" else None
    )
    start = time.process_time()
    bound = prove_error(replace(problem, solution=None), prior.scaling, network, PROOF_BUDGET, subject)
    seconds = time.process_time() - start
    cells = []
    for proved, true in zip((bound.worst, bound.rms), true_errors(name, problem, subject or network), strict=True):
        assert proved is None or proved >= true, f"The bound on {case} is false."
        cells += [f"{proved:.2g}", f"{proved / true:.2g}"] if proved else ["none", ""]
    print(case, *cells, f"{seconds:.0f} s", bound.why_not or "", file=sys.stderr, flush=True)
    return [case, *cells, f"{seconds:.0f} s"]


if __name__ == "__main__":
    kept = Path(sys.argv[1])
    kept.mkdir(parents=True, exist_ok=True)
    rows = [row(case, kept) for case in sys.argv[2:] or CASES.split()]
    show(f"Proved errors, in {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB", HEADINGS, rows)
