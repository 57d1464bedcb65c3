import csv
import os
import signal
import statistics
import threading

import pytest
from distributed import Client, LocalCluster

from pacviz.common.errors import InputError
from pacviz.pipeline.stages import Stages
from pacviz.store import Store
from pacviz.sweep import run_sweep
from pacviz.sweep.grid import read_grid
from tests.conftest import ROOT, SMALL
from tests.test_jobs import wait_until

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
m_d = 999  # more than there are, so this run fails
"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "grid.toml").write_text(GRID)
    return tmp_path / "grid.toml"


def sweep(grid, listener=lambda _: None, scheduler=None):
    return run_sweep(grid, grid.parent / "out", scheduler, "cpu", listener)


def table(grid, name):
    with (grid.parent / "out" / name).open() as file:
        return [row for row in csv.DictReader(file) if row["bound"] == "capped"]


def check(grid, result):
    assert result["finished"] == 4
    assert len(result["failed"]) == 1 and "m_d must be from 2 to 300" in result["failed"][0]
    values = [float(row["value"]) for row in table(grid, "results.csv") if row["delta"] == "0.05"]
    summary = table(grid, "summary.csv")[0]
    assert len(values) == int(summary["runs"]) == 2
    assert (float(summary["value_mean"]), float(summary["value_sd"])) == pytest.approx(
        (statistics.mean(values), statistics.stdev(values))
    )


@pytest.mark.trains
def test_a_sweep_shares_priors_survives_a_failure_and_resumes(grid, monkeypatch):
    trained, prior = [], Stages.prior
    monkeypatch.setattr(Stages, "prior", lambda self, key: trained.append(self.seed) or prior(self, key))

    def interrupt(progress):
        if progress.stage == "Runs" and progress.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(grid, interrupt)
    seen = []
    check(grid, sweep(grid, seen.append))
    assert (seen[0].done, seen[0].total, trained) == (3, 5, [0, 1])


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
        result = sweep(grid, scheduler=cluster.scheduler_address)
        killer.join()
    check(grid, result)
    assert killed and not workers_cache.exists()
    assert len(Store().keys("prior")) == 2


def test_the_examples_expand_to_the_papers_protocol():
    cells = read_grid(ROOT / "examples" / "sweep-paper.toml")
    assert len({cell.family for cell in cells}) == 15
    assert {(cell.experiment.schedule, cell.settings.m_d) for cell in cells} == {("paper", m) for m in (2, 300, 30_000)}
    assert len(read_grid(ROOT / "examples" / "sweep-fast.toml")) == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds = [1]", "Did you mean 'seed'"),
        ("seed = 1", "needs a problem"),
        ('problem = "wave"\ndelta = [0.1, 2]', "strictly between"),
        ("problem = []", "empty list"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_runs(grid, text, message):
    grid.write_text(text)
    with pytest.raises(InputError, match=message):
        sweep(grid)
