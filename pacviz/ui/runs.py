"""The runs that the server can show. They are shared by all visitors, and nothing a visitor does alters one."""

import contextlib
import threading
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from pacviz.common.errors import InputError
from pacviz.jobs import Task, in_classroom, refuse_in_classroom
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.evaluation import Evaluation
from pacviz.pipeline.experiment import problem_of
from pacviz.pipeline.run import DEFAULT_POSTERIORS, MissingError, Run
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.figures.solution import Fields
from pacviz.settings import BOUNDS, Experiment, Settings, Tuning
from pacviz.store import Store, cache_directory, make_key

_store_at = cache(Store)


def store() -> Store:
    return _store_at(cache_directory())


def _read_ahead(run: Run) -> None:
    """So that no slider move waits for the disk."""
    with contextlib.suppress(MissingError, InputError):
        for sigma in run.recipe.ladder:
            for m_d in DEFAULT_POSTERIORS:
                point = run.point(Tuning(sigma=sigma, m_d=min(m_d, run.most_labels) or None))
                Evaluation(run, point, run.default_weights(point.m_d)).value("sobolev")


@lru_cache(maxsize=16)
def _run(experiment: str, within: Store) -> Run:
    return Run(Experiment.model_validate_json(experiment), within)


def run_of(experiment: Experiment) -> Run:
    return _run(experiment.model_dump_json(), store())


@lru_cache(maxsize=256)
def _certificate(run: Run, settings: str) -> Certificate:
    certificate = Certificate(run, Settings.model_validate_json(settings))
    run.remember("reading ahead", threading.Thread(target=_read_ahead, args=(run,), daemon=True).start)
    return certificate


fields_of = lru_cache(maxsize=32)(Fields)


@dataclass(frozen=True)
class View:
    """What the shared controls say."""

    run: Run
    settings: Settings

    @cached_property
    def certificate(self) -> Certificate:
        return _certificate(self.run, self.settings.model_dump_json())

    @property
    def fields(self) -> Fields:
        return fields_of(self.run, self.certificate.weights)

    @property
    def task(self) -> Task:
        return Task(experiment=self.run.experiment, settings=self.settings)

    @property
    def frozen(self) -> "View":
        return View(self.run, self.settings.replace(fresh=True))


def _label(task: Task, key: str) -> str:
    """Links find a saved run by the part after '#'."""
    experiment, optimised = task.experiment, task.settings.optimised
    traits = [
        problem_of(experiment).title[:30],
        *(f"{name} = {value:g}" for name, value in experiment.parameters.items()),
        *[experiment.preset] * (experiment.preset != "fast"),
        *[f"seed {experiment.seed}"] * bool(experiment.seed),
        *["own network"] * bool(experiment.width or experiment.depth or experiment.steps),
        *["own data"] * bool(experiment.observations),
        *([f"for {BOUNDS[optimised.bound].label}"] if optimised else []),
    ]
    return f"{', '.join(traits)} #{key[-6:]}"


@cache
def _saved_in(_directory: Path) -> dict[str, Task]:
    saved = {}
    for key in store().keys("run"):
        with contextlib.suppress(InputError):
            if entry := store().get(key, Task):
                run_of(entry.record.experiment)  # leaves out a run whose observations are gone
                saved[_label(entry.record, key)] = entry.record
    return saved


def saved_runs() -> dict[str, Task]:
    """By label. A class sees the bundled runs only."""
    return {} if in_classroom() else _saved_in(cache_directory())


def save(experiment: Experiment, optimised: Tuning | None) -> str:
    """Put a run in the menu, and return its label there."""
    refuse_in_classroom()
    if not optimised and experiment == Experiment(problem=experiment.problem, preset=experiment.preset):
        assert experiment.problem in BENCHMARKS
        return experiment.problem.title()
    task = Task(experiment=experiment, settings=Settings(optimised=optimised))
    key = make_key("run", task)
    store().put(key, task)
    _saved_in.cache_clear()
    return _label(task, key)
