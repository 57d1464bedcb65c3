"""The estimated constants, tried again on probes that they were not fitted to."""

from collections.abc import Iterator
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


def worst_of(checks: list[Recheck]) -> Recheck:
    """The check to report. A failure anywhere refutes a constant, but one at the current posterior comes first."""
    current_failures = [check for check in checks if check.share > 1 and check.place != AT_AN_EARLIER_POSTERIOR]
    return max(current_failures or checks)


def rechecked(evidence: Evidence, place: str, probes: RecheckedProbes) -> Iterator[Recheck]:
    """A check for each constant of each loss that does not borrow its constants."""
    chosen = evidence.constants
    rows = tuple(evidence.rows.values())
    ratios = constants.at_thresholds(probes, tuple(chosen.caps), rows, tuple(chosen.threshold))
    limits = np.maximum([chosen.c_poincare, chosen.c_sobolev], 1e-300)
    with np.errstate(over="ignore"):
        shares = np.nan_to_num(ratios, nan=np.inf) / limits
    for symbol, by_loss in zip(("C_P", "C_S"), shares.tolist(), strict=True):
        for loss, share in zip(evidence.rows, by_loss, strict=True):
            if not (loss == DATA and evidence.settings.borrowed):
                yield Recheck(share, loss, symbol, place, probes.saw_new_points(loss))
