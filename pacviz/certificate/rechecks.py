"""The estimated constants, tried again on probes that they were not fitted to."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pacviz.bounds import constants
from pacviz.bounds.evidence import Evidence
from pacviz.problems.problem import DATA
from pacviz.records.statistics import Probes

EARLIER = "at an earlier posterior"


class Recheck(NamedTuple):
    share: float  # the largest ratio, over its constant
    loss: str
    constant: str
    place: str


Checks = Callable[[], list[Recheck]]


def worst_of(checks: list[Recheck]) -> Recheck:
    """A failure anywhere refutes a constant, but one at the latest posterior is the one to tell of."""
    return max([check for check in checks if check.share > 1 and check.place != EARLIER] or checks)


@lru_cache(maxsize=2048)
def _ratios(probes: Probes, caps: tuple[float, ...], thresholds: tuple[float, ...]) -> list[list[float]]:
    """For C_P and for C_S, by loss. Most moves of a slider leave the caps and thresholds as they were."""
    clipped = constants.clipped_gradient(probes, np.array(thresholds)[: len(probes.peak), None])
    ratios = constants.Ratios.of(probes, np.array(caps)).constants(clipped)
    return [np.nan_to_num(ratio[:, 0], nan=np.inf).tolist() for ratio in ratios]


def rechecked(evidence: Evidence, places: list[tuple[str, Probes]]) -> list[Recheck]:
    """For every loss with constants of its own."""
    chosen, found = evidence.constants, []
    limits = {"C_P": chosen.c_poincare.tolist(), "C_S": chosen.c_sobolev.tolist()}
    for place, probes in places:
        both = _ratios(probes, tuple(chosen.caps.tolist()), tuple(chosen.threshold.tolist()))
        for symbol, ratios in zip(limits, both, strict=True):
            rows = zip(evidence.rows, ratios, limits[symbol], strict=False)
            found += [Recheck(ratio / max(limit, 1e-300), loss, symbol, place) for loss, ratio, limit in rows]
    return [check for check in found if not (check.loss == DATA and evidence.settings.borrowed)]
