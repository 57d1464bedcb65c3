"""The runs that the server can show. They are shared by all visitors, and nothing a visitor does alters one."""

import contextlib
import os
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from pacviz.bounds.protocol import Bound
from pacviz.certificate import build, choices
from pacviz.certificate.accuracy import Accuracy, accuracy_of
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, WhatIf, what_if
from pacviz.common.errors import InputError, MissingError
from pacviz.experiments.setup import Setup
from pacviz.records.attempt import Attempt
from pacviz.report.figures.fields import Fields, fields_of
from pacviz.report.wording import quoted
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


@lru_cache(maxsize=256)
def _complete_certificate(
    records: Records, settings: Settings, attempts: tuple[Attempt, ...], _accuracy: Accuracy
) -> Certificate:
    """The accuracy is in the cache's key because its parts arrive after the bounds."""
    return build.certify(records, settings, attempts)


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
                return _complete_certificate(self.records, self.settings, attempts, self.accuracy)
        return build.certify(self.records, self.settings, attempts, partial=True)

    @property
    def accuracy(self) -> Accuracy:
        """What is stored by now of how wrong the network is. The certificate keeps what it first found."""
        return accuracy_of(self.records, choices.posterior_for(self.records, self.settings))

    def fields(self, field: int = 0, equation: int = 0) -> Fields:
        """The pictures of the field and of the interior equation's residual with those indices."""
        return fields_of(self.records, self.certificate, field, equation)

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

    @cached_property
    def certified(self) -> "View | None":
        """The view of the fresh split, if the ledger says that these very settings have been certified."""
        frozen = self if self.settings.fresh else self.frozen
        try:
            return frozen if is_owner() and frozen.certificate else None
        except (MissingError, InputError):
            return None

    @property
    def sample(self) -> str:
        """Which sample the view shows, for the caption of a saved chart. It is empty until there are two."""
        if not self.certified:
            return ""
        return "the certified sample" if self.settings.fresh else "not the certified sample"

    @property
    def notice(self) -> str:
        """What must stand above a page that shows this view although its settings are certified. Else it is empty."""
        if self.settings.fresh or not self.certified:
            return ""
        result = self.certified.certificate.headline
        return (
            "This page shows the sample that you explored with, and not the certified one. "
            f"That gave a {result.standing} {result.bound.label} bound of {quoted(result)}, which the Overview shows."
        )
