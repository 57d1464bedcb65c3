"""From probes to the constants C_P, C_S and L.

A probe is stored on grids of its own scale, so any cap and threshold is a look-up. Every look-up errs
towards a larger constant: variance and Λ rise with the cap, and E min(g, τ) is concave in τ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.records.statistics import Grids, ProbeCurves, Probes

THRESHOLD_STEPS = 10.0 ** (np.arange(-18, 37) / 6)  # times a loss's mean squared gradient
SHORTLIST = 10
_TINY = 1e-290


def _capped_means(ordered: Floats, values: Floats, limits: Floats, at_limits: Floats) -> Floats:
    """E f(min(v, limit)) for each limit, given sorted v and f on v and on the limits, along the last axis."""
    below = np.searchsorted(ordered, limits)
    starts = np.union1d(0, below[below < len(ordered)])  # of the stretches between limits, which are summed first
    running = np.cumulative_sum(np.add.reduceat(values, starts, axis=-1), axis=-1, include_initial=True)
    sums = running[..., np.searchsorted(starts, below)]
    return (sums + (len(ordered) - below) * at_limits) / len(ordered)


def _summarise(losses: Floats, gradients: Floats, grids: Grids) -> dict[str, Floats]:
    """One loss on one probe, under the names of `Probes` and `ProbeCurves`."""
    losses = np.sort(losses)
    smallest = losses[0]
    peak = max(losses[-1], _TINY)
    span = max(peak - smallest, _TINY)
    own_caps = peak * np.exp2(grids.caps)

    # In units of the span above the smallest loss, exp(−λℓ) neither overflows nor vanishes everywhere.
    unit = (losses - smallest) / span
    caps = np.maximum(own_caps - smallest, 0) / span
    mean = _capped_means(unit, unit, caps, caps)
    variance = np.maximum(_capped_means(unit, unit**2, caps, caps**2) - mean**2, 0)
    rates = np.power(10, grids.rates)[:, None]
    cumulant = rates * mean + np.log1p(_capped_means(unit, np.expm1(-rates * unit), caps, np.expm1(-rates * caps)))
    shape = (2 * cumulant / rates**2 / np.where(variance > 0, variance, np.inf)).T

    gradients = np.sort(gradients)
    steepest = max(gradients[-1], _TINY)
    thresholds = steepest * np.exp2(grids.clips)
    return {
        "peak": peak,
        "variance": variance * span**2,
        "excess": shape.max(1).clip(1).astype(np.float32),
        "steepest": steepest,
        "clipped": (_capped_means(gradients, gradients, thresholds, thresholds) / steepest).astype(np.float32),
        "span": span,
        "mean": np.minimum(smallest + span * mean, own_caps),
        "shape": shape.astype(np.float32),
    }


def summarise_probes(
    losses: list[Floats],
    gradients: list[Floats],
    radius: float,
    grids: Grids,
    curves: bool,
    each: Callable[..., Any] = map,
) -> Probes:
    """What is stored of the probes at one radius.

    Args:
        losses: For each loss, ℓ by probe and point.
        gradients: The same for |∇ℓ|².
        curves: Whether to keep Λ at every λ, which only pictures need.
        each: A `map`, which may use several cores.
    """

    @np.errstate(all="ignore")
    def by_probe(loss: tuple[Floats, Floats]) -> list[dict[str, Floats]]:
        return [_summarise(*probe, grids) for probe in zip(*loss, strict=True)]

    rows = list(each(by_probe, zip(losses, gradients, strict=True)))
    tables = {name: np.array([[probe[name] for probe in row] for row in rows]) for name in rows[0][0]}
    drawn = ProbeCurves(**{name: tables.pop(name) for name in ProbeCurves.model_fields})
    radii = np.full(tables["peak"].shape, radius)
    return Probes.model_validate({"grids": grids, "radius": radii, "curves": drawn if curves else None, **tables})


def join_probes(parts: Sequence[Probes]) -> Probes:
    """The probes at several radii as one record."""

    def joined(items: Sequence[Probes | ProbeCurves], names: str) -> dict[str, Any]:
        return {name: np.concatenate([getattr(item, name) for item in items], axis=1) for name in names.split()}

    curves = ProbeCurves(**joined([part.curves for part in parts if part.curves], "span mean shape"))
    return Probes(**joined(parts, "radius peak variance excess steepest clipped"), grids=parts[0].grids, curves=curves)


def at_caps(probes: Probes, table: Floats, caps: Floats) -> Floats:
    """A (loss, probe, cap, …) table at the first stored cap that is not below each loss's own."""
    with np.errstate(over="ignore"):
        index = np.searchsorted(np.exp2(probes.grids.caps[:-1]), caps[:, None] / probes.peak)
    return table[(*np.indices(index.shape, sparse=True), index)]


