"""Learning an unknown rate, over redraws of its labels: python benchmarks/coefficients.py [--seed N] [--cold]

Redraws are fresh posterior splits that no ledger hears of, so nothing here is a certificate.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import command, show

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.protocol import Distribution
from pacviz.certificate import build, choices
from pacviz.certificate.records import Records
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings


def coverage(records: Records, redraws: int, m_d: int = 300) -> None:
    problem = records.setup.problem
    fits = [records.fit(Distribution(split_seed=f"redraw {k}", labels=m_d)) for k in range(redraws)]
    truth = np.array([problem.parameters[name] for name in problem.unknowns])
    off = np.array([abs(fit.estimate - truth) / fit.standard_errors for fit in fits if fit])
    rows = [
        [name, f"{(errors <= 1).mean():.1%}", f"{(errors <= 2).mean():.1%}"]
        for name, errors in zip(problem.unknowns, off.T, strict=True)
    ]
    show(f"The estimate at m_d = {m_d}, over {redraws} redraws", ["", "Within one s.e.", "Within two"], rows)


def tightness(records: Records, redraws: int) -> None:
    rows = []
    for m_d in (100, 3_000):
        at = choices.resolve(records, Settings(m_d=m_d))
        posteriors = (Distribution(split_seed=f"redraw {k}", labels=m_d) for k in range(redraws))
        results = [build.result_of(records, GIBBS, at, each, "exploratory") for each in posteriors]
        ratios = [result.value / result.uncapped_test_risk for result in results]
        hidden = [result.risk_above_caps for result in results]
        figures = f"{np.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([f"{m_d:,}", *figures, f"{np.median(hidden):.2%}", f"{max(hidden):.2%}"])
    headings = ["m_d", "Median", "Range", "Risk above the caps: median", "Largest"]
    show(f"gibbs over the uncapped test risk, over {redraws} redraws", headings, rows)


def cold(seed: int) -> None:
    seconds = []
    for problem in ("growth", "reaction"):
        with tempfile.TemporaryDirectory() as cache:
            seconds.append(command(cache, "certify", problem, "--seed", seed).seconds)
    row = [f"{seconds[0]:.0f} s", f"{seconds[1]:.0f} s", f"{seconds[0] / seconds[1]:.2f}"]
    show("A cold run", ["κ unknown", "κ known", "Ratio"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problem", default="growth")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--redraws", type=int, default=25, help="For the bound. The estimate gets 40 times as many.")
    parser.add_argument("--cold", action="store_true", help="Only time a cold run against one with κ known.")
    options = parser.parse_args()
    if options.cold:
        cold(options.seed)
        return
    with tempfile.TemporaryDirectory() as no_runs:
        workspace = Workspace(Path(no_runs), folders()[1])
        opened = workspace.find(workspace.setup(Experiment(problem=options.problem, seed=options.seed)), Settings())
        opened.executor.allow("auto", lambda _: None)
        coverage(opened.records, 40 * options.redraws)
        tightness(opened.records, options.redraws)


if __name__ == "__main__":
    main()
