"""Our figures for the paper's tables: python benchmarks/paper_seeds.py [--anew]

It rewrites pacviz/data/paper_seeds.json, after which paper_tables.py rewrites the docs. By default it takes seconds: it
reads seed 0 from the bundled runs, and keeps the file's other seeds and full-length baselines.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from pacviz.bounds.gradient import SOBOLEV
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import paper
from pacviz.certificate.records import Records
from pacviz.problems.reader import BENCHMARKS
from pacviz.report import seeds
from pacviz.runs.startup import folders
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings

SEEDS = range(5)
RunFinder = Callable[[Experiment], Records]


def _risks(find_run: RunFinder, problem: str, kept: seeds.Figures | None) -> list[paper.Risks]:
    """Table 6: a posterior and then a baseline, at full size and then for the fast preset."""
    full = find_run(Experiment(problem=problem, preset="paper"))
    fast = find_run(Experiment(problem=problem))
    if kept:
        (baseline,) = seeds.where(kept.risks, problem=problem, baseline_steps=paper.BASELINE_STEPS)
    else:
        baseline = paper.risks(full, paper.BASELINE_STEPS)
    return [paper.risks(full), baseline, paper.risks(fast), paper.risks(fast, paper.equal_steps(fast))]


def gather(find_run: RunFinder, kept: seeds.Figures | None) -> seeds.Figures:
    """All the figures. Those that no bundled run holds are taken from `kept`, or without it are computed."""
    cells = []
    constants = []
    risks = []
    for problem in BENCHMARKS:
        rows = [row for row in seeds.published("bounds") if row["problem"] == problem]
        for seed in SEEDS:
            if kept and seed != 0:
                cells += seeds.where(kept.cells, problem=problem, seed=seed)
                constants += seeds.where(kept.constants, problem=problem, seed=seed)
            else:
                run = find_run(Experiment(problem=problem, preset="paper", seed=seed))
                cells += [paper.cell(run, BOUNDS[row["bound"]], int(row["m_d"])) for row in rows]
                constants += [*paper.constants(run, "paper"), *paper.constants(run, "gap")]
        risks += _risks(find_run, problem, kept)
    reaction = find_run(Experiment(problem="reaction", preset="paper"))
    risks.append(paper.risks(reaction, paper.equal_steps(reaction)))
    long_schedule = find_run(Experiment(problem="reaction", preset="paper", schedule="paper"))
    on_papers_schedule = paper.value(long_schedule, SOBOLEV, paper.FULL_M_D)
    return seeds.Figures(cells=cells, constants=constants, risks=risks, on_papers_schedule=on_papers_schedule)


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
    seeds.FILE.write_text(figures.as_text(), encoding="utf-8")
    print(f"Wrote {seeds.FILE}.")


if __name__ == "__main__":
    main()
