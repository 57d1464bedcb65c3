"""From probes to the constants C_P, C_S and L.

A probe is stored on grids of its own scale, so any cap and threshold is a look-up. Every look-up errs
towards a larger constant: variance and Λ rise with the cap, and E min(g, τ) is concave in τ.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacviz.bounds.gaps import Statistics, sobolev_gap
from pacviz.common.model import Floats
from pacviz.records.statistics import Grids, ProbeCurves, Probes

THRESHOLD_STEPS = 10.0 ** (np.arange(-18, 37) / 6)  # times a loss's mean squared gradient
SHORTLIST = 10
_TINY = 1e-290


def _capped_means(ordered: Floats, values: Floats, limits: Floats, at_limits: Floats) -> Floats:
    """E f(min(v, limit)) for each limit, given sorted v and f on v and on the limits, along the last axis."""
    below = np.searchsorted(ordered, limits)
    sums = np.cumulative_sum(values, axis=-1, include_initial=True)[..., below]
    return (sums + (len(ordered) - below) * at_limits) / len(ordered)


def _summarise(losses: Floats, gradients: Floats, grids: Grids) -> tuple[Any, ...]:
    cap_fractions = np.exp2(grids.caps)
    losses, gradients = np.sort(losses), np.sort(gradients)
    peak, floor, steepest = max(losses[-1], _TINY), losses[0], max(gradients[-1], _TINY)
    span = max(peak - floor, _TINY)
    # In units of the span above the smallest loss, exp(−λℓ) neither overflows nor vanishes everywhere.
    unit, caps = (losses - floor) / span, np.maximum(peak * cap_fractions - floor, 0) / span
    mean = _capped_means(unit, unit, caps, caps)
    variance = np.maximum(_capped_means(unit, unit**2, caps, caps**2) - mean**2, 0)
    rates = np.power(10, grids.rates)[:, None]
    cgf = rates * mean + np.log1p(_capped_means(unit, np.expm1(-rates * unit), caps, np.expm1(-rates * caps)))
    shape = (2 * cgf / rates**2 / np.where(variance > 0, variance, np.inf)).T
    limits = steepest * np.exp2(grids.clips)
    clipped = _capped_means(gradients, gradients, limits, limits) / steepest
    capped_mean = np.minimum(floor + span * mean, peak * cap_fractions)
    return peak, variance * span**2, shape.max(1).clip(1), steepest, clipped, span, capped_mean, shape


def summarise_probes(
    losses: list[Floats], gradients: list[Floats], radius: float, grids: Grids, curves: bool
) -> Probes:
    """Each list has one (probe, point) array per loss."""
    with np.errstate(all="ignore"):
        rows = [
            [_summarise(*pair, grids) for pair in zip(*both, strict=True)]
            for both in zip(losses, gradients, strict=True)
        ]
    peak, variance, excess, steepest, clipped, span, mean, shape = (
        np.array([[probe[k] for probe in row] for row in rows]) for k in range(8)
    )
    return Probes(
        grids=grids,
        radius=np.full(peak.shape, radius),
        peak=peak,
        variance=variance,
        excess=excess.astype(np.float32),
        steepest=steepest,
        clipped=clipped.astype(np.float32),
        curves=ProbeCurves(span=span, mean=mean, shape=shape.astype(np.float32)) if curves else None,
    )


def join_probes(parts: Sequence[Probes]) -> Probes:
    def joined(items: Sequence[Probes | ProbeCurves], names: str) -> dict[str, Any]:
        return {name: np.concatenate([getattr(item, name) for item in items], axis=1) for name in names.split()}

    curves = ProbeCurves(**joined([part.curves for part in parts if part.curves], "span mean shape"))
    return Probes(**joined(parts, "radius peak variance excess steepest clipped"), grids=parts[0].grids, curves=curves)


def at_caps(probes: Probes, table: Floats, caps: Floats) -> Floats:
    """A (loss, probe, cap, …) table at the first stored cap that is not below each loss's own."""
    with np.errstate(over="ignore"):
        index = np.searchsorted(np.exp2(probes.grids.caps[:-1]), caps[:, None] / probes.peak)
    return table[(*np.indices(index.shape, sparse=True), index)]


def clipped_gradient(probes: Probes, thresholds: Floats) -> Floats:
    """E min(|∇ℓ|², τ) as (loss, probe, τ), from (loss, τ) thresholds. Linear between stored points."""
    steepest = probes.steepest[..., None]
    fraction = np.minimum(thresholds[:, None, :], steepest) / steepest
    knots = np.concatenate([[0], np.exp2(probes.grids.clips)])
    above = np.searchsorted(knots[1:-1], fraction)
    values = np.concatenate([np.zeros_like(steepest), probes.clipped], axis=-1)
    low, high = np.take_along_axis(values, above, -1), np.take_along_axis(values, above + 1, -1)
    along = (fraction - knots[above]) / (knots[above + 1] - knots[above])
    return np.maximum(steepest * (low + along * (high - low)), _TINY)


@dataclass(frozen=True)
class Ratios:
    """The two ratios' numerators, (loss, probe): Var ℓ, and the largest 2Λ(λ)/λ² with its limit at λ = 0."""

    variance: Floats
    cumulant: Floats

    @classmethod
    def of(cls, probes: Probes, caps: Floats) -> "Ratios":
        variance = at_caps(probes, probes.variance, caps)
        return cls(variance, variance * at_caps(probes, probes.excess, caps))

    def constants(self, clipped: Floats) -> tuple[Floats, Floats]:
        """C_P and C_S as (loss, τ): each ratio's maximum over the probes."""
        with np.errstate(over="ignore"):
            return (self.variance[..., None] / clipped).max(1), (self.cumulant[..., None] / clipped).max(1)


def gap_by_threshold(delta: float, m: Floats, gradient: Floats, thresholds: Floats, c_sobolev: Floats) -> Floats:
    """Each loss's own gap U_i(δ) at KL = 0, as (loss, τ)."""
    zero = np.zeros(1)
    alone = Statistics(
        delta=np.array([delta]),
        kl=zero,
        m=m[:, None, None],
        risk=zero,
        grad_posterior=gradient[:, None, None],
        grad_prior=zero,
        c_sobolev=c_sobolev[..., None],
        c_poincare=zero,
        threshold=thresholds[..., None],
        is_data=zero,
    )
    with np.errstate(all="ignore"):
        size = sobolev_gap(alone).size[..., 0]
    return np.where(np.isnan(size), np.inf, size)


def papers_choice(thresholds: Floats, c_poincare: Floats) -> Floats:
    """For each loss, the index of the smallest C_P among the ten smallest τ·C_P(τ)."""
    shortlist = np.argsort(thresholds * c_poincare, axis=1, kind="stable")[:, :SHORTLIST]
    best = np.take_along_axis(c_poincare, shortlist, 1).argmin(1)
    return shortlist[np.arange(len(best)), best]
