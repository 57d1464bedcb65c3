"""Loads a classroom server on loopback, speaking Streamlit's own protocol: python benchmarks/classroom.py --help

Visitors are spread over the five result pages and the six bundled runs. Each moves a random slider, and every
answer is compared with what this process computes for that visitor's own settings.
"""

import argparse
import asyncio
import contextlib
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from common import ROOT, show
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

from pacviz.common import formatting as fmt
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.tables import as_html, constants_table
from pacviz.settings import PRESET_NAMES, Experiment, Settings
from pacviz.ui.catalogue import SHARED
from pacviz.ui.view import View, benchmark

PAGES = ("overview", "bounds", "solution", "constants", "gradients")
SLIDERS = ("delta", "sigma", "m_d", "threshold_factor")


@dataclass
class Visitor:
    page: str
    experiment: Experiment
    rng: random.Random
    sliders: dict[str, tuple[str, list[str]]] = field(default_factory=dict)  # key → widget id, options
    chosen: dict[str, str] = field(default_factory=dict)
    script: str = ""
    link: str = ""
    cached: dict[str, ForwardMsg] = field(default_factory=dict)
    moves: list[tuple[float, dict[str, str], str]] = field(default_factory=list)  # seconds, choices, the page's text

    def request(self) -> bytes:
        message = BackMsg()
        state = message.rerun_script
        state.query_string = self.link
        state.page_name, state.page_script_hash = "" if self.page == "overview" else self.page, self.script
        state.cached_message_hashes.extend(self.cached)
        for key, label in self.chosen.items():
            state.widget_states.widgets.add(id=self.sliders[key][0]).string_array_value.data.append(label)
        return bytes(message.SerializeToString())

    async def rerun(self, connection: ClientConnection) -> str:
        """As a browser does, it follows the link and keeps the last page's large elements."""
        await connection.send(self.request())
        text, cached = "", {}
        async with asyncio.timeout(120):
            while True:
                reply = ForwardMsg.FromString(await connection.recv(decode=False))
                reply = self.cached.get(reply.ref_hash, reply)
                if reply.metadata.cacheable:
                    cached[reply.hash] = reply
                element = reply.delta.new_element
                text += element.html.body
                if slider := element.slider.id:
                    self.sliders[slider.rpartition("-")[2]] = slider, list(element.slider.options)
                if reply.HasField("page_info_changed"):
                    self.link = reply.page_info_changed.query_string
                if reply.HasField("navigation"):
                    self.script = reply.navigation.page_script_hash
                if reply.HasField("script_finished") and reply.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                    self.cached = cached
                    return text

    async def attend(self, port: int, pause: float, seconds: float, arrival: float) -> None:
        await asyncio.sleep(arrival)
        self.link = f"problem={self.experiment.problem.title()}&preset={self.experiment.preset.title()}"
        async with connect(
            f"ws://127.0.0.1:{port}/_stcore/stream", subprotocols=["streamlit"], max_size=None, proxy=None
        ) as line:
            await self.rerun(line)
            due = time.perf_counter() + max(pause, 2)
            end = due + seconds
            while due < end:
                await asyncio.sleep(due - time.perf_counter())
                key = self.rng.choice(SLIDERS)
                self.chosen[key], start = self.rng.choice(self.sliders[key][1]), time.perf_counter()
                text = await self.rerun(line)
                self.moves.append((time.perf_counter() - start, dict(self.chosen), text))
                due = max(due + pause, time.perf_counter())

    def wrong_answers(self) -> int:
        run, wrong = benchmark(self.experiment.problem, self.experiment.preset), 0
        for _, chosen, text in self.moves:
            settings = Settings(**{key: SHARED[key].options_for(run.records)[label] for key, label in chosen.items()})
            certificate = View(run, "", settings).certificate
            if self.page == "constants":
                expected = as_html(constants_table(certificate))
            elif self.page == "gradients":
                expected = fmt.number(certificate.constants.probes.steepest.max(), 2, up=True)
            else:
                expected = fmt.bound(
                    (certificate.solution_bound if self.page == "solution" else certificate.headline).value
                )
            wrong += expected not in text
        return wrong


async def load(visitors: list[Visitor], port: int, server: psutil.Process, pause: float, seconds: float) -> list[float]:
    """Returns the server's memory in MB, once every tenth of the run."""
    room = asyncio.gather(
        *(v.attend(port, pause, seconds, v.rng.uniform(0, 20) * (len(visitors) > 1)) for v in visitors)
    )
    memory = []
    while not room.done():
        await asyncio.wait([room], timeout=seconds / 10)
        memory.append(server.memory_info().rss / 2**20)
    await room
    return memory


def summary(label: str, visitors: list[Visitor]) -> list[str]:
    seconds = [move[0] for visitor in visitors for move in visitor.moves]
    times = [f"{1e3 * value:.0f} ms" for value in np.percentile(seconds, [50, 95, 100])]
    return [label, f"{len(seconds):,}", *times, str(sum(visitor.wrong_answers() for visitor in visitors))]


def measure(port: int, server: psutil.Process, count: int, minutes: float) -> None:
    runs = [Experiment(problem=problem, preset=preset) for preset in PRESET_NAMES for problem in BENCHMARKS]
    alone = [Visitor(page, runs[0], random.Random(page)) for page in PAGES]
    for visitor in alone:
        asyncio.run(load([visitor], port, server, 0.1, 6))
    room, before = (
        [Visitor(PAGES[k % 5], runs[k % 6], random.Random(k)) for k in range(count)],
        sum(server.cpu_times()[:2]),
    )
    memory = asyncio.run(load(room, port, server, 3, 60 * minutes)) if room else []
    busy = sum(server.cpu_times()[:2]) - before
    rows = [summary(f"{visitor.page}, alone", [visitor]) for visitor in alone]
    rows += [summary(f"{count} visitors, {minutes:g} min", room)] if room else []
    show(
        "From a slider move to the finished page",
        ["Load", "Moves", "Median", "95th percentile", "Slowest", "Wrong"],
        rows,
    )
    if room:
        print(f"Server time per move: {1e3 * busy / sum(len(visitor.moves) for visitor in room):.0f} ms")
        print("Server memory, at each tenth of the run:", ", ".join(f"{value:.0f}" for value in memory), "MB")


@contextlib.contextmanager
def serving(checkout: Path = ROOT) -> Iterator[tuple[int, psutil.Process]]:
    """A classroom server from that checkout, with folders of its own, and its port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as cache:
        os.environ |= {"PACVIZ_CACHE": cache, "PACVIZ_DATA": f"{cache}/data"}
        launch = [sys.executable, "-m", "pacviz", "app", "--classroom", "--port", str(port)]
        with psutil.Popen(launch, stdout=subprocess.DEVNULL, cwd=checkout) as server:
            try:
                while not any(each.status == psutil.CONN_LISTEN for each in server.net_connections()):
                    time.sleep(0.2)
                yield port, server
            finally:
                server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    with serving() as (port, server):
        measure(port, server, options.visitors, options.minutes)


if __name__ == "__main__":
    main()
