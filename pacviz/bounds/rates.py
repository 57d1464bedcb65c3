"""What the bounds with no estimated constant share: their caps and λs, and the form

    Σ E min(ℓ_i, B_i) ≤ [Σ_points f(y) + KL + ln(1/δ)] / λ,    y = λ·min(ℓ, B_i)/m_i < 1

for a rising convex f with f(y) ≈ y + c·y². The proofs are in docs/proofs.md.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.bounds.gaps import Array
from pacviz.bounds.latex import summed, with_points
from pacviz.bounds.protocol import Bound, Caveat, Formula, Parts
from pacviz.common.formatting import percent
from pacviz.common.model import Floats
from pacviz.problems.problem import DATA
from pacviz.records.histogram import Histogram

SCARCE = 3_000  # with fewer observations than this, `d` gets its own λ and δ/2
CAP_MENU = 2.0 ** np.arange(-60, 21)
_convex_mean = lru_cache(maxsize=8192)(Histogram.convex_mean)  # a bound's value, parts and formula all need it


def menu_cap(least: float) -> float:
    """The smallest cap on the menu that is at least this, or else the largest."""
    return float(CAP_MENU[min(int(np.searchsorted(CAP_MENU, least)), len(CAP_MENU) - 1)])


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
    """The caps and λs. Only an uncalibrated cap for `d` looks at the posterior split, and it pays for that."""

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
        """Σ (KL + ln(1/δ))/λ over the groups."""
        return sum(group.price(kl) for group in self.groups)


class RateBound(Bound):
    part_names = ("empirical risk", "variance term", "cap term")
    in_paper = None
    weighted_by = "The bound on each group of losses, times its largest weight"
    curvature: float  # c
    largest_y: float  # which limits λ
    guessed_kl: float  # λ must be fixed before the posterior is known

    def numerator(self, evidence: Evidence) -> str:
        """LaTeX."""
        raise NotImplementedError

    def summand(self, y: Array) -> Array:
        raise NotImplementedError

    def exact(self, evidence: Evidence) -> list[int]:
        """The losses that are added as they are, with no λ and no part of δ."""
        return []

    def samples(self, evidence: Evidence) -> list[Histogram]:
        return evidence.sample.once

    def chooses_cap(self, evidence: Evidence) -> bool:
        """A family's calibration labels would set the cap by its worst coefficients."""
        return evidence.settings.borrowed or evidence.family

    def shares(self, evidence: Evidence) -> tuple[float, ...]:
        """The menu for λ, as shares of m/B, where the cap is chosen."""
        return (self.largest_y,)

    def group_of(self, members: list[int], m: Floats, caps: Floats, squares: Floats, confidence: float) -> Group:
        """λ balances the second-order term cλ Σ Eℓ²/m against the price, within the limit on y."""
        spread = self.curvature * sum(squares[i] / m[i] for i in members)
        best = math.sqrt((self.guessed_kl + confidence) / spread) if spread else math.inf
        return Group(members, float(min(best, *(self.largest_y * m[i] / caps[i] for i in members))), confidence)

    def make_plan(
        self,
        m: Floats,
        caps: Floats,
        squares: Floats,
        delta: float,
        data: bool,
        peak: float | None,
        exact: Sequence[int] = (),
    ) -> Plan:
        """With `data` the last loss is `d`. Give `peak`, its largest observed loss, if it has no calibration labels."""

        def calibrated(members: list[int], confidence: float) -> Group:
            return self.group_of(members, m, caps, squares, confidence)

        *physics, last = (i for i in range(len(m)) if i not in exact)
        if not data or (m[last] >= SCARCE and peak is None):
            return Plan(m, caps, [calibrated([*physics, last], -math.log(delta))])
        half = math.log(2) - math.log(delta)
        if peak is None:
            return Plan(m, caps, [calibrated(physics, half), calibrated([last], half)])
        cap = menu_cap(3 * peak)
        from_menu = Group([last], float(self.largest_y * m[last] / cap), half + math.log(len(CAP_MENU)))
        return Plan(m, np.append(caps[:last], cap), [calibrated(physics, half), from_menu])

    def plan(self, evidence: Evidence) -> Plan:
        settings, sample = evidence.settings, evidence.sample
        peak = sample.summaries[DATA].peak if self.chooses_cap(evidence) else None
        data, exact, delta = bool(settings.m_d), self.exact(evidence), settings.delta / evidence.rivals
        return self.make_plan(sample.m, evidence.caps, evidence.mean_squares, delta, data, peak, exact)

    def inflated_risks(self, plan: Plan, samples: Sequence[Histogram]) -> Floats:
        """Each loss's part of Σ_points f(y)/λ: a little more than its capped empirical risk."""
        rows = zip(samples, plan.caps, plan.scales, strict=True)
        return np.array(
            [
                _convex_mean(sample, self.summand, cap, scale) / scale if scale else sample.mean(cap)
                for sample, cap, scale in rows
            ]
        )

    def total(self, plan: Plan, samples: Sequence[Histogram], kl: float) -> float:
        return float(self.inflated_risks(plan, samples).sum() + plan.price(kl))

    def caps(self, evidence: Evidence) -> Floats:
        return plan_of(self, evidence).caps

    def value(self, evidence: Evidence) -> float:
        return self.total(plan_of(self, evidence), self.samples(evidence), evidence.kl)

    def weighted_value(self, evidence: Evidence) -> float:
        """Each group's inequality holds by itself. A loss that is in none is at one point, and has no weight."""
        plan, weights = plan_of(self, evidence), evidence.sample_weights
        risks = self.inflated_risks(plan, self.samples(evidence))
        parts = (weights[g.members].max() * (risks[g.members].sum() + g.price(evidence.kl)) for g in plan.groups)
        return float(sum(parts))

    def parts(self, evidence: Evidence) -> Parts:
        plan, samples = plan_of(self, evidence), self.samples(evidence)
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
        plan, fractions = plan_of(self, evidence), []
        inflated = self.inflated_risks(plan, self.samples(evidence))
        for group in plan.groups:
            terms = [inflated[group.members].sum() * group.rate, evidence.kl * group.pays_kl, group.confidence]
            fractions.append(rf"\frac{{{' + '.join(summed(t) for t in terms if t)}}}{{{summed(group.rate)}}}")
        symbols, where = rf"\frac{{{self.numerator(evidence)}}}{{\lambda}}", r"y = \lambda \min(\ell, B_i)/m_i"
        if len(fractions) > 1:
            symbols = r"\sum_{\text{physics, data}} " + symbols.replace(r"\delta", r"\delta'")
            where += r"\text{, and each group has its own } \lambda \text{ and share } \delta' \text{ of } \delta"
        if evidence.kl and not all(group.pays_kl for group in plan.groups):
            where += r",\quad \text{and only the data pay for learning}"
        if evidence.rivals > 1:
            where += rf",\quad \delta \text{{ is first divided among {evidence.rivals} posteriors}}"
        formula = Formula(symbols, " + ".join(fractions), where)
        return with_points(formula, inflated[self.exact(evidence)], r"\min(\ell_j, B_j)")

    def share_above_cap(self, evidence: Evidence) -> float | None:
        """The same inequality on the indicator that ℓ passes the cap, whose own cap is 1."""
        if not self.chooses_cap(evidence):
            return None
        shares, m = np.array(self.shares(evidence)), evidence.sample.m[-1]
        seen = self.samples(evidence)[-1].most_above(self.caps(evidence)[-1])
        price = (
            evidence.kl + math.log(len(CAP_MENU) * len(shares) * evidence.rivals) - math.log(evidence.settings.delta)
        )
        return min(float(((seen * self.summand(shares) + price / m) / shares).min()), 1.0)

    def above_cap_sentence(self, evidence: Evidence) -> str:
        share = self.share_above_cap(evidence) or 1.0
        if share >= 1:
            return "These observations are too few to limit the share of points above that cap."
        return f"Separately, and at a δ of its own, at most {percent(share, up=True)} of all points lie above that cap."

    def rests_on(self, evidence: Evidence) -> list[Caveat]:
        if not self.chooses_cap(evidence):
            return []
        text = "With no calibration labels, the data loss's cap is one of 81 fixed values, and its δ is divided by 81."
        return [Caveat("cap from a menu", f"{text} {self.above_cap_sentence(evidence)}")]


@lru_cache(maxsize=2048)
def plan_of(bound: RateBound, evidence: Evidence) -> Plan:
    return bound.plan(evidence)
