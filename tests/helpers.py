"""Shared by the tests of the core."""

import contextlib
import errno
import io
import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

from pacviz import cli
from pacviz.experiments.observations import Observations
from pacviz.problems.reader import problem_source
from pacviz.runs import tasks
from pacviz.runs.executor import Executor
from pacviz.runs.workspace import Workspace
from pacviz.settings import Settings
from tests.conftest import TINY, reading

REACTION = problem_source("reaction")
SIGMA = 1e-8  # low on the ladder, so that few probes are needed
BASE = Settings(sigma=SIGMA)
FRESH = BASE.replace(fresh=True)
TINY_SETTINGS = TINY.model_dump(include={"width", "depth", "steps", "sizes"}) | {"sigma": SIGMA}


def close(expected, rel=1e-9):
    """Without pytest's absolute tolerance of 1e-12, which is more than many of our bounds."""
    return pytest.approx(expected, rel=rel, abs=0)


def workspace_in(folder):
    return Workspace(folder / "data", folder)


def certify(experiment=TINY, settings=BASE, rows=None, workspace=None, listener=lambda _: None):
    return tasks.certify(reading(experiment, rows, settings, workspace), settings, "cpu", listener, lambda _: True)


def random_rows(count):
    return np.random.default_rng(0).random((count, 3))


def observed(count):
    return Observations.of("rows.csv", random_rows(count), [])


def write_rows(path, count):
    np.savetxt(path, random_rows(count), "%.17g", ",", header="x,t,u", comments="")
    return path


def values(report):
    return {name: bound["value"] for name, bound in report["bounds"].items()}


@contextlib.contextmanager
def computed():
    """A list that gains the name of each request that is computed."""
    names, compute = [], Executor._compute

    def spy(self, request):
        if self._listener:
            names.append(type(request).__name__)
        return compute(self, request)

    with mock.patch.object(Executor, "_compute", spy):
        yield names


@contextlib.contextmanager
def refusing_writes(folder, code=errno.ENOSPC):
    """As a full disk does, this lets a file be made and then fails. Permissions would not stop root."""
    real = Path.open

    def opened(path, mode="r", *arguments, **options):
        if "w" in mode and path.is_relative_to(folder):
            path.touch()
            raise OSError(code, os.strerror(code), str(path))
        return real(path, mode, *arguments, **options)

    with mock.patch.object(Path, "open", opened):
        yield


def contents(folder):
    """Every file but the locks."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != ".lock" and path.parent.name != "locks"}


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def command(*arguments):
    """`pacviz …`, in this process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.multiple(sys, argv=["pacviz", *map(str, arguments)], stdout=out, stderr=err),
        pytest.raises(SystemExit) as exit_,
    ):
        cli.main()
    return Done(exit_.value.code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def listed():
    return {run["name"]: run for run in command("runs", "--json").json["runs"]}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
