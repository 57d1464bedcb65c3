"""The estimated constants, tried again on probes that they were not fitted to."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pacviz.bounds import constants
from pacviz.bounds.evidence import Evidence
from pacviz.problems.problem import DATA
from pacviz.records.recheck import RecheckedProbes

NEAR_THE_PRIOR = "in new directions from the prior"
AT_THE_POSTERIOR = "at the posterior"
AT_AN_EARLIER_POSTERIOR = "at an earlier posterior"


class Recheck(NamedTuple):
    """How one constant of one loss fared in one place."""

    share: float  # the largest ratio, over its constant. Above 1 the constant is refuted
    loss: str
    constant: str
    place: str
    on_new_points: bool


Checks = Callable[[], list[Recheck]]  # they are worked out only if a bound that has constants asks


def worst_of(checks: list[Recheck]) -> Recheck:
    """The check to report. A failure anywhere refutes a constant, but one at the current posterior comes first."""
    current_failures = [check for check in checks if check.share > 1 and check.place != AT_AN_EARLIER_POSTERIOR]
    return max(current_failures or checks)


@lru_cache(maxsize=2048)
def _ratios(probes: RecheckedProbes, caps: tuple[float, ...], thresholds: tuple[float, ...]) -> list[list[float]]:
    """For C_P and then for C_S, by loss. Most moves of a slider leave the cap and thresholds as they were."""
    clipped = constants.clipped_gradient(probes, np.array(thresholds)[: len(probes.peak), None])
    ratios = constants.Ratios.of(probes, np.array(caps)).constants(clipped)
    return [np.nan_to_num(ratio[:, 0], nan=np.inf).tolist() for ratio in ratios]


def rechecked(evidence: Evidence, places: list[tuple[str, RecheckedProbes]]) -> list[Recheck]:
    """A check for each place, each constant and each loss that does not borrow its constants."""
    chosen = evidence.constants
    limits = {"C_P": chosen.c_poincare.tolist(), "C_S": chosen.c_sobolev.tolist()}
    checks = []
    for place, probes in places:
        both = _ratios(probes, tuple(chosen.caps.tolist()), tuple(chosen.threshold.tolist()))
        for symbol, ratios in zip(limits, both, strict=True):
            for loss, ratio, limit in zip(evidence.rows, ratios, limits[symbol], strict=False):
                if not (loss == DATA and evidence.settings.borrowed):
                    checks.append(Recheck(ratio / max(limit, 1e-300), loss, symbol, place, probes.saw_new_points(loss)))
    return checks
