"""Regenerates the runs that ship inside the package: `python -m pacviz.bundle`.

Work goes through the ordinary cache, so it resumes. Parts named as arguments can run side by side;
only a run with no arguments replaces the bundle.
"""

import sys
from collections.abc import Callable, Iterator

from pacviz.common.files import write_whole
from pacviz.pipeline import paper, tasks
from pacviz.pipeline.run import Run
from pacviz.experiments.recipes import PRESETS
from pacviz.problems.reader import BENCHMARKS
from pacviz.settings import Experiment, Settings
from pacviz.store import BUNDLED, Store

SIZE_LIMIT = 25e6


def _pages(run: Run) -> None:
    for step in tasks.exploration(run, Settings()):
        step()


def _tables(run: Run) -> None:
    for row in paper.published("bounds"):
        if row["problem"] == run.experiment.problem:
            run.outcome(paper.own_posterior(run, row["bound"], int(row["m_d"])))


def _main_outcome(run: Run) -> None:
    run.outcome(paper.own_posterior(run, "sobolev", paper.FULL_M_D))


def _baseline(run: Run) -> None:
    _main_outcome(run)
    run.baseline(run.default_sigma)


def parts() -> Iterator[tuple[str, Experiment, Callable[[Run], None]]]:
    for preset in PRESETS:
        for problem in BENCHMARKS:
            experiment = Experiment(problem=problem, preset=preset)
            yield f"{preset}-{problem}-pages", experiment, _pages
            if preset == "paper":
                yield f"{preset}-{problem}-tables", experiment, _tables
            if preset == "fast" or problem == "reaction":
                yield f"{preset}-{problem}-baseline", experiment, _baseline
    yield "paper-reaction-schedule", Experiment(problem="reaction", preset="paper", schedule="paper"), _main_outcome


def regenerate(only: list[str]) -> None:
    store, keys = Store(use_bundled=False), set[str]()
    for name, experiment, work in parts():
        if only and name not in only:
            continue
        print(name, flush=True)
        computing, reading = Run(experiment, store), Run(experiment, store)
        tasks.allow_computing(computing, "auto", lambda _: None)
        work(computing)
        work(reading)  # finds everything, and so touches only what is worth shipping
        keys |= reading.keys_used
    if not only:
        _publish(store, keys)


def _publish(store: Store, keys: set[str]) -> None:
    contents = {store.path(key).name: content for key, content in store.contents(keys).items()}
    size = sum(map(len, contents.values()))
    if size > SIZE_LIMIT:
        sys.exit(f"The bundle would take {size / 1e6:.1f} MB, and the limit is {SIZE_LIMIT / 1e6:.0f} MB.")
    for name, content in contents.items():
        write_whole(BUNDLED / name, content)
    for stale in BUNDLED.iterdir():
        if stale.name not in contents:
            stale.unlink()
    print(f"{len(contents)} entries, {size / 1e6:.1f} MB")


if __name__ == "__main__":
    regenerate(sys.argv[1:])
