"""Jobs: work on a run that the app hands to a worker process, one at a time.

A new job goes before any measuring in the background, which is stopped and later goes on from its finished stages.
The registry is this module's, so every tab and every reload sees the same jobs.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal

from pacviz.common.keys import make_key
from pacviz.common.model import Model
from pacviz.runs.workspace import Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Progress

State = Literal["waiting", "running", "finished", "cancelled", "failed"]

_ONE_AT_A_TIME = threading.Lock()  # a worker uses every core
_GUARD = threading.Condition()  # of the two collections below, and of each job's state; notified when a job ends
_JOBS: dict[str, "Job"] = {}
_SPARE: list[subprocess.Popen[str]] = []  # at most one worker, which waits for a task


def _spawn() -> subprocess.Popen[str]:
    # The app may run from a checkout that is not installed, so the worker is told where the package is.
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "pacviz.runs.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PYTHONPATH": path},
    )


def _take_worker() -> subprocess.Popen[str]:
    spare = _SPARE.pop() if _SPARE else None
    return spare if spare and spare.poll() is None else _spawn()


class Task(Model):
    """What a worker is asked to do. By default it measures all of a run, or certifies settings that are `fresh`."""

    run_id: str
    settings: Settings
    work: Literal["explore", "train", "survey", "prove"] = "explore"  # a function of `tasks`

    @property
    def key(self) -> str:
        """Sliders do not change what `explore` computes in the end, so they do not make another job."""
        depends_on_sliders = self.settings.fresh or self.work == "prove"  # m_d moves any unknowns
        return make_key("job", self.run_id, self.work, self.settings.model_dump() if depends_on_sliders else None)


class Job:
    """A task with its state and progress, which a thread keeps up to date from the worker's messages."""

    def __init__(self, task: Task, workspace: Workspace) -> None:
        self.task = task
        self.workspace = workspace
        self.stored = workspace.open(task.run_id).run
        self.state: State = "waiting"
        self.progress = Progress(stage="Starting")
        self.training: Progress | None = None  # the last report that had losses and a picture
        self.error = ""
        self.process: subprocess.Popen[str] | None = None

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def in_background(self) -> bool:
        """Whether the pages can show its run already, so that nobody is waiting for the rest."""
        return self.progress.usable

    def _must_give_way(self) -> bool:
        return self.active and self.in_background and not all(job.in_background for job in active_jobs())

    def _stop(self, state: State) -> None:
        self.state = state
        if self.process:
            self.process.kill()

    def give_way(self) -> None:
        """Go back to waiting, if this job is measuring in the background while a new one waits."""
        with _GUARD:
            if self.state == "running" and self._must_give_way():
                self._stop("waiting")

    def cancel(self) -> None:
        """Stop the job. Finished stages are kept, and a prior resumes from its checkpoint."""
        with _GUARD:
            if self.active:
                self._stop("cancelled")
                _GUARD.notify_all()

    def _follow(self, process: subprocess.Popen[str]) -> bool:
        """Give the worker its task, and relay its messages until it exits. Returns whether it finished."""
        assert process.stdin and process.stdout
        folders = {"data": str(self.workspace.folder), "cache": str(self.workspace.cache.folder)}
        print(json.dumps({"task": self.task.model_dump(), **folders}), file=process.stdin, flush=True)
        finished = False
        last_other_line = ""
        for line in process.stdout:
            try:
                message = json.loads(line)["pacviz"]
            except (ValueError, KeyError, TypeError):
                last_other_line = line.strip()[:300]
                continue
            if "progress" in message:
                progress = Progress.model_validate(message["progress"])
                if progress.usable or not self.in_background:  # a job that goes on passes its first steps again
                    self.progress = progress
                if progress.curve:
                    self.training = progress
                self.give_way()
            self.error = message.get("error", "")
            finished = message.get("finished", False)
        if not (finished or self.error):
            code = process.wait()
            self.error = f"The worker stopped with exit code {code}. Finished stages are kept. {last_other_line}"
        return finished

    def _take_turn(self) -> None:
        finished = False
        try:
            with _GUARD:
                if not self.active or self._must_give_way():  # either may have come about while it waited
                    return
                self.state = "running"
                self.error = ""
                self.process = _take_worker()
            with self.process:
                finished = self._follow(self.process)
        except OSError as error:
            self.error = f"The worker could not be run: {error.strerror}."
        finally:
            with _GUARD:
                if self.state == "running":
                    self.state = "finished" if finished else "failed"
                _GUARD.notify_all()

    def run(self) -> None:
        """Wait for any other job, and then do this one. It waits again each time that it gives way."""
        while self.active:
            with _GUARD:
                _GUARD.wait_for(lambda: not self._must_give_way())
            with _ONE_AT_A_TIME:
                self._take_turn()


def find(task: Task) -> Job | None:
    """The latest job for this task, even if it has ended."""
    return _JOBS.get(task.key)


def for_run(run_id: str) -> list[Job]:
    """The latest job for each task on this run."""
    return [job for job in list(_JOBS.values()) if job.task.run_id == run_id]


def active_jobs() -> list[Job]:
    """The jobs that are waiting or running."""
    return [job for job in list(_JOBS.values()) if job.active]


def warm_up() -> None:
    """Start a worker before it is needed, since importing torch takes longer than training a small network."""
    with _GUARD, contextlib.suppress(OSError):  # the job that needs it will say why
        if all(job.in_background for job in active_jobs()) and not any(spare.poll() is None for spare in _SPARE):
            _SPARE[:] = [_spawn()]


def submit(task: Task, workspace: Workspace) -> Job:
    """Start the task, or join whoever has started it already."""
    with _GUARD:
        job = find(task)
        if not (job and job.active):
            job = Job(task, workspace)
            _JOBS[task.key] = job
            for other in active_jobs():
                other.give_way()
            threading.Thread(target=job.run, daemon=True).start()
        return job
