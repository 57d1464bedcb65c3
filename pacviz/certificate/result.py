"""One bound's figures. Each is worked out when it is first read, since a page shows few of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from pacviz.bounds.evidence import Evidence, capped_means
from pacviz.bounds.protocol import Bound, Distribution, Formula, Parts
from pacviz.certificate.informativeness import ConstantNetwork, why_nothing
from pacviz.certificate.rechecks import Recheck, worst_of
from pacviz.common.flags import Flags
from pacviz.common.formatting import Style, divide, listed, number
from pacviz.common.model import Floats
from pacviz.records.statistics import Measurement, Summary

Standing = Literal[
    "proved",  # it holds with no δ and no sample
    "certified",  # it holds with probability 1 − δ: the settings were frozen, and then the sample was drawn
    "fixed in advance",  # default settings that nobody tuned on this sample; any estimated constant is still assumed
    "exploratory",  # it would hold so, had the settings been fixed before the sample was seen
    "conditional",  # it also rests on something that cannot be checked, such as an estimated constant
    "estimated",  # it is no bound
]


@dataclass(frozen=True)
class Result:
    """One bound at one choice of settings. Risks are capped and summed over the losses, unless a name says not."""

    bound: Bound
    standing: Standing
    weights: Distribution  # those that it is given for
    evidence: Evidence  # on those
    at_prior: Evidence
    measurement: Measurement  # which holds the test split
    constant_network: ConstantNetwork
    rechecked: list[Recheck]  # empty unless the bound has an estimated constant
    calibration_labels: int = 0  # spent on its constants or cap, now or when its posterior was trained
    prior_labels: int = 0  # those that the prior trained on
    choosing_labels: int = 0  # beyond the bound's own, those that chose the prior's values of any unknowns

    @property
    def noisy(self) -> bool:
        """Whether it is on a network with weight noise."""
        return self.weights.noisy

    @cached_property
    def why_nothing(self) -> str | None:
        """A clause on why it says nothing, or None if it says something."""
        return why_nothing(self.bound, self.evidence, self.value, self.constant_network)

    @cached_property
    def constant_risk(self) -> float:
        """The constant network's test risk, under this bound's cap."""
        return self.constant_network.risk(self.caps)

    @cached_property
    def worst_recheck(self) -> Recheck | None:
        """The worst recheck of the constant that it rests on, if it rests on one."""
        symbol = self.bound.constant
        return worst_of([check for check in self.rechecked if check.constant == symbol]) if symbol else None

    @property
    def exceeded(self) -> Recheck | None:
        """That recheck, if it refuted the constant."""
        worst = self.worst_recheck
        return worst if worst and worst.share > 1 else None

    @cached_property
    def flags(self) -> Flags:
        return Flags(bool(self.why_nothing), bool(self.exceeded))

    @property
    def test(self) -> list[Summary]:
        return list(self.measurement.test.values())

    @cached_property
    def value(self) -> float:
        return self.bound.value(self.evidence)

    @cached_property
    def value_at_prior(self) -> float:
        """The same bound with nothing learnt from the posterior split."""
        return self.bound.value(self.at_prior)

    @property
    def untaught(self) -> "Result":
        """The same bound at the prior. Its test figures are still the posterior's."""
        return replace(self, evidence=self.at_prior)

    @cached_property
    def standard_error(self) -> float:
        """The Monte Carlo error of `value`."""
        return self.bound.standard_error(self.evidence)

    @cached_property
    def parts(self) -> Parts:
        return self.bound.parts(self.evidence)

    @property
    def formula(self) -> Formula:
        return self.bound.formula(self.evidence)

    @property
    def kl(self) -> float:
        return self.evidence.kl

    @property
    def labels_spent(self) -> int:
        """m_d, and the labels that went on calibration and on training or choosing the prior."""
        return self.evidence.settings.m_d + self.calibration_labels + self.prior_labels + self.choosing_labels

    @cached_property
    def price_of_kl(self) -> float:
        """How much lower it would be if KL were zero."""
        return self.value - self.bound.value(replace(self.evidence, kl=0.0, chi_correction=0.0))

    @cached_property
    def caps(self) -> Floats:
        """The cap, once for each loss."""
        return self.bound.caps(self.evidence)

    def cap_in_words(self, style: Style = "page") -> str:
        """The cap's value. An older certificate has one for each loss, and those are listed."""
        values = [number(cap, 2, style=style) for cap in self.caps]
        if not self.weights.separate_caps:
            return values[0]
        return listed(f"{value} for {loss}" for loss, value in zip(self.evidence.rows, values, strict=True))

    @property
    def empirical_risk(self) -> float:
        """The risk on the posterior split."""
        return float(self.parts.risk.sum())

    @cached_property
    def test_risks(self) -> Floats:
        return capped_means((summary.histogram for summary in self.test), self.caps)

    @cached_property
    def test_risk(self) -> float:
        """The risk on the test split, which the bound should lie above."""
        return float(self.test_risks.sum())

    @cached_property
    def uncapped_test_risk(self) -> float:
        return sum(summary.histogram.mean() for summary in self.test)

    @property
    def tightness(self) -> float:
        """The bound over its test risk."""
        return divide(self.value, self.test_risk)

    @property
    def risk_above_caps(self) -> float:
        """The share of the test risk that capping removes."""
        return max(0.0, 1 - self.test_risk / self.uncapped_test_risk) if self.uncapped_test_risk else 0.0

    @cached_property
    def points_above_caps(self) -> float:
        """The share of test points whose loss is above the cap, averaged over the losses."""
        shares = [
            # The histogram is approximate near a cap, but the peak is exact.
            max(summary.histogram.share_above(cap), 1 / summary.m if summary.peak > cap else 0)
            for summary, cap in zip(self.test, self.caps, strict=True)
        ]
        return float(np.mean(shares))
