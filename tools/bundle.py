"""Brings the runs that ship with the package up to date: python tools/bundle.py [NAME …]

Each keeps its prior and its posteriors, since issued certificates rest on them. Only what is missing is computed, and
records that nothing asks for any more are dropped. Work goes through the ordinary cache, so it resumes.
"""

import sys
import tempfile
from pathlib import Path

from pacviz import data
from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import choices, paper
from pacviz.certificate.accuracy import accuracy_of
from pacviz.certificate.as_json import report
from pacviz.certificate.build import certify
from pacviz.common.writing import write_whole
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import BENCHMARKS, INVERSE_BENCHMARKS, problem_source
from pacviz.report.seeds import published
from pacviz.runs import tasks
from pacviz.runs.runfile import SUFFIX, RunFile
from pacviz.runs.startup import folders
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import PRESET_NAMES, Experiment

SIZE_LIMIT = 50e6
GALLERY = ("oscillator", "poisson-disk", "heat-plate")
EXPERIMENTS = (
    {
        f"{problem}-{preset}": Experiment(problem=problem, preset=preset)
        for problem in BENCHMARKS
        for preset in PRESET_NAMES
    }
    | {f"{problem}-fast": Experiment(problem=problem) for problem in INVERSE_BENCHMARKS}
    | {
        name: Experiment(problem=name, source=problem_source(Path(__file__).parents[1] / "examples" / f"{name}.toml"))
        for name in GALLERY
    }
)


def _ask_for_everything(opened: OpenRun, paper_schedule: OpenRun) -> None:
    """What the pages and the paper's tables read."""
    records, experiment = opened.records, opened.setup.experiment
    for step in tasks.exploration(records, opened.setup.default_settings):
        step()
    records.maps(choices.posterior_for(records, opened.setup.default_settings))  # which `pacviz.figure` draws
    for m_d in opened.setup.m_d_steps or [0]:  # which moves any unknowns, and so the network
        accuracy_of(records, choices.default_posterior(records, m_d), compute=True, prove=True)
    if experiment.source is not None or experiment.problem not in BENCHMARKS:
        return
    records.outcome(paper.own_posterior(records, SOBOLEV, paper.FULL_M_D))
    for row in published("bounds") if experiment.preset == "paper" else []:
        if row["problem"] == experiment.problem:
            records.outcome(paper.own_posterior(records, BOUNDS[row["bound"]], int(row["m_d"])))
    if experiment.preset == "fast" or experiment.problem == "reaction":
        records.baseline(paper.equal_steps(records))
    if (experiment.preset, experiment.problem) == ("paper", "reaction"):
        paper_schedule.records.outcome(paper.own_posterior(paper_schedule.records, SOBOLEV, paper.FULL_M_D))


def rebuild(workspace: Workspace, name: str, compute: bool) -> RunFile:
    experiment = EXPERIMENTS[name]
    setups = [Setup.of(each) for each in (experiment, experiment.replace(schedule="paper"))]
    both = [workspace.find(setup, setup.default_settings) for setup in setups]
    for opened in both if compute else []:
        opened.executor.allow("auto", lambda progress: print(f"{name}: {progress.stage:50}", end="\r"))
    _ask_for_everything(*both)
    result = report(certify(both[0].records, setups[0].default_settings), name)
    members = {slot: record.encode() for opened in both for slot, record in opened.executor.used.items()}
    return RunFile(both[0].run.replace(id=name, name=name, progress="explored", result=result), members)


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as no_runs_of_ours:
        workspace = Workspace(Path(no_runs_of_ours), folders()[1])
        for name in names or EXPERIMENTS:
            write_whole(data.FOLDER / "runs" / f"{name}{SUFFIX}", rebuild(workspace, name, compute=True).encode())
    size = sum(path.stat().st_size for path in (data.FOLDER / "runs").iterdir())
    print(f"\nThe bundle takes {size / 1e6:.1f} MB")
    if size > SIZE_LIMIT:
        sys.exit(f"That is over the limit of {SIZE_LIMIT / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(sys.argv[1:])
