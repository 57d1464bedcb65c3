"""Unknown coefficients: python benchmarks/coefficients.py [cases] [coverage] [whole] [tightness] [--redraws N]

cases      Five ODEs through the command, from an empty cache, against SciPy's least squares.
coverage   How often Growth's and Drift's 95% intervals hold the truth. The solution is taken from its formula.
whole      The same for Growth through its network, as the product does it, on a tenth as many redraws.
tightness  Growth's `gibbs`, on fresh posterior splits that the ledger does not record, a fortieth as many.
"""

import argparse
import resource
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import ROOT, command, show
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.protocol import Distribution
from pacviz.certificate import build, choices
from pacviz.certificate.records import Records
from pacviz.common.model import Floats
from pacviz.experiments.observations import Observations
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import in_box, stream
from pacviz.records.estimation import LEVELS
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings
from pacviz.stages.compute import compute
from pacviz.stages.context import Context
from pacviz.stages.estimating import confidence_set
from pacviz.stages.forward_models import Model, Solutions, with_slopes
from pacviz.stages.least_squares import Misfit
from pacviz.stages.requests import EstimateUnknowns

FOLDER = Path(__file__).with_name("coefficient_cases")
DELTA = 0.05
NOISE = 0.02
SENSORS = 20


def _integrated(rates: Callable[..., list[float]], first: list[float], start: float, times: Floats) -> Floats:
    return solve_ivp(rates, (start, times[-1]), first, "DOP853", times, rtol=1e-11, atol=1e-14).y


def influenza(times: Floats, beta: float, gamma: float) -> Floats:
    def rates(_: float, y: Floats) -> list[float]:
        return [-beta * y[0] * y[1] / 763, beta * y[0] * y[1] / 763 - gamma * y[1]]

    return _integrated(rates, [762, 1], 0, times)[1]


def lynx(times: Floats, a: float, b: float, c: float, d: float) -> Floats:
    def rates(_: float, y: Floats) -> list[float]:
        return [d * y[0] * y[1] - c * y[0], a * y[1] - b * y[0] * y[1]]

    return _integrated(rates, [4, 30], 1900, times).ravel()


# Each with a start for SciPy. The unknowns are in alphabetical order, and the fields in that of the file.
CASES: dict[str, tuple[Callable[..., Floats], list[float]]] = {
    "influenza": (influenza, [1.7, 0.4]),
    "lynx": (lynx, [0.55, 0.028, 0.84, 0.026]),
    "decay": (lambda t, k: 100 * np.exp(-k * t), [0.03]),
    "drug": (lambda t, k: 100 * np.exp(-k * t), [0.2]),
    "seed": (lambda t, r, s0: 1 / (1 + (1 / s0 - 1) * np.exp(-r * t)), [0.75, 1e-7]),
}


def cases() -> None:
    rows = []
    for name, (model, start) in CASES.items():
        stem = (ROOT / "examples" if name == "influenza" else FOLDER) / name
        times, *labels = pd.read_csv(f"{stem}.csv", comment="#").to_numpy(float).T
        expected, covariance = curve_fit(model, times, np.ravel(labels), start, method="trf", x_scale=start)
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        with tempfile.TemporaryDirectory() as cache:
            timed = command(cache, "certify", f"{stem}.toml", "--observations", f"{stem}.csv", "--yes")
        processor_time = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        report = timed.report
        estimates = np.array([found["estimate"] for found in report["coefficients"].values()])
        distance = (abs(estimates - expected) / np.sqrt(covariance.diagonal())).max()
        seconds = [f"{each:.0f}" for each in (timed.seconds, processor_time)]
        rows.append([name, f"{distance:.1e}", f"{report['solution_error']['relative']:.1e}", *seconds])
    headings = ["Case", "From SciPy's, in its standard errors", "The network's error", "Seconds", "Of processor time"]
    show("Estimates", headings, rows)


def growth(values: Floats, x: Floats, t: Floats) -> Floats:
    return 1 / (1 + np.expm1((x - np.pi) ** 2 / (2 * (np.pi / 4) ** 2)) * np.exp(-values[0] * t))


def drift(values: Floats, x: Floats, t: Floats) -> Floats:
    return np.exp(-values[0] * t) * np.sin(x - values[1] * t)


