"""The checks of an estimate, its verdict, and the sentences that explain it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacviz.accuracy.estimate.collocation import rms
from pacviz.accuracy.estimate.levels import free_levels
from pacviz.accuracy.region import place_in_words
from pacviz.common.formatting import listed, number, percent
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.problems.scales import Scaling
from pacviz.records.error_estimate import ACCURATE, Verdict

AGREEMENT = 0.2  # how far two trials may differ, as a share of the error
ROUNDING = 1e-10  # a relative error that is too small to estimate
MOST_LEFTOVER = 0.3  # of the network's residual
LEAST_PROGRESS = 1.5  # the factor by which the leftover must fall from one trial to the next
MOST_DRIFT = 1.5  # the factor by which a known amplification may still rise from one trial to the next
_MOST_UNRESOLVED = 0.005  # times the amplification. For a front that is free to move, that product stays over 0.01
_NEARLY_RESOLVED = 1e-3  # enough once the budget is spent
MOST_AMPLIFICATION = 1e8
FAR_OFF = 0.05  # a relative error that is called inaccurate even if it is only roughly known
LARGE_RESIDUAL = 1e-2  # a network that leaves more is no solution, however many solutions there are
_NOTABLE_AMPLIFICATION = 1e3
_TIME_SLICES = 50


class Fit(NamedTuple):
    """How well splines met the equations. Residuals are relative to their terms, and fields to their amplitudes."""

    residual: float  # the network's, as a root mean square
    leftover: float  # the same, once the error is taken away
    unresolved: float  # the leftover when the splines are asked to find the network itself
    amplification: float  # the largest ratio of a change in the fields to the change in residual that it makes
    loosest: Floats  # the coordinates at which that change is largest
    is_singular: bool  # whether that change in residual is lost in the solver's rounding

    @property
    def follows_network(self) -> bool:
        """Whether the splines can follow the network. If not, they cannot tell what moving a front of it would cost."""
        beyond_noise = self.unresolved - 2 * self.leftover  # they follow the network's own error only in part
        return beyond_noise * max(self.amplification, 1) <= _MOST_UNRESOLVED


class Trial(NamedTuple):
    """The network's error at one resolution."""

    error: Callable[[Floats], Floats]  # from rows of coordinates to (field, point)
    risks: dict[str, float]  # each equation's mean squared residual for the network, in its own units
    fit: Fit | None = None  # an integrator leaves no residual, so it has none


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two or more trials, of which the last two are compared at the points of a survey, uniform in the domain."""

    problem: Problem
    scaling: Scaling
    survey: Floats
    trials: list[Trial]
    solution: Floats  # by the last trial, as (field, point)
    error: Floats  # likewise
    change: Floats  # in the error, since the trial before

    @cached_property
    def fits(self) -> list[Fit]:
        return [trial.fit for trial in self.trials if trial.fit]

    @cached_property
    def variations(self) -> Floats:
        """Each field's standard deviation. A field that cannot be told from a constant has its amplitude instead."""
        amplitudes = np.array(self.scaling.amplitudes)
        deviations = self.solution.std(1)
        noise = np.minimum(2 * rms(self.change), 1e-3 * amplitudes) + ROUNDING * (amplitudes + rms(self.solution))
        return np.where(deviations > noise, deviations, amplitudes)

    def relative(self, errors: Floats) -> float:
        """The worst field's root mean square, over its variation."""
        return float((rms(errors) / self.variations).max())

    @cached_property
    def amplification(self) -> float:
        return max((fit.amplification for fit in self.fits), default=0.0)

    @cached_property
    def hidden(self) -> float:
        """The most relative error that the leftover residual could still cause. The amplification is for small ones."""
        leftover = self.fits[-1].leftover if self.fits else 0.0
        if leftover > 1:
            return np.inf
        return float(self.amplification * leftover * (self.scaling.amplitudes / self.variations).max())

    @cached_property
    def is_ill_conditioned(self) -> bool:
        return self.amplification > MOST_AMPLIFICATION or any(fit.is_singular for fit in self.fits)

    @cached_property
    def is_growing(self) -> bool:
        """Whether the amplification has no limit in sight, so that some change of the fields may cost nothing."""
        earlier = max((fit.amplification for fit in self.fits[:-1]), default=0.0)
        return self.is_ill_conditioned or self.amplification > MOST_DRIFT * earlier

    @cached_property
    def is_stable(self) -> bool:
        """Whether the amplification is known."""
        return not self.is_growing and all(fit.follows_network for fit in self.fits[-1:])

    @cached_property
    def has_stalled(self) -> bool:
        """Whether the last two trials have hardly lowered a leftover that is not small."""
        leftovers = [fit.leftover for fit in self.fits]
        return len(leftovers) > 2 and leftovers[-1] > 0.9 * leftovers[-3] and self.hidden > ACCURATE

    @property
    def is_final(self) -> bool:
        """Whether further trials would not help."""
        return self.is_settled or self.is_ill_conditioned or (self.has_stalled and self.verdict == "inaccurate")

    @cached_property
    def is_settled(self) -> bool:
        """Whether finer trials would not change the estimate much.

        Agreement alone does not show that, since splines that are much too coarse all find nothing.
        """
        allowed = AGREEMENT * self.relative(self.error) + ROUNDING
        agree = self.relative(self.change) <= allowed
        if not self.fits:
            return agree
        before, last = self.fits[-2:]
        converges = last.leftover <= min(MOST_LEFTOVER * last.residual, before.leftover / LEAST_PROGRESS)
        return self.is_stable and (self.hidden <= allowed or (agree and converges))

    @cached_property
    def verdict(self) -> Verdict:
        size = self.relative(self.error)
        if self.is_settled:
            return "accurate" if size < ACCURATE else "inaccurate"
        nearly_follows = all(fit.follows_network or fit.unresolved < _NEARLY_RESOLVED for fit in self.fits[-1:])
        if nearly_follows and not self.is_growing and size + self.relative(self.change) + self.hidden < ACCURATE:
            return "accurate"
        # Where a small residual is amplified without limit, a large correction may only lead to another solution.
        is_credible = self.is_stable or self.fits[-1].residual > LARGE_RESIDUAL
        agreed = np.maximum(abs(self.error) - 2 * abs(self.change), 0)
        return "inaccurate" if is_credible and self.relative(agreed) > FAR_OFF else "unknown"

    def cause(self, is_about_network: bool) -> str | None:
        """The two most useful sentences to put beside the verdict, which may be about a subject instead."""
        remarks = [
            self._doubt(),
            self._free_levels(),
            self._reliable_until(),
            self._amplified() if is_about_network else None,
        ]
        sentences = [sentence for remark in remarks if remark for sentence in remark.removesuffix(".").split(". ")]
        return ". ".join(sentences[:2]) + "." if sentences else None

    def _doubt(self) -> str | None:
        if self.is_settled:
            return None
        if self.verdict == "unknown" and self.is_growing and self.amplification > _NOTABLE_AMPLIFICATION:
            times = number(self.amplification, 1, style="plain")
            return (
                f"These equations amplify a residual at least {times} times, so a small residual says little about "
                f"the error. Either a condition is missing, or the solution is very sensitive near "
                f"{self._place(self.fits[-1].loosest)}."
            )
        rough = "" if self.verdict == "unknown" else ", so its figures are rough"
        if self.has_stalled:
            return (
                f"The estimate found nothing that meets all the equations{rough}. The network may be far from their "
                "solution, that may vary too fast to follow, or they may contradict each other."
            )
        worst = self.survey[(abs(self.change) / self.variations[:, None]).max(0).argmax()]
        return f"The estimate did not settle near {self._place(worst)}{rough}."

    def _free_levels(self) -> str | None:
        names = [self.problem.fields[field] for field in free_levels(self.problem)]
        if not names or self.verdict == "unknown":
            return None
        level = "a constant" if self.problem.domain.time is None else "a function of t"
        return f"The equations fix {listed(names)} only up to {level}, which is not counted as error."

    def _reliable_until(self) -> str | None:
        is_trusted = self.is_settled or (self.is_stable and self.hidden < ACCURATE)
        if self.problem.domain.time is None or self.verdict == "accurate" or not is_trusted:
            return None
        doubts = abs(self.error) + abs(self.change)
        slices = np.array_split(np.argsort(self.survey[:, -1]), _TIME_SLICES)
        first_bad = np.argmax([self.relative(doubts[:, each]) >= ACCURATE for each in slices])
        if not first_bad:
            return None
        until = self._place(self.survey[slices[first_bad][0]], first_axis=-1)
        return f"The solution is reliable until {until}, after which its error may pass {percent(ACCURATE)}."

    def _amplified(self) -> str | None:
        risks = self.trials[-1].risks
        residual = sum(risks[each.name] / self.scaling.losses[each.name] for each in self.problem.equations) ** 0.5
        size = self.relative(self.error)
        if self.verdict != "inaccurate" or not 0 < residual < size / 100:
            return None
        times = number(size / residual, 1, style="plain")
        return f"Its residuals are small, but these equations amplify them about {times} times."

    def _place(self, point: Floats, first_axis: int = 0) -> str:
        """A point in words, to about a hundredth of each coordinate's range."""
        digits = 2 - np.floor(np.log10(self.problem.domain.widths)).astype(int)
        each = list(zip(self.problem.coordinates, point, digits, strict=True))[first_axis:]
        return place_in_words({name: round(value, count) + 0.0 for name, value, count in each})
