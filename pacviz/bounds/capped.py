"""The bound with no estimated constant, and with Monte Carlo error inside δ.

    Σ E min(ℓ_i, B_i) ≤ [Σ_points −ln(1 + ln(1 − y)) + KL + ln(1/δ)] / λ,    y = λ·min(ℓ, B_i)/m_i ≤ ½

Each point has its own weight draw. The proof is in docs/proofs.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from array_api_compat import array_namespace

from pacviz.bounds.formulas import Array
from pacviz.bounds.histogram import Histogram
from pacviz.common.model import Floats

SCARCE = 3_000  # with fewer observations than this, `d` gets its own λ and δ/2
GUESSED_KL = 1.0  # λ must be fixed before the posterior is known
CAP_MENU = 2.0 ** np.arange(-60, 21)


def summand(y: Array) -> Array:
    xp = np if isinstance(y, np.ndarray) else array_namespace(y)
    return -xp.log1p(xp.log1p(-y))


@dataclass(frozen=True)
class Group:
    """Losses that share one λ and one part of δ."""

    members: tuple[int, ...]
    rate: float  # λ
    confidence: float  # ln(1/δ) for the group's part of δ


@dataclass(frozen=True)
class Plan:
    """The caps and λs. Only an uncalibrated cap for `d` looks at the posterior split, and it pays for that."""

    m: Floats
    caps: Floats
    groups: tuple[Group, ...]

    @property
    def rates(self) -> Floats:
        rates = np.ones(len(self.m))
        for group in self.groups:
            rates[list(group.members)] = group.rate
        return rates

    def price(self, kl: Array) -> Array:
        """Σ (KL + ln(1/δ))/λ over the groups."""
        return sum((kl + group.confidence) / group.rate for group in self.groups)

    def bound(self, inflated_risks: Floats, kl: float) -> float:
        return float(inflated_risks.sum() + self.price(kl))


def calibrated_group(members: Sequence[int], m: Floats, caps: Floats, mean_squares: Floats, confidence: float) -> Group:
    """λ balances the second-order term λ Σ Eℓ²/m against the price, and keeps y ≤ ½."""
    limit = min(m[i] / (2 * caps[i]) for i in members)
    spread = sum(mean_squares[i] / m[i] for i in members)
    best = math.sqrt((GUESSED_KL + confidence) / spread) if spread else math.inf
    return Group(tuple(members), float(min(best, limit)), confidence)


def make_plan(
    m: Floats, caps: Floats, mean_squares: Floats, delta: float, data: int | None, data_peak: float | None = None
) -> Plan:
    """`data` is the index of `d`. Give `data_peak`, its largest observed loss, when it has no calibration labels."""
    everyone, confidence = range(len(m)), -math.log(delta)
    if data is None or (m[data] >= SCARCE and data_peak is None):
        return Plan(m, caps, (calibrated_group(everyone, m, caps, mean_squares, confidence),))
    confidence += math.log(2)
    physics = calibrated_group([i for i in everyone if i != data], m, caps, mean_squares, confidence)
    if data_peak is None:
        return Plan(m, caps, (physics, calibrated_group([data], m, caps, mean_squares, confidence)))
    caps = caps.copy()
    caps[data] = CAP_MENU[min(int(np.searchsorted(CAP_MENU, 3 * data_peak)), len(CAP_MENU) - 1)]
    alone = Group((data,), float(m[data] / (2 * caps[data])), confidence + math.log(len(CAP_MENU)))
    return Plan(m, caps, (physics, alone))


def inflated_risk(sample: Histogram, m: float, cap: float, rate: float) -> float:
    """One loss's part of Σ_points −ln(1 + ln(1 − y))/λ: a little more than its capped empirical risk."""
    scale = rate / m
    return sample.convex_mean(lambda losses: summand(scale * losses), cap) / scale


def inflated_risks(plan: Plan, samples: Sequence[Histogram]) -> Floats:
    return np.array([inflated_risk(*row) for row in zip(samples, plan.m, plan.caps, plan.rates, strict=True)])


def capped_bound(plan: Plan, samples: Sequence[Histogram], kl: float) -> float:
    return plan.bound(inflated_risks(plan, samples), kl)
