"""Shared by the benchmarks: cold runs of the command, the bundled runs, and Markdown output."""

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
_WITHOUT_BUNDLE = "from pacviz import cli; from pacviz.runs import workspace; workspace.BUNDLED = None; cli.main()"


@dataclass(frozen=True)
class Timed:
    report: dict[str, Any]
    seconds: float
    megabytes: float


def command(cache: Path | str, *arguments: object) -> Timed:
    """One `pacviz … --json` in a new process that ignores the bundled runs, timed from start to exit."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", _WITHOUT_BUNDLE, *map(str, arguments), "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PACVIZ_CACHE": str(cache), "PACVIZ_DATA": str(Path(cache, "data"))},
    )
    assert process.stdout
    output = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return Timed(json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1024)


def bundled(experiment: Experiment) -> Records:
    """From the package alone, whatever runs the user has."""
    with tempfile.TemporaryDirectory() as empty:
        workspace = Workspace(Path(empty, "data"), Path(empty))
    return workspace.find(workspace.setup(experiment), Settings()).records


def show(title: str, headings: list[str], rows: list[list[str]]) -> None:
    print(
        f"\n{title} ({os.cpu_count()} cores, {platform.machine()})\n\n{as_markdown(Table(headings, rows))}", flush=True
    )
