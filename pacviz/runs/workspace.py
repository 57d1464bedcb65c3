"""The user's folders, and a run that is open in them."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import filelock
import platformdirs

from pacviz import data
from pacviz.certificate.records import Records, prior_request
from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import Observations
from pacviz.problems.reader import UNTITLED
from pacviz.records.attempt import Attempt
from pacviz.runs import format1
from pacviz.runs.cache import Cache
from pacviz.runs.disk import Disk
from pacviz.runs.executor import Executor
from pacviz.runs.ledger import Ledger
from pacviz.runs.library import Library
from pacviz.runs.runfile import OBSERVATIONS, Run
from pacviz.settings import Experiment, Settings
from pacviz.stages.requests import R, Request

BUNDLED: Path | None = data.FOLDER / "runs"


def folders() -> tuple[Path, Path]:
    """The data folder and the cache's."""
    moved_data, moved_cache = os.environ.get("PACVIZ_DATA"), os.environ.get("PACVIZ_CACHE")
    cache = Path(moved_cache or platformdirs.user_cache_dir("pacviz")).expanduser().absolute()
    usual = cache / "data" if moved_cache else platformdirs.user_data_dir("pacviz")
    return Path(moved_data or usual).expanduser().absolute(), cache


def _run_key(setup: Setup, settings: Settings) -> str:
    """What was asked for, and nothing of how this release goes about it."""
    experiment, problem, optimised = setup.experiment, setup.problem, settings.optimised
    asked = experiment.model_dump(exclude_defaults=True, exclude={"problem", "source", "parameters"})
    hints = [problem.hints_spelling, problem.hints.steps]
    tuned = optimised and optimised.model_dump(exclude_defaults=True)
    return make_key("run", problem.title, problem, problem.solution_spelling, hints, asked, tuned)


def _orders(experiment: Experiment, recipe: Recipe) -> list[object]:
    """What was asked of the trainer. A problem's hints may set the steps."""
    return [experiment.model_dump(include={"preset", "seed", "width", "depth", "effort"}), recipe.optimiser.steps]


def _traits(setup: Setup, settings: Settings) -> Iterator[str]:
    experiment = setup.experiment
    yield (
        experiment.problem if experiment.source is None or setup.problem.title == UNTITLED else setup.problem.title[:30]
    )
    yield from (f"{name}={value:g}" for name, value in experiment.parameters.items())
    if experiment.preset != "fast":
        yield experiment.preset
    if experiment.network:
        yield experiment.network.name[:20]
    if experiment.prior_labels:
        yield "with labels"
    if experiment.seed:
        yield f"seed {experiment.seed}"
    if experiment.effort != 1:
        yield f"effort {experiment.effort:g}"
    if settings.optimised:
        yield f"for {settings.optimised.bound}"


