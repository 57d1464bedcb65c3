"""A sample of losses, kept as a count and a mean for each of a few bins an octave.

That is enough to apply any cap afterwards. Only the bin that a cap falls in is approximate, and it errs upward.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacviz.common.model import Floats

_TINY = 1e-200


def pack(losses: Floats, bins_per_octave: int, weights: Floats | None = None, octaves: int = 8) -> Floats:
    """A sample as it is stored: three float32 rows, of each bin's index, its count, and its mean over its upper edge.

    Args:
        weights: How much each loss counts. By default each counts once.
        octaves: All losses that lie so far below the mean share the first bin.
    """
    weights = np.ones_like(losses) if weights is None else weights
    floor = max(float(losses.mean()) / 2**octaves, _TINY)
    index = np.ceil(bins_per_octave * np.log2(np.maximum(losses, floor))).astype(int)
    counts = np.bincount(index - index.min(), weights)
    sums = np.bincount(index - index.min(), weights * losses)
    used = np.flatnonzero(counts)
    bins = used + index.min()
    position = sums[used] / counts[used] / 2 ** (bins / bins_per_octave)
    return np.array([bins, counts[used], position], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Histogram:
    """A sample of losses, with an entry in each array for every bin that is not empty."""

    lower: Floats  # the bins' edges
    upper: Floats
    shares: Floats  # of the points
    means: Floats

    @classmethod
    def unpack(cls, packed: Floats, bins_per_octave: int) -> "Histogram":
        """The histogram that `pack` stored."""
        bins, counts, position = packed.astype(float)
        upper = 2 ** (bins / bins_per_octave)
        lower = upper / 2 ** (1 / bins_per_octave)
        lower[0] = 0
        return cls(lower, upper, counts / counts.sum(), position * upper)

    def mean(self, cap: float = np.inf) -> float:
        """E min(ℓ, cap), or by Jensen's inequality a little more."""
        return float(self.shares @ np.minimum(self.means, cap))

    def mean_square(self, cap: float) -> float:
        """About E min(ℓ, cap)², with each bin at its mean."""
        return float(self.shares @ np.minimum(self.means, cap) ** 2)

    def share_above(self, cap: float) -> float:
        """About the share of the losses that pass the cap, with each bin at its mean."""
        return float(self.shares @ (self.means > cap))

    def most_above(self, cap: float) -> float:
        """An upper bound on that share, which is exact where the cap is the edge of a bin, as powers of 2 are."""
        return float(self.shares @ (self.upper > cap))

    def convex_mean(self, function: Callable[[Floats], Floats], cap: float, scale: float) -> float:
        """An upper bound on E f(scale·min(ℓ, cap)) for a rising convex f: in each bin, f lies under its chord."""
        edges = np.minimum((self.lower, self.upper), cap)
        low, high = edges
        at_low, at_high = function(scale * edges)
        along = (np.minimum(self.means, cap) - low) / np.maximum(high - low, _TINY)
        return float(self.shares @ (at_low + along * (at_high - at_low)))
