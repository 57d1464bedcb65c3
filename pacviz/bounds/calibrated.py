"""What the calibration split says at one σ: the cap, each loss's threshold, and its constants.

Every step is cached, since moving a slider changes the inputs of only the last few.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pacviz.bounds import constants
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA
from pacviz.records.statistics import Calibration, Probes
from pacviz.settings import PAPER_CAP, Settings

Caps = tuple[float, ...]  # one for each calibrated loss
_FLOOR = 1e-100  # keeps a loss that is exactly zero from having a zero cap or threshold


@lru_cache(maxsize=1024)
def calibrated_caps(calibration: Calibration, cap: float | str, use_labels: bool, separate: bool) -> Caps:
    """The cap B: a multiple of the largest calibration value of any loss.

    Args:
        cap: That multiple, or "paper" for the paper's absolute cap.
        use_labels: Whether the data loss's calibration values count.
        separate: Whether each loss takes the multiple of its own largest value, as older certificates do.
    """
    if cap == "paper":
        return (PAPER_CAP,) * len(calibration.losses)
    caps = {name: float(cap) * max(summary.peak, _FLOOR) for name, summary in calibration.losses.items()}
    if separate:
        return tuple(caps.values())
    largest = max(value for name, value in caps.items() if use_labels or name != DATA)
    return (largest,) * len(caps)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The probes within the radius R of the prior's centre. Arrays have one row for each calibrated loss."""

    probes: Probes
    gradients: Floats  # the mean of |∇ℓ|²
    thresholds: Floats  # the candidates τ
    clipped: Floats  # E min(|∇ℓ|², τ), by probe and τ


@lru_cache(maxsize=256)
def neighbourhood(calibration: Calibration, parts: tuple[Probes, ...]) -> Neighbourhood:
    """Join the probes at each radius. Raises `NotFiniteError` if a loss overflowed on any of them."""
    probes = constants.join_probes(parts)
    finite: Any = np.isfinite(probes.variance).all((1, 2)) & np.isfinite(probes.steepest).all(1)
    if not finite.all():
        raise NotFiniteError(name for name, sound in zip(calibration.losses, finite, strict=True) if not sound)
    gradients = np.maximum([summary.gradient for summary in calibration.losses.values()], _FLOOR)
    thresholds = gradients[:, None] * constants.THRESHOLD_STEPS
    return Neighbourhood(probes, gradients, thresholds, constants.clipped_gradient(probes, thresholds))


@dataclass(frozen=True, eq=False)
class Constants:
    """The thresholds and constants that the gradient bounds use, and the tables that they were chosen from."""

    # These two have one row for each calibrated loss.
    probes: Probes
    caps: Floats
    # The rest have one for each loss of the run.
    rows: Floats  # which calibrated loss it takes its constants from
    candidates: Floats  # the thresholds to choose from
    gaps: Floats  # its own gap on calibration data, for each candidate
    threshold: Floats
    c_poincare: Floats
    c_sobolev: Floats


@lru_cache(maxsize=512)
def _at_every_candidate(near: Neighbourhood, caps: Caps) -> tuple[Floats, Floats]:
    return constants.Ratios.of(near.probes, np.array(caps)).constants(near.clipped)


@lru_cache(maxsize=2048)
def _by_rule(
    near: Neighbourhood, caps: Caps, rows: tuple[int, ...], m: tuple[float, ...], delta_per_loss: float, rule: str
) -> Constants:
    index = np.array(rows)
    candidates = near.thresholds[index]
    c_poincare, c_sobolev = (table[index] for table in _at_every_candidate(near, caps))
    gaps = constants.gap_by_threshold(delta_per_loss, np.array(m), near.gradients[index], candidates, c_sobolev)
    best = constants.papers_choice(candidates, c_poincare) if rule == "paper" else gaps.argmin(1)
    chosen = np.arange(len(m)), best[index]  # a loss that borrows constants takes their threshold too
    return Constants(
        probes=near.probes,
        caps=np.array(caps),
        rows=index,
        candidates=candidates,
        gaps=gaps,
        threshold=candidates[chosen],
        c_poincare=c_poincare[chosen],
        c_sobolev=c_sobolev[chosen],
    )


def choose_constants(
    near: Neighbourhood, caps: Caps, rows: dict[str, int], m: Floats, settings: Settings, sampled: int
) -> Constants:
    """Each loss's threshold, by the settings' rule or as typed, and its constants at that threshold.

    Args:
        rows: Each loss's row in `near`.
        m: Each loss's number of points.
        sampled: How many losses share δ.
    """
    indices = tuple(rows.values())
    by_rule = _by_rule(near, caps, indices, tuple(m.tolist()), settings.delta / sampled, settings.threshold_rule)
    if settings.threshold_factor == 1 and not settings.thresholds:
        return by_rule
    chosen = dict(zip(rows, by_rule.threshold.tolist(), strict=True)) | settings.thresholds
    thresholds = tuple(settings.threshold_factor * chosen[name] for name in rows)
    c_poincare, c_sobolev = constants.at_thresholds(near.probes, caps, indices, thresholds)
    return replace(by_rule, threshold=np.array(thresholds), c_poincare=c_poincare, c_sobolev=c_sobolev)
