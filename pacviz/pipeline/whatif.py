"""Bounds over the whole range of one control, with the others held still."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from pacviz.bounds import formulas
from pacviz.common.errors import NotFiniteError
from pacviz.common.model import Floats
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.evaluation import Evaluation
from pacviz.pipeline.run import Point, Run, Weights
from pacviz.settings import DELTA_STEPS, FACTOR_STEPS

Knob = Literal["delta", "sigma", "m_d", "threshold_factor"]


@dataclass(frozen=True)
class WhatIf:
    knob: Knob
    steps: list[float]
    current: float
    bounds: dict[str, Floats]
    test_risks: dict[str, Floats]

    def relative(self) -> "WhatIf":
        """Each bound over its own test risk."""
        ratios = {name: curve / self.test_risks[name] for name, curve in self.bounds.items()}
        return replace(self, bounds=ratios, test_risks={name: np.ones(len(self.steps)) for name in ratios})


def steps_of(run: Run, knob: Knob) -> list[float]:
    return list(
        {"delta": DELTA_STEPS, "sigma": run.recipe.ladder, "m_d": run.m_d_steps, "threshold_factor": FACTOR_STEPS}[knob]
    )


@lru_cache(maxsize=1024)
def _evaluation(run: Run, point: Point, weights: Weights) -> Evaluation:
    return Evaluation(run, point, weights)


def _along(run: Run, start: Point, knob: Knob, optimised: Weights | None) -> dict[float, Evaluation]:
    evaluations = {}
    for step in steps_of(run, knob):
        point = replace(start, **{knob: step})  # type: ignore[arg-type]
        usable = optimised and optimised.trained_at and optimised.trained_at.m_d <= point.m_d
        try:
            evaluations[step] = _evaluation(
                run, point, optimised if optimised and usable else run.default_weights(point.m_d)
            )
        except NotFiniteError:
            continue
    return evaluations


@lru_cache(maxsize=2048)
def _curve(
    run: Run, start: Point, knob: Knob, optimised: Weights | None, bound: str
) -> tuple[list[float], Floats, Floats]:
    evaluations = _along(run, start, knob, optimised)
    shown = [evaluation.shown_for(bound) for evaluation in evaluations.values()]
    if bound == "capped":
        values = np.array([evaluation.value(bound) for evaluation in shown])
    else:
        values = formulas.evaluate(bound, formulas.stack([evaluation.statistics for evaluation in shown]))[0]
    return list(evaluations), values, np.array([evaluation.test_risks(bound).sum() for evaluation in shown])


def what_if(certificate: Certificate, knob: Knob, bounds: list[str], borrowed: bool | None = None) -> WhatIf:
    """A curve always uses the usual split, never a fresh one."""
    run, point, optimised = certificate.run, certificate.point, certificate.settings.optimised
    weights = run.trained_for(optimised.bound, run.point(optimised)) if optimised else None
    # The knob's own value is blanked, so that moving it finds the same curve in the cache.
    start = replace(point, **{knob: 0}, borrowed=point.borrowed if borrowed is None else borrowed)  # type: ignore[arg-type]
    curves = {bound: _curve(run, start, knob, weights, bound) for bound in bounds}
    values = {name: curve[1] for name, curve in curves.items()}
    test_risks = {name: curve[2] for name, curve in curves.items()}
    return WhatIf(knob, curves[bounds[0]][0], getattr(point, knob), values, test_risks)
