import csv
import json
import os
import shutil
import signal
import statistics
import threading
import zipfile
from unittest import mock

import pytest
from distributed import Client, LocalCluster

import pacviz
from pacviz.common.errors import InputError
from pacviz.experiments.recipes import TRAINER
from pacviz.runs.sweeps import run_sweep, runners
from pacviz.runs.sweeps.grid import read_grid
from pacviz.stages import requests
from tests.conftest import ROOT, SMALL
from tests.helpers import TINY_SETTINGS, close, computed, contents, listed, wait_until, write_rows

pytestmark = pytest.mark.slow

GRID = f"""
problem = "reaction"
seed = [0, 1]
width = 6
depth = 1
steps = 10
sigma = 1e-8
sizes = {{ {", ".join(f"{name} = {size}" for name, size in SMALL)} }}

[[grid]]
delta = [0.05, 0.01]

[[grid]]
seed = 0
observations = "rows.csv"
columns = "t=1,x=2,u=3"
delta = 0.1

[[grid]]
seed = 0
m_d = 999  # more than there are, so this run fails
"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "grid.toml").write_text(GRID)
    write_rows(tmp_path / "rows.csv", 40)
    return tmp_path / "grid.toml"


def sweep(grid, listener=lambda _: None, scheduler=None, overwrite=False):
    return run_sweep(grid, grid.parent / "out", scheduler, "cpu", listener, overwrite)


def table(grid, name, bound="capped"):
    with (grid.parent / "out" / name).open() as file:
        return [row for row in csv.DictReader(file) if row["bound"] == bound]


def check(grid, result):
    assert result["finished"] == 5
    (observed,) = (row for row in table(grid, "results.csv") if row["observations"] == "rows.csv")
    given = {
        "observations": grid.with_name("rows.csv"),
        "columns": "t=1,x=2,u=3",
        "delta": 0.1,
        "settings": TINY_SETTINGS,
    }
    report = pacviz.certify("reaction", **given)
    assert (float(observed["value"]), int(observed["trainer"])) == (report["bounds"]["capped"]["value"], TRAINER)
    for name in ("value", "test_risk", "says_nothing"):
        assert observed[f"weighted_{name}"] == str(report["sample_weighted"]["bounds"]["capped"][name])
    assert observed["m_d_used"] == str(report["m_d"])
    with (grid.parent / "out" / "claims.csv").open(encoding="utf-8") as file:
        claims = [row for row in csv.DictReader(file) if row["observations"] == "rows.csv"]
    assert [(row["sentence"], row["conditions"]) for row in claims] == [
        (claim["sentence"], " ".join(claim["conditions"])) for claim in report["claims"]
    ]
    assert len(result["failed"]) == 1 and "m_d must be from 2 to 300" in result["failed"][0]
    for bound in ("capped", "held_out"):
        values = [float(row["value"]) for row in table(grid, "results.csv", bound) if row["delta"] == "0.05"]
        summary = table(grid, "summary.csv", bound)[0]
        assert len(values) == int(summary["runs"]) == 2
        assert (float(summary["value_mean"]), float(summary["value_sd"])) == close(
            (statistics.mean(values), statistics.stdev(values))
        )
    assert sorted(listed()) == ["reaction", "reaction-2", "reaction-seed-1"]


@pytest.mark.trains
def test_a_sweep_shares_priors_survives_a_failure_and_resumes(grid):
    def interrupt(progress):
        if progress.stage == "Runs" and progress.done == 3:
            raise KeyboardInterrupt

    seen = []
    with computed() as stages:
        with pytest.raises(KeyboardInterrupt):
            sweep(grid, interrupt)
        check(grid, sweep(grid, seen.append))
    assert (seen[0].done, seen[0].total, stages.count("TrainPrior")) == (3, 6, 2)


def test_an_output_folder_of_format_1_resumes(grid):
    old = ROOT / "tests" / "reference" / "sweep-format1"
    shutil.copytree(old / "runs", grid.parent / "out" / "runs")
    grid.write_text((old / "grid.toml").read_text() + '[[grid]]\n[[grid]]\nproblem = "wave"\nm_d = 999\n')
    with computed() as stages:
        result = sweep(grid)
    assert (result["finished"], len(result["failed"]), stages) == (1, 1, [])
    (then,), (row,) = (old / "runs").iterdir(), table(grid, "results.csv")
    assert float(row["value"]) == json.loads(then.read_text())["bounds"]["capped"]["value"]
    assert row["weighted_value"] == row["trainer"] == ""


@pytest.mark.slow
def test_a_cluster_loses_nothing_to_a_killed_worker_and_needs_no_shared_disk(grid, tmp_path, monkeypatch):
    workers_cache, killed = tmp_path / "workers", []
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path,
    }
    environment = {"PACVIZ_CACHE": str(workers_cache), "PYTHONPATH": str(ROOT)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, env=environment, **options) as cluster,
        Client(cluster) as client,
    ):
        monkeypatch.setenv("PACVIZ_CACHE", str(tmp_path / "cache"))  # starting a worker also sets it here

        def kill_a_busy_worker():
            wait_until(lambda: any(client.processing().values()))
            busy = next(address for address, keys in client.processing().items() if keys)
            killed.append(next(nanny.pid for nanny in cluster.workers.values() if nanny.worker_address == busy))
            os.kill(killed[0], signal.SIGKILL)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        with computed() as here:
            result = sweep(grid, scheduler=cluster.scheduler_address)
        killer.join()
    check(grid, result)
    assert killed and not workers_cache.exists()
    assert here == []


@pytest.mark.slow
def test_a_cluster_with_no_workers_and_a_lost_scheduler_are_named(grid, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(runners, "CONNECT_SECONDS", 2)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, local_directory=tmp_path) as cluster:

        def stop_once_it_waits():
            wait_until(lambda: cluster.scheduler.tasks)
            cluster.close()

        (stopper := threading.Thread(target=stop_once_it_waits)).start()
        with pytest.raises(InputError, match="stopped answering"):
            sweep(grid, scheduler=cluster.scheduler_address)
        stopper.join()
    assert "has no workers" in caplog.text


@pytest.mark.trains
def test_a_worker_of_another_version_fails_the_run_and_nothing_is_trained_here(grid, tmp_path, monkeypatch):
    def on_older_worker(*task, on_worker=runners._on_worker):
        with mock.patch.object(requests.Calibrate, "version", 0):
            return on_worker(*task)

    grid.write_text(GRID.split("[[grid]]")[0].replace("[0, 1]", "0"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", local_directory=tmp_path, **options) as cluster:
        with monkeypatch.context() as patch:
            patch.setattr(runners, "_on_worker", on_older_worker)
            (failure,) = sweep(grid, scheduler=cluster.scheduler_address)["failed"]
        assert "another version of pacviz" in failure and listed() == {}
        grid.write_text(grid.read_text() + "delta = [0.05, 0.01]")  # the second finds the run that the first made
        assert sweep(grid, scheduler=cluster.scheduler_address)["finished"] == 2
    assert pacviz.certify(run="reaction")["devices"] == ["cpu"]


@pytest.mark.parametrize("whose", ["the user's", "another sweep's"])
def test_a_sweep_replaces_the_tables_of_another_only_when_told_to(grid, whose):
    results = grid.parent / "out" / "results.csv"
    if whose == "the user's":
        results.parent.mkdir()
        results.write_text("mine")
    else:
        (another := grid.with_name("another.toml")).write_text('problem = ["wave", "reaction"]')
        sweep(another)
    grid.write_text('problem = "wave"')
    before = contents(results.parent)
    with pytest.raises(InputError, match=r"results\.csv exists.*--overwrite"):
        sweep(grid)
    assert contents(results.parent) == before
    sweep(grid, overwrite=True)
    assert [row["problem"] for row in table(grid, "results.csv")] == ["wave"]


def test_a_sweep_keeps_its_folder_when_its_file_is_edited(grid):
    grid.write_text('problem = "wave"')
    sweep(grid)
    grid.write_text('problem = "wave"\ndelta = 0.01')
    sweep(grid)
    assert [row["delta"] for row in table(grid, "results.csv")] == ["0.01"]


def test_a_sweep_keeps_its_folder_when_its_file_is_moved(grid):
    grid.write_text('problem = "wave"')
    sweep(grid)
    moved = grid.rename(grid.with_name("moved.toml"))
    moved.write_text('problem = ["wave", "reaction"]')
    assert sweep(moved)["finished"] == 2


def test_a_sweep_leaves_other_files_in_its_folder_alone(grid):
    grid.write_text('problem = "wave"')
    grid.with_name("sweep.json").write_text("mine")
    before = contents(grid.parent)
    run_sweep(grid, grid.parent, None, "cpu", lambda _: None)
    assert contents(grid.parent).items() > before.items()


@pytest.fixture
def old_grid(tmp_path):
    """A sweep with observations, and one on a file that was then misread, as format 2 finished them."""
    return shutil.copytree(ROOT / "tests" / "reference" / "sweep-format2", tmp_path / "old") / "grid.toml"


@pytest.mark.trains
def test_a_problem_that_format_2_misread_is_trained_anew_and_takes_the_other_runs_along(old_grid):
    observed_then, misread_then = table(old_grid, "results.csv")
    with computed() as stages:
        sweep(old_grid)
    observed, read_anew = table(old_grid, "results.csv")
    assert observed["trainer"] == read_anew["trainer"] != observed_then["trainer"]
    assert observed["observations"] == "rod-few.csv"
    assert stages.count("TrainPrior") == 2 and read_anew["value"] != misread_then["value"]


@pytest.mark.trains
def test_an_unfinished_sweep_of_format_2_gets_one_new_network_and_leaves_the_stored_run(old_grid, cache):
    with zipfile.ZipFile(ROOT / "tests" / "compatibility" / "format2" / "store.zip") as archive:
        archive.extractall(cache)
    runs = listed().keys()
    then, _ = table(old_grid, "results.csv", "held_out")
    old_grid.write_text(old_grid.read_text().rpartition("[[grid]]")[0] + "delta = [0.05, 0.01]")
    with computed() as stages:
        sweep(old_grid)
    again, stricter = table(old_grid, "results.csv", "held_out")
    assert again["trainer"] == stricter["trainer"] != then["trainer"]
    assert float(stricter["value"]) > float(again["value"])
    assert stages.count("TrainPrior") == 1 and listed().keys() > runs


def test_a_sweep_of_format_2_that_was_stopped_in_its_first_run_resumes(grid):
    grid.write_text('problem = "wave"')
    (grid.parent / "out").mkdir()
    (grid.parent / "out" / "failed.txt").touch()  # all that it had written by then
    assert sweep(grid)["finished"] == 1


def test_an_output_folder_of_format_2_serves_its_file_however_that_is_edited(old_grid):
    old_grid.write_text('problem = "wave"')
    assert sweep(old_grid)["finished"] == 1


@pytest.mark.parametrize("damage", ["{", "{}", '{"seed": 0, "bounds": {"capped": 3}}', '{"bounds": {}}'])
def test_a_damaged_result_is_made_again(grid, damage):
    grid.write_text('problem = "wave"')
    whole = sweep(grid)
    (saved,) = (grid.parent / "out" / "runs").iterdir()
    saved.write_text(damage)
    assert sweep(grid) == whole


def test_a_table_that_cannot_be_replaced_loses_no_run(grid):
    grid.write_text('problem = "wave"')
    (grid.parent / "out" / "results.csv").mkdir(parents=True)
    with pytest.raises(InputError, match=r"results\.csv.*Close it"):
        sweep(grid)
    assert len(list((grid.parent / "out" / "runs").iterdir())) == 1


def test_the_examples_expand_to_the_papers_protocol():
    cells = read_grid(ROOT / "examples" / "sweep-paper.toml")
    assert len({cell.prior_group for cell in cells}) == 15
    assert {(cell.experiment.schedule, cell.settings.m_d) for cell in cells} == {("paper", m) for m in (2, 300, 30_000)}
    assert len(read_grid(ROOT / "examples" / "sweep-fast.toml")) == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = [1]", "Did you mean 'seed'"),
        ("seed = 1", "needs a problem"),
        ('problem = "wave"\ndelta = [0.1, 2]', "strictly between"),
        ('problem = "wave"\nobservations = "gone.csv"', "Cannot read"),
        ('problem = "wave"\nobservations = "rows.csv"\nfresh = true', "only one certificate"),
        ('problem = "wave"\ncolumns = "t=1,x=2,u=3"', "none was given"),
        ("problem = []", "empty list"),
        ('problem = "wave"\noptimise = "held_out"', "no posterior to optimise"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_runs(grid, text, message):
    grid.write_text(text)
    with pytest.raises(InputError, match=message):
        sweep(grid)
