"""From the cache that the release of format 1 left."""

import json
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

import pacviz
from pacviz.common.errors import InputError, MissingError
from pacviz.experiments.setup import Setup
from pacviz.records.weights import Posterior
from pacviz.runs.importer import format1, format1_workspace
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment
from pacviz.stages.requests import Calibrate
from tests.conftest import ROOT
from tests.helpers import close, command, computed, contents, listed, refusing_writes, values

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("separate_caps")]
FORMAT1 = ROOT / "tests" / "compatibility" / "format1"
SAVED = {"rod": "3253c1", "rod-optimised": "395fff", "reaction-50": "3382b8"}  # what old links end in


ADDED_SINCE = ["Compare", "EncloseResiduals", "EstimateError", "MeasureNoiseless"]  # stages that format 1 lacked


def recorded(name):
    return json.loads((FORMAT1 / "results" / f"{name}.json").read_text(encoding="utf-8"))


def names():
    return {run.id: run.name for run in open_workspace().library.own()}


def assert_reproduced(name, **options):
    """From stored records, but for the two that format 1 lacked."""
    with computed() as stages:
        report = pacviz.certify(**(options or {"settings": recorded(name)}))
    assert set(stages) <= set(ADDED_SINCE)
    found = values(report)
    assert found.pop("held_out") > report["bounds"]["held_out"]["test_risk"]
    then = values(recorded(name))
    assert found == close({bound: value for bound, value in then.items() if bound not in report["not_offered"]})
    return stages


def assert_spent(name):
    with pytest.raises(pacviz.InputError, match="spent on other settings"):
        pacviz.certify(settings=recorded(f"{name}-fresh"), delta=0.2)


