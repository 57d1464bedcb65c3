"""The process that trains for the app. It reads one task from standard input, and reports in JSON lines.

It exits as soon as the app closes that pipe, so it cannot outlive the app.
"""

import contextlib
import json
import os
import threading
from pathlib import Path
from typing import Any, BinaryIO

from pacviz.common.errors import InputError
from pacviz.runs import tasks
from pacviz.runs.executor import load_stages
from pacviz.runs.jobs import Task
from pacviz.runs.startup import workspace_at


def _take_pipe() -> BinaryIO:
    """Move the app's pipe off descriptor 0.

    On Windows, a library that is loading asks about standard input, and hangs while another thread is reading it.
    The pipe has no buffer, since a daemon thread that held a buffer's lock would abort a normal exit.
    """
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _exit_when_closed(pipe: BinaryIO) -> None:
    pipe.read()
    os._exit(1)


def _send(**message: Any) -> None:
    """The outer key tells a message from whatever a library prints."""
    print(json.dumps({"pacviz": message}), flush=True)


def _work(order: dict[str, Any]) -> None:
    task = Task.model_validate(order["task"])
    opened = workspace_at(Path(order["data"]), Path(order["cache"])).open(task.run_id)
    work = {"explore": tasks.explore, "train": tasks.train, "survey": tasks.survey, "prove": tasks.prove}[task.work]
    with_device = opened.executor.with_device
    work(opened, task.settings, "auto", lambda progress: _send(progress=with_device(progress).model_dump()))


def main() -> None:
    pipe = _take_pipe()
    with contextlib.suppress(AttributeError, OSError):  # Windows has no nice
        os.nice(10)
    with contextlib.suppress(InputError):  # the executor says again that torch is missing
        load_stages()  # before there is a task, so that a spare worker is ready
    line = pipe.readline()
    if not line:
        return
    threading.Thread(target=_exit_when_closed, args=(pipe,), daemon=True).start()
    try:
        _work(json.loads(line))
    except InputError as error:
        _send(error=str(error))
    except Exception as error:  # a traceback's last line need not be its cause: CUDA's is advice on debugging
        _send(error=f"The work failed. Finished stages are kept. {type(error).__name__}: {str(error)[:400]}")
    else:
        _send(finished=True)


if __name__ == "__main__":
    main()
