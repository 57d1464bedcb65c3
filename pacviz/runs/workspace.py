"""A workspace is one user's runs, ledger and cache. Work on a run starts by finding or opening it there."""

import contextlib
import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import filelock

from pacviz import data
from pacviz.certificate import choices
from pacviz.certificate.records import Records, prior_request
from pacviz.common.errors import InputError, MissingError
from pacviz.common.keys import make_key
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import UNTITLED
from pacviz.records.attempt import Attempt
from pacviz.runs.cache import Cache
from pacviz.runs.executor import Executor, Source
from pacviz.runs.ledger import Ledger
from pacviz.runs.library import Changes, Library
from pacviz.runs.runfile import OBSERVATIONS, PRIOR, Run
from pacviz.settings import Experiment, Settings
from pacviz.stages.requests import R, Request

BUNDLED: Path | None = data.FOLDER / "runs"


def _run_key(setup: Setup, settings: Settings) -> str:
    """A key of what was asked for, and of nothing in how this release goes about it. Stored runs rest on it."""
    problem = setup.problem
    asked = setup.experiment.model_dump(exclude_defaults=True, exclude={"problem", "source", "parameters"})
    hints = [problem.hints_spelling, problem.hints.steps]
    optimised = settings.optimised and settings.optimised.model_dump(exclude_defaults=True)
    return make_key("run", problem.title, problem, problem.solution_spelling, hints, asked, optimised)


def _suggested_name(setup: Setup, settings: Settings) -> str:
    """The problem and whatever differs from the defaults, such as `wave-paper-seed-2`."""
    experiment = setup.experiment
    has_own_title = experiment.source is not None and setup.problem.title != UNTITLED
    words = [setup.problem.title[:30] if has_own_title else experiment.problem]
    words += [f"{name}={value:g}" for name, value in experiment.parameters.items()]
    if experiment.preset != "fast":
        words.append(experiment.preset)
    if setup.network.short_name:
        words.append(setup.network.short_name)
    if experiment.prior_labels:
        words.append("with labels")
    if experiment.seed:
        words.append(f"seed {experiment.seed}")
    if experiment.effort != 1:
        words.append(f"effort {experiment.effort:g}")
    if settings.optimised:
        words.append(f"for {settings.optimised.bound}")
    name = re.sub(r"[^\w.=]+", "-", " ".join(words).lower())
    return name[:50].strip("-.") or "run"


