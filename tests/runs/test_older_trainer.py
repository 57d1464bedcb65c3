"""Priors from an older trainer are kept, and settings that have lost theirs say so."""

from dataclasses import replace

import numpy as np
import pytest

import pacviz
from pacviz.experiments.recipes import TRAINER
from pacviz.runs.importer import format1
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.conftest import TINY, bundled, reading

pytestmark = pytest.mark.slow

REACTION = Experiment(problem="reaction")


@pytest.mark.parametrize(
    ("experiment", "settings"),
    [(REACTION, Settings().optimised_for("poincare")), (REACTION.replace(schedule="paper"), Settings())],
)
def test_another_run_on_a_stored_prior_keeps_it(experiment, settings):
    opened = reading(experiment, settings=settings)
    assert opened.run.id != bundled().run.id
    assert np.array_equal(opened.records.prior.weights, bundled().records.prior.weights)
    assert opened.setup.recipe.schedule.steps == (10_000 if experiment.schedule == "paper" else 200)


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"effort": 2}, {"steps": 300}, {"width": 24}, {"parameters": {"kappa": 4}}]
)
def test_any_other_prior_comes_from_this_trainer(change):
    assert reading(REACTION.replace(**change)).setup.recipe.trainer == TRAINER


def test_an_older_run_that_never_finished_its_prior_does_not_pass_on_its_recipe():
    workspace, experiment = open_workspace(), REACTION.replace(seed=1)
    setup = workspace.setup(experiment)
    workspace.draft(replace(setup, recipe=format1.recipe(setup)), Settings()).save()
    assert reading(experiment).setup.recipe.trainer == 1
    assert reading(experiment.replace(schedule="paper")).setup.recipe.trainer == TRAINER


def notes(settings):
    return [text for text in pacviz.certify(settings=settings, progress=False)["warnings"] if "trained anew" in text]


@pytest.mark.trains
def test_settings_whose_network_is_gone_are_trained_anew_with_a_note(caplog):
    report = pacviz.certify(settings=TINY.model_dump(mode="json"), progress=False)
    assert (report["trainer"], notes(report), notes(TINY.model_dump(mode="json"))) == (TRAINER, [], [])
    assert "trained anew" not in caplog.text
    assert len(notes({name: value for name, value in report.items() if name not in ("trainer", "effort")})) == 1
    assert "trained anew" in caplog.text


def test_settings_whose_network_is_stored_get_no_note():
    assert notes({"format": 1, "problem": "reaction"}) == []
