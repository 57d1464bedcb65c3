"""The risks of a network that is constant, which are the yardstick for a trained one."""

import numpy as np

from pacviz.problems.problem import DATA, Problem
from pacviz.problems.sampling import exact_values, sample, sample_region
from pacviz.problems.scales import Scaling

_POINTS = 2_000


@np.errstate(all="ignore")
def constant_risks(problem: Problem, scaling: Scaling) -> dict[str, float]:
    """Each equation's scaled risk, by its name, when the fields stay at their offsets."""
    risks = {}
    for equation in problem.equations:
        levels = {term: 0.0 if any(term.order) else scaling.offsets[term.field] for term in equation.terms}
        terms = {term: np.full(_POINTS, level) for term, level in levels.items()}
        residuals = equation.evaluate(equation.residual, sample_region(equation, _POINTS, "flat"), terms)
        risks[equation.name] = float(np.mean(residuals**2)) / scaling.losses[equation.name]
    return risks


def constant_error(problem: Problem, scaling: Scaling) -> float:
    """The scaled data risk of those constants against the exact solution. It is 0 if that is itself constant."""
    known = [problem.fields.index(name) for name in problem.solution or ()]
    exact = exact_values(problem, sample(problem, _POINTS, "flat"))[known]
    if (np.ptp(exact, axis=1) <= 1e-14 * abs(exact).max(1)).all():
        return 0.0
    units = np.array(scaling.amplitudes)[known, None] if len(problem.fields) > 1 else 1.0
    errors = (exact - np.array(scaling.offsets)[known, None]) / units
    return float((errors**2).sum(0).mean()) / scaling.losses[DATA]