class Workspace:
    def __init__(self, data_folder: Path, cache_folder: Path) -> None:
        self.folder, self.disk = data_folder, Disk()
        self.cache = Cache(cache_folder, self.disk)
        self.library = Library(data_folder / "runs", BUNDLED, self.disk)
        self.archive = data_folder / "format-1"  # a copy of what format 1 kept in the cache
        self.format1_folders = [self.archive, cache_folder]
        self.ledger = Ledger(data_folder / "ledger", self.format1_folders, self._attempts_in_runs)

    def _attempts_in_runs(self) -> list[Attempt]:
        return [attempt for run in self.library.own() for attempt in run.attempts]

    def observations(self, key: str) -> Observations:
        for run in self.library.own():
            with contextlib.suppress(InputError):  # another run may hold them undamaged
                if run.experiment.observations == key and (file := self.library.file(run.id)):
                    return Observations.decode(file.members[OBSERVATIONS])
        if rows := format1.observations(self.format1_folders, key):
            return rows
        raise InputError("These settings use observations that no run here holds. Give the data file again.")

    def setup(self, experiment: Experiment, rows: Observations | None = None) -> Setup:
        key = experiment.observations
        return Setup.of(experiment, rows or (self.observations(key) if key else None))

    def _holds(self, run: Run, request: Request[Any]) -> bool:
        with contextlib.suppress(InputError):  # a damaged run must not stop another
            return bool((file := self.library.file(run.id)) and request.slot in file.members)
        return False

    def _keeping_prior(self, setup: Setup) -> Setup:
        """With an older trainer's recipe, if a prior that it made for this is stored. Certificates rest on those."""
        experiment, recipe = setup.experiment, setup.recipe
        orders = _orders(experiment, recipe)
        for run in self.library.everything():
            if run.recipe.trainer != recipe.trainer and _orders(run.experiment, run.recipe) == orders:
                schedule = (run.recipe if run.experiment.schedule == experiment.schedule else recipe).schedule
                older = replace(setup, recipe=run.recipe.replace(schedule=schedule))
                if prior_request(older).key == run.prior_key and self._holds(run, prior_request(older)):
                    return older
        older = replace(setup, recipe=format1.recipe(setup))
        return older if format1.record(self.format1_folders, older, prior_request(older)) else setup

    def draft(self, setup: Setup, settings: Settings, run_id: str = "") -> "OpenRun":
        """A new run, which is stored once it is saved."""
        setup = self._keeping_prior(setup)
        key, rows = _run_key(setup, settings), setup.observations
        run = Run(
            id=self.library.free_id(run_id or key[-6:]),
            name=self.library.name_for(*_traits(setup, settings)),
            created=datetime.now(UTC),
            title=setup.problem.title,
            parameters=dict(setup.problem.parameters),
            data_file=rows.name if rows else None,
            experiment=setup.experiment,
            source=setup.problem.source,
            recipe=setup.recipe,
            settings=settings.replace(fresh=False),
            key=key,
            prior_key=prior_request(setup).key,
        )
        return OpenRun(self, run, setup)

    def find(self, setup: Setup, settings: Settings, preferably: str | None = None) -> "OpenRun":
        """The run that was made for this, or else a draft. Of several, the one called `preferably`, or the first."""
        key = _run_key(setup, settings)
        runs = sorted((run for run in self.library.everything() if run.key == key), key=lambda r: r.name != preferably)
        return OpenRun(self, runs[0], replace(setup, recipe=runs[0].recipe)) if runs else self.draft(setup, settings)

    def open(self, run_id: str) -> "OpenRun":
        if not (file := self.library.file(run_id)):
            raise InputError("That run is no longer there.")
        return OpenRun(self, file.run, file.setup())

    def _busy_lock(self, run: Run) -> filelock.BaseFileLock:
        return filelock.FileLock(self.cache.lock_path(f"run-{run.id}"), timeout=0.05)

    @contextlib.contextmanager
    def working_on(self, run: Run) -> Iterator[None]:
        """The system frees a lock when its process dies, so an interrupted run is told from one that is training."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):  # as when another process holds it, which says the same
                stack.enter_context(self._busy_lock(run))
            yield

    def is_busy(self, run: Run) -> bool:
        try:
            with self._busy_lock(run):
                return False
        except OSError as error:
            return isinstance(error, filelock.Timeout)


class OpenRun:
    """Its records come from its own file, from runs with the same prior, from format 1, or from the cache."""

    def __init__(self, workspace: Workspace, run: Run, setup: Setup) -> None:
        self.workspace, self.run, self.setup = workspace, run, setup
        self.executor = Executor([self._from_files, self._from_format1], workspace.cache)
        self.records = Records(setup, self.executor.fetch)

    def _from_files(self, request: Request[R]) -> R | None:
        library = self.workspace.library
        own = library.file(self.run.id)
        content = own and own.members.get(request.slot)
        for other in [] if content else library.everything():
            with contextlib.suppress(InputError):  # a damaged run must not stop this one
                if other.prior_key == self.run.prior_key and (file := library.file(other.id)):
                    content = file.members.get(request.slot)
            if content:
                break
        return request.makes.decode(content) if content else None

    def _from_format1(self, request: Request[R]) -> R | None:
        return format1.record(self.workspace.format1_folders, self.setup, request)

    def save(self, changes: Callable[[Run], dict[str, Any]] = lambda _: {}) -> Self:
        """Put every record that was used into the run's file. `changes` is given the run as it is stored by then."""
        stored, records = self.workspace.library.file(self.run.id), dict(self.executor.used.values())
        if self.setup.observations:
            records[OBSERVATIONS] = self.setup.observations
        new = {slot: record.encode() for slot, record in records.items() if not (stored and slot in stored.members)}
        self.run = self.workspace.library.save(self.run, new, changes)
        return self
