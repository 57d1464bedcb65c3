"""A user's runs, through `pacviz runs` and `pacviz cache`."""

import contextlib
import json
import os
import shutil

import pytest
from safetensors.numpy import load_file

import pacviz
from pacviz.common.errors import NotFiniteError
from pacviz.problems.reader import problem_source
from pacviz.records.solution_samples import Fan
from pacviz.runs.ledger import Ledger
from pacviz.runs.library import Library
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment
from pacviz.stages import compute, requests
from tests.conftest import ROOT, TINY, isolate
from tests.helpers import TINY_SETTINGS, certify, command, computed, contents, listed, refusing_writes, values
from tests.runs.conftest import refused

pytestmark = pytest.mark.trains


def test_looking_at_a_bundled_run_makes_no_run(cache):
    assert command("certify", "wave", "--delta", 0.01, "--json").json["run"] == "wave-fast"
    assert "No runs yet" in command("runs").out
    assert contents(cache) == {}


def test_runs_from_python_and_the_command_line_are_listed(own, tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps(TINY_SETTINGS))
    report = command("certify", "reaction", "--seed", 2, "--settings", tmp_path / "settings.json", "--json").json
    runs = listed()
    assert list(runs) == [own.report["run"], report["run"]] == ["dye", "reaction-seed-2"]
    assert runs["dye"].items() >= {"title": "Dye", "data_file": "rows.csv", "seed": 0, "error": None}.items()
    assert (runs["dye"]["parameters"], runs["dye"]["status"]) == ({"kappa": 5}, "not converged")
    assert runs["reaction-seed-2"]["result"]["value"] == report["bounds"]["capped"]["value"]
    assert "rows.csv" in command("runs").out


def test_failed_and_interrupted_runs_say_so_and_one_resumes():
    def interrupt(progress):
        if progress.stage == "Training the posterior":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        certify(listener=interrupt)
    source = problem_source("convection").replace("beta*u_x = 0", "beta*u_x = u**1.5")
    with pytest.raises(NotFiniteError):
        certify(TINY.replace(source=source))
    interrupted, failed = listed().values()
    assert [(run["status"], run["result"]) for run in (interrupted, failed)] == [
        ("interrupted", None),
        ("failed", None),
    ]
    assert "not a finite number" in failed["error"] and "    The residual" in command("runs").out
    command("cache", "--clear")
    with computed() as stages:
        report = command("certify", "--run", "reaction", "--json").json
    assert "TrainPrior" not in stages
    assert listed()["reaction"]["result"]["value"] == report["bounds"]["capped"]["value"]


def test_a_stored_run_opens_by_name_at_its_own_settings_or_at_others(own):
    with computed() as stages:
        assert command("certify", "--run", "dye", "--json").json == own.report
        stricter = pacviz.certify(run="dye", delta=0.001)
    assert stages == []
    assert values(stricter)["capped"] > values(own.report)["capped"] == listed()["dye"]["result"]["value"]


@pytest.mark.parametrize("name", ["Rod, try 2", "../up", "a/b\\c", "стержень δ", "[red]x[/red]", "x" * 60])
def test_a_renamed_run_is_the_same_run_in_the_same_file(own, cache, name):
    before = contents(cache).keys()
    assert command("runs", "rename", "dye", name, "--json").json == {"name": name}
    assert list(listed()) == [name] and contents(cache).keys() == before
    assert pacviz.certify(run=name) == pacviz.certify(settings=own.report) == own.report | {"run": name}
    assert refused(command("certify", "--run", "dye"), "No run is called 'dye'")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rename", "dye", "wave-fast"], "already called 'wave-fast'"),
        (["rename", "dye", " "], "1 to 60 printable"),
        (["rename", "dye", "x" * 61], "1 to 60 printable"),
        (["rename", "dye", "\x1b[2J"], "1 to 60 printable"),
        (["rename", "dyes", "other"], "Did you mean 'dye'"),
        (["rename", "wave-fast", "mine"], "ships with pacviz"),
        (["delete", "wave-fast"], "ships with pacviz"),
        (["delete", "nothing"], "No run is called"),
        (["import", "missing.pacviz"], "Cannot read missing.pacviz"),
    ],
)
def test_a_refusal_changes_nothing(own, cache, arguments, message):
    before = contents(cache)
    assert refused(command("runs", *arguments), message)
    assert contents(cache) == before


def test_runs_that_would_have_one_name_are_numbered(own):
    other = pacviz.certify(own.problem, settings=TINY_SETTINGS)
    assert list(listed()) == ["dye", other["run"]] == ["dye", "dye-2"]
    assert refused(command("runs", "rename", "dye-2", "dye"), "already called")


def test_deleting_a_run_leaves_one_that_shared_its_prior_whole(own):
    other = pacviz.certify(own.problem, settings=TINY_SETTINGS)
    assert command("runs", "delete", "dye").code == command("cache", "--clear").code == 0
    assert list(listed()) == ["dye-2"]
    with computed() as stages:
        assert pacviz.certify(run="dye-2") == other
    assert stages == []
    with pytest.raises(pacviz.InputError, match="Give the data file again"):
        pacviz.certify(settings=own.report)


