"""The bounds that rest on input gradients and estimated constants: the paper's six, and `sharp_sobolev`.

A condition at one point has no sampling error. They add its mean over the weights, and leave it out of N and M.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial

import numpy as np

from pacviz.bounds import gaps, latex
from pacviz.bounds.evidence import Evidence
from pacviz.bounds.gaps import Array, Gap, Statistics
from pacviz.bounds.protocol import Bound, Caveat, Distribution, Formula, Objective, Parts, Surrogate
from pacviz.common.formatting import number, split_of_delta
from pacviz.common.model import Floats
from pacviz.experiments.setup import Setup
from pacviz.settings import EVEN_SHARE


def why_no_gradients(setup: Setup) -> str | None:
    """A sentence on why no bound may rest on input gradients, or None if they may."""
    if setup.network.why_no_gradient:
        return setup.network.why_no_gradient
    if setup.prior_reads_rows:
        return "With so many unknowns, the observations choose the prior, and no gradient bound pays for that."
    if not (names := ", ".join(setup.problem.with_jumps)):
        return None
    return (
        f"The residual of equation {names} has a jump, where it has no input gradient. "
        "To get the bounds that rest on gradients, smooth the step with tanh, or split the equation with `where`."
    )


@dataclass(eq=False)
class GradientBound(Bound):
    """The empirical risk plus a gap from `gaps`. `typeset` writes the same gap as LaTeX."""

    name: str
    label: str
    in_paper: str | None
    about: str
    inequality: latex.Inequality
    gap: gaps.GapFormula
    typeset: Callable[[latex.Inequality, Statistics], Formula]
    weighted_by: str = field(kw_only=True)
    part_names = ("empirical risk", "gradient term", "threshold term")

    def __post_init__(self) -> None:
        self.group = "The paper's bounds" if self.in_paper else "Beyond the paper"
        self.constant = self.inequality.constant
        self.pays_chi_squared = self.inequality is latex.POINCARE
        self.uses_gradients = not self.pays_chi_squared  # Poincaré's are the prior's

    def why_not(self, setup: Setup) -> str | None:
        if reason := why_no_gradients(setup):
            return reason
        if setup.must_borrow:
            return "The observations are too few to spare any for estimating the data loss's constants."
        return None

    def suits(self, s: Statistics) -> bool:
        """Whether it applies to statistics that a user supplied."""
        return True

    def evaluate(self, s: Statistics) -> tuple[Array, Gap]:
        """The bound and its gap, from statistics alone. A bound too large for a float is infinite, never NaN."""
        with np.errstate(all="ignore"):
            gap = self.gap(s)
            value = (gaps.total(s.risk) + gap.size)[..., 0]
        return np.where(np.isnan(value), np.inf, value), gap

    @property
    def theorem(self) -> gaps.GapFormula:
        """The gap on Σ a(R − R̂), for any weights a. Posteriors are trained on it too."""
        return self.gap

    def evaluate_weighted(self, s: Statistics) -> float:
        """The bound on the sample-weighted risk, from statistics alone."""
        with np.errstate(all="ignore"):
            value = float(s.weights @ s.risk + self.theorem(s, s.weights).size[0])
        return np.inf if np.isnan(value) else value

    def distribution(self, posterior: Distribution) -> Distribution:
        """A bound that pays exp(KL) keeps the prior's weights, unless the posterior was trained for such a one."""
        trained_for_it = posterior.objective and posterior.objective.pays_chi_squared
        return posterior.untrained if self.pays_chi_squared and not trained_for_it else posterior

    def objective(self, equal_sizes: bool) -> Objective:
        return self

    def surrogate(self, at_prior: Evidence, as_tensor: Callable[[Floats], Array]) -> Surrogate:
        start = at_prior.statistics.map(as_tensor)
        caps = at_prior.caps.tolist()

        def value(kl: Array, losses: Sequence[Array], gradients: Sequence[Array]) -> Array:
            risks = [batch.clip(max=cap).mean() for batch, cap in zip(losses, caps, strict=True)]
            s = replace(start, kl=kl, risk=start.xp.stack(risks))
            if gradients:
                s = replace(s, grad_posterior=s.xp.stack([batch.mean() for batch in gradients]))
            return (gaps.total(s.risk) + self.theorem(s.of_losses(at_prior.sampled)).size)[..., 0]

        return value

    def _total(self, s: Statistics, evidence: Evidence) -> Floats:
        return self.evaluate(s.of_losses(evidence.sampled))[0] + s.risk[..., evidence.unsampled].sum(-1)

    def value(self, evidence: Evidence) -> float:
        return float(_evaluated(self, evidence)[0] + evidence.statistics.risk[evidence.unsampled].sum())

    def values(self, curve: Sequence[Evidence]) -> Floats:
        return self._total(gaps.stack([evidence.statistics for evidence in curve]), curve[0])

    def weighted_value(self, evidence: Evidence) -> float:
        return self.evaluate_weighted(evidence.statistics.of_losses(evidence.sampled))

    def parts(self, evidence: Evidence) -> Parts:
        s = evidence.statistics
        _, gap = _evaluated(self, evidence)
        shares = np.zeros((2, s.count))
        shares[:, evidence.sampled] = gap.gradient, gap.threshold
        return Parts(s.risk, *shares)

    def standard_error(self, evidence: Evidence) -> float:
        s = evidence.statistics
        sample = evidence.sample
        # Row i moves loss i by one standard error, and the last row moves none. A loss's risk and gradient move
        # together, which errs upward.
        nudge = np.eye(s.count + 1, s.count)
        moved = replace(
            s,
            risk=s.risk + nudge * sample.column("risk_error"),
            grad_posterior=s.grad_posterior + nudge * sample.column("gradient_error"),
            grad_prior=s.grad_prior + nudge * evidence.prior_sample.column("gradient_error"),
        )
        values = self._total(moved, evidence)
        return float(np.hypot.reduce(values[:-1] - values[-1])) if np.isfinite(values).all() else np.inf

    def formula(self, evidence: Evidence) -> Formula:
        with np.errstate(all="ignore"):
            formula = self.typeset(self.inequality, evidence.statistics.of_losses(evidence.sampled))
        return latex.with_points(
            formula, evidence.statistics.risk[evidence.unsampled], r"\mathbb{E}_\rho \min(\ell_j, B)"
        )

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        items = []
        if names := ", ".join(sorted(evidence.settings.thresholds)):
            text = f"The threshold of {names} was typed in, and its constants estimated there."
            items.append(Caveat("typed threshold", text))
        error = number(self.standard_error(evidence), 2)
        text = f"Averages over weights have a standard error of {error}, which is outside δ."
        items.append(Caveat("Monte Carlo error", text))
        if names := ", ".join(sorted(evidence.at_points)):
            text = f"Conditions at one point ({names}) add their mean over the weights, and are left out of N and M."
            items.append(Caveat("conditions at one point", text))
        if evidence.settings.borrowed:
            text = f"The data loss borrows the constants of {evidence.stand_in}. That is an unchecked guess."
            items.append(Caveat("borrowed constants", text, warning=True))
        return items


