"""Loads a classroom server on loopback, speaking the browser's protocols: python benchmarks/classroom.py --help

Visitors are spread over the five result pages and seven bundled runs, with the one that the app opens on. Each moves
a random slider, and every answer is compared with what this process computes for that visitor's own
settings.
"""

import argparse
import asyncio
import contextlib
import gzip
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil
from common import ROOT, show
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol

from pacviz.common import formatting as fmt
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.tables import as_html, constants_table
from pacviz.settings import PRESET_NAMES, Experiment, Settings
from pacviz.ui.catalogue import FIRST_PROBLEM, SHARED, default_headline
from pacviz.ui.view import View, benchmark

PAGES = ("overview", "bounds", "solution", "constants", "gradients")
SLIDERS = ("delta", "sigma", "m_d", "threshold_factor")
PAUSE_SECONDS = 3  # between a visitor's moves
ARRIVAL_SECONDS = 20  # within which all visitors arrive
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Move(NamedTuple):
    seconds: float
    chosen: dict[str, str]
    text: str  # of the page, once it had answered


@dataclass
class Visitor:
    """One browser tab, which moves sliders as the page's scripts do."""

    page: str
    experiment: Experiment
    rng: random.Random
    chosen: dict[str, str] = field(default_factory=dict)
    sync: dict[str, object] = field(default_factory=dict)  # what the last rerun gave to ask for frames with
    parts: dict[str, str] = field(default_factory=dict)  # the page's text
    script: str = ""
    cached: dict[str, ForwardMsg] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)

    def request(self) -> bytes:
        """The message that asks for a rerun at this visitor's address."""
        run = {"problem": self.experiment.problem.title(), "preset": self.experiment.preset.title()}
        message = BackMsg()
        state = message.rerun_script
        state.query_string = urlencode(run | self.chosen)
        state.is_history_navigation = bool(self.sync)
        state.page_name = "" if self.page == "overview" else self.page
        state.page_script_hash = self.script
        state.cached_message_hashes.extend(self.cached)
        return bytes(message.SerializeToString())

    async def rerun(self, connection: ClientConnection) -> None:
        """As a browser does, it keeps the last page's large elements."""
        await connection.send(self.request())
        self.parts = {}
        cached = {}
        async with asyncio.timeout(120):
            while True:
                reply = ForwardMsg.FromString(await connection.recv(decode=False))
                reply = self.cached.get(reply.ref_hash, reply)
                if reply.metadata.cacheable:
                    cached[reply.hash] = reply
                element = reply.delta.new_element
                if body := element.html.body:
                    name = re.search(r'data-part="([^"]+)"', body)
                    self.parts[name[1] if name else body] = body
                if element.bidi_component.id.endswith("-sync"):
                    self.sync = json.loads(element.bidi_component.bytes)["sync"]
                if reply.HasField("navigation"):
                    self.script = reply.navigation.page_script_hash
                if reply.HasField("script_finished") and reply.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                    self.cached = cached
                    return

    def frame(self, port: int) -> dict[str, object] | None:
        """The parts of the page that the chosen values change, or None if the server wants a rerun."""
        move = {"token": self.sync["token"], "rerun": self.sync["rerun"], "number": len(self.moves) + 1}
        body = json.dumps(move | {"moves": self.chosen}).encode()
        url = f"http://127.0.0.1:{port}/pacviz/frame"
        with _DIRECT.open(urllib.request.Request(url, body, {"Accept-Encoding": "gzip"})) as reply:
            return json.loads(gzip.decompress(reply.read()) if reply.headers["Content-Encoding"] else reply.read())

    async def move(self, port: int, connection: ClientConnection) -> None:
        key = self.rng.choice(SLIDERS)
        records = benchmark(self.experiment.problem, self.experiment.preset).records
        self.chosen[key] = self.rng.choice(list(SHARED[key].options_for(records)))
        start = time.perf_counter()
        parts = await asyncio.to_thread(self.frame, port)
        if parts is None:
            await self.rerun(connection)
        self.parts |= {name: part for name, part in (parts or {}).items() if isinstance(part, str)}
        self.moves.append(Move(time.perf_counter() - start, dict(self.chosen), "".join(self.parts.values())))

    async def attend(self, port: int, seconds: float) -> None:
        """Arrives, and then moves a slider at a steady pace for so many seconds."""
        await asyncio.sleep(self.rng.uniform(0, ARRIVAL_SECONDS))
        url = f"ws://127.0.0.1:{port}/_stcore/stream"
        async with connect(url, subprotocols=[Subprotocol("streamlit")], max_size=None, proxy=None) as connection:
            await self.rerun(connection)
            due = time.perf_counter() + PAUSE_SECONDS
            end = due + seconds
            while due < end:
                await asyncio.sleep(due - time.perf_counter())
                await self.move(port, connection)
                due = max(due + PAUSE_SECONDS, time.perf_counter())

    def wrong_answers(self) -> int:
        """The number of moves after which the page lacked the figure that its settings give."""
        run = benchmark(self.experiment.problem, self.experiment.preset)
        wrong = 0
        for _, chosen, text in self.moves:
            values = {key: SHARED[key].options_for(run.records)[label] for key, label in chosen.items()}
            certificate = View(run, "", Settings(bound=default_headline(run.records), **values)).certificate
            if self.page == "constants":
                expected = as_html(constants_table(certificate))
            elif self.page == "gradients":
                expected = fmt.number(certificate.constants.probes.steepest.max(), 2, up=True)
            elif self.page == "solution":
                expected = certificate.accuracy.verdict
            else:
                expected = fmt.bound(certificate.headline.value)
            wrong += expected not in text
        return wrong