def test_a_full_disk_fails_what_was_asked_outright_and_changes_nothing(exported, tmp_path):
    before = contents(tmp_path)
    for arguments in [("rename", "dye", "other"), ("export", "dye", exported), ("import", exported)]:
        with refusing_writes(tmp_path):
            assert refused(command("runs", *arguments), "No space left")
    assert refused(command("runs", "export", "dye", tmp_path / "cache"), "Cannot write")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("how", ["exported", "copied from the data folder"])
def test_an_imported_run_opens_whole_and_its_reserve_stays_spent(own, cache, tmp_path, move, how):
    certificate, file = pacviz.certify(run="dye", fresh=True), tmp_path / "dye.pacviz"
    if how == "exported":
        command("runs", "export", "dye", file)
    else:
        shutil.copy(*(cache / "data" / "runs").glob("*.pacviz"), file)
    here = listed()
    move()
    assert command("runs", "import", file, "--json").json == {"name": "dye"}
    assert listed() == here and here["dye"]["certificates"][0]["standing"] == "certified"
    with computed() as stages:
        with pytest.raises(pacviz.InputError, match=r"spent on other settings .*run dye at δ = 0\.05"):
            pacviz.certify(run="dye", fresh=True, delta=0.2)
        assert pacviz.certify(run="dye") == own.report
        assert pacviz.certify(run="dye", fresh=True) == certificate
    assert stages == []


def test_a_reserve_that_another_run_spent_travels_too(own, tmp_path, move):
    pacviz.certify("wave", observations=own.rows, settings=TINY_SETTINGS, fresh=True)
    command("runs", "export", "dye", tmp_path / "dye.pacviz")
    move()
    command("runs", "import", tmp_path / "dye.pacviz")
    assert refused(command("certify", "--run", "dye", "--fresh"), "of run wave")


def test_importing_twice_makes_one_run_and_adds_only_what_it_lacked(exported, tmp_path, move):
    pacviz.certify(run="dye", fresh=True)
    command("runs", "export", "dye", later := tmp_path / "later.pacviz")
    move()
    assert "Imported as dye" in command("runs", "import", exported).out
    command("runs", "rename", "dye", "mine")
    for file, certificates in [(exported, 0), (later, 1), (later, 1), (exported, 1)]:
        assert "here already, as mine" in command("runs", "import", file).out
        assert {name: len(run["certificates"]) for name, run in listed().items()} == {"mine": certificates}


def test_the_same_experiment_with_another_prior_is_kept_beside_it(own, exported, move, monkeypatch):
    def rounded_otherwise(request, context, train=compute.STAGES[requests.TrainPrior]):
        return (prior := train(request, context)).replace(weights=prior.weights * 1.001)

    move()
    monkeypatch.setitem(compute.STAGES, requests.TrainPrior, rounded_otherwise)
    ours = pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS)
    assert values(ours) != values(own.report)
    assert command("runs", "import", exported, "--json").json == {"name": "dye-2"}
    assert pacviz.certify(run="dye") == pacviz.certify(settings=ours) == ours
    assert values(pacviz.certify(run="dye-2")) == values(own.report)
    # The import is the older run, but what the same command gave before it must not change.
    assert pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS) == ours


def test_a_bundled_run_can_be_exported_and_imported(tmp_path):
    assert command("runs", "export", "wave-fast", tmp_path / "wave.pacviz").code == 0
    assert "here already, as wave-fast" in command("runs", "import", tmp_path / "wave.pacviz").out
    assert open_workspace().open("wave-fast").run.experiment == Experiment()


def test_clearing_the_cache_loses_no_run_and_no_file_of_the_users(own, cache):
    certificate = pacviz.certify(run="dye", fresh=True)
    for name in ("notes.txt", "model.safetensors", "records/notes.txt", "records/model.safetensors"):
        (cache / name).write_text("mine")
    before, size = contents(cache), command("cache", "--json").json
    assert contents(cache) == before
    assert command("cache", "--clear", "--json").json == size | {"cleared": True}
    gone = before.keys() - contents(cache).keys()
    assert 0 < size["bytes"] == sum(len(before[path]) for path in gone)
    assert {path.parent for path in gone} == {cache / "records"} and b"mine" not in [before[path] for path in gone]
    assert command("cache", "--json").json["entries"] == 0
    with computed() as stages:
        assert (pacviz.certify(run="dye"), pacviz.certify(run="dye", fresh=True)) == (own.report, certificate)
    assert stages == []


def test_an_export_replaces_only_an_earlier_export_of_the_same_run(exported, tmp_path):
    earlier = shutil.copy(exported, tmp_path / "earlier.pacviz")
    (table := tmp_path / "mine.csv").write_text("x,t,u")
    command("runs", "export", "wave-fast", another := tmp_path / "another.pacviz")
    pacviz.certify(run="dye", fresh=True)
    assert command("runs", "export", "dye", exported).code == 0
    command("runs", "delete", "dye")
    command("runs", "import", earlier)  # which lacks the certificate that `exported` now holds
    for target in (table, another, exported):
        before = target.read_bytes()
        assert refused(command("runs", "export", "dye", target), "is not an earlier export of dye")
        assert target.read_bytes() == before
        assert command("runs", "export", "dye", target, "--overwrite").code == 0
        assert target.read_bytes() != before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no named pipes among its files")
