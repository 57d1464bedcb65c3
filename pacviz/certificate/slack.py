"""From the test risk to the paper's Sobolev or Poincaré bound, one assumption at a time.

Until the last step every loss has as many points as the largest. Eqs. 5 to 8 then all bound the plain sum of risks.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pacviz.bounds import gaps
from pacviz.bounds.gradient import POINCARE, SOBOLEV
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.common.model import Floats
from pacviz.records.histogram import Histogram

_ORACLE = "It is what δ and KL would cost if each loss's {} were known (the paper's Eq. {})."
_RATES = np.geomspace(1e-2, 1e3, 201)  # times the λ that is best for a Gaussian loss


class Step(NamedTuple):
    """One level on the way from the test risk to a bound."""

    name: str
    about: str
    level: float
    estimate: bool = False  # it uses a measured quantity as if it were known, so it is no bound


def _variance(sample: Histogram, cap: float) -> float:
    return float(sample.shares @ (np.minimum(sample.means, cap) - sample.mean(cap)) ** 2)


def _cumulant(sample: Histogram, cap: float, rates: Floats) -> Floats:
    """Λ(λ) = ln E exp(λ(Eℓ − ℓ)), counted from the smallest loss so that nothing overflows."""
    above = np.minimum(sample.means, cap) - min(sample.means.min(), cap)
    return rates * (sample.shares @ above) + np.log1p(np.expm1(-np.outer(rates, above)) @ sample.shares)


def cumulant_gap(s: gaps.Statistics, samples: list[tuple[Histogram, float]]) -> float:
    """N times the paper's Eq. 6, for equal sizes. It does not halve δ, as Eq. 7 does to bound the gradients."""
    k = gaps.complexity(replace(s, delta=2 * s.delta), s.kl)[0] / s.m[0]
    if not (variance := sum(_variance(*each) for each in samples)):
        return 0.0
    rates = np.sqrt(2 * k / variance) * _RATES
    return float(((k + sum(_cumulant(*each, rates) for each in samples)) / rates).min())


def variance_gap(s: gaps.Statistics, samples: list[tuple[Histogram, float]]) -> float:
    """The paper's Eq. 5, with each loss's measured variance."""
    variance = sum(_variance(*each) / m for each, m in zip(samples, s.m, strict=True))
    return float(np.exp(s.kl + s.chi_correction)[0] * np.sqrt(variance / s.delta[0]))


def _oracle(result: Result, s: gaps.Statistics) -> Step:
    evidence = result.evidence
    if result.bound is SOBOLEV:
        name = "Measured tails"
        about = _ORACLE.format("tails", 6)
        gap = cumulant_gap
        summaries = result.test
    else:
        name = "Measured variance"
        about = _ORACLE.format("variance", 5)
        gap = variance_gap
        under_prior = evidence.calibration.losses
        summaries = [under_prior.get(loss) or under_prior[evidence.stand_in] for loss in evidence.rows]
    samples = [(summaries[i].histogram, evidence.caps[i]) for i in evidence.sampled]
    return Step(name, about, result.empirical_risk + gap(s, samples), estimate=True)


@np.errstate(all="ignore")
def climb(result: Result) -> list[Step]:
    """The levels from the test risk up to the Sobolev or the Poincaré bound."""
    actual = result.evidence.statistics.of_losses(result.evidence.sampled)
    risk = result.empirical_risk
    s = replace(actual, m=np.full_like(actual.m, actual.m.max()))
    formula = gaps.sobolev_gap if result.bound is SOBOLEV else gaps.poincare_gap
    unclipped = risk + float(formula(replace(s, threshold=0 * s.m)).size[0])
    whole = risk + float(formula(s).size[0])
    steps = [
        Step("Test risk", "On fresh points.", result.test_risk),
        Step("Empirical risk", "On the sample.", risk),
        _oracle(result, s),
        Step(
            f"{result.bound.label} constant",
            "Gradients, times a worst-case constant, stand in for the spread.",
            unclipped,
            estimate=True,
        ),
        Step("Threshold", "The sample may have missed steep places, up to the threshold L.", whole, estimate=True),
        Step("Unequal samples", "Each loss gets only the points that it really has.", result.value),
    ]
    if gaps.equal_sizes(actual):  # the last step would add nothing, so the one before it is the bound
        return [*steps[:4], steps[4]._replace(level=result.value, estimate=False)]
    return steps


def climbable(certificate: Certificate) -> list[Result]:
    """Those of the two bounds that this run has."""
    return [certificate.results[bound.name] for bound in (SOBOLEV, POINCARE) if bound.name in certificate.results]
