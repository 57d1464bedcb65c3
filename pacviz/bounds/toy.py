"""A toy problem small enough to compute exactly, and the Gibbs posterior on it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import bdtr, betaincinv, log_softmax

from pacviz.bounds import comparators
from pacviz.common.model import Floats

HYPOTHESES = 100
REDRAWS = 1_000
PRIOR = np.full(HYPOTHESES, 1 / HYPOTHESES)
# Each classifier errs on each example independently, at a rate that is lowest for the 35th.
TRUE_RISKS = 0.3 + 0.3 * (np.linspace(0, 1, HYPOTHESES) - 0.35) ** 2


@dataclass(frozen=True)
class Gibbs:
    """A Gibbs posterior, with its empirical risk and its KL."""

    posterior: Floats
    empirical: Floats
    kl: Floats
    objective: Floats  # L̂ + KL/λ, summed from its parts
    free_energy: Floats  # −ln E_prior exp(−λL̂)/λ, which Donsker and Varadhan say is the same number


def gibbs(prior: Floats, risks: Floats, rate: Floats | float) -> Gibbs:
    """The posterior ∝ prior · exp(−λ·risk), with hypotheses on the last axis."""
    logits = np.log(prior) - np.asarray(rate)[..., None] * risks
    log_posterior = log_softmax(logits, axis=-1)
    posterior = np.exp(log_posterior)
    log_partition = logits[..., 0] - log_posterior[..., 0]
    empirical = (posterior * risks).sum(-1)
    kl = (posterior * (log_posterior - np.log(prior))).sum(-1)
    return Gibbs(posterior, empirical, kl, empirical + kl / rate, -log_partition / rate)


@lru_cache(maxsize=16)
def empirical_risks(n: int) -> Floats:
    """(redraw, hypothesis): each classifier's error rate on n fresh examples."""
    return np.random.default_rng(n).binomial(n, TRUE_RISKS, (REDRAWS, HYPOTHESES)) / n


@dataclass(frozen=True)
class Redraws:
    """The posterior's true risk and its bound, for each of many samples."""

    true_risks: Floats
    bounds: Floats

    @property
    def failed(self) -> Floats:
        """For each sample, whether the bound is below the true risk."""
        return self.true_risks > self.bounds


def catoni_rate(n: int) -> float:
    """Catoni's γ, as a positive number. It suits δ = 0.05. If it followed δ, a larger δ could loosen the bound."""
    return math.sqrt(8 * math.log(20) / n)


def catoni_bound(fitted: Gibbs, n: int, delta: float, with_kl: bool = True) -> Floats:
    return comparators.bound("catoni", fitted.empirical, fitted.kl * with_kl, n, delta, -catoni_rate(n))


def redraws(n: int, rate: float, delta: float, with_kl: bool) -> Redraws:
    """Refit the posterior on every sample, and bound it by Catoni's bound."""
    fitted = gibbs(PRIOR, empirical_risks(n), rate)
    return Redraws(fitted.posterior @ TRUE_RISKS, catoni_bound(fitted, n, delta, with_kl))


def binomial_limits(n: int, delta: float) -> Floats:
    """Clopper and Pearson's, for 0 to n errors: the risk under which so few errors have a chance of exactly δ."""
    errors = np.arange(n)
    return np.append(1 - betaincinv(n - errors, errors + 1, delta), 1.0)


@dataclass(frozen=True)
class CloseCall:
    """The bounds of `close_call`, beside the risk that they should cover."""

    true_risk: float  # of every classifier
    bounds: Floats  # one for each sample
    chance: float  # of failure, exactly

    @property
    def failed(self) -> Floats:
        """For each sample, whether the bound is below the true risk."""
        return self.true_risk > self.bounds


def close_call(n: int, delta: float, with_kl: bool) -> CloseCall:
    """Equally good classifiers, all weight on the luckiest, and its exact binomial bound at δ·exp(−KL).

    A count of errors moves in steps, so the worst true risk lies just above one of the bound's possible values.
    """
    valid = binomial_limits(n, delta / HYPOTHESES)
    risk = math.ceil(1e4 * valid[np.abs(valid - TRUE_RISKS.min()).argmin()]) / 1e4
    limits = valid if with_kl else binomial_limits(n, delta)
    fewest = np.random.default_rng(n).binomial(n, risk, (REDRAWS, HYPOTHESES)).min(-1)
    each_fails = bdtr(np.count_nonzero(limits < risk) - 1, n, risk)
    return CloseCall(risk, limits[fewest], -math.expm1(HYPOTHESES * math.log1p(-each_fails)))
