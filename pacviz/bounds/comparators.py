"""Bounds from comparators: the largest true risk p ≥ q with Δ(q, p) within a budget.

After Hellström and Guedj, "Comparing Comparators in Generalization Bounds" (2024). q is the empirical risk.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.special import xlog1py, xlogy

from pacviz.bounds.gaps import EPSILON, Array
from pacviz.common.checks import number, one_of, plain, whole_number
from pacviz.common.errors import InputError
from pacviz.common.model import Model
from pacviz.settings import Delta

Comparator = Callable[[Array, Array], Array]
FORMS = ("high_probability", "fixed_t", "average", "envelope")


def _log_ratio(old: Array, new: Array, change: Array) -> Array:
    """old · ln(new/old), which is 0 at old = 0 and keeps its digits whether the change is small or large."""
    divisor = np.where(old > 0, old, 1)
    return np.where(new > old / 2, xlog1py(old, change / divisor), xlogy(old, new / divisor))


def binary_kl(q: Array, p: Array, _: Array = None) -> Array:
    """The KL divergence between Bernoulli distributions with the means q and p."""
    return -_log_ratio(q, p, p - q) - _log_ratio(1 - q, 1 - p, q - p)


def _laplace(q: Array, p: Array, b: Array) -> Array:
    d = np.abs(q - p) / b
    excess = d * (d / (1 + np.hypot(1, d)))  # w − 1, without the cancellation
    return excess - np.log1p(excess / 2)


def _gamma(q: Array, p: Array, k: Array) -> Array:
    return k * (np.log1p(np.divide(p - q, q)) - (p - q) / p)


@dataclass(frozen=True)
class Family:
    """Losses whose cumulant generating function lies under that of this family's member with the same mean."""

    cramer: Callable[[Array, Array, Array], Array]  # Δ(q, p), given the parameter
    cgf: Callable[[Array, Array, Array], Array]  # ln E exp(a(p − ℓ)) for a > 0, given p and the parameter
    fixed_t: Callable[
        [Array, Array, Array, Array], Array
    ]  # the bound at t = −a, from q, the budget c, a, the parameter
    parameter: str | None = None  # what its parameter is called
    top: float = np.finfo(float).max  # the largest risk that it allows


BERNOULLI = Family(
    binary_kl,
    lambda a, p, _: a * p + np.log1p(p * np.expm1(-a)),
    lambda q, c, a, _: np.minimum(1, np.expm1(-a * q - c) / np.expm1(-a)),
    top=1.0,
)
FAMILIES = {
    "bernoulli": BERNOULLI,
    "gaussian": Family(
        lambda q, p, s: ((q - p) / s) ** 2 / 2,
        lambda a, p, s: (a * s) ** 2 / 2 + 0 * p,
        lambda q, c, a, s: q + a * s * s / 2 + c / a,
        "standard deviation",
    ),
    "poisson": Family(
        lambda q, p, _: p - q - _log_ratio(q, p, p - q),
        lambda a, p, _: p * (a + np.expm1(-a)),
        lambda q, c, a, _: (a * q + c) / -np.expm1(-a),
    ),
    "gamma": Family(
        _gamma,
        lambda a, p, k: a * p - k * np.log1p(a * p / k),
        lambda q, c, a, k: k / a * np.expm1((a * q + c) / k),
        "shape",
    ),
    "laplace": Family(
        _laplace,
        lambda a, p, b: -np.log1p(-np.minimum((a * b) ** 2, 1)) + 0 * p,
        lambda q, c, a, b: q + (c - np.log1p(-((a * b) ** 2))) / a,
        "scale",
    ),
}
ON_UNIT_INTERVAL = ("mcallester", "catoni", "kl", "kl_exact_upsilon", "bernoulli")
NAMES = (*ON_UNIT_INTERVAL, "gaussian", "poisson", "gamma", "laplace")


def largest_within(comparator: Comparator, q: Array, budget: Array, top: float) -> Array:
    """The first float above every p in [q, top] with Δ(q, p) ≤ budget, or top.

    Non-negative floats are ordered like their bit patterns, so 63 halvings of those reach the last digit. scipy's
    find_root is slower here, and needs a finite bracket.
    """
    q, budget = np.broadcast_arrays(np.abs(np.asarray(q, dtype=float)), budget)
    low = np.array(q).view(np.int64)
    high = np.full(q.shape, top).view(np.int64)
    with np.errstate(all="ignore"):
        for _ in range(63):
            middle = low + (high - low) // 2
            beyond = comparator(q, np.asarray(middle).view(float)) > budget
            high = np.where(beyond & (middle > low), middle, high)
            low = np.where(beyond, low, middle)
    return np.where(high.view(float) == np.finfo(float).max, np.inf, high.view(float))


def exact_upsilon(n: int) -> float:
    """Υ for kl: Σ_k C(n,k)(k/n)^k(1 − k/n)^(n−k) = Σ_j n!/((n−j)! n^j), whose terms vanish beyond j ≈ 10√n."""
    return 1 + float(np.cumprod(1 - np.arange(min(n, 10 * math.isqrt(n) + 100)) / n).sum())


def family_of(name: str) -> Family:
    """The family of losses that a comparator assumes."""
    return BERNOULLI if name in ON_UNIT_INTERVAL else FAMILIES[name]


def comparator_of(name: str, parameter: float | None) -> Comparator:
    """Δ(q, p) for a comparator's name."""
    if name == "mcallester":
        return lambda q, p: 2 * (q - p) ** 2
    if name == "catoni":
        return lambda q, p: parameter * q - np.log1p(p * np.expm1(parameter or 0))
    return lambda q, p: family_of(name).cramer(q, p, parameter)


