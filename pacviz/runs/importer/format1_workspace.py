"""The workspace of a user who has results of format 1.

The first start moves them from the cache to `format-1` in the data folder, and turns the runs that the app saved into
run files. Format 1 did not record what a run from the terminal was for, or which equations an attempt was on. So those
are imported when their JSON or their problem is next given.
"""

import contextlib
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import filelock

from pacviz import data
from pacviz.certificate.build import certify
from pacviz.certificate.records import prior_request
from pacviz.common.errors import InputError, MissingError
from pacviz.common.log import log
from pacviz.common.writing import write_whole, writing_to
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import Setup
from pacviz.problems.identity import content_key
from pacviz.records.attempt import Attempt
from pacviz.runs import tasks
from pacviz.runs.importer import format1
from pacviz.runs.importer.format2 import offered_headline
from pacviz.runs.library import Library
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Experiment
from pacviz.stages.requests import R, Request

_ARCHIVE = "format-1"


def holds_format1(data_folder: Path, cache_folder: Path) -> bool:
    """Whether format 1 left anything in these folders."""
    try:
        return bool(format1.entries(data_folder / _ARCHIVE) or format1.entries(cache_folder))
    except OSError:  # an unreadable folder may hold attempts, and certifying must say so
        return True


class Format1Workspace(Workspace):
    """A workspace that also finds the priors, records, observations and attempts of format 1."""

    def __init__(self, data_folder: Path, cache_folder: Path) -> None:
        super().__init__(data_folder, cache_folder)
        self._archive = data_folder / _ARCHIVE
        self._folders = [self._archive, cache_folder]  # what could not be moved is read where it is
        # Format 1 stored nothing that it had bundled, so its results on the three fast benchmarks need these.
        self._once_bundled = Library(data.FOLDER / _ARCHIVE, None)
        try:
            if format1.entries(self.cache.folder):
                with filelock.FileLock(self._archive / ".lock"):
                    self._empty_the_cache()
        except (OSError, InputError) as error:  # the next start goes on with it
            log.warning("What an earlier pacviz stored could not be moved, and stays where it is. %s", error)

    def _empty_the_cache(self) -> None:
        """An entry goes only once its copy is on the disk, so the next start goes on after any interruption."""
        for run in self.library.bundled:
            with contextlib.suppress(InputError):  # the user's copy of it may be damaged
                self.open(run.id)  # which refiles the attempts on its problem
        entries = format1.entries(self.cache.folder)
        for path in sorted(entries, key=lambda path: path.stat().st_mtime):
            copy = self._archive / path.name
            content = path.read_bytes()
            if not copy.exists():  # the copy also marks a run as converted, so a deleted one does not come back
                if path.name.startswith("run-"):
                    self._convert(path)
                write_whole(copy, content, durable=True)
            if copy.read_bytes() == content:
                with contextlib.suppress(OSError):  # a read-only cache keeps its originals
                    path.unlink()

    def _convert(self, path: Path) -> None:
        """Make a run file of a saved run, with every record that format 1 has for it."""
        run_id = path.stem[-6:]  # old links end in this
        if self.library.file(run_id):
            return
        try:
            experiment, settings = format1.saved_run(path)
            setup = self.as_trained_by(1, self.setup(experiment))
            settings = settings.replace(bound=offered_headline(settings.bound, setup))
            opened = self.draft(setup, settings, run_id)
        except ValueError as error:
            log.warning("The saved run %s could not be converted: %s", path, error)
            return
        opened.run = opened.run.replace(created=datetime.fromtimestamp(path.stat().st_mtime, UTC))
        certificate = None
        with contextlib.suppress(MissingError, InputError):  # it may never have finished
            for step in tasks.exploration(opened.records, settings):
                with contextlib.suppress(MissingError, InputError):
                    step()
            certificate = certify(opened.records, settings, partial=True)
        if certificate:
            tasks.note(opened, certificate)
        opened.save()

    def _refile_attempts(self, setup: Setup) -> None:
        """Format 1 filed attempts under the equations' names. The ledger files them by what the equations mean."""
        old_key = format1.problem_key(setup)
        with contextlib.suppress(OSError, InputError):  # certifying meets the same fault, and names it
            attempts = [attempt for attempt in format1.attempts(self._folders) if attempt.problem == old_key]
            self.ledger.add([attempt.replace(problem=content_key(setup.problem)) for attempt in attempts])

    def attempts(self) -> list[Attempt]:
        return [*format1.attempts(self._folders), *super().attempts()]

    def experiments(self) -> list[Experiment]:
        """Format 1 kept no settings with observations from the terminal, so they count as explored at the defaults."""
        keys = [path.stem for folder in self._folders for path in format1.entries(folder)]
        uploads = [Experiment(observations=key) for key in keys if key.startswith("observations-")]
        return [*uploads, *super().experiments()]

    def _record(self, setup: Setup, request: Request[R]) -> R | None:
        """Format 1's answer, from the user's folders or else from what it bundled with this prior."""
        if found := format1.record(self._folders, setup, request):
            return found
        for run in self._once_bundled.own():
            if run.recipe.trainer == setup.recipe.trainer and run.prior_key == prior_request(setup).key:
                content = self._once_bundled.require_file(run.id).members.get(request.slot)
                return request.makes.decode(content) if content else None
        return None

    def as_trained_by(self, trainer: object, setup: Setup) -> Setup:
        older = replace(setup, recipe=format1.recipe(setup))
        if trainer == 1 and self._record(older, prior_request(older)):
            return older
        return super().as_trained_by(trainer, setup)

    def _keeping_conventions(self, setup: Setup) -> Setup:
        """The paper's training has not changed, so today's request may be answered by a prior of format 1."""
        if format1.record(self._folders, setup, prior_request(setup)):
            return replace(setup, recipe=setup.recipe.replace(conventions=format1.conventions(setup.problem)))
        return super()._keeping_conventions(setup)

    def _opened(self, run: Run, setup: Setup) -> OpenRun:
        self._refile_attempts(setup)
        return OpenRun(self, run, setup, partial(self._record, setup))

    def observations(self, key: str) -> Observations:
        return format1.observations(self._folders, key) or super().observations(key)

    def delete(self, run: Run) -> None:
        super().delete(run)
        key = run.experiment.observations
        if key and all(other.experiment.observations != key for other in self.library.own()):
            for folder in self._folders:
                with writing_to(folder):
                    (folder / f"{key}.safetensors").unlink(missing_ok=True)