def clipped_gradient(probes: Probes, thresholds: Floats, rows: Sequence[int] | None = None) -> Floats:
    """E min(|∇ℓ|², τ) as (loss, probe, τ), from (loss, τ) thresholds. Linear between stored points.

    `rows` says which of the probed losses serves for each row of thresholds. By default each serves for its own.
    """
    loss = np.array(range(len(probes.steepest)) if rows is None else rows)
    steepest = probes.steepest[loss, :, None]
    fraction = np.minimum(thresholds[:, None, :], steepest) / steepest
    knots = np.concatenate([[0], np.exp2(probes.grids.clips)])
    above = np.searchsorted(knots[1:-1], fraction)
    curve = loss[:, None, None], np.arange(steepest.shape[1])[:, None]
    high = probes.clipped[(*curve, above)].astype(float)
    low = np.where(above > 0, probes.clipped[(*curve, above - 1)], 0)  # the first knot is the origin
    along = (fraction - knots[above]) / (knots[above + 1] - knots[above])
    return np.maximum(steepest * (low + along * (high - low)), _TINY)


@dataclass(frozen=True)
class Ratios:
    """The two ratios' numerators, (loss, probe): Var ℓ, and the largest 2Λ(λ)/λ² with its limit at λ = 0."""

    variance: Floats
    cumulant: Floats

    @classmethod
    def of(cls, probes: Probes, caps: Floats) -> "Ratios":
        """The numerators at the first stored cap that is not below each loss's own."""
        variance = at_caps(probes, probes.variance, caps)
        return cls(variance, variance * at_caps(probes, probes.excess, caps))

    def constants(self, clipped: Floats) -> tuple[Floats, Floats]:
        """C_P and C_S as (loss, τ): each ratio's maximum over the probes."""
        with np.errstate(over="ignore"):
            return (self.variance[..., None] / clipped).max(1), (self.cumulant[..., None] / clipped).max(1)


@lru_cache(maxsize=1024)
def _ratios(probes: Probes, caps: tuple[float, ...], rows: tuple[int, ...]) -> Ratios:
    probed = Ratios.of(probes, np.array(caps))
    return Ratios(probed.variance[list(rows)], probed.cumulant[list(rows)])


@lru_cache(maxsize=4096)
def at_thresholds(
    probes: Probes, caps: tuple[float, ...], rows: tuple[int, ...], thresholds: tuple[float, ...]
) -> tuple[Floats, Floats]:
    """Each loss's C_P and C_S at its threshold. `rows` says which of the probed losses serves for each."""
    clipped = clipped_gradient(probes, np.array(thresholds)[:, None], rows)
    c_poincare, c_sobolev = _ratios(probes, caps, rows).constants(clipped)
    return c_poincare[:, 0], c_sobolev[:, 0]


@lru_cache(maxsize=2048)
def poincare_ratios(probes: Probes, caps: tuple[float, ...], row: int, threshold: float) -> Floats:
    """One probed loss's ratio on each probe, at this threshold."""
    clipped = clipped_gradient(probes, np.array([[threshold]]), [row])[0, :, 0]
    with np.errstate(all="ignore"):
        return _ratios(probes, caps, (row,)).variance[0] / clipped


def gap_by_threshold(delta: float, m: Floats, gradient: Floats, thresholds: Floats, c_sobolev: Floats) -> Floats:
    """Each loss's own gap U_i(δ) at KL = 0, as (loss, τ)."""
    k = ((np.log(2 * m) - np.log(delta)) / (m - 1))[:, None]
    with np.errstate(all="ignore"):
        gaps = np.sqrt(c_sobolev * (2 * gradient[:, None] * k + np.sqrt(2) * thresholds * k**1.5))
    return np.where(np.isnan(gaps), np.inf, gaps)


def papers_choice(thresholds: Floats, c_poincare: Floats) -> Floats:
    """For each loss, the index of the smallest C_P among the ten smallest τ·C_P(τ)."""
    shortlist = np.argsort(thresholds * c_poincare, axis=1, kind="stable")[:, :SHORTLIST]
    best = np.take_along_axis(c_poincare, shortlist, 1).argmin(1)
    return shortlist[np.arange(len(best)), best]