class Workspace:
    """The runs and the ledger in a data folder, with a cache. `startup.open_workspace` gives the user's."""

    def __init__(self, data_folder: Path, cache_folder: Path) -> None:
        self.folder = data_folder
        self.cache = Cache(cache_folder)
        self.library = Library(data_folder / "runs", BUNDLED)
        self.ledger = Ledger(data_folder / "ledger", self)

    def attempts(self) -> list[Attempt]:
        return [attempt for run in self.library.own() for attempt in run.attempts]

    def experiments(self) -> list[Experiment]:
        return [run.experiment for run in self.library.everything() if not run.settings.fresh]

    def observations(self, key: str) -> Observations:
        """The observations that an experiment names, from any run that holds them."""
        failure = InputError("These settings use observations that no run here holds. Give the data file again.")
        for run in self.library.everything():
            if run.experiment.observations == key:
                try:
                    return Observations.decode(self.library.require_file(run.id).members[OBSERVATIONS])
                except InputError as error:  # another run may hold them undamaged
                    failure = error
        raise failure

    def setup(self, experiment: Experiment, rows: Observations | None = None) -> Setup:
        """What an experiment means, with these observations, or else with the stored ones that it names."""
        if rows:
            rows = self.split_as_before(rows, experiment.observations)
        elif experiment.observations:
            rows = self.observations(experiment.observations)
        return Setup.of(experiment, rows)

    def split_as_before(self, rows: Observations, named: str | None) -> Observations:
        """An upload with the splits of formats 1 and 2, if the settings have `named` those or only those are stored."""
        stored = {experiment.observations for experiment in self.experiments()}
        only_shuffled = rows.shuffled.key in stored and rows.key not in stored
        return rows.shuffled if only_shuffled or named == rows.shuffled.key else rows

    def _holds_prior(self, run: Run) -> bool:
        file = self.library.sound_file(run.id)
        return file is not None and PRIOR in file.members

    def as_trained_by(self, trainer: object, setup: Setup) -> Setup:
        """The setup with the recipe of the stored run that this trainer made for it, if there is one.

        That is how a report leads back to its own network. Anything else that is asked for gets today's trainer.
        """
        for run in self.library.everything():
            if run.recipe.trainer == trainer and run.key == _run_key(setup, run.settings) and self._holds_prior(run):
                return replace(setup, recipe=run.recipe)
        return setup

    def _keeping_conventions(self, setup: Setup) -> Setup:
        """The setup with the conventions of the stored run whose prior it will share, if there is one."""
        prior_key = prior_request(setup).key
        for run in self.library.everything():
            if run.prior_key == prior_key and self._holds_prior(run):
                return replace(setup, recipe=setup.recipe.replace(conventions=run.recipe.conventions))
        return setup

    def _opened(self, run: Run, setup: Setup) -> "OpenRun":
        return OpenRun(self, run, setup)

    def draft(self, setup: Setup, settings: Settings, run_id: str = "") -> "OpenRun":
        """A new run, which is not stored until it is saved."""
        setup = self._keeping_conventions(setup)
        key = _run_key(setup, settings)
        keeps_rows_unseen = settings.fresh and bool(self.ledger.at_stake(setup.observations))
        run = Run(
            id=self.library.free_id(run_id or key[-6:]),
            name=self.library.free_name(_suggested_name(setup, settings)),
            created=datetime.now(UTC),
            title=setup.problem.title,
            parameters=dict(setup.problem.parameters),
            data_file=setup.observations.name if setup.observations else None,
            experiment=setup.experiment,
            source=setup.problem.source,
            recipe=setup.recipe,
            settings=settings.replace(fresh=keeps_rows_unseen),
            key=key,
            prior_key=prior_request(setup).key,
        )
        return self._opened(run, setup)

    def find(self, setup: Setup, settings: Settings, preferably: str | None = None) -> "OpenRun":
        """The run that the setup's trainer made for this, or else a draft. Of several, `preferably` names one."""
        wanted = _run_key(setup, settings), setup.recipe.trainer
        runs = [run for run in self.library.everything() if (run.key, run.recipe.trainer) == wanted]
        if not runs:
            return self.draft(setup, settings)
        run = next((run for run in runs if run.name == preferably), runs[0])
        return self._opened(run, replace(setup, recipe=run.recipe))

    def open(self, run_id: str) -> "OpenRun":
        """The stored run of this id. Raises `InputError` if it is gone or damaged."""
        file = self.library.require_file(run_id)
        return self._opened(file.run, file.setup())

    def unfinished(self, run: Run) -> list[Settings]:
        """The settings of each certification of this run that was entered in the ledger, and then interrupted."""
        attempts = list(run.attempts)
        with contextlib.suppress(InputError):  # then none could be finished now
            in_runs = {attempt.split_seed for attempt in self.attempts() if attempt.settings}
            only_in_ledger = [attempt for attempt in self.ledger.read() if attempt.split_seed not in in_runs]
            if any(attempt.settings for attempt in only_in_ledger) and self.library.is_own(run.id):
                attempts += filter(self.open(run.id).made, only_in_ledger)
        issued = {certificate.split_seed for certificate in run.certificates}
        return [attempt.settings for attempt in attempts if attempt.settings and attempt.split_seed not in issued]

    def delete(self, run: Run) -> None:
        """Delete one of the user's runs, and its records in the cache. The ledger keeps its attempts."""
        self.library.require_own(run, "deleted")
        if self.is_busy(run):
            raise InputError(f"{run.name} is being trained or measured. Stop that first.")
        keys = [run.prior_key]
        with contextlib.suppress(InputError):
            keys += self.library.salvage(run.id).members
        if run.experiment.observations:
            self.ledger.catch_up()
            # These repeat observations, and one that was made for a chart is in no run's file.
            kinds = ("drawfan-", "estimateunknowns-")
            keys += [path.stem for path in self.cache.entries() if path.name.startswith(kinds)]
        self.library.delete(run)
        for key in keys:
            self.cache.discard(key)

    @contextlib.contextmanager
    def working_on(self, run: Run) -> Iterator[None]:
        """Mark a run as busy. The system frees a lock when its process dies, so an interrupted run is not busy."""
        path = self.cache.folder / "busy" / f"{run.id}.{uuid.uuid4().hex}"  # each who works on it holds their own
        lock = filelock.FileLock(path)
        with contextlib.suppress(OSError):  # on a read-only machine nothing can be deleted either
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            with contextlib.suppress(OSError):
                path.unlink()

    def is_busy(self, run: Run) -> bool:
        """Whether any process is training or measuring this run."""
        try:
            for path in self.cache.folder.glob(f"busy/{run.id}.*"):
                with filelock.FileLock(path, timeout=0.05):
                    pass
        except OSError as error:
            return isinstance(error, filelock.Timeout)
        return False


