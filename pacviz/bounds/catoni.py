"""Catoni's form, for hypotheses whose weights were fixed before the posterior split was seen.

    E_ρ Σ E min(ℓ_i, B) ≤ [E_ρ Σ_points −ln(1 − y) + KL + ln(1/δ)] / λ

Only unknown coefficients are learnt, and from the observations alone. So the physics pay no KL. The observations
choose the cap and their own λ from menus, with no calibration labels. The proofs are in docs/proofs.md.
"""

import math

import numpy as np

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array
from pacviz.bounds.rates import CAP_MENU, RateBound
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA
from pacviz.records.histogram import Histogram

SHARE_MENU = (0.125, 0.25, 0.5, 0.95)  # λ, as a share of m/B


def data_confidence(delta: float) -> float:
    """ln(1/δ′), where the data loss has half of δ and divides it among all choices from both menus."""
    return math.log(2 * len(CAP_MENU) * len(SHARE_MENU)) - math.log(delta)


def gibbs_posterior(losses: Floats, cap: float, share: float, confidence: float, count: int) -> tuple[Floats, float]:
    """The posterior ρ ∝ exp(−Z), and the bound that it attains: [−ln Σ exp(−Z)/K + ln(1/δ)] / λ.

    Args:
        losses: The data loss, by node and observation. ρ is zero on the nodes that have no row here.
        share: λ as a share of m/B.
        confidence: ln(1/δ).
        count: K, the number of all nodes.
    """
    z = -np.log1p(-share * np.minimum(losses / cap, 1)).sum(1)
    weights = np.exp(z.min() - z)
    rate = share * losses.shape[1] / cap
    return weights / weights.sum(), float((z.min() - math.log(weights.sum() / count) + confidence) / rate)


class CatoniBound(RateBound):
    """The form with f(y) = −ln(1 − y)."""

    curvature = 0.5
    largest_y = 0.95
    guessed_kl = 0.0
    trains_on_physics = False

    def summand(self, y: Array) -> Array:
        return -np.log1p(-y)

    def rate_menu(self, evidence: Evidence) -> tuple[float, ...]:
        return SHARE_MENU if evidence.family else super().rate_menu(evidence)

    def samples(self, evidence: Evidence) -> list[Histogram]:
        *physics, data = evidence.sample.once
        over_nodes = evidence.sample.over_nodes
        return [*physics, over_nodes.histogram if over_nodes else data]

    def least_cap(self, evidence: Evidence) -> float:
        if not evidence.family:
            return super().least_cap(evidence)
        return (evidence.sample.over_nodes or evidence.sample.summaries[DATA]).peak