class Formula(Model):
    """A benchmark's exact solution, for any values of its unknowns."""

    def __init__(self, formula: Callable[..., Floats]) -> None:
        self.formula = formula
        self.problem = read_problem(problem_source(formula.__name__))
        self.truth = np.array([self.problem.parameters[name] for name in self.problem.unknowns])

    def solve(self, positions: Floats) -> Solutions:
        values = self.problem.domain.values(positions).T[..., None]
        return lambda points: self.formula(values, *points.T)[:, None]

    def rows(self, noise: str, count: int, redraw: int) -> Floats:
        """New places and labels. A sensor has ten times as much offset as noise."""
        rng = stream("redraw", noise, count, redraw)
        places = in_box(self.problem.box, count, rng)
        errors = NOISE * (rng.standard_t(2, count) if noise == "heavy-tailed" else rng.standard_normal(count))
        if noise == "sensor offsets":
            sensors = np.arange(count) % SENSORS
            places[:, 0] = places[sensors, 0]
            errors = errors[sensors] + NOISE / 10 * rng.standard_normal(count)
        return np.column_stack([places, self.formula(self.truth, *places.T) + errors])


def by_formula(model: Formula, rows: Floats) -> tuple[Floats, Floats, Floats]:
    """The estimates, their standard errors, and the intervals' ends as (2, unknown)."""
    values = model.problem.domain.values
    misfit = Misfit.of(model, model.problem, rows, ["u"])
    fit = misfit.descend(misfit.starts(len(model.truth))[0])
    ends = confidence_set(model.problem, misfit, fit, [], rows[:1, :2]).ends[np.searchsorted(LEVELS, DELTA)]
    errors = fit.standard_errors(with_slopes(values, fit.position)[1].diagonal())
    return values(fit.position), np.array(errors, float), values(ends)


def by_network(records: Records, rows: Floats) -> tuple[Floats, Floats, Floats]:
    request = EstimateUnknowns(records.setup.problem, records.prior, Observations(name="", rows=rows), False)
    found = compute(request, Context(torch.device("cpu"), lambda _: None))
    return np.array(found.values), np.array(found.standard_errors, float), found.intervals(DELTA).T


KINDS = [(noise, count) for noise in ("normal", "heavy-tailed") for count in (10, 30, 100)] + [("sensor offsets", 200)]


def coverage(
    model: Formula, estimate: Callable[[Floats], tuple[Floats, ...]], redraws: int, kinds: list[tuple[str, int]]
) -> None:
    """An interval counts only if every unknown's holds. The sandwich is counted for one unknown at a time."""
    table = []
    for noise, count in kinds:
        found = [estimate(model.rows(noise, count, redraw)) for redraw in range(redraws)]
        estimates, errors, ends = map(np.array, zip(*found, strict=True))
        holds = ((ends[:, 0] <= model.truth) & (model.truth <= ends[:, 1])).all(1)
        sandwich_holds = abs(estimates - model.truth) <= 1.96 * errors
        width = np.nanmedian((ends[:, 1] - ends[:, 0]) / (2 * 1.96 * errors))
        table.append([noise, f"{count}", f"{holds.mean():.1%}", f"{sandwich_holds.mean():.1%}", f"{width:.2f}"])
    headings = ["Noise", "Rows", "Sign flips cover", "The sandwich covers", "Median ratio of widths"]
    show(f"{model.problem.title}: 95% intervals over {redraws:,} redraws", headings, table)


def redrawn(redraws: int, m_d: int) -> list[Distribution]:
    """A posterior for each new sample of m_d labels."""
    return [Distribution(split_seed=f"redraw {index}", labels=m_d) for index in range(redraws)]


def tightness(records: Records, redraws: int) -> None:
    """`gibbs` against the risk with no cap, so that a low cap cannot flatter it."""
    rows = []
    for m_d in (100, 3_000):
        settings = choices.resolve(records, Settings(m_d=m_d))
        results = [build.result_of(records, GIBBS, settings, each, "exploratory") for each in redrawn(redraws, m_d)]
        ratios = [result.value / result.uncapped_test_risk for result in results]
        hidden = max(result.risk_above_caps for result in results)
        rows.append(
            [f"{m_d:,}", f"{np.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", f"{hidden:.2%}"]
        )
    headings = ["m_d", "Median", "Range", "Most test risk above the cap"]
    show(f"gibbs over the uncapped test risk, over {redraws} redraws", headings, rows)


def main(parts: list[str], redraws: int) -> None:
    if "cases" in parts:
        cases()
    if "coverage" in parts:
        for model, kinds in ((Formula(growth), KINDS), (Formula(drift), KINDS[:3])):
            coverage(model, partial(by_formula, model), redraws, kinds)
    with tempfile.TemporaryDirectory() as data_folder:
        workspace = Workspace(Path(data_folder), folders()[1])
        opened = workspace.find(workspace.setup(Experiment(problem="growth")), Settings())
        opened.executor.allow("auto", lambda _: None)
        if "whole" in parts:
            coverage(Formula(growth), partial(by_network, opened.records), redraws // 10, [KINDS[0], KINDS[2]])
        if "tightness" in parts:
            tightness(opened.records, redraws // 40)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["cases", "coverage", "whole", "tightness"])
    parser.add_argument("--redraws", type=int, default=1_000)
    main(**vars(parser.parse_args()))
