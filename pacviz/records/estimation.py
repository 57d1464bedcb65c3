"""The least-squares estimate of a problem's unknowns, with intervals at any δ. No bound on the risk may read it."""

import numpy as np

from pacviz.common.model import Floats
from pacviz.common.record import Record, StoredArray

MOST_PATTERNS = 10_000  # of signs, so no δ below its inverse can be reached
# The values of δ at which intervals are stored. Any other takes the next below it, whose interval is wider.
_DIGITS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
LEVELS = np.array([0, *(float(f"{digits}e{power}") for power in range(-4, 0) for digits in _DIGITS)])
BAND_LEVELS = np.array([0, 1e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])  # fewer, to save room


def stored_level(delta: float) -> float:
    """The δ whose interval stands for this one's."""
    return float(LEVELS[delta >= LEVELS][-1])


class Estimation(Record):
    """What some observations say of the unknowns. Each tuple of numbers but `through` has an entry for each unknown."""

    values: tuple[float, ...]
    standard_errors: tuple[float | None, ...]  # None where the observations are too few, or do not fix it
    inflation: tuple[float, ...]  # of the estimate's variance, through having to find the other unknowns too
    ends: StoredArray  # of the intervals, as (level, unknown, 2)
    rival: tuple[float, ...] | None  # other values, far from these, that fit about as well
    rows: int
    groups: int  # of rows whose signs are flipped together
    noise: dict[str, float]  # each measured field's root-mean-square misfit, allowing for the fitted unknowns
    is_weighted: bool  # whether each field's errors were divided by its noise
    by_solver: bool  # whether the solutions came from a classical solver, and not from a corrected network
    network_error: float  # how far the request's network is from the solution at these values, over its variation
    # The fit along the last coordinate, in the problem's units and with NaN outside the domain.
    through: tuple[float, ...]  # the other coordinates
    along: StoredArray
    curves: StoredArray  # (field, step)
    bands: StoredArray  # (level, 2, field, step)
    # Some of the rows.
    measured: tuple[str, ...]
    places: StoredArray  # (row, coordinate)
    observed: StoredArray  # (measured field, row), with NaN where it was not measured
    fitted: StoredArray
    moved: StoredArray  # as `observed`, but moved onto the line with the misfit kept
    near: StoredArray  # whether each row lies near the line

    @property
    def by_sensor(self) -> bool:
        """Whether most rows share their place with others."""
        return self.groups <= self.rows / 2

    def can_reach(self, delta: float) -> bool:
        """Whether there are enough patterns of signs to rule any value out at this δ."""
        return stored_level(delta) >= max(0.5 ** (self.groups - 1), 1 / MOST_PATTERNS)

    def intervals(self, delta: float) -> Floats:
        """The ends as (unknown, 2). With probability 1 − δ, all the true values lie between theirs."""
        return self.ends[np.searchsorted(LEVELS, stored_level(delta))]

    def band(self, delta: float) -> Floats:
        """The lowest and highest of the solutions that the observations allow, as (2, field, step)."""
        return self.bands[np.searchsorted(BAND_LEVELS, delta, "right") - 1]
