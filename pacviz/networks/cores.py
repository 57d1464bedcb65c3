"""Using every core on a small network, whose operations are each too short to share out."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from pacviz.networks.network import Network

T = TypeVar("T")
R = TypeVar("R")
_NARROW = 128  # units; torch shares out the products of wider layers well enough
_MOST_THREADS = 8  # more would only wait for the interpreter's lock


@contextlib.contextmanager
def torch_on_one_core() -> Iterator[None]:
    """For work whose cores are better used by NumPy, or by threads of our own. torch's would spin against them."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(cores)


def side_by_side(network: Network, work: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """`work` on each job. Jobs must share no stream of noise, and then no result depends on who did which."""
    threads = min(torch.get_num_threads(), len(jobs), _MOST_THREADS)
    if threads < 2 or network.device.type != "cpu" or network.architecture.width > _NARROW:
        return list(map(work, jobs))
    with torch_on_one_core(), ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
        return list(pool.map(work, jobs))
