"""The ledger's memory of uploaded rows: which measurements have been seen, and which were spent.

Each entry is a `KnownRows` in a file of its own, so that adding one needs no lock and can spoil no other.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.model import Floats
from pacviz.common.writing import write_whole
from pacviz.experiments.observations import Observations
from pacviz.experiments.splits import certifying_rows, prior_rows
from pacviz.records.attempt import Attempt
from pacviz.records.known_rows import KnownRows

EXPLORED = 1.0  # the share of the unreserved rows that exploring shows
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


def _never_certifying(observations: Observations) -> Floats:
    """The fingerprints of the rows that are not `certifying`."""
    return observations.fingerprints(np.delete(np.arange(len(observations.rows)), observations.certifying))


# The app asks with every move of a slider, so these three are cached until a file changes.
@lru_cache(maxsize=1)
def _merged(stamps: tuple[tuple[Path, int, int], ...]) -> KnownRows:
    return KnownRows.merged([read_entry(path, KnownRows.decode) for path, _, _ in stamps])


@lru_cache(maxsize=4)
def known_among_certifying(
    known: KnownRows, observations: Observations, own: str = ""
) -> tuple[Floats, frozenset[str]]:
    """For each `certifying` row, whether it was seen or spent; and all the seeds that spent any.

    A row that only the seed `own` has spent does not count as known.
    """
    known = known.among(observations.fingerprints(observations.certifying))
    # While a file holds a measurement twice, the certifying one is another draw, and leaving it out would bias the
    # sample. Once the explored one is deleted, we cannot tell which of the two is left.
    no_longer_copies = np.setdiff1d(known.seen_copies, _never_certifying(observations), assume_unique=True)
    spent = [rows for seed, rows in known.spent.items() if seed != own]
    is_known = observations.certifying_among(np.concatenate([known.seen, no_longer_copies, *spent]))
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

    def _seen_path(self, key: str, share: float) -> Path:
        return self.folder / (make_key("seen", key, float(share)) + _SUFFIX)

    def knows(self, key: str, share: float) -> bool:
        """Whether `enter_seen` has been done for the observations with this key."""
        return self._seen_path(key, share).exists()

    def enter_seen(self, observations: Observations, share: float) -> None:
        """Enter the rows that never certify, and this share of the posterior's, which is taken as a prior takes it."""
        if self.knows(observations.key, share):
            return
        others = _never_certifying(observations)
        is_copy = np.isin(others, observations.fingerprints(observations.certifying), assume_unique=True)
        lost = observations.fingerprints(np.intersect1d(prior_rows(observations, share), observations.certifying))
        entry = KnownRows(seen=np.union1d(others[~is_copy], lost), seen_copies=others[is_copy])
        write_whole(self._seen_path(observations.key, share), entry.encode(), durable=True)

    def enter_spent(self, observations: Observations, attempts: Iterable[Attempt]) -> None:
        """Enter whatever is missing of the rows that these attempts spent."""
        for attempt in attempts:
            path = self.folder / (make_key("spent", attempt.split_seed) + _SUFFIX)
            if attempt.rows == observations.digest and not path.exists():
                spent = observations.fingerprints(certifying_rows(observations, attempt.withheld or ""))
                write_whole(path, KnownRows(spent={attempt.split_seed: spent}).encode(), durable=True)

    def add(self, known: KnownRows) -> None:
        """Enter what another ledger knew."""
        write_whole(self.folder / (make_key("imported", known) + _SUFFIX), known.encode(), durable=True)
