"""The estimated constants, tried again on probes that they were not fitted to."""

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


def worst_of(checks: list[Recheck]) -> Recheck:
    """The check to report. A failure anywhere refutes a constant, but one at the current posterior comes first."""
    current_failures = [check for check in checks if check.share > 1 and check.place != AT_AN_EARLIER_POSTERIOR]
    return max(current_failures or checks)


class _Fitted(NamedTuple):
    """All that a recheck needs of the evidence. Most settings that differ in δ or m_d alone agree on it."""

    rows: tuple[tuple[str, int], ...]
    borrowed: bool
    caps: tuple[float, ...]
    threshold: tuple[float, ...]
    c_poincare: tuple[float, ...]
    c_sobolev: tuple[float, ...]


@lru_cache(maxsize=8192)
def _rechecked(fitted: _Fitted, place: str, probes: RecheckedProbes) -> list[Recheck]:
    losses, rows = zip(*fitted.rows, strict=True)
    ratios = constants.at_thresholds(probes, fitted.caps, rows, fitted.threshold)
    with np.errstate(over="ignore"):
        shares = np.nan_to_num(ratios, nan=np.inf) / np.maximum([fitted.c_poincare, fitted.c_sobolev], 1e-300)
    return [
        Recheck(share, loss, symbol, place, probes.saw_new_points(loss))
        for symbol, by_loss in zip(("C_P", "C_S"), shares.tolist(), strict=True)
        for loss, share in zip(losses, by_loss, strict=True)
        if not (loss == DATA and fitted.borrowed)
    ]


def rechecked(evidence: Evidence, places: list[tuple[str, RecheckedProbes]]) -> list[Recheck]:
    """A check in each place for each constant of each loss that does not borrow its constants."""
    chosen = evidence.constants
    numbers = (tuple(each.tolist()) for each in (chosen.caps, chosen.threshold, chosen.c_poincare, chosen.c_sobolev))
    fitted = _Fitted(tuple(evidence.rows.items()), evidence.settings.borrowed, *numbers)
    return [check for place, probes in places for check in _rechecked(fitted, place, probes)]
