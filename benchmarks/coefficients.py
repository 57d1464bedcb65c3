"""Learning Growth's unknown rate, over redraws of its labels: python benchmarks/coefficients.py [--redraws N]

Redraws are fresh posterior splits that the ledger does not record, so nothing here is a certificate.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import show

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.protocol import Distribution
from pacviz.certificate import build, choices
from pacviz.certificate.records import Records
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings


def redrawn(redraws: int, m_d: int) -> list[Distribution]:
    """A posterior for each new sample of m_d labels."""
    return [Distribution(split_seed=f"redraw {index}", labels=m_d) for index in range(redraws)]


def coverage(records: Records, redraws: int, m_d: int = 300) -> None:
    """How often the estimate lies within its standard error of the truth."""
    problem = records.setup.problem
    (truth,) = (problem.parameters[name] for name in problem.unknowns)
    fits = map(records.fit, redrawn(redraws, m_d))
    errors = np.array(
        [abs(np.subtract(fit.estimate, truth)) / np.array(fit.standard_errors, float) for fit in fits if fit]
    )
    shares = [f"{(errors <= limit).mean():.1%}" for limit in (1, 2)]
    show(f"The estimate at m_d = {m_d}, over {redraws} redraws", ["Within one standard error", "Within two"], [shares])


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


def main(redraws: int) -> None:
    with tempfile.TemporaryDirectory() as data_folder:
        workspace = Workspace(Path(data_folder), folders()[1])
        opened = workspace.find(workspace.setup(Experiment(problem="growth")), Settings())
        opened.executor.allow("auto", lambda _: None)
        coverage(opened.records, 40 * redraws)
        tightness(opened.records, redraws)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--redraws", type=int, default=25, help="for the bound; the estimate gets 40 times as many")
    main(**vars(parser.parse_args()))
