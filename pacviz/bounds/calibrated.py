"""What the calibration split says at one σ: caps, and the constants for every threshold. Each step is cached."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from pacviz.bounds import constants
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.records.statistics import Calibration, Probes
from pacviz.settings import PAPER_CAP, Settings

_FLOOR = 1e-100  # keeps a loss that is exactly zero from having a zero cap or threshold


@lru_cache(maxsize=1024)
def caps_and_mean_squares(calibration: Calibration, cap: float | str) -> tuple[Floats, Floats]:
    """B and E min(ℓ, B)² for each calibrated loss."""
    if calibration.broken:
        raise NotFiniteError(calibration.broken)
    summaries = calibration.losses.values()
    peaks = np.maximum([summary.peak for summary in summaries], _FLOOR)
    caps = np.full_like(peaks, PAPER_CAP) if cap == "paper" else float(cap) * peaks
    return caps, np.array([summary.histogram.mean_square(b) for summary, b in zip(summaries, caps, strict=True)])


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The prior's surroundings out to R. Arrays have one row per calibrated loss."""

    calibration: Calibration
    probes: Probes
    gradients: Floats  # the mean of |∇ℓ|²
    thresholds: Floats  # the candidates τ
    clipped: Floats  # E min(|∇ℓ|², τ), by probe and τ


@lru_cache(maxsize=256)
def neighbourhood(calibration: Calibration, parts: tuple[Probes, ...]) -> Neighbourhood:
    probes = constants.join_probes(parts)
    finite: Any = np.isfinite(probes.variance).all((1, 2)) & np.isfinite(probes.steepest).all(1)
    if not finite.all():
        raise NotFiniteError(name for name, sound in zip(calibration.losses, finite, strict=True) if not sound)
    gradients = np.maximum([summary.gradient for summary in calibration.losses.values()], _FLOOR)
    thresholds = gradients[:, None] * constants.THRESHOLD_STEPS
    return Neighbourhood(calibration, probes, gradients, thresholds, constants.clipped_gradient(probes, thresholds))


@dataclass(frozen=True, eq=False)
class Constants:
    probes: Probes  # these three have one row per calibrated loss
    caps: Floats
    ratios: constants.Ratios
    rows: Floats  # from here on, one per loss of the run: which calibrated loss it takes its constants from
    candidates: Floats  # for the threshold
    gaps: Floats  # the loss's own gap on calibration data, for each candidate
    threshold: Floats
    c_poincare: Floats
    c_sobolev: Floats


@lru_cache(maxsize=512)
def _under_cap(near: Neighbourhood, cap: float | str) -> tuple[Floats, constants.Ratios, Floats, Floats]:
    caps = caps_and_mean_squares(near.calibration, cap)[0]
    ratios = constants.Ratios.of(near.probes, caps)
    return caps, ratios, *ratios.constants(near.clipped)


@lru_cache(maxsize=2048)
def _automatic(
    near: Neighbourhood, cap: float | str, rows: tuple[int, ...], m: tuple[float, ...], delta: float, rule: str
) -> Constants:
    """`delta` is one loss's share."""
    (caps, ratios, c_poincare, c_sobolev), index = _under_cap(near, cap), np.array(rows)
    grid, c_poincare, c_sobolev = near.thresholds[index], c_poincare[index], c_sobolev[index]
    gaps = constants.gap_by_threshold(delta, np.array(m), near.gradients[index], grid, c_sobolev)
    best = constants.papers_choice(grid, c_poincare) if rule == "paper" else gaps.argmin(1)
    best = best[index]  # a loss that borrows constants takes their threshold too
    chosen = (table[np.arange(len(m)), best] for table in (grid, c_poincare, c_sobolev))
    return Constants(near.probes, caps, ratios, index, grid, gaps, *chosen)


@lru_cache(maxsize=2048)
def _at_thresholds(
    near: Neighbourhood, cap: float | str, rows: tuple[int, ...], thresholds: tuple[float, ...]
) -> tuple[Floats, Floats]:
    # Every calibrated loss at every loss's threshold, since one may serve two.
    clipped = constants.clipped_gradient(near.probes, np.tile(thresholds, (len(near.gradients), 1)))
    c_poincare, c_sobolev = _under_cap(near, cap)[1].constants(clipped)
    return c_poincare[rows, range(len(rows))], c_sobolev[rows, range(len(rows))]


def choose_constants(
    near: Neighbourhood, rows: dict[str, int], m: Floats, settings: Settings, sampled: int
) -> Constants:
    """`rows` gives each loss's row in `near`, and `m` its number of points. `sampled` losses share δ."""
    indices, delta = tuple(rows.values()), settings.delta / sampled
    automatic = _automatic(near, settings.cap, indices, tuple(m.tolist()), delta, settings.threshold_rule)
    if settings.threshold_factor == 1 and not settings.thresholds:
        return automatic
    chosen = dict(zip(rows, automatic.threshold.tolist(), strict=True)) | settings.thresholds
    thresholds = tuple(settings.threshold_factor * chosen[name] for name in rows)
    c_poincare, c_sobolev = _at_thresholds(near, settings.cap, indices, thresholds)
    return replace(automatic, threshold=np.array(thresholds), c_poincare=c_poincare, c_sobolev=c_sobolev)
