"""What the bounds with no estimated constant share. Each has the form

    Σ E min(ℓ_i, B) ≤ [Σ_points f(y) + KL + ln(1/δ)] / λ,    y = λ·min(ℓ, B)/m_i < 1

for a rising convex f with f(y) ≈ y + c·y². A `Plan` fixes the cap B and the rate λ. The proofs are in docs/proofs.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.bounds.gaps import Array
from pacviz.bounds.latex import summed, with_points
from pacviz.bounds.protocol import Bound, Caveat, Formula, Parts
from pacviz.common.formatting import percent
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA
from pacviz.records.histogram import Histogram

SCARCE = 3_000  # with fewer observations than this, the data loss gets its own λ and δ/2
CAP_MENU = 2.0 ** np.arange(-60, 21)
_convex_mean = lru_cache(maxsize=8192)(Histogram.convex_mean)  # a bound's value, parts and formula all need it


def menu_cap(least: float) -> float:
    """The smallest cap on the menu that is at least this, or else the largest."""
    index = int(np.searchsorted(CAP_MENU, least))
    return float(CAP_MENU[min(index, len(CAP_MENU) - 1)])


class Losses(NamedTuple):
    """What λ is chosen from. Each array has one entry for each loss, with the data loss last."""

    m: Floats
    caps: Floats
    mean_squares: Floats  # E min(ℓ, B)², on calibration points
    sampled: list[int]  # the others are known exactly, and need no λ and no part of δ


@dataclass(frozen=True)
class Group:
    """Losses that share one λ and one part of δ."""

    members: list[int]
    rate: float  # λ
    confidence: float  # ln(1/δ) for the group's part of δ
    pays_kl: bool = True  # not if the posterior is independent of its points

    def price(self, kl: Array) -> Array:
        return (kl * self.pays_kl + self.confidence) / self.rate


@dataclass(frozen=True)
class Plan:
    """The caps and the λs. Only a cap from the menu looks at the posterior split, and it pays for that."""

    m: Floats
    caps: Floats
    groups: list[Group]  # a loss that is in none is known exactly

    @cached_property
    def scales(self) -> Floats:
        """λ/m for each loss, and 0 for one that is known exactly."""
        scales = np.zeros(len(self.m))
        for group in self.groups:
            scales[group.members] = group.rate / self.m[group.members]
        return scales

    def price(self, kl: Array) -> Array:
        return sum(group.price(kl) for group in self.groups)


class RateBound(Bound):
    """A bound of this form. A subclass gives f as `summand`, and the three numbers that λ is chosen by."""

    part_names = ("empirical risk", "variance term", "cap term")
    in_paper = None
    weighted_by = "The bound on each group of losses, times its largest weight"
    curvature: float  # c
    largest_y: float  # the limit on y, which limits λ
    guessed_kl: float  # λ must be fixed before the posterior is known
    trains_on_physics: bool  # if so, the physics pay for its KL, and for a cap that its data loss chose

    def numerator(self, evidence: Evidence) -> str:
        """The formula's numerator, as LaTeX."""
        raise NotImplementedError

    def summand(self, y: Array) -> Array:
        """f(y), on arrays."""
        raise NotImplementedError

    def exact(self, evidence: Evidence) -> list[int]:
        """The losses that are added as they are, with no λ and no part of δ."""
        return []

    def samples(self, evidence: Evidence) -> list[Histogram]:
        """Each loss's values on the posterior split."""
        return evidence.sample.once

    def chooses_cap(self, evidence: Evidence) -> bool:
        # With unknowns, calibration labels would set the cap by the worst values of those.
        return evidence.settings.borrowed or evidence.family

    def least_cap(self, evidence: Evidence) -> float:
        """What a cap from the menu must reach."""
        return 3 * evidence.sample.summaries[DATA].peak

    def rate_menu(self, evidence: Evidence) -> tuple[float, ...]:
        """The data loss's choices of λ, as shares of m/B, where its cap is from the menu."""
        return (self.largest_y,)

    def group_of(self, members: list[int], losses: Losses, confidence: float) -> Group:
        """With the λ that balances the second-order term cλ Σ Eℓ²/m against the price, within the limit on y."""
        spread = self.curvature * sum(losses.mean_squares[i] / losses.m[i] for i in members)
        balanced = math.sqrt((self.guessed_kl + confidence) / spread) if spread else math.inf
        largest = min(self.largest_y * losses.m[i] / losses.caps[i] for i in members)
        return Group(members, float(min(balanced, largest)), confidence)

    def calibrated_plan(self, losses: Losses, delta: float, scarce_data: bool = False) -> Plan:
        """One λ for all losses. With `scarce_data`, which would hold that down, the data loss gets its own."""
        if not scarce_data:
            return Plan(losses.m, losses.caps, [self.group_of(losses.sampled, losses, -math.log(delta))])
        *physics, data = losses.sampled
        half = math.log(2) - math.log(delta)
        return Plan(losses.m, losses.caps, [self.group_of(physics, losses, half), self.group_of([data], losses, half)])

    def menu_plan(self, losses: Losses, delta: float, share: float, rates: int, physics_pay: bool) -> Plan:
        """For a cap that the observations chose. The data loss pays for the menu, and the physics may have to.

        Args:
            share: The data loss's λ as a share of m/B, which is one of so many `rates`.
        """
        *physics, data = losses.sampled
        half = math.log(2) - math.log(delta)
        half_by_menu = half + math.log(len(CAP_MENU) * rates)
        physics_group = self.group_of(physics, losses, half_by_menu if physics_pay else half)
        data_group = Group([data], float(share * losses.m[data] / losses.caps[data]), half_by_menu)
        return Plan(losses.m, losses.caps, [replace(physics_group, pays_kl=self.trains_on_physics), data_group])

    def losses_under(self, evidence: Evidence, caps: Floats) -> Losses:
        exact = self.exact(evidence)
        sampled = [i for i in range(len(caps)) if i not in exact]
        return Losses(evidence.sample.m, caps, evidence.mean_squares(caps), sampled)

    def plan(self, evidence: Evidence) -> Plan:
        delta = evidence.settings.delta / evidence.posteriors_compared
        if not self.chooses_cap(evidence):
            scarce_data = 0 < evidence.settings.m_d < SCARCE
            return self.calibrated_plan(self.losses_under(evidence, evidence.caps), delta, scarce_data)
        losses = self.losses_under(evidence, evidence.caps_given(menu_cap(self.least_cap(evidence))))
        physics_pay = self.trains_on_physics and not evidence.separate_caps
        shares = self.rate_menu(evidence)
        plans = [self.menu_plan(losses, delta, share, len(shares), physics_pay) for share in shares]
        return min(plans, key=lambda plan: self.total(plan, self.samples(evidence), evidence.kl))

    def inflated_risks(self, plan: Plan, samples: Sequence[Histogram]) -> Floats:
        """Each loss's part of Σ_points f(y)/λ: a little more than its capped empirical risk."""
        risks = [
            _convex_mean(sample, self.summand, cap, scale) / scale if scale else sample.mean(cap)
            for sample, cap, scale in zip(samples, plan.caps, plan.scales, strict=True)
        ]
        return np.array(risks)

    def total(self, plan: Plan, samples: Sequence[Histogram], kl: float) -> float:
        return float(self.inflated_risks(plan, samples).sum() + plan.price(kl))

    def caps(self, evidence: Evidence) -> Floats:
        return plan_of(self, evidence).caps

    def value(self, evidence: Evidence) -> float:
        return self.total(plan_of(self, evidence), self.samples(evidence), evidence.kl)

    def weighted_value(self, evidence: Evidence) -> float:
        # Each group's inequality holds by itself. A loss that is in none is at one point, and has no weight.
        plan = plan_of(self, evidence)
        risks = self.inflated_risks(plan, self.samples(evidence))
        value = 0.0
        for group in plan.groups:
            group_bound = risks[group.members].sum() + group.price(evidence.kl)
            value += float(evidence.sample_weights[group.members].max() * group_bound)
        return value

    def parts(self, evidence: Evidence) -> Parts:
        plan = plan_of(self, evidence)
        samples = self.samples(evidence)
        risk = capped_means(samples, plan.caps)
        # A group's λ is limited by its largest B/m, so its price is shared out in that proportion.
        price = np.zeros(len(risk))
        for group in plan.groups:
            limits = (plan.caps / plan.m)[group.members]
            price[group.members] = limits * (group.price(evidence.kl) / limits.sum())
        return Parts(risk, np.maximum(self.inflated_risks(plan, samples) - risk, 0), price)

    def standard_error(self, evidence: Evidence) -> float:
        return float(np.hypot.reduce(evidence.sample.column("single_draw_error")))

    def formula(self, evidence: Evidence) -> Formula:
        plan = plan_of(self, evidence)
        inflated = self.inflated_risks(plan, self.samples(evidence))
        fractions = []
        for group in plan.groups:
            terms = [inflated[group.members].sum() * group.rate, evidence.kl * group.pays_kl, group.confidence]
            numerator = " + ".join(summed(term) for term in terms if term)
            fractions.append(rf"\frac{{{numerator}}}{{{summed(group.rate)}}}")
        symbols = rf"\frac{{{self.numerator(evidence)}}}{{\lambda}}"
        where = r"y = \lambda \min(\ell, B)/m_i"
        if len(fractions) > 1:
            symbols = r"\sum_{\text{physics, data}} " + symbols.replace(r"\delta", r"\delta'")
            where += r"\text{, and each group has its own } \lambda \text{ and share } \delta' \text{ of } \delta"
        if evidence.kl and not all(group.pays_kl for group in plan.groups):
            where += r",\quad \text{and only the data pay for learning}"
        if evidence.posteriors_compared > 1:
            where += rf",\quad \delta \text{{ is first divided among {evidence.posteriors_compared} posteriors}}"
        formula = Formula(symbols, " + ".join(fractions), where)
        return with_points(formula, inflated[self.exact(evidence)], r"\min(\ell_j, B)")

    def share_above_cap(self, evidence: Evidence) -> float | None:
        # The same inequality is applied to the indicator that ℓ passes the cap, whose own cap is 1.
        if not self.chooses_cap(evidence):
            return None
        rates = np.array(self.rate_menu(evidence))
        share_seen = self.samples(evidence)[-1].most_above(self.caps(evidence)[-1])
        choices = len(CAP_MENU) * len(rates) * evidence.posteriors_compared
        price = evidence.kl + math.log(choices) - math.log(evidence.settings.delta)
        bounds = (share_seen * self.summand(rates) + price / evidence.sample.m[-1]) / rates
        return min(float(bounds.min()), 1.0)

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        found = []
        if evidence.log_priors:
            text = (
                "The network was trained on the equations alone, at values of the unknowns that the observations chose "
                f"from a fixed grid of K points. The bound pays ln K = {evidence.log_priors:.1f} for that."
            )
            found.append(Caveat("unknowns from a grid", text))
        share = self.share_above_cap(evidence)
        if share is None:
            return found
        text = f"No label went on calibration. The observations chose the cap from {len(CAP_MENU)} fixed values"
        if (rates := len(self.rate_menu(evidence))) > 1:
            text += f" and the data loss's λ from {rates}"
        text += ", and δ is divided among those. "
        if share >= 1:
            text += "They are too few to limit the share of points whose data loss is above the cap."
        else:
            most = percent(share, up=True)
            text += f"Separately, at a δ of its own, the data loss is above the cap on at most {most} of all points."
        return [*found, Caveat("cap from a menu", text)]


@lru_cache(maxsize=2048)
def plan_of(bound: RateBound, evidence: Evidence) -> Plan:
    """`bound.plan(evidence)`, worked out once."""
    return bound.plan(evidence)
