"""A request gets today's trainer. A stored run of an earlier one opens by its name or its JSON, with its own prior."""

import json
from dataclasses import replace

import pytest

import pacviz
from pacviz.common.errors import InputError
from pacviz.experiments.recipes import TRAINER
from pacviz.runs.importer import format1
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.compatibility.test_format2 import FORMAT2, recorded, store  # noqa: F401
from tests.conftest import TINY, reading
from tests.helpers import close, command, computed, listed, values
from tests.ui.conftest import main_module, visit, words  # noqa: F401  # main_module is an autouse fixture

pytestmark = pytest.mark.slow

REACTION = Experiment(problem="reaction")
ALIAS = f"reaction-fast-trainer-{TRAINER}"


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize(
    ("experiment", "settings"),
    [
        (REACTION, Settings()),
        (REACTION, Settings().optimised_for("poincare")),
        (REACTION.replace(schedule="paper"), Settings()),
    ],
)
def test_a_request_gets_todays_prior_though_an_earlier_one_is_stored(experiment, settings):
    opened = reading(experiment, settings=settings)
    assert opened.setup.recipe.trainer == TRAINER and opened.has_prior()
    assert opened.records.prior.identity != open_workspace().open("reaction-fast").records.prior.identity


@pytest.mark.usefixtures("store")
def test_a_copy_of_an_old_bundled_run_keeps_its_name_and_the_new_one_is_beside_it(caplog):
    with computed() as stages:
        new = pacviz.certify("reaction")
    assert (new["run"], new["trainer"], stages) == (ALIAS, TRAINER, [])
    assert "opens with --run reaction-fast" in caplog.text
    old = pacviz.certify(run="reaction-fast")
    assert old["trainer"] == 1 and values(pacviz.certify(run=ALIAS)) == values(new) != values(old)
    for report in (old, new):
        assert values(pacviz.certify(settings=report)) == values(report)
    assert pacviz.network(old).layers[0].weight.sum() != pacviz.network(new).layers[0].weight.sum()
    assert "not here" not in (text := words(visit("overview", problem="reaction-fast")))
    assert "needs training" not in text and text != words(visit("overview", problem="Reaction"))


@pytest.mark.trains
@pytest.mark.usefixtures("store")
def test_certifying_the_new_network_is_another_attempt_and_each_run_keeps_its_own():
    then = recorded("results/reaction-fresh")
    new = pacviz.certify("reaction", delta=then["delta"], fresh=True)
    again = pacviz.certify(settings=then)
    assert (new["attempts"], again["attempts"], again["run"]) == (2, 2, "reaction-fast")
    assert again["bounds"]["capped"]["value"] == close(then["bounds"]["capped"]["value"])
    assert [len(listed()[name]["certificates"]) for name in ("reaction-fast", ALIAS)] == [1, 1]
    command("runs", "delete", "reaction-fast")
    assert pacviz.certify(run="reaction-fast", delta=then["delta"], fresh=True)["run"] == ALIAS
    assert len(open_workspace().ledger.read()) == len({each.split_seed for each in open_workspace().ledger.known()})


def test_a_run_that_had_a_name_before_the_bundle_did_keeps_it():
    workspace = open_workspace()
    mine = reading(TINY, workspace=workspace).save().run
    workspace.library.write(replace(workspace.library.file(mine.id), run=mine.replace(name="oscillator")))
    assert workspace.library.named("oscillator").id == mine.id
    assert workspace.open(workspace.library.named(f"oscillator-trainer-{TRAINER}").id).has_prior()


@pytest.mark.usefixtures("store")
def test_a_posterior_that_is_asked_of_an_old_report_is_trained_on_its_prior():
    workspace = open_workspace()
    setup = workspace.as_trained_by(1, workspace.setup(REACTION))
    opened = workspace.find(setup, Settings().optimised_for("poincare"))
    assert opened.records.prior.identity == workspace.open("reaction-fast").records.prior.identity


@pytest.mark.usefixtures("store")
def test_an_export_of_the_old_network_is_not_replaced_by_one_of_the_new(tmp_path):
    old = open_workspace().open("reaction-fast").save(lambda _: {"certificates": []})
    assert command("runs", "export", old.run.name, tmp_path / "run.pacviz").code == 0
    assert "--overwrite" in command("runs", "export", ALIAS, tmp_path / "run.pacviz").err


@pytest.mark.trains
@pytest.mark.usefixtures("store")
def test_an_unfinished_sweep_does_not_mix_trainers(cache):
    min((cache / "sweep-results" / "runs").iterdir()).unlink()
    assert command("sweep", FORMAT2 / "sweep.toml", "--out", cache / "sweep-results").code == 0
    reports = [json.loads(path.read_text()) for path in (cache / "sweep-results" / "runs").iterdir()]
    assert sorted(report["seed"] for report in reports if report["trainer"] == TRAINER) == [1, 2]


def test_an_older_run_that_never_had_a_prior_is_not_trained_under_its_old_recipe():
    workspace = open_workspace()
    setup = workspace.setup(TINY)
    begun = workspace.draft(replace(setup, recipe=format1.recipe(setup)), Settings()).save()
    assert reading(TINY).setup.recipe.trainer == workspace.as_trained_by(1, setup).recipe.trainer == TRAINER
    with pytest.raises(InputError, match="Give its problem again"):
        pacviz.certify(run=begun.run.name)


def notes(settings):
    return [text for text in pacviz.certify(settings=settings, progress=False)["warnings"] if "trained anew" in text]


@pytest.mark.trains
def test_settings_whose_network_is_gone_are_trained_anew_with_a_note(caplog):
    report = pacviz.certify(settings=TINY.model_dump(mode="json"), progress=False)
    assert (report["trainer"], notes(report), notes(TINY.model_dump(mode="json"))) == (TRAINER, [], [])
    assert "trained anew" not in caplog.text
    assert len(notes({name: value for name, value in report.items() if name not in ("trainer", "effort")})) == 1
    assert "trained anew" in caplog.text


@pytest.mark.usefixtures("store")
def test_settings_whose_network_is_stored_get_no_note():
    assert notes(recorded("results/reaction-fresh")) == []
