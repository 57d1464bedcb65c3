"""Bounds over the whole range of one control, with the others held still."""

import contextlib
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from pacviz.bounds.evidence import capped_means
from pacviz.bounds.protocol import Bound, Distribution
from pacviz.certificate import best_posterior, choices
from pacviz.certificate.informativeness import why_nothing
from pacviz.certificate.records import Records
from pacviz.common.errors import NotFiniteError
from pacviz.common.flags import Flags
from pacviz.common.model import Floats
from pacviz.experiments.setup import Setup
from pacviz.records.statistics import Measurement
from pacviz.settings import DELTA_STEPS, FACTOR_STEPS, Settings

Knob = Literal["delta", "sigma", "m_d", "threshold_factor"]


class Curve(NamedTuple):
    """One bound at each step of a control."""

    steps: list[float]
    values: Floats
    test_risks: Floats
    noisy: bool
    flags: list[Flags]
    measurements: list[Measurement]

    @property
    def uncapped_test_risks(self) -> Floats:
        return np.array([sum(loss.histogram.mean() for loss in each.test.values()) for each in self.measurements])


@dataclass(frozen=True)
class WhatIf:
    """Several bounds' curves along one control, and where that control stands now."""

    knob: Knob
    current: float
    curves: dict[Bound, Curve]

    def relative(self) -> "WhatIf":
        """Each bound over its own test risk."""
        curves = {
            bound: curve._replace(
                values=curve.values / curve.test_risks, test_risks=np.ones(len(curve.steps)), noisy=True
            )
            for bound, curve in self.curves.items()
        }
        return replace(self, curves=curves)


def steps_of(setup: Setup, knob: Knob) -> list[float]:
    """The positions of a control's slider for this run."""
    steps = {"delta": DELTA_STEPS, "sigma": setup.recipe.ladder, "m_d": setup.m_d_steps}
    return list(steps.get(knob, FACTOR_STEPS))


@lru_cache(maxsize=512)
def _along(records: Records, start: Settings, knob: Knob) -> list[tuple[Settings, Distribution]]:
    points = [start.model_copy(update={knob: step}) for step in steps_of(records.setup, knob)]
    return [(choices.resolve(records, point), choices.posterior_for(records, point)) for point in points]


@lru_cache(maxsize=2048)
def _curve(records: Records, start: Settings, knob: Knob, bound: Bound) -> Curve:
    steps = []
    candidates = []
    exceeded = []
    for at, posterior in _along(records, start, knob):
        with contextlib.suppress(NotFiniteError):  # as at a large σ, which the curve then leaves out
            candidates.append(best_posterior.candidates_for(records, at, bound.distribution(posterior)))
            steps.append(getattr(at, knob))
            checks = best_posterior.checks_for(records, at, posterior) if bound.constant else []
            exceeded.append(any(check.share > 1 for check in checks if check.constant == bound.constant))
    best = best_posterior.best_of_each(bound, candidates)
    shown = [candidate for candidate, _ in best]
    values = np.array([value for _, value in best])
    test_risks = []
    flags = []
    for (_, evidence, measurement), value, failed in zip(shown, values, exceeded, strict=True):
        tests = (summary.histogram for summary in measurement.test.values())
        test_risks.append(capped_means(tests, bound.caps(evidence)).sum())
        flags.append(Flags(bool(why_nothing(bound, evidence, value, records.constant_network)), failed))
    noisy = all(each.weights.noisy for each in shown)
    return Curve(steps, values, np.array(test_risks), noisy, flags, [each.measurement for each in shown])


def what_if(records: Records, chosen: Settings, knob: Knob, bounds: list[Bound]) -> WhatIf:
    """These bounds at every step of one control. A curve always uses the usual split, never a fresh one."""
    at = choices.resolve(records, chosen)
    # The knob's own value is blanked, so that moving it finds the same curve in the cache.
    start = at.model_copy(update={knob: 0, "optimised": chosen.optimised})
    return WhatIf(knob, getattr(at, knob), {bound: _curve(records, start, knob, bound) for bound in bounds})
