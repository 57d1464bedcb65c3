"""Problems whose true risks are known, for counting how often a bound fails."""

import numpy as np

from pacviz.bounds.gaps import Statistics
from pacviz.bounds.rates import Losses, menu_cap
from pacviz.records.histogram import Histogram

DELTA = 0.2
REDRAWS = 2_000


def exactly(values, counts=None):
    values = np.asarray(values, dtype=float)
    counts = np.ones_like(values) if counts is None else np.asarray(counts, dtype=float)
    return Histogram(values, values, counts / counts.sum(), values)


def planned(bound, form, m, mean_square, data_peak, delta):
    """Each form of plan, for two losses in [0, 1] whose own cap is 1."""
    cap = max(1, menu_cap(3 * data_peak)) if form == "cap from the menu" else 1
    losses = Losses(m, np.full(2, cap), np.full(2, mean_square), [0, 1])
    if form == "cap from the menu":
        return bound.menu_plan(losses, delta, bound.largest_y, 1, bound.trains_on_physics)
    return bound.calibrated_plan(losses, delta, scarce_data=form == "scarce")


class Ripples:
    """Hypothesis k has the loss ½ + ½·cos(2πk·x) at a uniform x, so every true risk is ½ and fitting is pure luck.

    Its cumulant generating function is ln I₀(λ/2) ≤ λ²/16, and its squared gradient is (πk·sin 2πkx)². In the
    coordinate πk·x that is at most L = 1, with mean ½, so C_S = ¼ is a true Sobolev constant.
    """

    hypotheses, sizes = 60, np.array([60.0, 25.0])

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        angles = [2 * np.pi * np.outer(np.arange(1, self.hypotheses + 1), self.rng.random(int(m))) for m in self.sizes]
        self.losses = [(1 + np.cos(angle)) / 2 for angle in angles]
        weights = np.exp(-40 * sum(loss.mean(1) for loss in self.losses))
        self.posterior = weights / weights.sum()
        self.kl = self.posterior @ np.log(self.posterior * self.hypotheses)
        self.gradients = np.array([self.posterior @ (np.sin(angle) ** 2).mean(1) for angle in angles])

    def statistics(self):
        risk, ones = np.array([self.posterior @ loss.mean(1) for loss in self.losses]), np.ones(2)
        kl, is_data = np.array([self.kl]), np.array([0.0, 1.0])
        return Statistics(np.array([DELTA]), kl, self.sizes, risk, self.gradients, ones, ones / 4, ones, ones, is_data)

    def one_draw_per_point(self):
        draws = [self.rng.choice(self.hypotheses, loss.shape[1], p=self.posterior) for loss in self.losses]
        return [loss[draw, np.arange(len(draw))] for loss, draw in zip(self.losses, draws, strict=True)]
