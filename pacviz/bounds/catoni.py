"""Catoni's form, for hypotheses whose weights were fixed before the posterior split was seen.

    E_ρ Σ E min(ℓ_i, B_i) ≤ [E_ρ Σ_points −ln(1 − y) + KL + ln(1/δ)] / λ

Only unknown coefficients are learnt, and from the observations alone. So the physics pay no KL, and the data loss takes
its cap and λ from menus, with no calibration labels. The proofs are in docs/proofs.md.
"""

import math
from dataclasses import replace

import numpy as np

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array
from pacviz.bounds.protocol import Caveat
from pacviz.bounds.rates import CAP_MENU, Group, Plan, RateBound, menu_cap
from pacviz.common.model import Floats
from pacviz.records.histogram import Histogram

SHARE_MENU = (0.125, 0.25, 0.5, 0.95)  # λ, as a share of m/B


def data_confidence(delta: float) -> float:
    """ln(1/δ′), where the data loss has half of δ and divides it among all choices from both menus."""
    return math.log(2 * len(CAP_MENU) * len(SHARE_MENU)) - math.log(delta)


def gibbs_posterior(losses: Floats, cap: float, share: float, confidence: float, count: int) -> tuple[Floats, float]:
    """ρ ∝ exp(−Z) for (node, point) losses, and the bound that it attains: [−ln Σ exp(−Z)/K + ln(1/δ)] / λ.

    ρ is zero on those of the `count` nodes that have no row.
    """
    z = -np.log1p(-share * np.minimum(losses / cap, 1)).sum(1)
    weights = np.exp(z.min() - z)
    rate = share * losses.shape[1] / cap
    return weights / weights.sum(), float((z.min() - math.log(weights.sum() / count) + confidence) / rate)


class CatoniBound(RateBound):
    curvature, largest_y, guessed_kl = 0.5, 0.95, 0.0

    def summand(self, y: Array) -> Array:
        return -np.log1p(-y)

    def shares(self, evidence: Evidence) -> tuple[float, ...]:
        return SHARE_MENU if evidence.family else super().shares(evidence)

    def samples(self, evidence: Evidence) -> list[Histogram]:
        *physics, data = evidence.sample.once
        over_nodes = evidence.sample.over_nodes
        return [*physics, over_nodes.histogram if over_nodes else data]

    def plan(self, evidence: Evidence) -> Plan:
        if not evidence.family:
            return super().plan(evidence)
        sample, delta, last = evidence.sample, evidence.settings.delta, len(evidence.caps) - 1
        cap = menu_cap((sample.over_nodes or [*sample.summaries.values()][last]).peak)
        caps, squares = np.append(evidence.caps[:last], cap), evidence.mean_squares
        members = [i for i in range(last) if i not in self.exact(evidence)]
        physics = replace(self.group_of(members, sample.m, caps, squares, math.log(2 / delta)), pays_kl=False)
        data = (Group([last], share * sample.m[last] / cap, data_confidence(delta)) for share in SHARE_MENU)
        plans = (Plan(sample.m, caps, [physics, group]) for group in data)
        return min(plans, key=lambda plan: self.total(plan, self.samples(evidence), evidence.kl))

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        if not evidence.family:
            return super().rests_on(evidence)
        text = (
            f"The data loss's cap is one of {len(CAP_MENU)} fixed values and its λ one of {len(SHARE_MENU)}, and its δ "
            "is divided among them. So no label goes on calibration."
        )
        return [Caveat("cap from a menu", f"{text} {self.above_cap_sentence(evidence)}")]
