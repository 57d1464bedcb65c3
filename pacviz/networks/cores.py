"""Using every core on a small network, whose operations are each too short for torch to share out.

torch's threads spin while they wait, which triples the time if another program takes a core. They also round a product
differently according to how many they are. Ours sleep, and each does whole jobs, so their number changes nothing.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch

from pacviz.networks.network import Network

T = TypeVar("T")
R = TypeVar("R")
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_NARROW = 128  # units; torch shares out the products of wider layers well enough
_MOST_THREADS = 8  # more would only wait for the interpreter's lock


@contextlib.contextmanager
def own_threads(device: torch.device, width: int) -> Iterator[Map]:
    """Gives a `map` over all cores, with torch kept to one. For a GPU or a large `width`, it gives the plain `map`."""
    cores = torch.get_num_threads()
    if cores < 2 or device.type != "cpu" or width > _NARROW:
        yield map
        return
    torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(min(cores, _MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(cores)


def side_by_side(network: Network, work: Callable[[T], R], jobs: Iterable[T]) -> list[R]:
    """What `work` gives for each job, on several cores if that suits the network. Jobs must not share a `Noise`."""
    with own_threads(network.device, network.architecture.width) as parallel_map:
        return list(parallel_map(work, jobs))
