"""Everything that is shown for one run at one choice of settings. Nothing here is stored."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pacviz.bounds import capped, constants, solution_error
from pacviz.common.formatting import divide
from pacviz.common.model import Floats
from pacviz.pipeline.evaluation import Evaluation, Parts, capped_means
from pacviz.pipeline.experiment import benchmark_of
from pacviz.pipeline.run import Run, Weights
from pacviz.problems.problem import DATA
from pacviz.settings import Settings

Standing = Literal["fixed in advance", "exploratory", "certified", "conditional"]


@dataclass(frozen=True)
class Result:
    """One bound. Risks are capped and summed over the losses unless their names say otherwise."""

    name: str
    evaluation: Evaluation  # of the distribution that this bound is shown for
    standing: Standing

    @cached_property
    def value(self) -> float:
        return self.evaluation.value(self.name)

    @cached_property
    def value_at_prior(self) -> float:
        return self.evaluation.at_prior.value(self.name)

    @cached_property
    def standard_error(self) -> float:
        return self.evaluation.standard_error(self.name)

    @cached_property
    def parts(self) -> Parts:
        return self.evaluation.parts(self.name)

    @property
    def empirical_risk(self) -> float:
        return float(self.parts.risk.sum())

    @cached_property
    def test_risk(self) -> float:
        return float(self.evaluation.test_risks(self.name).sum())

    @cached_property
    def uncapped_test_risk(self) -> float:
        return sum(histogram.mean() for histogram in self.evaluation.sample.test)

    @property
    def tightness(self) -> float:
        return divide(self.value, self.test_risk)

    @property
    def caps(self) -> Floats:
        return self.evaluation.caps_of(self.name)

    @property
    def risk_above_caps(self) -> float:
        """The share of the test risk that capping removes."""
        return max(0.0, 1 - self.test_risk / self.uncapped_test_risk) if self.uncapped_test_risk else 0.0

    @cached_property
    def points_above_caps(self) -> float:
        return float(self.evaluation.points_above(self.caps).mean())

    @cached_property
    def price_of_kl(self) -> float:
        return self.value - self.evaluation.value(self.name, free_kl=True)


@dataclass(frozen=True)
class SolutionBound:
    """A bound on the randomised network's root-mean-square error that uses no label."""

    value: float
    measured: float | None  # that error on the test labels
    benchmark: str
    stability: dict[str, float]
    risks: dict[str, float]  # `capped` on each physics loss alone
    points_above_caps: float  # the bound assumes that there are none


class Recheck(NamedTuple):
    share: float  # the largest ratio, over its constant
    loss: str
    constant: str
    place: str


class Certificate:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self.point = run.point(settings)
        self.weights = run.weights(settings, self.point)
        self.evaluation = Evaluation(run, self.point, self.weights)
        self.results = {
            name: Result(name, self.evaluation.shown_for(name), self._standing(name)) for name in run.bounds_on_offer
        }
        self.headline = self.results[settings.bound]

    @cached_property
    def untouched(self) -> bool:
        defaults, settings, experiment = Settings(), self.settings, self.run.experiment
        if experiment.seed or experiment.width or experiment.depth or experiment.steps:  # one of several tries, perhaps
            return False
        return self.point == self.run.point(defaults) and settings.bound == defaults.bound and not settings.optimised

    def _standing(self, bound: str) -> Standing:
        if self.settings.fresh:
            return "certified" if bound == "capped" else "conditional"
        return "fixed in advance" if self.untouched else "exploratory"

    @property
    def relative_l2_error(self) -> float | None:
        return self.evaluation.sample.measurement.relative_l2_error

    @property
    def calibration_labels(self) -> int:
        """Those spent on constants and caps, now or when the posterior was trained."""
        points = (self.point, self.weights.trained_at or self.point)
        return 0 if all(point.borrowed for point in points) else self.run.splits.labels.get("calibration", 0)

    @property
    def labels_spent(self) -> int:
        return self.point.m_d + self.calibration_labels

    def lender_of(self, loss: str) -> str | None:
        """The loss whose probes and constants stand in for this one's, if they are borrowed."""
        return self.run.problem.lender if loss == DATA and self.point.borrowed else None

    @cached_property
    def rechecked(self) -> list[Recheck]:
        """For every loss with constants of its own."""
        chosen, found = self.evaluation.constants, []
        for place, weights in (("on fresh probes", Weights()), ("at the posterior", self.weights)):
            probes = self.run.recheck(weights, self.point.sigma)
            clipped = constants.clipped_gradient(probes, chosen.threshold[: len(probes.peak), None])
            ratios = constants.Ratios.of(probes, chosen.source.caps).constants(clipped)
            for symbol, ratio, constant in zip(
                ("C_P", "C_S"), ratios, (chosen.c_poincare, chosen.c_sobolev), strict=True
            ):
                shares = np.nan_to_num(ratio[:, 0] / np.maximum(constant[: len(ratio)], 1e-300), nan=np.inf)
                pairs = zip(self.run.calibrated, shares.tolist(), strict=True)
                found += [Recheck(share, loss, symbol, place) for loss, share in pairs]
        return [check for check in found if not self.lender_of(check.loss)]

    @cached_property
    def solution_bound(self) -> SolutionBound | None:
        """None unless the problem is a benchmark, whose stability is known."""
        run, evaluation = self.run, self.evaluation
        benchmark = run.remember("benchmark", lambda: benchmark_of(run.problem))
        if not benchmark:
            return None
        mean_squares, risks = evaluation.constants.source.mean_squares, {}
        for i, name in enumerate(run.physics):
            only = slice(i, i + 1)
            delta = self.point.delta / len(run.physics)
            plan = capped.make_plan(evaluation.m[only], evaluation.caps[only], mean_squares[only], delta, data=None)
            risks[name] = capped.capped_bound(plan, evaluation.sample.once[only], evaluation.kl)
        stability = solution_error.stability_constants(benchmark, next(iter(run.problem.parameters.values())))
        tests, exact_labels = evaluation.sample.test, self.point.m_d and not run.splits.observations
        return SolutionBound(
            value=solution_error.rms_error_bound(stability, risks),
            measured=tests[-1].mean() ** 0.5 if exact_labels else None,
            benchmark=benchmark,
            stability=stability,
            risks=risks,
            points_above_caps=evaluation.points_above(evaluation.caps)[: len(run.physics)].max(),
        )

    def risks_by_loss(self) -> dict[str, dict[str, float]]:
        """Each loss's uncapped risks, as bounded and in the problem's own units."""
        sample, scales = self.evaluation.sample, self.run.prior.scaling.losses
        uncapped = np.full(len(sample.test), np.inf)
        rows = zip(
            self.run.losses, capped_means(sample.averaged, uncapped), capped_means(sample.test, uncapped), strict=True
        )
        return {
            name: {
                "scale": scales[name],
                "empirical_risk": empirical,
                "test_risk": test,
                "empirical_risk_in_own_units": empirical * scales[name],
                "test_risk_in_own_units": test * scales[name],
            }
            for name, empirical, test in rows
        }