@lru_cache(maxsize=256)
def _evaluated(bound: GradientBound, evidence: Evidence) -> tuple[Array, Gap]:
    """The bound on the sampled losses. Its value and its parts both need this."""
    return bound.evaluate(evidence.statistics.of_losses(evidence.sampled))


@dataclass(eq=False)
class JointBound(GradientBound):
    """N times the sample-weighted bound where sizes are equal, and the programme elsewhere."""

    union: GradientBound  # trains in the programme's place, since that has no useful gradient
    same_as: GradientBound | None = None  # with equal sizes

    def objective(self, equal_sizes: bool) -> Objective:
        return (self.same_as or self) if equal_sizes else self.union

    @property
    def theorem(self) -> gaps.GapFormula:
        """The paper's theorem itself, with the whole of δ and no programme."""
        return self.inequality.gap

    def as_printed(self, s: Statistics) -> float:
        """With the paper's programme, which gives each of its two halves the whole of δ."""
        return float(self.evaluate(s if gaps.equal_sizes(s) else replace(s, delta=2 * s.delta))[0])


class PooledBound(GradientBound):
    """One joint gap for the physics losses, and one for the data loss."""

    def why_not(self, setup: Setup) -> str | None:
        unlabelled = "It needs observations or an exact solution, and this problem has neither."
        return super().why_not(setup) or (None if setup.most_labels else unlabelled)

    def suits(self, s: Statistics) -> bool:
        """Pooling needs a loss `d`, and physics losses of one size."""
        return bool(s.is_data.any()) and len(np.unique(s.m[s.is_data == 0])) == 1

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        if (share := evidence.settings.physics_share) == EVEN_SHARE:
            return super().rests_on(evidence)
        text = f"It gives {split_of_delta(share)}. Like δ itself, that must be fixed before the sample is seen."
        return [Caveat("uneven split of δ", text), *super().rests_on(evidence)]


_EACH_WEIGHTED = "Each loss's own bound, times its weight"
# fmt: off
_UNION_SOBOLEV = GradientBound(
    "union_sobolev", "Union Sobolev", "U-Sob.", "One Sobolev bound per loss, each at δ/N.",
    latex.SOBOLEV, partial(gaps.union_gap, gaps.sobolev_gap), latex.union, weighted_by=_EACH_WEIGHTED,
)
_UNION_POINCARE = GradientBound(
    "union_poincare", "Union Poincaré", "U-Poi.", "One Poincaré bound per loss, each at δ/N.",
    latex.POINCARE, partial(gaps.union_gap, gaps.poincare_gap), latex.union, weighted_by=_EACH_WEIGHTED,
)
SOBOLEV = JointBound(
    "sobolev", "Sobolev", "Ours-Sob.", "All losses at once. It pays KL and ln(1/δ).",
    latex.SOBOLEV, partial(gaps.joint_gap, gaps.sobolev_gap), latex.joint, _UNION_SOBOLEV,
    weighted_by="The paper's Eq. 7",
)
POINCARE = GradientBound(
    "poincare", "Poincaré", "Ours-Poi.", "All losses at once, from variances. It pays exp(KL) and 1/δ.",
    latex.POINCARE, gaps.poincare_gap, latex.direct, weighted_by="Its formula with weights, which is Eq. 9",
)
POOLED = PooledBound(
    "pooled_sobolev", "Pooled Sobolev", "App. B.6", "The physics jointly and the data alone, each with a share of δ.",
    latex.SOBOLEV, gaps.pooled_gap, latex.pooled, weighted_by="Its two parts, each times its weight",
)
GRADIENT_BOUNDS = (
    GradientBound(
        "sharp_sobolev", "Sharp Sobolev", None, "Sobolev without the ln M term, for any sample sizes.",
        latex.SOBOLEV, gaps.sharp_gap, latex.sharp, weighted_by="Its formula with weights",
    ),
    SOBOLEV,
    POINCARE,
    JointBound(
        "poincare_weighted", "Weighted Poincaré", "Ours-Poi.S", "Poincaré, with losses weighted by size.",
        latex.POINCARE, partial(gaps.joint_gap, gaps.poincare_gap), latex.joint, _UNION_POINCARE, POINCARE,
        weighted_by="The paper's Eq. 9",
    ),
    _UNION_SOBOLEV,
    _UNION_POINCARE,
    POOLED,
)
# fmt: on
