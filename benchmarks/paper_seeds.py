"""Our figures for the paper's tables, over five seeds: python benchmarks/paper_seeds.py [--finished-only] [--anew]

It takes hours. Only the figures are kept, in pacviz/data/paper_seeds.json, and a seed or baseline that is there already
is not trained again. Work goes through the ordinary cache, so it resumes. Run paper_tables.py afterwards.
"""

import argparse
import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import paper
from pacviz.certificate.records import Records
from pacviz.common.errors import MissingError
from pacviz.problems.reader import BENCHMARKS
from pacviz.report import seeds
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings

SEEDS = range(5)
Runs = Callable[[Experiment], Records]


@contextlib.contextmanager
def _if_finished(what: str) -> Iterator[None]:
    try:
        yield
    except MissingError:
        print(f"{what}: not finished, so left out")


def gather(runs: Runs, kept: seeds.Figures) -> seeds.Figures:
    cells, constants, risks = [], [], []
    for problem in BENCHMARKS:
        rows = [row for row in seeds.published("bounds") if row["problem"] == problem]
        for seed in SEEDS:
            origin = {"problem": problem, "seed": seed}
            if seed and seeds.where(kept.cells, **origin):  # seed 0 is bundled
                cells += seeds.where(kept.cells, **origin)
                constants += seeds.where(kept.constants, **origin)
                continue
            with _if_finished(f"{problem}, seed {seed}"):
                run = runs(Experiment(problem=problem, preset="paper", seed=seed))
                found = [paper.cell(run, BOUNDS[row["bound"]], int(row["m_d"])) for row in rows]
                constants += [*paper.constants(run, "paper"), *paper.constants(run, "gap")]
                cells += found
        full = runs(Experiment(problem=problem, preset="paper"))
        risks.append(paper.risks(full))
        with _if_finished(f"{problem}, baseline"):
            known = seeds.where(kept.risks, problem=problem, baseline_steps=paper.BASELINE_STEPS)
            risks += known or [paper.risks(full, paper.BASELINE_STEPS)]
        fast = runs(Experiment(problem=problem))
        risks += [paper.risks(fast), paper.risks(fast, paper.equal_steps(fast))]
    reaction = Experiment(problem="reaction", preset="paper")
    risks.append(paper.risks(runs(reaction), paper.equal_steps(runs(reaction))))
    slow = paper.value(runs(reaction.replace(schedule="paper")), SOBOLEV, paper.FULL_M_D)
    return seeds.Figures(cells=cells, constants=constants, risks=risks, on_papers_schedule=slow)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--finished-only", action="store_true", help="train nothing, and write what the cache holds")
    parser.add_argument("--anew", action="store_true", help="keep none of the file's figures")
    options, kept = parser.parse_args(), seeds.ours()
    with tempfile.TemporaryDirectory() as no_runs_of_ours:
        workspace = Workspace(Path(no_runs_of_ours), folders()[1])

        def runs(experiment: Experiment) -> Records:
            opened, name = workspace.find(workspace.setup(experiment), Settings()), experiment.problem
            if not options.finished_only:
                opened.executor.allow("auto", lambda at: print(f"{name} {experiment.seed}: {at.stage:50}", end="\r"))
            return opened.records

        figures = gather(runs, kept.replace(cells=[], constants=[], risks=[]) if options.anew else kept)
    seeds.FILE.write_text(figures.as_text(), encoding="utf-8")
    print(f"Wrote {seeds.FILE}. Seeds: {', '.join(f'{figures.seeds(name)} on {name}' for name in BENCHMARKS)}")


if __name__ == "__main__":
    main()
