"""The gaps of the bounds that rest on input gradients, written once against the array API.

Losses lie on the last axis, and any axes before it are a batch. On torch tensors a formula is a
training objective; on NumPy arrays it is a whole what-if curve at a time.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from pacviz.settings import EVEN_SHARE

Array = Any
EPSILON = 0.1  # the share of the sample that `sharp_sobolev` gives up to avoid the ln M term
_OF_ALL_LOSSES = ("delta", "kl", "chi_correction", "physics_share")


@dataclass(frozen=True)
class Statistics:
    """The numbers in a gradient bound's formula. Those that are not by loss have a last axis of length 1."""

    delta: Array
    kl: Array
    m: Array  # the number of points
    risk: Array  # the capped empirical risk
    grad_posterior: Array  # g, the mean squared input gradient under the posterior
    grad_prior: Array  # g0, the same under the prior
    c_sobolev: Array
    c_poincare: Array
    threshold: Array  # L
    is_data: Array  # 1 for the loss `d`, else 0
    # ½ ln D − KL, where D = χ² + 1. It is 0 for Gaussians, so only a posterior over unknowns adds to it.
    chi_correction: Array = field(default_factory=lambda: np.zeros(1))
    physics_share: Array = field(default_factory=lambda: np.full(1, EVEN_SHARE))  # of δ, in the pooled bound

    def map(self, function: Callable[[Array], Array]) -> "Statistics":
        return Statistics(*(function(getattr(self, each.name)) for each in fields(self)))

    def of_losses(self, indices: list[int]) -> "Statistics":
        if len(indices) == self.count:
            return self
        by_loss = (each.name for each in fields(self) if each.name not in _OF_ALL_LOSSES)
        return replace(self, **{name: getattr(self, name)[..., indices] for name in by_loss})

    def sharing_delta(self, ways: int) -> "Statistics":
        return replace(self, delta=self.delta / ways)

    @property
    def xp(self) -> Any:
        """The arrays' library: NumPy or torch."""
        return np if isinstance(self.m, np.ndarray) else array_namespace(self.m)

    @property
    def weights(self) -> Array:
        """m/M, each loss's weight in the sample-weighted risk."""
        return self.m / total(self.m)

    @property
    def count(self) -> int:
        """N, the number of losses."""
        return int(self.m.shape[-1])


def stack(items: list[Statistics]) -> Statistics:
    """Several settings' statistics as one batch."""
    return Statistics(*(np.array([getattr(item, each.name) for item in items]) for each in fields(Statistics)))


@dataclass(frozen=True)
class Gap:
    """What a bound adds to the empirical risk. Each loss's two terms are its share, and they sum to `size`."""

    size: Array  # last axis of length 1
    gradient: Array
    threshold: Array

    def __add__(self, other: "Gap") -> "Gap":
        return Gap(self.size + other.size, self.gradient + other.gradient, self.threshold + other.threshold)

    def times(self, factor: Array) -> "Gap":
        return Gap(self.size * factor, self.gradient * factor, self.threshold * factor)


def total(values: Array) -> Array:
    """The sum over the losses, with that axis kept."""
    return values.sum(-1)[..., None]


def _share(xp: Any, part: Array, whole: Array) -> Array:
    return part / xp.where(whole > 0, whole, 1.0)


def _gap(xp: Any, gradient: Array, threshold: Array, log_factor: Array) -> Gap:
    """exp(log_factor) · √(Σ gradient + ‖threshold‖₂), shared out in proportion to its square."""
    largest = xp.max(threshold, axis=-1, keepdims=True)
    squares = _share(xp, threshold, largest) ** 2  # scaled first, so that squaring cannot overflow
    norm = largest * xp.sqrt(total(squares))
    square = total(gradient) + norm
    size = xp.exp(log_factor + xp.log(square) / 2)
    of_norm = _share(xp, squares, total(squares)) * _share(xp, norm, square)
    return Gap(size, size * _share(xp, gradient, square), size * of_norm)


def complexity(s: Statistics, kl: Array, members: Array = 1) -> Array:
    """K = M/(M − 1) · (KL + ln(2M/δ)), where M counts the points of the member losses."""
    points = total(s.m * members)
    return points / (points - 1) * (kl + s.xp.log(2 * points) - s.xp.log(s.delta))


def sharp_complexity(s: Statistics) -> Array:
    """Kε = (KL + ln(2/(εδ))) / (1 − ε)."""
    return (s.kl + math.log(2 / EPSILON) - s.xp.log(s.delta)) / (1 - EPSILON)


