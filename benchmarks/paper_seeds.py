"""Our figures for the paper's tables: python benchmarks/paper_seeds.py [--anew]

It rewrites pacviz/data/paper_seeds.json, after which paper_tables.py rewrites the docs. By default it takes seconds: it
reads seed 0 from the bundled runs, and keeps the file's other seeds and full-length baselines.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from pacviz.bounds.gaps import Statistics, equal_sizes
from pacviz.bounds.gradient import SOBOLEV, GradientBound, JointBound
from pacviz.bounds.protocol import Bound
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import paper
from pacviz.certificate.build import certify
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.problems.reader import BENCHMARKS
from pacviz.records.statistics import Outcome
from pacviz.report import seeds
from pacviz.report.seeds import Cell, LossConstants, Risks
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings

SEEDS = range(5)
RunFinder = Callable[[Experiment], Records]


def _outcome(records: Records, bound: Bound, m_d: int) -> Outcome:
    return records.outcome(paper.own_posterior(records, bound, m_d))


@lru_cache(maxsize=4)
def _certificate(records: Records, m_d: int) -> Certificate:
    return certify(records, paper.settings(m_d))


def value(records: Records, bound: GradientBound, m_d: int) -> float:
    """The bound at its own posterior."""
    at_posterior = Statistics(**_outcome(records, bound, m_d).at_posterior)
    return float(bound.evaluate(at_posterior)[0])


def cell(records: Records, bound: Bound, m_d: int) -> Cell:
    """What the tables show of a gradient bound at its own posterior."""
    assert isinstance(bound, GradientBound)
    outcome = _outcome(records, bound, m_d)
    at_posterior = Statistics(**outcome.at_posterior)
    total = value(records, bound, m_d)
    as_printed = None
    if isinstance(bound, JointBound) and not equal_sizes(at_posterior).all():
        as_printed = float(bound.as_printed(at_posterior))
    # The default posterior has the same caps and constants, and only there are the constants rechecked.
    default = _certificate(records, m_d).results[bound.name]
    return Cell(
        problem=records.setup.experiment.problem,
        seed=records.setup.experiment.seed,
        m_d=m_d,
        bound=bound.name,
        value=total,
        as_printed=as_printed,
        at_prior=float(bound.evaluate(Statistics(**outcome.at_prior))[0]),
        kl=at_posterior.kl[0],
        test_risk=outcome.test_risk,
        says_nothing=bool(default.constant_network.why_no_better(total, default.caps)),
        exceeded=default.exceeded.share if default.exceeded else None,
        labels_spent=default.labels_spent,
    )


def constants(records: Records, rule: str) -> list[LossConstants]:
    """Each loss's threshold and constants, where `rule` is a `Settings.threshold_rule`."""
    certificate = certify(records, Settings(threshold_rule=rule))
    exceeded = {check.loss for check in certificate.rechecked if check.share > 1}
    return [
        LossConstants(
            problem=records.setup.experiment.problem,
            seed=records.setup.experiment.seed,
            rule=rule,
            loss=loss,
            threshold=certificate.constants.threshold[index],
            c_sobolev=certificate.constants.c_sobolev[index],
            c_poincare=certificate.constants.c_poincare[index],
            exceeded=loss in exceeded,
        )
        for index, loss in enumerate(certificate.losses)
    ]


def risks(records: Records, baseline_steps: int | None = None) -> Risks:
    """The test risks of the Sobolev posterior or, given `baseline_steps`, of a network trained on all the data."""
    experiment = records.setup.experiment
    measured = records.baseline(baseline_steps) if baseline_steps else _outcome(records, SOBOLEV, paper.FULL_M_D)
    return Risks(
        problem=experiment.problem,
        seed=experiment.seed,
        preset=experiment.preset,
        baseline_steps=baseline_steps,
        by_loss=measured.test_risks,
    )


def _baseline_table(find_run: RunFinder, problem: str, kept: seeds.Figures | None) -> list[Risks]:
    """Table 6: a posterior and then a baseline, at full size and then for the fast preset."""
    full = find_run(Experiment(problem=problem, preset="paper"))
    fast = find_run(Experiment(problem=problem))
    if kept:
        (baseline,) = seeds.where(kept.risks, problem=problem, baseline_steps=paper.BASELINE_STEPS)
    else:
        baseline = risks(full, paper.BASELINE_STEPS)
    return [risks(full), baseline, risks(fast), risks(fast, paper.equal_steps(fast))]


def gather(find_run: RunFinder, kept: seeds.Figures | None) -> seeds.Figures:
    """All the figures. Those that no bundled run holds are taken from `kept`, or without it are computed."""
    cells = []
    losses = []
    networks = []
    for problem in BENCHMARKS:
        rows = [row for row in seeds.published("bounds") if row["problem"] == problem]
        for seed in SEEDS:
            if kept and seed != 0:
                cells += seeds.where(kept.cells, problem=problem, seed=seed)
                losses += seeds.where(kept.constants, problem=problem, seed=seed)
            else:
                run = find_run(Experiment(problem=problem, preset="paper", seed=seed))
                cells += [cell(run, BOUNDS[row["bound"]], int(row["m_d"])) for row in rows]
                losses += [*constants(run, "paper"), *constants(run, "gap")]
        networks += _baseline_table(find_run, problem, kept)
    reaction = find_run(Experiment(problem="reaction", preset="paper"))
    networks.append(risks(reaction, paper.equal_steps(reaction)))
    long_schedule = find_run(Experiment(problem="reaction", preset="paper", schedule="paper"))
    on_papers_schedule = value(long_schedule, SOBOLEV, paper.FULL_M_D)
    return seeds.Figures(cells=cells, constants=losses, risks=networks, on_papers_schedule=on_papers_schedule)


def as_text(figures: seeds.Figures) -> str:
    """JSON with a line for each row and seven digits a number, so that a change makes a readable diff."""
    content = json.loads(figures.model_dump_json(), parse_float=lambda text: float(f"{float(text):.7g}"))
    return json.dumps(content).replace('{"problem"', '\n{"problem"').replace(", \n", ",\n") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--anew", action="store_true", help="compute all figures: hours, and it resumes from the cache")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_folder:  # so that the user's own runs are neither read nor added to
        workspace = Workspace(Path(data_folder), folders()[1])

        def find_run(experiment: Experiment) -> Records:
            opened = workspace.find(workspace.setup(experiment), Settings())
            name = f"{experiment.problem}, seed {experiment.seed}"
            opened.executor.allow("auto", lambda progress: print(f"{name}: {progress.stage:50}", end="\r"))
            return opened.records

        figures = gather(find_run, None if options.anew else seeds.ours())
    seeds.FILE.write_text(as_text(figures), encoding="utf-8")
    print(f"Wrote {seeds.FILE}.")


if __name__ == "__main__":
    main()
