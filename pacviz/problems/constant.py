"""The constant network: the yardstick for a trained one."""

from typing import Any

import numpy as np

from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import exact_values, sample, sample_region
from pacviz.problems.scales import Scaling

_POINTS = 2_000


@np.errstate(all="ignore")
def constant_risks(problem: Problem, scaling: Scaling) -> dict[str, float]:
    """Each equation's scaled risk when the fields stay at their offsets."""
    risks = {}
    for equation in problem.equations:
        values: dict[Any, Any] = dict(zip(equation.columns, sample_region(equation, _POINTS, "flat").T, strict=True))
        for term in equation.terms:
            values[term] = np.full(_POINTS, 0.0 if any(term.order) else scaling.offsets[term.field])
        risks[equation.name] = float(np.mean(evaluate(equation.residual, values) ** 2)) / scaling.losses[equation.name]
    return risks


def constant_error(problem: Problem, scaling: Scaling) -> float:
    """The same for the data loss, against the exact solution. It is 0 if that is itself a constant."""
    known = [problem.fields.index(name) for name in problem.solution or ()]
    exact = exact_values(problem, sample(problem, _POINTS, "flat"))[known]
    if (np.ptp(exact, axis=1) <= 1e-14 * abs(exact).max(1)).all():
        return 0.0
    units = np.array(scaling.amplitudes)[known, None] if len(problem.fields) > 1 else 1.0
    errors = (exact - np.array(scaling.offsets)[known, None]) / units
    return float((errors**2).sum(0).mean()) / scaling.losses[DATA]
