"""The bound from a comparator that the user writes, for a loss in [0, 1]."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp, xlog1py, xlogy

from pacviz.bounds.comparators import Comparator, Inputs, largest_within
from pacviz.bounds.gaps import Array
from pacviz.common.checks import plain, require
from pacviz.common.errors import InputError

MAX_N = 100_000
_JUST_INSIDE = 1e-300, 1 - 2**-53


def _takes_arrays(comparator: Comparator) -> bool:
    try:
        values = np.asarray(comparator(np.array([0.25, 0.5, 0.4]), np.array([0.5, 0.75, 0.3])))
    except Exception:  # if it fails on numbers too, that is reported
        return False
    return values.shape == (3,) and values.dtype.kind in "iuf"


def _point_by_point(comparator: Comparator) -> Comparator:
    def at(q: float, p: float) -> float:
        try:
            return float(comparator(q, p))
        except (ArithmeticError, ValueError):  # math raises where NumPy gives NaN
            return math.nan
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"The comparator must take q and p and give one real number ({cause}).") from error

    return np.vectorize(at, otypes=[float])


def _with_limits(comparator: Comparator) -> Comparator:
    """On arrays. Where a formula fails at q = 0 or 1, as q·log(q) does, it is taken just inside."""
    on_arrays = comparator if _takes_arrays(comparator) else _point_by_point(comparator)

    def completed(q: Array, p: Array) -> Array:
        shape = np.shape(q)
        q, p = np.atleast_1d(q, p)
        values = np.array(on_arrays(q, p), dtype=float)
        if (undefined := np.isnan(values)).any():
            values[undefined] = on_arrays(q[undefined].clip(*_JUST_INSIDE), p[undefined])
        return values.reshape(shape)

    return completed


def log_upsilon(comparator: Comparator, n: int) -> float:
    """ln sup_r E exp(nΔ(k/n, r)) for k ~ Binomial(n, r), on a grid of r that is refined around its best point."""
    k = np.arange(n + 1.0)
    log_choose = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    def at(logit: float) -> float:
        r = 1 / (1 + math.exp(-logit))
        values = comparator(k / n, np.full(n + 1, r))
        if (faulty := ~(values > -math.inf)).any():
            raise InputError(
                f"The comparator gave NaN, −∞ or an error at q = {k[faulty][0] / n:.3g}, p = {r:.3g}. "
                "It must be defined for q and p in (0, 1)."
            )
        return float(logsumexp(log_choose + xlogy(k, r) + xlog1py(n - k, -r) + n * values))

    logits = np.sinh(np.linspace(-3.7, 3.7, 201))
    best = -math.inf
    for _ in range(8):
        values = np.array([at(logit) for logit in logits])
        peak = int(values.argmax())
        best = max(best, values[peak])
        logits = np.linspace(logits[max(peak - 1, 0)], logits[min(peak + 1, len(logits) - 1)], 11)
    return best


def generic_bound(comparator: Callable[[Any, Any], Any], *, empirical: float, kl: float, n: int, delta: float) -> float:
    """The bound from any jointly convex comparator, for a loss in [0, 1]. It holds with probability 1 − δ.

    Its Υ is found by a numerical search over the Bernoulli mean, at a cost in proportion to n.

    Args:
        comparator: Δ(q, p), written for numbers or, which is faster, for NumPy arrays. Convexity is not checked.
        empirical: The empirical risk q.
        kl: The posterior's KL divergence from the prior.
        n: The number of examples, at most 100,000.
        delta: The chance that the bound fails.
    """
    require("comparator", comparator, Callable, "a function of q and p")
    given = Inputs.checked(plain({"empirical": empirical, "kl": kl, "n": n, "delta": delta}))
    if given.empirical > 1 or given.n > MAX_N:
        raise InputError(f"The generic bound needs empirical ≤ 1 and n ≤ {MAX_N:,}, not {empirical} and {n}.")
    with np.errstate(all="ignore"):
        completed = _with_limits(comparator)
        budget = (given.kl + log_upsilon(completed, given.n) - math.log(given.delta)) / given.n
        return float(largest_within(completed, given.empirical, budget, 1.0))
