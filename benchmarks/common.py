"""Shared by the benchmarks: cold runs of the command, and Markdown output."""

import json
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacviz.report.tables import Table, as_markdown

ROOT = Path(__file__).parents[1]
_WITHOUT_BUNDLE = "from pacviz import cli, store; store.BUNDLED = None; cli.main()"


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
        env={**os.environ, "PACVIZ_CACHE": str(cache)},
    )
    assert process.stdout
    output = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return Timed(json.loads(output), time.perf_counter() - start, usage.ru_maxrss / 1024)


def show(title: str, headings: list[str], rows: list[list[str]]) -> None:
    print(
        f"\n{title} ({os.cpu_count()} cores, {platform.machine()})\n\n{as_markdown(Table(headings, rows))}", flush=True
    )
