"""What a run says of its unknown coefficients, and when that is not to be trusted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pacviz.common.formatting import listed
from pacviz.problems.domain import Interval
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.records.estimation import Estimation
from pacviz.records.fit import Fit
from pacviz.records.weights import Prior

_CONFOUNDED = 100  # a variance inflation: the standard error is ten times what it would be with the others known
_AT_AN_END = 1e-6  # of a range


class Coefficient(NamedTuple):
    """What was learnt of one unknown."""

    mean: float | None  # of the posterior ρ, which only a family has
    sd: float | None  # of ρ, and not a confidence interval
    estimate: float  # by least squares
    standard_error: float | None
    interval: Interval | None = None  # which a run of format 1 or 2 lacks


def coefficients_of(
    problem: Problem, prior: Prior, fit: Fit | None, estimation: Estimation | None, delta: float
) -> dict[str, Coefficient]:
    """Each unknown by its name. A run with no `estimation` keeps the estimates of its fit, or else of its prior."""
    found = {}
    for axis, name in enumerate(problem.unknowns):
        mean, sd = (float(fit.posterior.mean[axis]), float(fit.posterior.sd[axis])) if fit else (None, None)
        if estimation:
            low, high = estimation.intervals(delta)[axis].tolist()
            found[name] = Coefficient(mean, sd, estimation.values[axis], estimation.standard_errors[axis], (low, high))
        elif fit:
            found[name] = Coefficient(mean, sd, fit.estimate[axis], fit.standard_errors[axis])
        elif prior.coefficients:
            found[name] = Coefficient(mean, sd, prior.coefficients[axis], None)
    return found


def coefficient_warnings(
    problem: Problem, coefficients: dict[str, Coefficient], source: Estimation | Fit | None
) -> Iterator[str]:
    """A warning for each unknown that is pushed to an end of its range, and for any that the data cannot separate."""
    positions = problem.domain.positions(np.array([found.estimate for found in coefficients.values()]))
    confounded = []
    for axis, (name, found) in enumerate(coefficients.items()):
        ends = problem.unknowns[name]
        is_loose = found.interval in (ends, None)
        if source and source.inflation[axis] >= _CONFOUNDED and is_loose:
            confounded.append(greek(name))
        elif abs(positions[axis] - 0.5) > 0.5 - _AT_AN_END and found.interval != ends:
            yield (
                f"The observations push {greek(name)} against {ends[round(positions[axis])]:g}, the end of its range. "
                "Its true value may lie beyond: widen the range under [unknowns]."
            )
    if len(confounded) > 1:
        others = "the other" if len(confounded) == 2 else "the others"
        yield (
            f"The observations cannot tell {listed(confounded)} apart: a change in one is made up for by {others}. "
            "The bounds hold, but the estimates mean little. Fix one of them, or measure more widely."
        )
    if isinstance(source, Estimation) and source.rival:
        values = listed(f"{greek(name)} = {value:.4g}" for name, value in zip(coefficients, source.rival, strict=True))
        yield f"The observations fit about as well with {values}. If you can rule that out, narrow the ranges."
