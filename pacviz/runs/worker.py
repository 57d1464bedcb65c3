"""The process that trains for the app: one task on standard input, then JSON lines on standard output.

It exits as soon as its standard input closes, so it cannot outlive the app.
"""

import base64
import contextlib
import json
import os
import sys
import threading
from typing import Any

from pacviz.common.errors import InputError
from pacviz.jobs import Task
from pacviz.pipeline import tasks
from pacviz.pipeline.progress import Progress
from pacviz.pipeline.run import Run
from pacviz.store import Store


def _exit_with_parent() -> None:
    # The descriptor, not sys.stdin: a daemon thread that holds its lock would abort a normal exit.
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(1)


def main() -> None:
    order = json.loads(sys.stdin.readline())
    task, store = Task.model_validate(order["task"]), Store()
    store.unsaved = {key: base64.b64decode(text) for key, text in order["unsaved"].items()}
    with contextlib.suppress(AttributeError, OSError):  # Windows has no nice
        os.nice(10)
    if os.name == "nt":  # there, a blocked read of stdin stalls the loading of extension modules
        import pacviz.pipeline.stages  # noqa: F401
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    handed_over = set(store.unsaved)

    def send(**message: Any) -> None:
        # What the disk refused goes to the app, which keeps it in memory.
        new = {key: base64.b64encode(store.unsaved[key]).decode() for key in store.unsaved.keys() - handed_over}
        handed_over.update(new)
        print(json.dumps({"unsaved": new, **message}), flush=True)

    def listener(progress: Progress) -> None:
        send(progress=progress.model_dump())

    try:
        tasks.explore(Run(task.experiment, store), task.settings, "auto", listener)
    except InputError as error:
        send(error=str(error))
    else:
        send(finished=True)


if __name__ == "__main__":
    main()
