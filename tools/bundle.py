"""Brings the runs that ship with the package up to date: python tools/bundle.py [NAME …]

Only what is missing is computed, and records that nothing asks for any more are dropped. A new trainer trains the fast
runs anew. Work goes through the ordinary cache, so it resumes.

The files are packed, and what compresses badly is first rounded to fewer bits. No loss is rounded, and no weight.
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pacviz import data
from pacviz.api.arguments import observed
from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import choices, paper
from pacviz.certificate.accuracy import accuracy_of
from pacviz.certificate.as_json import report
from pacviz.certificate.build import certify
from pacviz.certificate.records import Records
from pacviz.common.model import Floats
from pacviz.common.record import Record
from pacviz.common.writing import write_whole
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup, problem_of
from pacviz.problems.observations.choices import Choices
from pacviz.problems.reader import BENCHMARKS, INVERSE_BENCHMARKS, problem_source
from pacviz.records.statistics import Maps, Probes, Spread
from pacviz.report.seeds import published
from pacviz.runs import tasks
from pacviz.runs.runfile import OBSERVATIONS, SUFFIX, RunFile
from pacviz.runs.startup import folders
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import PRESET_NAMES, Experiment
from pacviz.stages.requests import Request

SIZE_LIMIT = 25e6
EXAMPLES = Path(__file__).parents[1] / "examples"
GALLERY = ("oscillator", "epidemic", "influenza", "poisson-disk", "heat-plate")
CREDITS = {"influenza": "British Medical Journal, 4 March 1978"}  # of the examples that come with observations
# The leading bits that are kept of each number.
PROBE_BITS = 12  # so a constant rises by at most 0.15%
FIELD_BITS = 16
COLOUR_BITS = 10
EXPERIMENTS = (
    {
        f"{problem}-{preset}": Experiment(problem=problem, preset=preset)
        for problem in BENCHMARKS
        for preset in PRESET_NAMES
    }
    | {f"{problem}-fast": Experiment(problem=problem) for problem in INVERSE_BENCHMARKS}
    | {name: Experiment(problem=name, source=problem_source(EXAMPLES / f"{name}.toml")) for name in GALLERY}
)


def observations_of(name: str) -> Observations | None:
    """The rows that ship with an example. Their name holds their credit, which then appears wherever they do."""
    if name not in CREDITS:
        return None
    rows = observed(EXAMPLES / f"{name}.csv", Choices(), problem_of(EXPERIMENTS[name]))
    return rows.replace(name=f"{rows.name} ({CREDITS[name]})")


def _to_bits(values: Floats, bits: int, rounding: Callable[[Floats], Floats] = np.rint) -> Floats:
    mantissas, exponents = np.frexp(values)
    return np.ldexp(rounding(mantissas * 2**bits), exponents - bits).astype(values.dtype)


def rounded(record: Record, with_constants: bool) -> Record:
    """The record with fewer bits in its pictures, and perhaps in its probes, where that can only raise a constant."""
    up = partial(_to_bits, bits=PROBE_BITS, rounding=np.ceil)
    match record:
        case Maps(predicted=predicted, error=error, residual=residual):
            error = None if error is None else _to_bits(error, COLOUR_BITS)
            residual = _to_bits(residual, COLOUR_BITS)
            return record.replace(predicted=_to_bits(predicted, FIELD_BITS), error=error, residual=residual)
        case Spread(relative=relative):
            return record.replace(relative=_to_bits(relative, COLOUR_BITS - 2))
        case Probes(curves=curves):
            if with_constants:
                clipped = _to_bits(record.clipped, PROBE_BITS, np.floor)
                record = record.replace(variance=up(record.variance), excess=up(record.excess), clipped=clipped)
            if curves:  # which are drawn under their own maximum
                shape = np.minimum(_to_bits(curves.shape, COLOUR_BITS, np.ceil), record.excess[..., None])
                return record.replace(curves=curves.replace(shape=shape))
    return record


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
    rows = observations_of(name)
    setups = [Setup.of(each, rows) for each in (experiment, experiment.replace(schedule="paper"))]
    both = [workspace.find(setup, setup.default_settings) for setup in setups]
    for opened in both if compute else []:
        opened.executor.allow("auto", lambda progress: print(f"{name}: {progress.stage:50}", end="\r"))
    _ask_for_everything(*both)
    with_constants = experiment.preset == "fast"  # issued certificates rest on those of the paper's networks

    def as_shipped(request: Request[Any], compute: bool = True) -> Any:
        return rounded(both[0].executor.fetch(request, compute), with_constants)

    result = report(certify(Records(both[0].setup, as_shipped), setups[0].default_settings), name)
    used = {slot: record for opened in both for slot, record in opened.executor.used.items()}
    members = {slot: rounded(record, with_constants).encode() for slot, record in used.items()}
    members |= {OBSERVATIONS: rows.encode()} if rows else {}
    return RunFile(both[0].run.replace(id=name, name=name, progress="explored", result=result), members)


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as no_runs_of_ours:
        workspace = Workspace(Path(no_runs_of_ours), folders()[1])
        for name in names or EXPERIMENTS:
            file = rebuild(workspace, name, compute=True)
            write_whole(data.FOLDER / "runs" / f"{name}{SUFFIX}", file.packed().encode())
    size = sum(path.stat().st_size for path in data.FOLDER.glob(f"*/*{SUFFIX}"))
    print(f"\nThe bundle takes {size / 1e6:.1f} MB")
    if size > SIZE_LIMIT:
        sys.exit(f"That is over the limit of {SIZE_LIMIT / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(sys.argv[1:])
