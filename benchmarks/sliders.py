"""A slider move's cost, here and in another checkout, in turns: python benchmarks/sliders.py CHECKOUT"""

import asyncio
import random
import sys
from pathlib import Path

import psutil
from classroom import PAGES, Visitor, cpu_seconds, serving
from common import show

from pacviz.settings import Experiment

MOVES = 60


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
    sliders(Path(sys.argv[1]).absolute())
