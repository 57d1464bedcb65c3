"""Training in a worker process. The registry is a module, so every tab and every reload sees the same jobs."""

import json
import subprocess
import threading
from collections import deque
from typing import Literal

from pacviz.common.keys import make_key
from pacviz.common.model import Model
from pacviz.runs import spare_worker
from pacviz.runs.workspace import Workspace
from pacviz.settings import Settings
from pacviz.stages.progress import Progress

State = Literal["waiting", "running", "finished", "cancelled", "failed"]


class Task(Model):
    run_id: str
    settings: Settings
    survey: bool = False  # only probe in further directions

    @property
    def key(self) -> str:
        """Sliders do not change what `explore` computes in the end, so they do not make another job."""
        return make_key("job", self.run_id, self.survey, self.settings.model_dump() if self.settings.fresh else None)


class Job:
    def __init__(self, task: Task, workspace: Workspace) -> None:
        self.task, self.workspace = task, workspace
        self.stored = workspace.open(task.run_id).run
        self.state: State = "waiting"
        self.progress = Progress(stage="Starting")
        self.training: Progress | None = None  # the last report that had losses and a picture
        self.error = ""
        self.process: subprocess.Popen[str] | None = None
        self._guard = threading.Lock()

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def cancel(self) -> None:
        """Finished stages are kept, and a prior resumes from its checkpoint."""
        with self._guard:
            if self.active:
                self.state = "cancelled"
                if self.process:
                    self.process.kill()

    def _launch(self) -> subprocess.Popen[str] | None:
        with self._guard:
            if self.active:
                self.state = "running"
                self.process = spare_worker.take()
        return self.process

    def _follow(self, process: subprocess.Popen[str]) -> bool:
        """Relay the worker's messages until it exits. True if it finished."""
        assert process.stdin and process.stdout
        folders = [str(self.workspace.folder), str(self.workspace.cache.folder)]
        order = {"task": self.task.model_dump(), "folders": folders}
        print(json.dumps(order), file=process.stdin, flush=True)
        finished, chatter = False, deque[str](maxlen=1)
        for line in process.stdout:
            try:
                message = json.loads(line)["pacviz"]
            except (ValueError, KeyError, TypeError):
                chatter.append(line.strip()[:300])
                continue
            if "progress" in message:
                self.progress = Progress.model_validate(message["progress"])
                self.training = self.progress if self.progress.curve else self.training
            self.error, finished = message.get("error", ""), message.get("finished", False)
        if not (finished or self.error):
            self.error = (
                f"The worker stopped with exit code {process.wait()}. Finished stages are kept. {''.join(chatter)}"
            )
        return finished

    def run(self) -> None:
        finished = False
        with _ONE_AT_A_TIME:
            try:
                if process := self._launch():
                    with process:
                        finished = self._follow(process)
            except OSError as error:
                self.error = f"The worker could not be run: {error.strerror}."
            finally:
                with self._guard:
                    if self.active:
                        self.state = "finished" if finished else "failed"


_ONE_AT_A_TIME = threading.Lock()  # a worker uses every core
_REGISTRY_GUARD = threading.Lock()
_JOBS: dict[str, Job] = {}


def find(task: Task) -> Job | None:
    return _JOBS.get(task.key)


def for_run(run_id: str) -> list[Job]:
    return [job for job in list(_JOBS.values()) if job.task.run_id == run_id]


def active_jobs() -> list[Job]:
    return [job for job in list(_JOBS.values()) if job.active]


def warm_up() -> None:
    if not active_jobs():  # which would lose a core to it
        spare_worker.start()


def submit(task: Task, workspace: Workspace) -> Job:
    """Start the task, or join whoever has started it already."""
    with _REGISTRY_GUARD:
        job = find(task)
        if not (job and job.active):
            job = _JOBS[task.key] = Job(task, workspace)
            threading.Thread(target=job.run, daemon=True).start()
        return job
