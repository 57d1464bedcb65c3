import subprocess
import sys

import psutil
import pytest

from pacviz.common.errors import InputError
from pacviz.runs import jobs, listing, tasks
from pacviz.runs.jobs import warm_up
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import ROOT, TINY, reading
from tests.helpers import wait_until

ENDLESS = TINY.replace(steps=1_000_000)


def task_for(experiment, workspace):
    return jobs.Task(run_id=reading(experiment, workspace=workspace).save().run.id, settings=Settings())


@pytest.fixture(autouse=True)
def no_job_is_left():
    yield
    for job in jobs.active_jobs():
        job.cancel()


@pytest.mark.slow
def test_visitors_share_a_job_and_cancel_ends_its_process():
    task = task_for(ENDLESS, workspace := open_workspace())
    job, (run,) = jobs.submit(task, workspace), workspace.library.own()
    assert jobs.submit(task.replace(settings=Settings(delta=0.1)), workspace) is job is jobs.find(task)
    wait_until(lambda: job.training)
    assert listing.status(workspace, run) == "training"
    with pytest.raises(InputError, match="Stop that first"):
        workspace.delete(run)
    job.cancel()
    wait_until(lambda: job.process.returncode is not None)
    assert (job.state, listing.status(workspace, run)) == ("cancelled", "interrupted")


@pytest.mark.slow
def test_a_killed_worker_loses_no_finished_stage():
    task = task_for(TINY, workspace := open_workspace())
    job = jobs.submit(task, workspace)
    wait_until(lambda: "prior" in workspace.library.file(task.run_id).members)
    job.process.kill()
    wait_until(lambda: not job.active)
    assert job.state == "failed" and "Finished stages are kept" in job.error

    job = jobs.submit(task, workspace)
    wait_until(lambda: not job.active)
    assert (job.state, job.training) == ("finished", None)  # the prior was not trained again
    for path in workspace.cache.entries():
        path.unlink()
    records = workspace.open(task.run_id).records
    assert [step() for step in tasks.exploration(records, Settings())]  # the run's own file has everything


# It finds the first screen ready, and then measures until the test lets it finish.
STAND_IN = """
import json, pathlib, sys, time
order = json.loads(input())
def reach(name):
    while not pathlib.Path(sys.argv[1], f"{order['task']['run_id']}-{name}").exists():
        time.sleep(0.01)
print(json.dumps({"pacviz": {"progress": {"stage": "Training"}}}), flush=True)
reach("trained")
print(json.dumps({"pacviz": {"progress": {"stage": "Measuring", "usable": True}}}), flush=True)
reach("measured")
print(json.dumps({"pacviz": {"finished": True}}), flush=True)
"""


@pytest.mark.parametrize("arrives", ["while the first trains", "while it measures"])
def test_a_new_job_goes_before_measuring_which_then_goes_on(monkeypatch, tmp_path, arrives):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    monkeypatch.setattr(jobs, "_spawn", lambda: subprocess.Popen([sys.executable, "-c", STAND_IN, tmp_path], **pipes))
    workspace = open_workspace()

    def let(job, step):
        (tmp_path / f"{job.task.run_id}-{step}").touch()

    old = jobs.submit(task_for(TINY, workspace), workspace)
    wait_until(lambda: old.progress.stage == "Training")
    if arrives == "while it measures":
        let(old, "trained")
        wait_until(lambda: old.in_background)
    new = jobs.submit(task_for(ENDLESS, workspace), workspace)
    if arrives == "while the first trains":
        assert (old.state, new.state) == ("running", "waiting")
        let(old, "trained")
    wait_until(lambda: new.progress.stage == "Training", 20)
    assert (old.state, old.in_background) == ("waiting", True)
    for job, step in ((new, "trained"), (new, "measured"), (old, "measured")):
        let(job, step)
    wait_until(lambda: not jobs.active_jobs(), 20)
    assert (old.state, old.error, new.state) == ("finished", "", "finished")


def test_the_app_hears_the_workers_device_and_the_cause_of_its_failure(monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, stat; from pacviz.stages import compute, requests\n"
        "def fail(*_):\n"
        "    assert not stat.S_ISFIFO(os.fstat(0).st_mode), 'descriptor 0 is still the pipe'\n"
        "    raise RuntimeError('the cause\\nadvice on debugging')\n"
        "compute.STAGES[requests.Calibrate] = fail"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PACVIZ_DEVICE", "cpu")
    job = jobs.submit(task_for(TINY, workspace := open_workspace()), workspace)
    wait_until(lambda: not job.active)
    assert (job.state, job.progress.device) == ("failed", "the CPU")
    assert "RuntimeError: the cause" in job.error


@pytest.mark.slow
def test_the_worker_dies_with_the_app():
    script = (
        "import sys, time; from pacviz.runs import jobs, startup\n"
        "job = jobs.submit(jobs.Task.model_validate_json(sys.argv[1]), startup.open_workspace())\n"
        "while job.active and not job.training: time.sleep(0.05)\n"
        "print(job.training and job.process.pid, flush=True); time.sleep(100)"
    )
    task = task_for(ENDLESS, open_workspace()).model_dump_json()
    with subprocess.Popen([sys.executable, "-c", script, task], stdout=subprocess.PIPE, cwd=ROOT) as app:
        worker = psutil.Process(int(app.stdout.readline()))
        app.kill()

    def gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(gone, 20)


@pytest.mark.slow
@pytest.mark.trains
@pytest.mark.parametrize("dies", [False, True])
def test_a_job_takes_the_spare_worker_unless_that_has_died(monkeypatch, dies):
    monkeypatch.setattr(jobs, "_SPARE", [])
    warm_up()
    warm_up()
    (waiting,) = jobs._SPARE
    if dies:
        waiting.kill()
        waiting.communicate()
    with jobs._take_worker() as taken:
        assert (taken is waiting, jobs._SPARE) == (not dies, [])
        assert (taken.communicate()[0], taken.returncode) == ("", 0)  # with no task, it leaves quietly