class OpenRun:
    """A run with the means to get its records: from its own file, from runs with the same prior, or from the cache.

    It computes nothing until `executor.allow` is called, and stores nothing in the run's file until `save` is.
    """

    def __init__(self, workspace: Workspace, run: Run, setup: Setup, *further_sources: Source) -> None:
        self.workspace = workspace
        self.run = run
        self.setup = replace(setup, withheld=workspace.ledger.withheld)
        self.executor = Executor([self._from_files, *further_sources], workspace.cache)
        self.records = Records(self.setup, self.executor.fetch)
        self._is_draft = not workspace.library.is_own(run.id)

    def _from_files(self, request: Request[R]) -> R | None:
        library = self.workspace.library
        own = library.file(self.run.id)
        if own and request.slot in own.members:
            return request.makes.decode(own.members[request.slot])
        for run in library.everything():
            file = library.sound_file(run.id) if run.prior_key == self.run.prior_key else None
            if file and request.slot in file.members:
                return request.makes.decode(file.members[request.slot])
        return None

    def has_prior(self) -> bool:
        """Whether its prior is stored. Ask before computing is allowed, or this would train it."""
        try:
            return bool(self.records.prior)
        except MissingError:
            return False

    @property
    def keeps_rows_unseen(self) -> bool:
        """Whether it is waiting to certify on a small file. Another process may end that, so its file is asked."""
        return self.run.settings.fresh and (self.workspace.library.file(self.run.id) or self).run.settings.fresh

    def made(self, attempt: Attempt) -> bool:
        """Whether an attempt is this run's: its settings give this run the same fresh split."""
        with contextlib.suppress(InputError, MissingError):  # another run's settings may not fit this one
            if attempt.settings:
                return choices.posterior_for(self.records, attempt.settings).split_seed == attempt.split_seed
        return False

    def members(self) -> dict[str, bytes]:
        """What its file would hold if it were saved now."""
        stored = self.workspace.library.file(self.run.id)
        members = stored.members if stored else {}
        records = self.executor.used | ({OBSERVATIONS: self.setup.observations} if self.setup.observations else {})
        return members | {slot: record.encode() for slot, record in records.items() if slot not in members}

    def save(self, changes: Changes = lambda _: {}) -> Self:
        """Put every record that was used into the run's file. `changes` is given the run as it is stored by then."""

        def with_devices(run: Run) -> dict[str, Any]:
            return {"devices": sorted({*run.devices, *self.executor.devices})} | changes(run)

        self.run = self.workspace.library.save(self.run, self.members(), with_devices, self._is_draft)
        self._is_draft = False
        if self.setup.observations:
            with contextlib.suppress(InputError):  # exploring goes on; certifying tries again, and says what is wrong
                self.workspace.ledger.catch_up()
        return self