def budget_of(name: str, form: str, kl: Array, n: Array, delta: float) -> Array:
    """How large Δ may be, for n points and one of `FORMS`."""
    confidence = -math.log(delta)
    if form == "average":
        return kl / n
    if form != "high_probability" or name == "catoni":
        return (kl + confidence) / n
    if name == "kl_exact_upsilon":
        return (kl + confidence + np.log(np.vectorize(exact_upsilon)(np.asarray(n).astype(np.int64)))) / n
    if name in ("mcallester", "kl"):
        return (kl + confidence + np.log(2 * np.sqrt(n))) / n
    return (kl + confidence - math.log(EPSILON)) / ((1 - EPSILON) * n)  # Υ is infinite, so Chernoff's bound serves


def bound(
    name: str, q: Array, kl: Array, n: Array, delta: float, parameter: float | None, form: str = FORMS[0], t: float = -1
) -> Array:
    """`comparator_bound` on arrays, without its checks."""
    budget = budget_of(name, form, kl, n, delta)
    family = family_of(name)
    with np.errstate(all="ignore"):
        if name == "catoni":
            value = family.fixed_t(q, budget, -(parameter or 0), None)
        elif name == "mcallester":  # Hoeffding's lemma makes this the Gaussian comparator with s = ½
            value = FAMILIES["gaussian"].fixed_t(q, budget, -t, 0.5) if form == "fixed_t" else q + np.sqrt(budget / 2)
        elif form == "fixed_t":
            value = family.fixed_t(q, budget, -t, parameter)
        else:
            value = largest_within(comparator_of(name, parameter), q, budget, family.top)
            return np.where(budget == 0, q, value)
    rounded_up = value * (1 + 2**-50)
    return np.minimum(rounded_up, 1) if name in ON_UNIT_INTERVAL and name != "mcallester" else rounded_up


def envelope(name: str, q: Array, kl: Array, n: Array, delta: float, parameter: float | None, form: str) -> Array:
    """What no convex comparator can beat on the losses that `name` assumes: their Cramér function, with Υ = 1.

    With probability 1 − δ that is no bound. In the average case it is one.
    """
    cramer = "bernoulli" if name in ON_UNIT_INTERVAL else name
    return bound(cramer, q, kl, n, delta, parameter, "average" if form == "average" else "envelope")


_AT_LEAST_ZERO = "a finite number, at least 0"


class Inputs(Model):
    """The arguments of `comparator_bound`, checked."""

    empirical: Annotated[float, number("empirical", _AT_LEAST_ZERO, lambda value: value >= 0)]
    kl: Annotated[float, number("kl", _AT_LEAST_ZERO, lambda value: value >= 0)]
    n: Annotated[int, whole_number("n", 1, 10**12)]
    delta: Delta
    name: Annotated[str, one_of("comparator", NAMES)] = "kl"
    form: Annotated[str, one_of("form", FORMS)] = FORMS[0]
    parameter: Annotated[float, number("parameter", "a finite number", lambda value: True)] | None = None
    t: Annotated[float, number("t", "below 0", lambda value: value < 0)] | None = None


def why_not(name: str, q: float, parameter: float | None, form: str = FORMS[0], t: float | None = None) -> str | None:
    """What puts these inputs outside a comparator's assumptions, if anything does."""
    meaning = family_of(name).parameter
    if name in ON_UNIT_INTERVAL and q > 1:
        return f"{name} needs a loss in [0, 1], and the empirical risk is {q:g}."
    if name == "catoni" and (parameter is None or parameter >= 0):
        return f"catoni's parameter is γ, which must be below 0 and fixed beforehand, not {parameter}."
    if meaning and (parameter is None or parameter <= 0):
        return f"{name}'s parameter is its {meaning}, which must be above 0, not {parameter}."
    if form == "fixed_t" and name != "catoni" and t is None:
        return "The fixed_t form needs t, a number below 0 that is fixed beforehand."
    if form == "fixed_t" and name == "laplace" and t and parameter and -t * parameter >= 1:
        return f"laplace needs |t| below 1/scale = {1 / parameter:g}, and t is {t:g}."
    return None


def comparator_bound(
    name: str,
    *,
    empirical: float,
    kl: float,
    n: int,
    delta: float,
    parameter: float | None = None,
    form: str = "high_probability",
    t: float | None = None,
) -> float:
    """An upper bound on the true risk that holds with probability 1 − δ, rounded upward.

    Args:
        name: mcallester, catoni, kl, kl_exact_upsilon or bernoulli for a loss in [0, 1], or else gaussian, poisson,
            gamma or laplace. gamma holds only for a posterior on one hypothesis.
        empirical: The empirical risk.
        kl: The posterior's KL divergence from the prior.
        n: The number of examples.
        delta: The chance that the bound fails.
        parameter: Catoni's γ < 0, or the family's standard deviation, shape or scale.
        form: Or "fixed_t"; "average", a bound in expectation and for no single run; or "envelope", which no bound
            can beat and which is not itself a bound.
        t: For "fixed_t", a number below 0 that was fixed beforehand.
    """
    given = Inputs.checked(plain(locals()))
    if reason := why_not(given.name, given.empirical, given.parameter, given.form, given.t):
        raise InputError(reason)
    sample = given.empirical, given.kl, given.n, given.delta
    return float(bound(given.name, *sample, given.parameter, given.form, given.t or -1))
