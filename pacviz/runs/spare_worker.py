"""A worker that is started before it is needed, since importing torch takes longer than a small network's training."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

_GUARD = threading.Lock()
_waiting: list[subprocess.Popen[str]] = []  # at most one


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


def start() -> None:
    """Start a spare worker, unless one is waiting."""
    with _GUARD, contextlib.suppress(OSError):  # the job that needs it will say why
        if not _waiting or _waiting[0].poll() is not None:
            _waiting[:] = [_spawn()]


def take() -> subprocess.Popen[str]:
    """The spare worker if it is alive, or else a new one."""
    with _GUARD:
        process = _waiting.pop() if _waiting else None
    return process if process and process.poll() is None else _spawn()
