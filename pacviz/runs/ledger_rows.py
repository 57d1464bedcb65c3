"""The ledger's memory of uploaded rows: which measurements have been seen, and which were spent.

Each entry is a `KnownRows` in a file of its own, so that adding one needs no lock and can spoil no other.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key, named
from pacviz.common.model import Floats
from pacviz.common.writing import write_whole
from pacviz.experiments.observations import Observations
from pacviz.experiments.splits import certifying_rows, explored_rows
from pacviz.records.attempt import Attempt
from pacviz.records.known_rows import KnownRows
from pacviz.settings import Experiment

_SUFFIX = ".safetensors"
Entry = TypeVar("Entry")


def read_entry(path: Path, decode: Callable[[bytes], Entry]) -> Entry:
    """One of the ledger's files. Raises `InputError` if it is damaged."""
    try:
        return decode(path.read_bytes())
    except ValueError:
        raise InputError(
            f"The ledger's entry {path} is damaged, so nothing can be certified. Restore it from a backup. "
            "Deleting it would forget an attempt, or that some rows were seen or spent."
        ) from None


def entries(folder: Path, suffix: str) -> list[Path]:
    """The ledger's files of one kind. Unlike a glob, this raises `OSError` if the folder cannot be read."""
    try:
        return sorted(path for path in folder.iterdir() if path.suffix == suffix)
    except FileNotFoundError:
        return []


# The app asks with every move of a slider, so these three are cached until a file changes.
@lru_cache(maxsize=1)
def _merged(stamps: tuple[tuple[Path, int, int], ...]) -> KnownRows:
    return KnownRows.merged([read_entry(path, KnownRows.decode) for path, _, _ in stamps])


@lru_cache(maxsize=4)
def known_in_reserve(known: KnownRows, observations: Observations) -> tuple[Floats, frozenset[str]]:
    """For each reserved row, whether it was seen or spent; and the split seeds of the attempts that spent any."""
    reserve = observations.parts["reserve"]
    known = known.among(observations.fingerprints(reserve))
    # While a file holds a measurement twice, the reserved one is another draw, and leaving it out would bias the
    # sample. Once the explored one is deleted, we cannot tell which of the two is left.
    unreserved = np.delete(np.arange(len(observations.rows)), reserve)
    no_longer_copies = np.setdiff1d(known.seen_copies, observations.fingerprints(unreserved), assume_unique=True)
    is_known = observations.reserved_among(np.concatenate([known.seen, no_longer_copies, *known.spent.values()]))
    return is_known, frozenset(known.spent)


@lru_cache(maxsize=16)
def sharing_rows(known: KnownRows, split_seed: str) -> frozenset[str]:
    """The split seeds of the attempts that spent any row that this one spent."""
    if split_seed not in known.spent:
        return frozenset()
    return frozenset(known.among(known.spent[split_seed]).spent)


class RowMemory:
    """The entries on rows in the ledger's folder. Its methods raise `OSError` if that cannot be read or written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> KnownRows:
        stats = {path: path.stat() for path in entries(self.folder, _SUFFIX)}
        return _merged(tuple((path, stat.st_mtime_ns, stat.st_size) for path, stat in stats.items()))

    def _seen_path(self, experiment: Experiment) -> Path:
        sizes = named(experiment.sizes, "posterior calibration_labels test")
        return self.folder / (make_key("seen", experiment.observations, sizes, experiment.prior_labels) + _SUFFIX)

    def _spent_path(self, attempt: Attempt) -> Path:
        return self.folder / (make_key("spent", attempt.split_seed) + _SUFFIX)

    def knows(self, experiment: Experiment) -> bool:
        """Whether the rows that this experiment explores have been entered."""
        return self._seen_path(experiment).exists()

    def enter(self, experiment: Experiment, observations: Observations, attempts: Iterable[Attempt]) -> None:
        """Enter whatever is missing of the rows that an experiment explores, and of those that the attempts spent."""
        for attempt in attempts:
            if attempt.rows == observations.digest and not self._spent_path(attempt).exists():
                spent = observations.fingerprints(certifying_rows(observations, attempt.withheld or ""))
                entry = KnownRows(spent={attempt.split_seed: spent})
                write_whole(self._spent_path(attempt), entry.encode(), durable=True)
        if self.knows(experiment):
            return
        explored = observations.fingerprints(explored_rows(experiment, observations))
        is_copy = np.isin(explored, observations.fingerprints(observations.parts["reserve"]), assume_unique=True)
        entry = KnownRows(seen=explored[~is_copy], seen_copies=explored[is_copy])
        write_whole(self._seen_path(experiment), entry.encode(), durable=True)

    def add(self, known: KnownRows) -> None:
        """Enter what another ledger knew."""
        write_whole(self.folder / (make_key("imported", known) + _SUFFIX), known.encode(), durable=True)
