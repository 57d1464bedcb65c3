import subprocess
import sys
import time

import psutil
import pytest

from pacviz import jobs
from pacviz.common.errors import InputError
from pacviz.pipeline import tasks
from pacviz.pipeline.run import Run
from pacviz.settings import Settings
from pacviz.store import Store
from tests.conftest import ROOT, TINY

ENDLESS = jobs.Task(experiment=TINY.replace(steps=1_000_000), settings=Settings())


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


@pytest.fixture(autouse=True)
def no_job_is_left():
    yield
    for job in jobs.active_jobs():
        job.cancel()


def test_visitors_share_a_job_and_cancel_ends_its_process():
    job = jobs.submit(ENDLESS, Store())
    assert jobs.submit(ENDLESS.replace(settings=Settings(delta=0.1)), Store()) is job is jobs.find(ENDLESS)
    wait_until(lambda: job.training)
    job.cancel()
    wait_until(lambda: job.process.returncode is not None)
    assert job.state == "cancelled"


def test_a_killed_worker_loses_no_finished_stage_even_with_no_disk(tmp_path):
    (tmp_path / "file").touch()
    store, task = Store(tmp_path / "file" / "cache"), jobs.Task(experiment=TINY, settings=Settings())
    job = jobs.submit(task, store)
    wait_until(lambda: store.keys("prior"))
    job.process.kill()
    wait_until(lambda: not job.active)
    assert job.state == "failed" and "Finished stages are kept" in job.error

    job = jobs.submit(task, store)
    wait_until(lambda: not job.active)
    assert (job.state, job.training) == ("finished", None)  # the prior was not trained again
    assert [step() for step in tasks.exploration(Run(TINY, store), Settings())]  # a read-only run finds everything


def test_the_worker_dies_with_the_app():
    script = (
        "import sys, time; from pacviz import jobs, store\n"
        "job = jobs.submit(jobs.Task.model_validate_json(sys.argv[1]), store.Store())\n"
        "while not job.training: time.sleep(0.05)\n"
        "print(job.process.pid, flush=True); time.sleep(100)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, ENDLESS.model_dump_json()], stdout=subprocess.PIPE, cwd=ROOT
    ) as app:
        worker = psutil.Process(int(app.stdout.readline()))
        app.kill()

    def gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(gone, 20)


def test_a_classroom_refuses_jobs(monkeypatch):
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    with pytest.raises(InputError, match="classroom"):
        jobs.submit(ENDLESS, Store())
    assert jobs.active_jobs() == []
