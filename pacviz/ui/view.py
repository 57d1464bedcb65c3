"""The runs that the server can show. They are shared by all visitors, and nothing a visitor does alters one."""

import contextlib
import os
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from pacviz.bounds.protocol import Bound
from pacviz.certificate import build
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, WhatIf, what_if
from pacviz.common.errors import MissingError
from pacviz.experiments.setup import Setup
from pacviz.report.figures.fields import Fields
from pacviz.runs.jobs import Task
from pacviz.runs.reopening import attempts_for
from pacviz.runs.runfile import Run
from pacviz.runs.startup import guest_workspace, open_workspace
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Experiment, Settings
from pacviz.ui.rights import is_owner


@cache
def _workspace_for(owner: bool, *_folders: str | None) -> Workspace:
    return open_workspace() if owner else guest_workspace()


def workspace() -> Workspace:
    """The visitor's workspace. Every cache below is keyed by it or its records, so none shows a guest other runs."""
    return _workspace_for(is_owner(), os.environ.get("PACVIZ_DATA"), os.environ.get("PACVIZ_CACHE"))


def own_runs() -> dict[str, Run]:
    """The menu's runs beyond the benchmarks, by label: the bundled examples, then the owner's own.

    A link needs only the part of a label after '#', or a bundled run's title.
    """
    library = workspace().library
    runs = library.everything()
    gallery = {run.title: run for run in runs if library.is_bundled(run) and run.experiment.source is not None}
    return gallery | {f"{run.name} #{run.id}": run for run in runs if not library.is_bundled(run)}


@lru_cache(maxsize=16)
def _opened(within: Workspace, run_id: str, _created: object) -> OpenRun:
    return within.open(run_id)


def open_run(run: Run) -> OpenRun:
    """The run, opened once for all visitors. One that was deleted and made again is opened anew."""
    return _opened(workspace(), run.id, run.created)


@lru_cache(maxsize=16)
def _benchmark(within: Workspace, problem: str, preset: str) -> OpenRun:
    setup = Setup.of(Experiment(problem=problem, preset=preset))
    return within.find(setup, setup.default_settings)


def benchmark(problem: str, preset: str) -> OpenRun:
    return _benchmark(workspace(), problem, preset)


_complete_certificate = lru_cache(maxsize=256)(build.certify)
_fields = lru_cache(maxsize=32)(Fields)


@dataclass(frozen=True)
class View:
    """A run at the settings that the shared controls give. A page reads all that it shows from here."""

    opened: OpenRun
    name: str
    settings: Settings

    @property
    def setup(self) -> Setup:
        return self.opened.setup

    @property
    def records(self) -> Records:
        return self.opened.records

    @cached_property
    def certificate(self) -> Certificate:
        """The bounds at these settings. It raises `MissingError` if they need training."""
        attempts = tuple(attempts_for(self.opened, self.settings))
        if not self.settings.fresh:
            with contextlib.suppress(MissingError):  # A partial one is not cached, since what it lacks may arrive.
                return _complete_certificate(self.records, self.settings, attempts)
        return build.certify(self.records, self.settings, attempts, partial=True)

    def fields(self, field: int = 0, equation: int = 0) -> Fields:
        """The pictures of the field and of the interior equation's residual with those indices."""
        return _fields(self.records, self.certificate.posterior, field, equation)

    def what_if(self, knob: Knob, bounds: list[Bound], **changes: str) -> WhatIf:
        """The bounds at each step of one setting, with the others as they are but for `changes`."""
        return what_if(self.records, self.settings.model_copy(update=changes), knob, bounds)

    @property
    def task(self) -> Task:
        """The worker's task that computes whatever this view lacks."""
        return Task(run_id=self.opened.run.id, settings=self.settings)

    @property
    def frozen(self) -> "View":
        """The same settings on the fresh split that certifying them draws."""
        return View(self.opened, self.name, self.settings.model_copy(update={"fresh": True}))
