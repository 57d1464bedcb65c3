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

import numpy as np
from classroom import PAGES, Visitor, load, serving
from common import ROOT, show

from pacviz.settings import Experiment

PROBLEMS = ["wave", "reaction", "convection", ROOT / "benchmarks" / "problems" / "fisher.toml"]
SEED = 1  # which is not bundled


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


def sliders(other: Path) -> None:
    rows = []
    with serving(other) as first, serving() as second:
        for page in PAGES:
            seconds: list[list[float]] = [[], []]
            for turn in range(4):
                for (port, server), found in zip((first, second), seconds, strict=True):
                    visitor = Visitor(page, Experiment(), random.Random(turn))
                    asyncio.run(load([visitor], port, server, 0.1, 2))
                    found += [move[0] for move in visitor.moves]
            there, here = (1e3 * np.median(found) for found in seconds)
            rows.append([page, f"{there:.0f} ms", f"{here:.0f} ms", f"{here / there:.2f}"])
    show("The median slider move", ["Page", "There", "Here", "Ratio"], rows)


if __name__ == "__main__":
    for name in sys.argv[2:] or ["cold", "sliders"]:
        {"cold": cold, "sliders": sliders}[name](Path(sys.argv[1]).absolute())
