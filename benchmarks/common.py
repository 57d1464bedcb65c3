"""Shared by the benchmarks: timed runs of the command, the bundled runs, and Markdown output."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacviz.certificate.records import Records
from pacviz.report.tables import Table, as_markdown
from pacviz.runs.workspace import Workspace
from pacviz.settings import Experiment, Settings

ROOT = Path(__file__).parents[1]
_WITHOUT_BUNDLE = "from pacviz import cli; from pacviz.runs import workspace; workspace.BUNDLED = None"


@dataclass(frozen=True)
class Timed:
    """What a command printed as JSON, its times from start to exit, and its peak memory."""

    report: dict[str, Any]
    seconds: float
    processor_seconds: float
    megabytes: float


def command(cache: Path | str, *arguments: object, checkout: Path = ROOT, prelude: str = "") -> Timed:
    """Runs `pacviz ARGUMENTS --json` in a new process that ignores the bundled runs, and keeps its files in `cache`.

    Args:
        checkout: The folder whose pacviz is run.
        prelude: Python to run first.
    """
    launch = [sys.executable, "-c", f"{_WITHOUT_BUNDLE}\n{prelude}\ncli.main()", *map(str, arguments), "--json"]
    environment = os.environ | {"PACVIZ_CACHE": str(cache), "PACVIZ_DATA": str(Path(cache, "data"))}
    start = time.perf_counter()
    process = subprocess.Popen(launch, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment, cwd=checkout)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)  # unlike Popen.wait, this gives the process's own peak memory
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), ["pacviz", *map(str, arguments)])
    return Timed(
        json.loads(output), time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )


def bundled(experiment: Experiment) -> Records:
    """The records of a run that ships with pacviz, whatever runs the user has."""
    with tempfile.TemporaryDirectory() as empty:
        workspace = Workspace(Path(empty, "data"), Path(empty))
    return workspace.find(workspace.setup(experiment), Settings()).records


def show(title: str, headings: list[str], rows: list[list[str]]) -> None:
    """Prints a Markdown table under its title and the kind of machine."""
    print(f"\n{title} ({os.cpu_count()} cores, {platform.machine()})\n")
    print(as_markdown(Table(headings, rows)), flush=True)