def sobolev_gap(s: Statistics, weights: Array = 1, k: Array = None) -> Gap:
    """Bounds Σ a(R − R̂) by √(2K Σ a²C_S g/m + K^1.5 √(2 Σ (a²C_S L)²/m³)). The paper's Eq. 7 has a = m/M."""
    k = complexity(s, s.kl) if k is None else k
    scaled = weights**2 * s.c_sobolev / s.m
    threshold = k**1.5 * scaled * s.threshold * s.xp.sqrt(2 / s.m)
    return _gap(s.xp, 2 * k * scaled * s.grad_posterior, threshold, 0)


def poincare_gap(s: Statistics, weights: Array = 1) -> Gap:
    """√(D/δ · (2 Σ a²C_P g0/m + √K0 √(2 Σ (a²C_P L)²/m³))) with D = χ² + 1. Eq. 8 has a = 1, Eq. 9 a = m/M."""
    scaled = weights**2 * s.c_poincare / s.m
    threshold = scaled * s.threshold * s.xp.sqrt(2 * complexity(s, 0) / s.m)
    return _gap(s.xp, 2 * scaled * s.grad_prior, threshold, s.kl + s.chi_correction - s.xp.log(s.delta) / 2)


GapFormula = Callable[..., Gap]


def each_alone(formula: GapFormula, s: Statistics) -> Gap:
    """U_i or V_i: the formula on each loss as if it were the only one. Loss i's gap is its two terms' sum."""
    alone = formula(s.map(lambda array: array[..., None]))
    return Gap(total(alone.size[..., 0]), alone.gradient[..., 0], alone.threshold[..., 0])


def union_gap(formula: GapFormula, s: Statistics, weights: Array = None) -> Gap:
    """The sum of each loss's own gap at δ/N, times its weight if there are `weights`."""
    each = each_alone(formula, s.sharing_delta(s.count))
    if weights is None:
        return each
    gradient = weights * each.gradient
    threshold = weights * each.threshold
    return Gap(total(gradient + threshold), gradient, threshold)


def knapsack(xp: Any, limits: Array, weights: Array, budget: Array) -> Array:
    """max Σ R subject to 0 ≤ R ≤ limits and Σ weights·R ≤ budget: fill the lightest first."""
    order = xp.argsort(weights + xp.zeros_like(limits), axis=-1)
    weights = xp.take_along_axis(weights + xp.zeros_like(limits), order, axis=-1)
    limits = xp.take_along_axis(limits, order, axis=-1)
    spent = xp.cumulative_sum(limits * weights, axis=-1, include_initial=True)[..., :-1]
    left = xp.where(budget > spent, budget - spent, xp.zeros_like(spent))
    return total(xp.minimum(limits, left / weights))


def programme(formula: GapFormula, s: Statistics) -> tuple[Gap, Array]:
    """The constraints of Eq. 52, at δ/2 each: the gap of every loss, and a limit on their sample-weighted risk."""
    half = s.sharing_delta(2)
    return union_gap(formula, half), total(s.weights * s.risk) + formula(half, s.weights).size


def equal_sizes(s: Statistics) -> Array:
    return s.xp.all(s.m == s.m[..., :1], axis=-1, keepdims=True)


def joint_gap(formula: GapFormula, s: Statistics) -> Gap:
    """The programme's gap, or with equal sizes N times the sample-weighted gap, which is the formula with a = 1."""
    equal = equal_sizes(s)
    if equal.all():
        return formula(s)
    each, budget = programme(formula, s)
    size = knapsack(s.xp, s.risk + each.gradient + each.threshold, s.weights, budget) - total(s.risk)
    solved = replace(each.times(_share(s.xp, size, each.size)), size=size)
    if not equal.any():
        return solved
    direct = formula(s)
    return Gap(*(s.xp.where(equal, getattr(direct, f.name), getattr(solved, f.name)) for f in fields(Gap)))


def pooled_gap(s: Statistics, weights: Array = 1) -> Gap:
    """Appendix B.6: the physics losses jointly and `d` alone, each at its share of δ."""

    def of(members: Array, share: Array) -> Gap:
        return sobolev_gap(s, weights * members, complexity(replace(s, delta=s.delta * share), s.kl, members))

    return of(1 - s.is_data, s.physics_share) + of(s.is_data, 1 - s.physics_share)


def sharp_gap(s: Statistics, weights: Array = 1) -> Gap:
    """The Sobolev gap with Kε in place of K, which holds for any sizes."""
    return sobolev_gap(s, weights, sharp_complexity(s))