async def load(visitors: list[Visitor], port: int, server: psutil.Process, seconds: float) -> list[float]:
    """Returns the server's memory in MB, once every tenth of the run."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(len(visitors)))
    room = asyncio.gather(*(each.attend(port, seconds) for each in visitors))
    memory = []
    while not room.done():
        await asyncio.wait([room], timeout=seconds / 10)
        memory.append(server.memory_info().rss / 2**20)
    await room
    return memory


def summary(label: str, visitors: list[Visitor]) -> list[str]:
    seconds = [move.seconds for visitor in visitors for move in visitor.moves]
    times = [f"{1e3 * value:.0f} ms" for value in np.percentile(seconds, [50, 95, 100])]
    return [label, f"{len(seconds):,}", *times, str(sum(visitor.wrong_answers() for visitor in visitors))]


def measure(port: int, server: psutil.Process, count: int, minutes: float) -> None:
    runs = [Experiment(problem=problem, preset=preset) for preset in PRESET_NAMES for problem in BENCHMARKS]
    runs.append(Experiment(problem=FIRST_PROBLEM))
    room = [Visitor(PAGES[k % len(PAGES)], runs[k % len(runs)], random.Random(k)) for k in range(count)]
    for visitor in room:  # so that this process does not read its own copy of a run in the middle of a move
        SHARED["sigma"].options_for(benchmark(visitor.experiment.problem, visitor.experiment.preset).records)
    before = cpu_seconds(server)
    memory = asyncio.run(load(room, port, server, 60 * minutes))
    busy = cpu_seconds(server) - before
    headings = ["Load", "Moves", "Median", "95th percentile", "Slowest", "Wrong"]
    show("From a slider move to its answer", headings, [summary(f"{count} visitors, {minutes:g} min", room)])
    print(f"Server time per move, arrivals included: {1e3 * busy / sum(len(each.moves) for each in room):.1f} ms")
    print("Server memory, at each tenth of the run:", ", ".join(f"{value:.0f}" for value in memory), "MB")


def cpu_seconds(server: psutil.Process) -> float:
    return sum(server.cpu_times()[:2])


@contextlib.contextmanager
def serving(classroom: bool = True) -> Iterator[tuple[int, psutil.Process]]:
    """The port and process of a new server, which has folders of its own."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"PACVIZ_CACHE": cache, "PACVIZ_DATA": f"{cache}/data"}
        launch = [sys.executable, "-m", "pacviz", "app", "--port", str(port), *(["--classroom"] if classroom else [])]
        with psutil.Popen(launch, stdout=subprocess.DEVNULL, cwd=ROOT) as server:
            try:
                while not any(each.status == psutil.CONN_LISTEN for each in server.net_connections()):
                    time.sleep(0.2)
                yield port, server
            finally:
                server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=4)
    options = parser.parse_args()
    with serving() as (port, server):
        measure(port, server, options.visitors, options.minutes)


if __name__ == "__main__":
    main()
