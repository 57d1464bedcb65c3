"""What the calibration split says at one σ and cap: caps, and the constants for every threshold."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pacviz.bounds import constants
from pacviz.bounds.histogram import Histogram
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.pipeline.run import Point, Run
from pacviz.problems.problem import DATA
from pacviz.settings import PAPER_CAP

_FLOOR = 1e-100  # keeps a loss that is exactly zero from having a zero cap or threshold


class Neighbourhood:
    """The prior's surroundings at one σ. Arrays have one row per calibrated loss."""

    def __init__(self, run: Run, sigma: float) -> None:
        calibration = run.calibration(sigma)
        if calibration.broken:
            raise NotFiniteError(calibration.broken)
        self.probes = constants.join_probes([run.probes(each) for each in run.probe_sigmas(sigma)])
        finite = np.isfinite(self.probes.variance).all((1, 2)) & np.isfinite(self.probes.steepest).all(1)
        if not finite.all():
            raise NotFiniteError(run.calibrated[row] for row in np.flatnonzero(~finite))
        summaries = [calibration.losses[name] for name in run.calibrated]
        self.histograms = [Histogram.unpack(summary.once) for summary in summaries]
        self.peaks = np.maximum([summary.peak for summary in summaries], _FLOOR)
        self.gradients = np.maximum([summary.gradient for summary in summaries], _FLOOR)
        self.thresholds = self.gradients[:, None] * constants.THRESHOLD_STEPS
        self.clipped = constants.clipped_gradient(self.probes, self.thresholds)


class Calibrated:
    """A `Neighbourhood` under one cap."""

    def __init__(self, near: Neighbourhood, cap: float | str) -> None:
        self.near = near
        self.caps = np.full_like(near.peaks, PAPER_CAP) if cap == "paper" else float(cap) * near.peaks
        self.ratios = constants.Ratios.of(near.probes, self.caps)
        self.c_poincare, self.c_sobolev = self.ratios.constants(near.clipped)

    @cached_property
    def mean_squares(self) -> Floats:
        return np.array([h.mean_square(cap) for h, cap in zip(self.near.histograms, self.caps, strict=True)])


def calibrated(run: Run, point: Point) -> Calibrated:
    def near() -> Neighbourhood:
        return run.remember(("neighbourhood", point.sigma), lambda: Neighbourhood(run, point.sigma))

    return run.remember(("calibrated", point.sigma, point.cap), lambda: Calibrated(near(), point.cap))


@dataclass(frozen=True)
class Constants:
    """One row per loss of the run. `rows` says which calibrated loss each takes its constants from."""

    source: Calibrated
    rows: Floats
    gaps: Floats  # each loss's own gap on calibration data, by the thresholds of `source.near`
    threshold: Floats
    c_poincare: Floats
    c_sobolev: Floats


@lru_cache(maxsize=2048)
def _automatic(source: Calibrated, rows: tuple[int, ...], m: tuple[float, ...], delta: float, rule: str) -> Constants:
    near, index, everyone = source.near, np.array(rows), np.arange(len(m))
    grid, c_poincare, c_sobolev = near.thresholds[index], source.c_poincare[index], source.c_sobolev[index]
    gaps = constants.gap_by_threshold(delta / len(m), np.array(m), near.gradients[index], grid, c_sobolev)
    best = constants.papers_choice(grid, c_poincare) if rule == "paper" else gaps.argmin(1)
    best = best[index]  # a loss that borrows takes the lender's threshold too
    return Constants(source, index, gaps, *(table[everyone, best] for table in (grid, c_poincare, c_sobolev)))


@lru_cache(maxsize=2048)
def _at_thresholds(source: Calibrated, rows: tuple[int, ...], thresholds: tuple[float, ...]) -> dict[str, Floats]:
    # Every calibrated loss at every loss's threshold, since a lender serves two.
    clipped = constants.clipped_gradient(source.near.probes, np.tile(thresholds, (len(source.caps), 1)))
    c_poincare, c_sobolev = (table[rows, range(len(rows))] for table in source.ratios.constants(clipped))
    return {"threshold": np.array(thresholds), "c_poincare": c_poincare, "c_sobolev": c_sobolev}


def choose_constants(run: Run, point: Point, m: Floats) -> Constants:
    """In two cached steps, since most of the points on a what-if curve share one or the other."""
    source, lender = calibrated(run, point), run.problem.lender if point.borrowed else DATA
    rows = tuple(run.calibrated.index(lender if name == DATA else name) for name in run.losses)
    automatic = _automatic(source, rows, tuple(m.tolist()), point.delta, point.threshold_rule)
    if point.threshold_factor == 1 and not point.thresholds:
        return automatic
    chosen = dict(zip(run.losses, automatic.threshold.tolist(), strict=True)) | dict(point.thresholds)
    thresholds = tuple(point.threshold_factor * chosen[name] for name in run.losses)
    return Constants(source, automatic.rows, automatic.gaps, **_at_thresholds(source, rows, thresholds))
