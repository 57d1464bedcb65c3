"""The process that trains for the app: one task on standard input, then JSON lines on standard output.

It exits as soon as its standard input closes, so it cannot outlive the app.
"""

import contextlib
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError
from pacviz.runs import gradient_survey, tasks
from pacviz.runs.executor import load_stages
from pacviz.runs.jobs import Task
from pacviz.runs.startup import workspace_at


def _exit_with_parent() -> None:
    # The descriptor, not sys.stdin: a daemon thread that holds its lock would abort a normal exit.
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(1)


def main() -> None:
    with contextlib.suppress(AttributeError, OSError):  # Windows has no nice
        os.nice(10)
    # Before there is a task, so that a spare worker is ready. And on Windows a blocked read of stdin would stall it.
    with contextlib.suppress(InputError):  # the executor says again that torch is missing
        load_stages()
    if not (line := sys.stdin.readline()):
        return
    order = json.loads(line)
    task, workspace = Task.model_validate(order["task"]), workspace_at(*map(Path, order["folders"]))
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    def send(**message: Any) -> None:
        print(json.dumps({"pacviz": message}), flush=True)

    try:
        opened = workspace.open(task.run_id)
        with_device = opened.executor.with_device
        work = gradient_survey.survey if task.survey else tasks.explore
        work(opened, task.settings, "auto", lambda progress: send(progress=with_device(progress).model_dump()))
    except InputError as error:
        send(error=str(error))
    except Exception as error:  # a traceback's last line need not be its cause: CUDA's is advice on debugging
        send(error=f"The work failed. Finished stages are kept. {type(error).__name__}: {str(error)[:400]}")
    else:
        send(finished=True)


if __name__ == "__main__":
    main()
