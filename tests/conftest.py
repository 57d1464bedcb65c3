"""Helpers that all tests share, and the fixtures that keep each test away from the user's files."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pacviz.certificate import accuracy
from pacviz.certificate.accuracy import companion_request
from pacviz.experiments.recipes import PRESETS, Schedule
from pacviz.experiments.setup import Setup
from pacviz.runs import jobs
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings, Sizes

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SMALL = Sizes(prior=400, calibration=300, calibration_labels=200, posterior=300, test=400, probe=100, directions=2)
TINY = Experiment(problem="reaction", width=6, depth=1, steps=10, sizes=SMALL)


def reference(name):
    """Expected values from tests/reference/."""
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def reading(experiment, rows=None, settings=None, workspace=None):
    """The open run for an experiment, which raises `MissingError` rather than compute."""
    workspace = workspace or open_workspace()
    return workspace.find(workspace.setup(experiment, rows), settings or Settings())


def computing(experiment, rows=None, settings=None, workspace=None):
    """The open run for an experiment, which computes on the CPU whatever it lacks."""
    opened = reading(experiment, rows, settings, workspace)
    opened.executor.allow("cpu", lambda _: None)
    return opened


def bundled(problem="reaction", preset="fast"):
    """A run that ships with pacviz, open for reading."""
    return reading(Experiment(problem=problem, preset=preset))


def isolate(monkeypatch, folder):
    """Makes `folder` the cache, with the data folder inside it, and returns it."""
    monkeypatch.setenv("PACVIZ_CACHE", str(folder))
    for name in ("PACVIZ_DATA", "PACVIZ_CLASSROOM", "PACVIZ_DEVICE"):
        monkeypatch.delenv(name, raising=False)
    return folder


def shorten_posteriors(monkeypatch):
    """Gives every preset a posterior schedule of a few steps."""
    for name, recipe in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, recipe.replace(schedule=Schedule(steps=6, batch=32)))


@pytest.fixture(autouse=True, scope="session")
def _session_cache(tmp_path_factory):
    """Isolates the fixtures of wider scope, which are set up before `cache`."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield isolate(monkeypatch, tmp_path_factory.mktemp("session"))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test touches the user's cache or runs."""
    return isolate(monkeypatch, tmp_path / "cache")


@pytest.fixture(autouse=True, scope="session")
def _tiny_companion():
    """The network that a user's is compared with would take longer to train than most tests take."""

    def tiny(setup):
        experiment = setup.experiment.replace(network=None, observations=None, width=6, depth=1, steps=10, sizes=SMALL)
        return companion_request(Setup.of(experiment))

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(accuracy, "companion_request", tiny)
        yield


@pytest.fixture(autouse=True)
def no_spare_worker(monkeypatch):
    """A spare worker would carry one test's environment into the next."""
    monkeypatch.setattr(jobs, "warm_up", lambda: None)


@pytest.fixture(autouse=True)
def short_posterior(monkeypatch, request):
    """Tests that train do so briefly."""
    if request.node.get_closest_marker("trains"):
        shorten_posteriors(monkeypatch)
