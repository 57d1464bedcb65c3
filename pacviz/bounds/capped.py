"""The PAC-Bayes bound with no estimated constant, and with Monte Carlo error inside δ.

    Σ E min(ℓ_i, B) ≤ [Σ_points −ln(1 + ln(1 − y)) + KL + ln(1/δ)] / λ

Each point has its own weight draw, so a condition at one point has m draws for its sample. The proof
is in docs/proofs.md.
"""

from collections.abc import Callable, Sequence

import numpy as np
from array_api_compat import array_namespace

from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array
from pacviz.bounds.protocol import Objective, Surrogate
from pacviz.bounds.rates import RateBound, plan_of
from pacviz.common.model import Floats


class Capped(RateBound):
    """The form with f(y) = −ln(1 + ln(1 − y)), whose second logarithm pays for drawing the weights."""

    name = "capped"
    label = "Capped"
    group = "Beyond the paper"
    about = "No estimated constant, and Monte Carlo error is inside δ."
    curvature = 1.0
    largest_y = 0.5
    guessed_kl = 1.0
    trains_on_physics = True
    uses_gradients = False
    pays_chi_squared = False

    def numerator(self, evidence: Evidence) -> str:
        return r"\sum_{\text{points}} -\ln(1 + \ln(1 - y)) + \mathrm{KL} + \ln(1/\delta)"

    def summand(self, y: Array) -> Array:
        xp = np if isinstance(y, np.ndarray) else array_namespace(y)
        return -xp.log1p(xp.log1p(-y))

    def objective(self, equal_sizes: bool) -> Objective:
        return self

    def surrogate(self, at_prior: Evidence, as_tensor: Callable[[Floats], Array]) -> Surrogate:
        plan = plan_of(self, at_prior)

        def value(kl: Array, losses: Sequence[Array], _: Sequence[Array]) -> Array:
            inflated = sum(
                self.summand(scale * batch.clip(max=cap)).mean() / scale
                for batch, cap, scale in zip(losses, plan.caps.tolist(), plan.scales.tolist(), strict=True)
            )
            return inflated + plan.price(kl[0])

        return value


CAPPED = Capped()
