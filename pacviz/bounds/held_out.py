"""The bound on one network with no weight noise: the prior's centre, which never saw the posterior split.

    Σ E min(ℓ_i, B) ≤ [Σ_points −ln(1 − y) + ln(1/δ)] / λ

With unknown coefficients it is taken at the best of their K nodes, for which the data loss pays ln K.
"""

from dataclasses import replace

from pacviz.bounds.catoni import CatoniBound
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.protocol import Caveat, Distribution


class HeldOut(CatoniBound):
    """Catoni's form for a single hypothesis."""

    name = "held_out"
    label = "Held-out"
    group = "The baseline, with no weight noise"
    baseline = True
    about = "One network, with no noise: the baseline that a PAC-Bayes bound must beat."

    def numerator(self, evidence: Evidence) -> str:
        price = r" + \ln K" if evidence.fit or evidence.log_priors else ""
        return rf"\sum_{{\text{{points}}}} -\ln(1 - y){price} + \ln(1/\delta)"

    def exact(self, evidence: Evidence) -> list[int]:
        """With no weight noise and one value of any unknowns, nothing about a condition at one point is random."""
        return [] if evidence.family and not evidence.fit else evidence.unsampled

    def distribution(self, posterior: Distribution) -> Distribution:
        return replace(posterior.untrained, noisy=False)

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        text = (
            "It is on the network as trained, with no noise, and not on the posterior. Its cap comes from that "
            "network's own losses, so σ and the thresholds do not move it."
        )
        if evidence.fit:
            text += f" The unknowns take the best of {evidence.fit.count:,} values, and it pays the logarithm of that."
        return [Caveat("no weight noise", text), *super().rests_on(evidence)]


HELD_OUT = HeldOut()
