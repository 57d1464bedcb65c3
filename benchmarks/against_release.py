"""A cold run and a slider move, here and in another checkout: python benchmarks/against_release.py CHECKOUT [PART …]

The two take turns, so that both meet the same machine. The parts are `cold` and `sliders`.
"""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from classroom import PAGES, Visitor, cpu_seconds, serving
from common import ROOT, show

from pacviz.settings import Experiment

PROBLEMS = ["wave", "reaction", "convection", ROOT / "benchmarks" / "problems" / "fisher.toml"]
SEED = 1  # which is not bundled
MOVES = 60


def cold_seconds(checkout: Path, problem: str | Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "pacviz", "certify", str(problem), "--seed", str(SEED), "--json"]
        environment, start = os.environ | {"PACVIZ_CACHE": cache, "PACVIZ_DATA": f"{cache}/data"}, time.perf_counter()
        subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=True)
        return time.perf_counter() - start


def cold(other: Path) -> None:
    rows = []
    for problem in PROBLEMS:
        there, here = (cold_seconds(checkout, problem) for checkout in (other, ROOT))
        rows.append([Path(problem).stem, f"{there:.1f} s", f"{here:.1f} s", f"{here / there:.2f}"])
    show("A cold certify", ["Problem", "There", "Here", "Ratio"], rows)


async def cost_of_moves(visitor: Visitor, port: int, server: psutil.Process) -> float:
    """The server's processor time a move, in ms."""
    async with visitor.visit(port) as connection:
        before = cpu_seconds(server)
        for _ in range(MOVES):
            await visitor.move(port, connection)
        return 1e3 * (cpu_seconds(server) - before) / MOVES


def sliders(other: Path) -> None:
    rows = []
    with serving(other) as first, serving() as second:
        for server in (first, second):  # each reads the run from its disk once
            asyncio.run(cost_of_moves(Visitor("bounds", Experiment(), random.Random(0)), *server))
        for page in PAGES:
            visitors = [Visitor(page, Experiment(), random.Random(page)) for _ in range(2)]
            there, here = (asyncio.run(cost_of_moves(v, *s)) for v, s in zip(visitors, (first, second), strict=True))
            wrong = visitors[1].wrong_answers()
            rows.append([page, f"{there:.1f} ms", f"{here:.1f} ms", f"{here / there:.2f}", str(wrong)])
    show("The server's processor time for a slider move", ["Page", "There", "Here", "Ratio", "Wrong"], rows)


if __name__ == "__main__":
    for name in sys.argv[2:] or ["cold", "sliders"]:
        {"cold": cold, "sliders": sliders}[name](Path(sys.argv[1]).absolute())
