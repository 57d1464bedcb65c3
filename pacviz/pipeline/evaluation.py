"""One distribution of weights at one point of the settings: its statistics, and every bound on it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacviz.bounds import capped, formulas
from pacviz.bounds.histogram import Histogram
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.pipeline.calibrated import Constants, choose_constants
from pacviz.pipeline.run import Point, Run, Weights
from pacviz.problems.problem import DATA
from pacviz.records import Measurement, Summary


@dataclass(frozen=True)
class Sample:
    """A measurement at one m_d, unpacked, with one item per loss."""

    measurement: Measurement
    summaries: list[Summary]
    once: list[Histogram]
    averaged: list[Histogram]
    test: list[Histogram]

    def column(self, name: str) -> Floats:
        return np.array([getattr(summary, name) for summary in self.summaries], dtype=float)


def _sample(run: Run, weights: Weights, sigma: float, m_d: int) -> Sample:
    measurement = run.measurement(weights, sigma, m_d)
    if measurement.broken:
        raise NotFiniteError(measurement.broken)
    summaries = [measurement.data[m_d] if name == DATA else measurement.physics[name] for name in run.losses]

    def unpacked(packed: Floats) -> Histogram:
        # The run holds on to the record, so the array's identity is a lasting name.
        return run.remember(id(packed), lambda: Histogram.unpack(packed))

    return Sample(
        measurement,
        summaries,
        once=[unpacked(summary.once) for summary in summaries],
        averaged=[unpacked(summary.once if summary.averaged is None else summary.averaged) for summary in summaries],
        test=[unpacked(measurement.test[name].once) for name in run.losses],
    )


def capped_means(histograms: list[Histogram], caps: Floats) -> Floats:
    return np.array([histogram.mean(cap) for histogram, cap in zip(histograms, caps.tolist(), strict=True)])


@dataclass(frozen=True)
class Parts:
    """A bound as the sum of three (loss,) arrays. For `capped` the last two are its variance and cap terms."""

    risk: Floats
    gradient: Floats
    threshold: Floats


class Evaluation:
    def __init__(self, run: Run, point: Point, weights: Weights, constants: Constants | None = None) -> None:
        self.run, self.point, self.weights = run, point, weights
        self.sample = self._sample_of(weights)
        self.m = self.sample.column("m")
        self.kl = run.kl(weights)
        self.constants = constants or choose_constants(run, point, self.m)
        self.caps = self.constants.source.caps[self.constants.rows]

    def _sample_of(self, weights: Weights) -> Sample:
        where = (weights, self.point.sigma, self.point.m_d)
        return self.run.remember(("sample", where), lambda: _sample(self.run, *where))

    @cached_property
    def at_prior(self) -> "Evaluation":
        return Evaluation(self.run, self.point, self.weights.prior, self.constants)

    def shown_for(self, bound: str) -> "Evaluation":
        """Poincaré bounds pay exp(KL), so they stay at the prior unless the posterior was trained for one."""
        return self.at_prior if "poincare" in bound and "poincare" not in (self.weights.objective or "") else self

    @cached_property
    def statistics(self) -> formulas.Statistics:
        return formulas.Statistics(
            delta=np.array([self.point.delta]),
            kl=np.array([self.kl]),
            m=self.m,
            risk=capped_means(self.sample.averaged, self.caps),
            grad_posterior=self.sample.column("gradient"),
            grad_prior=self._sample_of(self.weights.prior).column("gradient"),
            c_sobolev=self.constants.c_sobolev,
            c_poincare=self.constants.c_poincare,
            threshold=self.constants.threshold,
            is_data=np.array([name == DATA for name in self.run.losses], dtype=float),
        )

    @cached_property
    def plan(self) -> capped.Plan:
        return capped.make_plan(
            self.m,
            self.caps,
            self.constants.source.mean_squares[self.constants.rows],
            self.point.delta,
            data=self.run.losses.index(DATA) if self.point.m_d else None,
            data_peak=self.sample.summaries[-1].peak if self.point.borrowed else None,
        )

    @cached_property
    def inflated_risks(self) -> Floats:
        return capped.inflated_risks(self.plan, self.sample.once)

    def caps_of(self, bound: str) -> Floats:
        return self.plan.caps if bound == "capped" else self.caps

    def test_risks(self, bound: str) -> Floats:
        return capped_means(self.sample.test, self.caps_of(bound))

    def points_above(self, caps: Floats) -> Floats:
        """Each loss's share of test points. The histogram is approximate near a cap, but the peak is exact."""
        summaries = [self.sample.measurement.test[name] for name in self.run.losses]
        rows = zip(self.sample.test, summaries, caps, strict=True)
        return np.array([max(test.share_above(cap), (summary.peak > cap) / summary.m) for test, summary, cap in rows])

    def value(self, bound: str, *, free_kl: bool = False) -> float:
        """`free_kl` drops the KL term to show what it costs; the result is then not a bound."""
        kl = 0.0 if free_kl else self.kl
        if bound == "capped":
            return self.plan.bound(self.inflated_risks, kl)
        return float(formulas.evaluate(bound, replace(self.statistics, kl=np.array([kl])))[0])

    def empirical_risks(self, bound: str) -> Floats:
        return capped_means(self.sample.once, self.plan.caps) if bound == "capped" else self.statistics.risk

    def parts(self, bound: str) -> Parts:
        risk = self.empirical_risks(bound)
        if bound != "capped":
            gap = formulas.evaluate(bound, self.statistics)[1]
            return Parts(risk, gap.gradient, gap.threshold)
        # A group's λ is limited by its largest B/m, so its price is shared out in that proportion.
        price = self.plan.caps / self.m
        for group in self.plan.groups:
            members = list(group.members)
            price[members] *= (self.kl + group.confidence) / group.rate / price[members].sum()
        return Parts(risk, np.maximum(self.inflated_risks - risk, 0), price)

    def standard_error(self, bound: str) -> float:
        """Of the weight draws. A loss's risk and gradient are moved together, which errs upward."""
        if bound == "capped":  # it takes one draw per point, where a short prefix of `d` otherwise averages many
            return float(np.hypot.reduce(self.sample.column("single_draw_error")))
        s, nudge = self.statistics, np.eye(len(self.m) + 1, len(self.m))
        moved = replace(
            s,
            risk=s.risk + nudge * self.sample.column("risk_error"),
            grad_posterior=s.grad_posterior + nudge * self.sample.column("gradient_error"),
            grad_prior=s.grad_prior + nudge * self.at_prior.sample.column("gradient_error"),
        )
        values = formulas.evaluate(bound, moved)[0]
        return float(np.hypot.reduce(values[:-1] - values[-1])) if np.isfinite(values).all() else np.inf
