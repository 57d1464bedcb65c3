"""The user's folders, and a run that is open in them."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import filelock

from pacviz import data
from pacviz.certificate.records import Records, prior_request
from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import Observations
from pacviz.problems.reader import UNTITLED
from pacviz.records.attempt import Attempt
from pacviz.runs.cache import Cache
from pacviz.runs.executor import Executor, Source
from pacviz.runs.ledger import Ledger
from pacviz.runs.library import Library
from pacviz.runs.runfile import OBSERVATIONS, Run
from pacviz.settings import Experiment, Settings
from pacviz.stages.requests import R, Request

BUNDLED: Path | None = data.FOLDER / "runs"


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
        self.folder = data_folder
        self.cache = Cache(cache_folder)
        self.library = Library(data_folder / "runs", BUNDLED)
        self.ledger = Ledger(data_folder / "ledger", self._attempts_outside_ledger)

    def _attempts_outside_ledger(self) -> list[Attempt]:
        return [attempt for run in self.library.own() for attempt in run.attempts]

    def observations(self, key: str) -> Observations:
        for run in self.library.own():
            with contextlib.suppress(InputError):  # another run may hold them undamaged
                if run.experiment.observations == key and (file := self.library.file(run.id)):
                    return Observations.decode(file.members[OBSERVATIONS])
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
        return setup

    def _opened(self, run: Run, setup: Setup) -> "OpenRun":
        return OpenRun(self, run, setup)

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
        return self._opened(run, setup)

    def find(self, setup: Setup, settings: Settings, preferably: str | None = None) -> "OpenRun":
        """The run that was made for this, or else a draft. Of several, the one called `preferably`, or the first."""
        key = _run_key(setup, settings)
        runs = sorted((run for run in self.library.everything() if run.key == key), key=lambda r: r.name != preferably)
        return self._opened(runs[0], replace(setup, recipe=runs[0].recipe)) if runs else self.draft(setup, settings)

    def open(self, run_id: str) -> "OpenRun":
        if not (file := self.library.file(run_id)):
            raise InputError("That run is no longer there.")
        return self._opened(file.run, file.setup())

    def delete(self, run: Run) -> None:
        """Delete a run's file. The ledger keeps its attempts."""
        if self.is_busy(run):
            raise InputError(f"{run.name} is being trained or measured. Stop that first.")
        self.library.delete(run)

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
    """Its records come from its own file, from runs with the same prior, or from the cache."""

    def __init__(self, workspace: Workspace, run: Run, setup: Setup, *further_sources: Source) -> None:
        self.workspace, self.run, self.setup = workspace, run, setup
        self.executor = Executor([self._from_files, *further_sources], workspace.cache)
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

    def save(self, changes: Callable[[Run], dict[str, Any]] = lambda _: {}) -> Self:
        """Put every record that was used into the run's file. `changes` is given the run as it is stored by then."""
        stored, records = self.workspace.library.file(self.run.id), dict(self.executor.used.values())
        if self.setup.observations:
            records[OBSERVATIONS] = self.setup.observations
        new = {slot: record.encode() for slot, record in records.items() if not (stored and slot in stored.members)}
        self.run = self.workspace.library.save(self.run, new, changes)
        return self
