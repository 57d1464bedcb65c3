"""The bound on one network with no weight noise: the prior's centre, which never saw the posterior split.

    Σ E min(ℓ_i, B_i) ≤ [Σ_points −ln(1 − y) + ln(1/δ)] / λ

The proof is in docs/proofs.md.
"""

import numpy as np

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array
from pacviz.bounds.protocol import Caveat, Distribution
from pacviz.bounds.rates import RateBound


class HeldOut(RateBound):
    name, label, group = "held_out", "Held-out", "With no weight noise"
    about = "The prior's centre alone. It learnt nothing from the sample, so it pays no KL."
    numerator = r"\sum_{\text{points}} -\ln(1 - y) + \ln(1/\delta)"
    curvature, largest_y, guessed_kl = 0.5, 0.95, 0.0

    def summand(self, y: Array) -> Array:
        return -np.log1p(-y)

    def exact(self, evidence: Evidence) -> list[int]:
        """With no weight noise, nothing about a condition at one point is random."""
        return evidence.unsampled

    def distribution(self, posterior: Distribution) -> Distribution:
        return Distribution(split_seed=posterior.split_seed, noisy=False)

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        text = (
            "It is on the network as trained on the physics, with no noise, and not on the posterior. Its caps come "
            "from that network's own calibration losses, so σ and the thresholds do not move it."
        )
        return [Caveat("no weight noise", text), *super().rests_on(evidence)]
