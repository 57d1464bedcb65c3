import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pacviz.pipeline import tasks
from pacviz.pipeline.run import Run
from pacviz.experiments.recipes import Sizes
from pacviz.settings import Experiment
from pacviz.store import Store

settings.register_profile(
    "seeded", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
SMALL = Sizes(prior=400, calibration=300, calibration_labels=200, posterior=300, test=400, probe=100, directions=2)
TINY = Experiment(problem="reaction", width=6, depth=1, steps=10, sizes=SMALL)


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def computing(experiment, store):
    run = Run(experiment, store)
    tasks.allow_computing(run, "cpu", lambda _: None)
    return run


def bundled(problem="reaction", preset="fast"):
    return Run(Experiment(problem=problem, preset=preset), Store())


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test touches the user's cache."""
    monkeypatch.setenv("PACVIZ_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("PACVIZ_CLASSROOM", raising=False)
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def short_posterior(monkeypatch, request):
    """Tests that train do so briefly. Those on bundled runs need the real schedule, which is part of their keys."""
    if request.node.get_closest_marker("trains"):
        from pacviz.experiments.recipes import PRESETS, Schedule

        for name, recipe in PRESETS.items():
            monkeypatch.setitem(PRESETS, name, recipe.replace(schedule=Schedule(steps=6, batch=32)))
