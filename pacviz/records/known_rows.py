"""What the ledger knows of uploaded measurements."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator

from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray

_NONE = np.empty(0, np.uint64)


def _checked(fingerprints: Floats) -> Floats:
    if fingerprints.dtype != np.uint64 or fingerprints.ndim != 1:
        raise ValueError("fingerprints are a list of 64-bit words")
    return fingerprints


_Fingerprints = Annotated[StoredArray, AfterValidator(_checked)]


class KnownRows(Record):
    """The fingerprints of measurements that can no longer certify anything new. No array repeats one."""

    seen: _Fingerprints = _NONE  # while exploring
    seen_copies: _Fingerprints = _NONE  # the same, where the upload also reserved an equal measurement
    spent: dict[str, _Fingerprints] = {}  # by the split seed of the attempt that spent them

    @classmethod
    def merged(cls, entries: Sequence["KnownRows"]) -> Self:
        """All that the entries know together."""
        spent: dict[str, Floats] = {}
        for entry in entries:
            for split_seed, fingerprints in entry.spent.items():
                spent[split_seed] = np.union1d(spent.get(split_seed, _NONE), fingerprints)
        seen = np.unique(np.concatenate([_NONE, *(entry.seen for entry in entries)]))
        seen_copies = np.unique(np.concatenate([_NONE, *(entry.seen_copies for entry in entries)]))
        return cls(seen=seen, seen_copies=seen_copies, spent=spent)

    def among(self, fingerprints: Floats) -> Self:
        """What is known of these measurements alone."""
        spent = {seed: np.intersect1d(each, fingerprints, assume_unique=True) for seed, each in self.spent.items()}
        return self.replace(
            seen=np.intersect1d(self.seen, fingerprints, assume_unique=True),
            seen_copies=np.intersect1d(self.seen_copies, fingerprints, assume_unique=True),
            spent={seed: each for seed, each in spent.items() if len(each)},
        )
