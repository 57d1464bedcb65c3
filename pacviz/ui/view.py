"""The runs that the server can show. They are shared by all visitors, and nothing a visitor does alters one."""

import contextlib
import itertools
import os
import threading
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from pacviz.bounds.constants import join_probes
from pacviz.bounds.protocol import Bound
from pacviz.certificate import build, choices, largest_gradients
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.largest_gradients import Steepness
from pacviz.certificate.records import Records
from pacviz.certificate.what_if import Knob, WhatIf, what_if
from pacviz.common.errors import InputError, MissingError
from pacviz.experiments.setup import Setup
from pacviz.records.attempt import Attempt
from pacviz.records.statistics import Probes
from pacviz.report.figures.fields import Fields
from pacviz.runs.jobs import Task
from pacviz.runs.reopening import attempts_for
from pacviz.runs.runfile import Run
from pacviz.runs.startup import guest_workspace, open_workspace
from pacviz.runs.workspace import OpenRun, Workspace
from pacviz.settings import Experiment, Settings
from pacviz.ui.rights import is_owner


@cache
def _workspace_for(owner: bool, *_variables: str | None) -> Workspace:
    return open_workspace() if owner else guest_workspace()


def workspace() -> Workspace:
    """This visitor's. Every cache below is keyed by it or by its records, so none shows a guest the owner's runs."""
    return _workspace_for(is_owner(), os.environ.get("PACVIZ_DATA"), os.environ.get("PACVIZ_CACHE"))


def own_runs() -> dict[str, Run]:
    """The menu's runs beyond the benchmarks, by label: the bundled gallery, then the user's, which a class never sees.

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
    return _opened(workspace(), run.id, run.created)


@lru_cache(maxsize=16)
def _benchmark(within: Workspace, problem: str, preset: str) -> OpenRun:
    setup = Setup.of(Experiment(problem=problem, preset=preset))
    return within.find(setup, setup.default_settings)


def benchmark(problem: str, preset: str) -> OpenRun:
    return _benchmark(workspace(), problem, preset)


@lru_cache(maxsize=16)
def _read_ahead(records: Records) -> None:
    """Once for each run, so that no slider move waits for the disk."""
    setup = records.setup
    counts = setup.m_d_steps if setup.is_family else choices.DEFAULT_POSTERIORS  # each has records of its own

    def is_off_the_paths(pair: tuple[float, int]) -> bool:
        """Those of the two sliders, from where they start."""
        return pair[0] != records.default_sigma and pair[1] != setup.default_m_d

    def read() -> None:
        with contextlib.suppress(MissingError, InputError):
            for sigma, m_d in sorted(itertools.product(setup.recipe.ladder, counts), key=is_off_the_paths):
                chosen = Settings.checked({"sigma": sigma, "m_d": min(m_d, setup.most_labels) or None})
                build.certify(records, chosen, partial=True).evidence.constants  # noqa: B018

    threading.Thread(target=read, daemon=True).start()


@lru_cache(maxsize=256)
def _complete_certificate(records: Records, settings: Settings, attempts: tuple[Attempt, ...]) -> Certificate:
    certificate = build.certify(records, settings, attempts)
    _read_ahead(records)
    return certificate


@lru_cache(maxsize=16)
def _all_probes(records: Records) -> Probes:
    return join_probes([records.probes(sigma) for sigma in records.plotted_sigmas[1:]])


_probed, _widened = (lru_cache(maxsize=16)(each) for each in (largest_gradients.probed, largest_gradients.widened))
_fields = lru_cache(maxsize=32)(Fields)


@dataclass(frozen=True)
class View:
    """What the shared controls say. A page reads all that it shows from here."""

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
        """Raises `MissingError` if it needs training."""
        attempts = tuple(attempts_for(self.opened, self.settings))
        if not self.settings.fresh:
            with contextlib.suppress(MissingError):  # a partial one is not cached, since what it lacks may arrive
                return _complete_certificate(self.records, self.settings, attempts)
        return build.certify(self.records, self.settings, attempts, partial=True)

    def fields(self, field: int = 0, equation: int = 0) -> Fields:
        return _fields(self.records, self.certificate.posterior, field, equation)

    @property
    def probes(self) -> Probes:
        """All those at a distance from the prior, even beyond R."""
        return _all_probes(self.records)

    @property
    def steepness(self) -> tuple[Steepness, Steepness | None]:
        """In the run's own directions, and in the paper's number of them if that is more and they have been probed."""
        if largest_gradients.lacking(self.records):
            with contextlib.suppress(MissingError):
                return _probed(self.records), _widened(self.records)
        return _probed(self.records), None

    def what_if(self, knob: Knob, bounds: list[Bound], **changes: str) -> WhatIf:
        return what_if(self.records, self.settings.model_copy(update=changes), knob, bounds)

    @property
    def task(self) -> Task:
        return Task(run_id=self.opened.run.id, settings=self.settings)

    @property
    def frozen(self) -> "View":
        return View(self.opened, self.name, self.settings.model_copy(update={"fresh": True}))