@pytest.fixture(autouse=True)
def data(cache, tmp_path, monkeypatch):
    with zipfile.ZipFile(FORMAT1 / "cache.zip") as archive:
        archive.extractall(cache)
    monkeypatch.setenv("PACVIZ_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


def test_saved_runs_are_listed_and_moving_them_loses_nothing(cache, data):
    before = contents(cache)
    runs = listed()
    assert contents(cache) == {}
    kept = {path.name: content for path, content in before.items()}
    assert {path.name: content for path, content in contents(data / "format-1").items()} == kept
    assert names().keys() == set(SAVED.values()) and len(runs) == 3
    for name, run_id in SAVED.items():
        run, then = runs[names()[run_id]], recorded(name)
        assert (run["title"], run["data_file"]) == (then["title"], name.split("-")[0] + ".csv")
        assert run["result"] and run["status"] not in ("failed", "interrupted")
    assert runs[names()[SAVED["rod"]]]["result"]["value"] == close(values(recorded("rod"))["capped"])
    after = contents(data)
    assert listed() == runs and contents(data) == after


def test_held_out_is_measured_once_and_without_training():
    name = names()[SAVED["rod"]]
    assert sorted(assert_reproduced("rod", run=name)) == ADDED_SINCE
    command("cache", "--clear")
    assert assert_reproduced("rod", run=name) == []


@pytest.mark.slow
@pytest.mark.parametrize("how", ["cache --clear", "deleting the folder"])
def test_everything_survives_the_old_cache(cache, how):
    if how == "cache --clear":
        assert command("cache", "--clear").code == 0  # as the very first command
        assert contents(cache) == {}
    else:
        listed()
        shutil.rmtree(cache)
    assert len(listed()) == 3
    for name in ("rod", "drift"):
        assert_spent(name)
    for name in ("rod", "rod-fresh", "rod-optimised", "drift", "drift-fresh", "reaction-50"):
        assert_reproduced(name)


@pytest.mark.slow
def test_a_converted_run_is_self_contained(tmp_path, monkeypatch):
    command("runs", "export", name := names()[SAVED["rod"]], tmp_path / "rod.pacviz")
    monkeypatch.delenv("PACVIZ_DATA")
    monkeypatch.setenv("PACVIZ_CACHE", str(tmp_path / "there"))
    command("runs", "import", tmp_path / "rod.pacviz")
    assert_reproduced("rod", run=name)
    assert_spent("rod")


@pytest.mark.parametrize("fault", ["full", "not a folder"])
def test_an_unwritable_data_folder_loses_nothing_and_certifies_nothing(cache, data, fault):
    before = contents(cache)
    if fault == "not a folder":
        data.touch()
    with refusing_writes(data):
        assert listed() == {}
        assert pacviz.certify("wave")["run"] == "wave-fast"
        for settings in (recorded("rod-fresh") | {"delta": 0.2}, {"problem": "wave", "fresh": True}):
            with pytest.raises(pacviz.InputError, match=r"nothing can be certified|Cannot write"):
                pacviz.certify(settings=settings)
        command("cache", "--clear")
    assert contents(cache) == before
    if fault == "not a folder":
        data.unlink()
    assert len(listed()) == len(list(data.glob("runs/*.pacviz"))) == 3
    assert_spent("rod")


@pytest.mark.slow
@pytest.mark.parametrize("at", ["measurement-", "run-"])
def test_an_interrupted_migration_goes_on(cache, data, monkeypatch, at):
    def interrupted(path, *rest, write=format1_workspace.write_whole, **options):
        if path.name.startswith(at):
            raise KeyboardInterrupt
        write(path, *rest, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(format1_workspace, "write_whole", interrupted)
        open_workspace()
    assert len(list(data.glob("runs/*.pacviz"))) < 3
    assert names().keys() == set(SAVED.values())
    shutil.rmtree(cache)
    assert_reproduced("drift")


@pytest.mark.parametrize("removals", [0, 20])
@pytest.mark.slow
def test_a_move_that_is_interrupted_between_copying_and_removing_loses_nothing(cache, data, monkeypatch, removals):
    before = {path.name: content for path, content in contents(cache).items()}
    allowed = iter(range(removals))

    def interrupted(path, *rest, unlink=Path.unlink, **options):
        if path.parent == cache and next(allowed, None) is None:
            raise KeyboardInterrupt
        unlink(path, *rest, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "unlink", interrupted)
        open_workspace()
    assert names().keys() == set(SAVED.values()) and contents(cache) == {}
    assert {path.name: content for path, content in contents(data / "format-1").items()} == before


def test_a_converted_run_stays_deleted_or_renamed():
    before = names()
    assert command("runs", "delete", before.pop(SAVED["rod"])).code == 0
    assert command("runs", "rename", before[SAVED["reaction-50"]], "mine").code == 0
    assert names() == before | {SAVED["reaction-50"]: "mine"}
    assert_spent("rod")


def test_a_damaged_saved_run_does_not_stop_the_others(cache, caplog):
    (path,) = cache.glob(f"run-*{SAVED['rod']}.safetensors")
    path.write_bytes(path.read_bytes()[:50])
    assert len(listed()) == 2 and "could not be converted" in caplog.text


@pytest.mark.parametrize("fault", ["empty", "truncated", "set aside"])
def test_nothing_is_certified_while_an_old_entry_of_the_ledger_is_damaged(cache, fault):
    entry = min(cache.glob("attempt-*"))
    entry.write_bytes(b"" if fault == "empty" else entry.read_bytes()[:-20])
    if fault == "set aside":
        entry.rename(entry.with_suffix(".damaged"))
    for _ in ("before clearing", "after"):
        with pytest.raises(pacviz.InputError, match=f"{entry.stem}.* is damaged"):
            pacviz.certify("wave", fresh=True)
        command("cache", "--clear")
    assert [run["certificates"] for run in listed().values() if run["data_file"]] == [[], [], []]


@pytest.mark.slow
@pytest.mark.trains
def test_an_old_attempt_counts_for_renamed_equations():
    then = recorded("rod")
    renamed = {"source": then["source"].replace("left ", "cold "), "observations": None, "m_d": None, "sigma": 1e-8}
    assert pacviz.certify(settings=then | renamed, fresh=True)["attempts"] == 2


def test_an_old_attempt_from_the_terminal_goes_by_content_once_its_run_is_opened():
    then, workspace = recorded("drift"), open_workspace()
    pacviz.certify(settings=then)
    renamed = Setup.of(Experiment(source=then["source"].replace("transport", "pde")))
    assert len(workspace.ledger.on_problem(renamed)) == 1


def test_an_old_record_is_not_reused_under_other_constants():
    workspace = open_workspace()
    opened = workspace.open(workspace.library.named("heat-in-a-rod").id)
    request = Calibrate(opened.setup.problem, opened.records.prior, opened.setup.split("calibration"), 1e-5)
    assert opened.executor.fetch(request).losses
    with pytest.raises(MissingError):
        opened.executor.fetch(replace(request, octaves=2))


@pytest.mark.slow
def test_an_old_entry_whose_copy_is_damaged_stays_in_the_cache(cache, data):
    (data / "format-1").mkdir(parents=True)
    for entry in cache.glob("prior-*"):
        (data / "format-1" / entry.name).touch()
    command("cache", "--clear")
    assert_reproduced("drift")


@pytest.mark.slow
def test_deleting_the_last_run_on_old_observations_deletes_them():
    command("runs", "delete", "heat-in-a-rod")
    assert_reproduced("rod-optimised")
    command("runs", "delete", "heat-in-a-rod-for-poincare")
    with pytest.raises(InputError, match="Give the data file again"):
        pacviz.certify(settings=recorded("rod"))


def test_a_key_in_a_settings_file_cannot_leave_the_cache(cache, tmp_path):
    key = recorded("rod")["observations"]
    shutil.copy(cache / f"{key}.safetensors", tmp_path)
    assert format1.observations([cache], key) and not format1.observations([cache], f"../{key}")


def test_only_the_posterior_of_an_old_certificate_has_its_kl_fixed():
    pacviz.certify(settings=recorded("rod-fresh"))
    members = open_workspace().library.file(SAVED["rod"]).members
    posteriors = [Posterior.decode(content) for slot, content in members.items() if slot.startswith("trainposterior")]
    fixed = [each.issued_kl for each in posteriors if each.issued_kl is not None]
    assert len(posteriors) > 1 and fixed == [close(recorded("rod-fresh")["bounds"]["sobolev"]["kl"])]
