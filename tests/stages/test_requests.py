"""A key changes with what its stage reads, and with nothing else."""

import shutil
import subprocess
import sys
from functools import partialmethod

import numpy as np
import pytest

import pacviz
from pacviz.certificate import build
from pacviz.experiments.recipes import PRESETS
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from pacviz.stages import requests
from tests.conftest import ROOT, TINY, bundled, computing, isolate, reading, shorten_posteriors
from tests.helpers import BASE, FRESH, REACTION, SIGMA, certify, close, computed, values

pytestmark = pytest.mark.trains
ON_POSTERIOR = {"TrainPosterior", "Measure", "Recheck"}
ON_LABELS = {"MeasureConstant", "Calibrate", "Probe", "MeasureNoiseless", *ON_POSTERIOR}
EVERYTHING = {"TrainPrior", "ChooseSigma", *ON_LABELS}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_posteriors(monkeypatch)
        return isolate(monkeypatch, tmp_path_factory.mktemp("keys")), certify()


@pytest.fixture
def before(template, cache):
    """The report of a run that is stored, with nothing in the cache."""
    shutil.copytree(template[0] / "data", cache / "data")
    return template[1]


@pytest.mark.parametrize(
    ("experiment", "settings", "new"),
    [
        ({}, {"delta": 0.01, "cap": 1, "threshold_factor": 3, "constants": "borrowed", "bound": "poincare"}, set()),
        ({"source": REACTION.replace("1D-Reaction", "Renamed").replace("u_t = ", "u_t=")}, {}, set()),
        ({}, {"m_d": 123}, {"MeasureNoiseless", *ON_POSTERIOR}),
        ({}, {"sigma": 1e-9}, {"Calibrate", "Measure", "Recheck"}),
        ({}, {"optimised": Settings(bound="capped", sigma=SIGMA)}, ON_POSTERIOR),
        ({"source": REACTION.replace('solution = "1 /', 'solution = "2 /')}, {}, ON_LABELS),
        ({"source": REACTION.replace('exp(-kappa*t)", ic', 'exp(-t)", ic')}, {}, EVERYTHING),
        ({"seed": 1}, {}, EVERYTHING),
        ({"parameters": {"kappa": 4}}, {}, EVERYTHING),
    ],
    ids=["sliders", "spelling", "m_d", "sigma", "optimise", "labels", "weight", "seed", "parameter"],
)
def test_a_setting_changes_exactly_the_keys_that_it_should(before, experiment, settings, new):
    with computed() as stages:
        build.certify(computing(TINY.replace(**experiment)).records, BASE.replace(**settings))
    assert set(stages) == new


@pytest.mark.parametrize(
    ("kinds", "constant", "new"),
    [
        (["Calibrate", "Measure"], {"bins_per_octave": 7}, {"Calibrate", "Measure", "MeasureNoiseless"}),
        (["Probe", "Recheck"], {"grids": requests.GRIDS.replace(clips=range(-32, 1))}, {"Probe", "Recheck"}),
    ],
    ids=["bins", "grids"],
)
def test_a_changed_constant_is_measured_anew_and_trains_nothing(before, monkeypatch, kinds, constant, new):
    for kind in (getattr(requests, name) for name in kinds):
        monkeypatch.setattr(kind, "__init__", partialmethod(kind.__init__, **constant))
    with computed() as stages:
        after = certify()
    assert set(stages) == new
    assert values(after) != values(before)
    assert values(after) == close(values(before), 0.05)  # each record is read by its own bins and grids
    for name, loss in before["losses"].items():
        assert after["losses"][name]["test_risk"] == close(loss["test_risk"], 1e-6)  # a mean is exact in any bins


def test_a_stored_run_keeps_its_prior_whatever_happens_to_the_trainer(before, monkeypatch):
    old, fast = reading(TINY), PRESETS["fast"]
    weights = old.records.prior.weights
    monkeypatch.setattr(requests.TrainPrior, "version", 2)
    changed = fast.replace(optimiser=fast.optimiser.replace(interior=50), schedule=fast.schedule.replace(steps=3))
    monkeypatch.setitem(PRESETS, "fast", changed)
    assert open_workspace().draft(open_workspace().setup(TINY), BASE).run.prior_key != old.run.prior_key
    with computed() as stages:
        assert certify() == pacviz.certify(run=before["run"]) == before
        assert np.array_equal(reading(TINY).records.prior.weights, weights)
        assert build.certify(bundled().records, Settings()).results
    assert stages == []


@pytest.mark.slow
def test_a_new_setting_changes_no_key_and_no_split_seed(tmp_path):
    """On a copy of the package, in which each of the three classes has gained a field."""
    shutil.copytree(ROOT / "pacviz", tmp_path / "pacviz", ignore=shutil.ignore_patterns("__pycache__"))
    source = (path := tmp_path / "pacviz" / "settings.py").read_text(encoding="utf-8")
    for line in ("    fresh: bool", "    directions: int", "    sizes: Sizes"):
        assert source.count(line) == 1
        source = source.replace(line, f"    added_later: int = 1\n{line}")
    path.write_text(source, encoding="utf-8")
    script = f"""
from pacviz.certificate import build, choices
from pacviz.runs.startup import open_workspace
from pacviz.runs.sweeps.grid import Cell
from pacviz.settings import Experiment, Settings, Sizes
print(sum("added_later" in kind.model_fields for kind in (Experiment, Settings, Sizes)))
workspace, fresh = open_workspace(), Settings(**{FRESH.model_dump()}).optimised_for("capped")
opened = workspace.find(workspace.setup(Experiment()), Settings())
build.certify(opened.records, Settings())
own = Experiment(**{TINY.model_dump()})
draft = workspace.draft(workspace.setup(own), fresh).run
print(sorted(opened.executor.used), choices.posterior_for(opened.records, fresh).split_seed)
print(draft.key, draft.prior_key, Cell({{}}, own, fresh, None).key)
"""
    now, later = (
        subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).splitlines()
        for folder in (ROOT, tmp_path)
    )
    assert (now[0], later[0]) == ("0", "3")
    assert later[1:] == now[1:]