def test_an_export_never_takes_the_place_of_a_pipe_or_a_device(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    assert refused(command("runs", "export", "wave-fast", pipe), "Name a file")
    assert pipe.is_fifo()


def test_a_script_that_trains_anew_may_export_over_its_earlier_file(own, exported, move):
    before = exported.read_bytes()
    move()
    pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS)
    assert command("runs", "export", "dye", exported).code == 0
    assert exported.read_bytes() != before


def test_a_network_is_saved_again_at_other_values_of_its_unknowns(tmp_path):
    command("runs", "network", "growth-fast", file := tmp_path / "network.safetensors")
    before = load_file(file)["layers.0.bias"]
    (tmp_path / "report.json").write_text(json.dumps(pacviz.certify("growth", m_d=2)))
    assert command("runs", "network", "growth-fast", file, "--settings", tmp_path / "report.json").code == 0
    assert (load_file(file)["layers.0.bias"] != before).any()


def test_a_network_does_not_replace_that_of_another_run(tmp_path):
    command("runs", "network", "wave-fast", file := tmp_path / "network.safetensors")
    before = file.read_bytes()
    assert refused(command("runs", "network", "reaction-fast", file), "--overwrite")
    assert file.read_bytes() == before
    assert command("runs", "network", "reaction-fast", file, "--overwrite").code == 0


def test_a_run_that_cannot_be_stored_is_an_error_and_bundled_runs_still_open(cache):
    with refusing_writes(cache / "data"):
        with pytest.raises(pacviz.InputError, match=r"Cannot write to .*runs: No space left.*PACVIZ_DATA"):
            certify()
        assert pacviz.certify("wave", delta=0.01)["run"] == "wave-fast"
    assert listed() == {}


def test_bundled_runs_open_where_no_folder_can_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    isolate(monkeypatch, tmp_path / "file" / "cache")
    assert command("certify", "wave", "--json").json["run"] == "wave-fast"
    assert listed() == {}


def test_a_certification_that_reached_only_the_ledger_is_listed_and_finished(own, cache):
    pacviz.certify(own.problem, settings=TINY_SETTINGS)  # the same prior, and no observations
    before = contents(cache / "data" / "runs")
    certificate = pacviz.certify(run="dye", fresh=True, delta=0.1)
    for path, content in before.items():
        path.write_bytes(content)
    assert {name: run["unfinished_certificates"] for name, run in listed().items()} == {"dye": 1, "dye-2": 0}
    assert pacviz.certify(run="dye", fresh=True) == certificate
    assert (listed()["dye"]["unfinished_certificates"], len(listed()["dye"]["certificates"])) == (0, 1)


def test_so_is_one_of_a_bundled_run_but_not_once_the_users_copy_is_deleted(monkeypatch):
    def claim_and_die(*arguments, claim=Ledger.claim, **options):
        claim(*arguments, **options)
        patch.setattr(Library, "write", lambda *_: None)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Ledger, "claim", claim_and_die)
        pacviz.certify("wave", fresh=True, delta=0.1)
    assert listed()["wave-fast"]["unfinished_certificates"] == 1
    command("runs", "delete", "wave-fast")
    assert listed() == {}


def test_a_run_is_busy_until_all_who_work_on_it_have_stopped(own):
    workspace = open_workspace()
    run = workspace.library.named("dye")
    with contextlib.ExitStack() as second:
        with workspace.working_on(run):
            second.enter_context(open_workspace().working_on(run))
        assert refused(command("runs", "delete", "dye"), "Stop that first")
    assert command("runs", "delete", "dye").code == 0


def test_a_deleted_run_is_not_stored_again_by_whoever_still_has_it_open(own):
    workspace = open_workspace()
    opened = workspace.open(workspace.library.named("dye").id)
    command("runs", "delete", "dye")
    with pytest.raises(pacviz.InputError, match="was deleted"):
        opened.save()
    assert listed() == {}


def test_deleting_a_run_leaves_no_copy_of_its_observations(own, cache):
    (path,) = (cache / "data" / "runs").glob("*.pacviz")
    shutil.copy(path, path.with_name(f".{'5a' * 16}.tmp"))  # as a process leaves it that is killed while saving
    assert list(cache.glob("records/compare-*"))
    command("runs", "delete", "dye")
    assert contents(cache / "data" / "runs") == contents(cache / "records") == {}


def test_nor_one_that_a_chart_left_in_the_cache(cache):
    files = ROOT / "tests" / "compatibility" / "format2"
    report = pacviz.certify(files / "cooling.toml", observations=files / "cooling.csv", settings=TINY_SETTINGS)
    pacviz.figure(report, "fan")
    (fan,) = cache.glob("records/drawfan-*")
    assert len(Fan.decode(fan.read_bytes()).observations)
    command("runs", "delete", report["run"])
    assert not fan.exists()
