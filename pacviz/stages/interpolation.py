"""Letting a few passes over the points serve the whole ladder of σ.

A stage draws the same noise at every σ. So each residual, point by point, is a curve in σ, and one that is almost
straight where σ is small. The curve is measured at each σ that is asked for, until the polynomial through the earlier
measurements has predicted a new one. Below that σ, the polynomial answers. So ask for the largest σ first.
"""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pacviz.common.model import Floats

TOLERANCE = 1e-3  # of a prediction, relative to the values. Its measurement then joins the polynomial, and improves it
# A curve may look straight from afar and bend near 0. So values this much smaller than any measured are not predicted.
_REACH = 10
_MOST_NODES = 6


def _within(values: Floats, factor: float, others: Floats) -> bool:
    """Whether each row's root mean square is at most `factor` times that of the same row of the others."""
    return bool(np.all(np.linalg.norm(values, axis=-1) - factor * np.linalg.norm(others, axis=-1) <= 0))


@dataclass
class Curve:
    """An array as a function of σ, with the points along its last axis."""

    is_shared: bool = False  # whether several stages add to it. Then its weight noise must be continuous in σ
    nodes: dict[float, Floats] = field(default_factory=dict)  # as measured, by σ
    confirmed: float = 0.0  # the σ at which a prediction came true

    def _predict(self, sigma: float) -> Floats:
        """Lagrange's formula. It takes one node between 0 and σ at most, since those far below magnify rounding."""
        _, *positive = sorted(self.nodes)
        used = [0, *positive[max(bisect(positive, sigma) - 1, 0) :]]
        start = self.nodes[0]
        total = start.copy()
        for node in used[1:]:
            weight = math.prod((sigma - other) / (node - other) for other in used if other != node)
            total += weight * (self.nodes[node] - start)
        return total

    def at(self, sigma: float, measure: Callable[[float], Floats]) -> Floats:
        """What `measure` gives at σ, or a prediction of that. A curve's first answer is always measured."""
        if sigma in self.nodes:
            return self.nodes[sigma]
        predicted = None
        with np.errstate(all="ignore"):  # whatever overflows confirms nothing
            if self.nodes and sigma:
                if 0 not in self.nodes:
                    self.nodes[0] = measure(0)
                predicted = self._predict(sigma)
                if sigma < self.confirmed and _within(self.nodes[sorted(self.nodes)[1]], _REACH, predicted):
                    return predicted
            values = measure(sigma)
            if predicted is not None and _within(predicted - values, TOLERANCE, values):
                self.confirmed = max(sigma, self.confirmed)
            elif 0 < sigma < self.confirmed:
                self.confirmed = 0.0
        if np.isfinite(values).all():
            self.nodes = dict(sorted((self.nodes | {sigma: values}).items())[:_MOST_NODES])
        return values


class Curves:
    """The curves of the latest stages. Memory allows only one of each kind to hold more than its first measurement."""

    def __init__(self) -> None:
        self._begun: dict[Hashable, defaultdict[Hashable, Curve]] = {}
        self._followed: dict[type, tuple[Hashable, defaultdict[Hashable, Curve]]] = {}

    def of(self, kind: type, key: Hashable) -> defaultdict[Hashable, Curve]:
        """The curves, by name, of the requests of this kind that have this key once σ is left out."""
        if key in self._begun:
            self._followed[kind] = key, self._begun.pop(key)
        if kind in self._followed and self._followed[kind][0] == key:
            return self._followed[kind][1]
        return self._begun.setdefault(key, defaultdict(partial(Curve, is_shared=True)))
