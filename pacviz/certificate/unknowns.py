"""What a run says of its unknown coefficients, and when that is not to be trusted."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pacviz.common.formatting import listed
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.records.fit import Fit
from pacviz.records.weights import Prior

TANGLED = 100  # a variance inflation: the standard error is ten times what it would be with the others known
ENOUGH_FOR_AN_ERROR, ENOUGH_TO_TELL = 30, 100  # observations


class Coefficient(NamedTuple):
    """A prior that saw labels gives the estimate alone."""

    mean: float | None  # these two are of ρ, whose spread is not a confidence interval
    sd: float | None
    estimate: float  # by least squares
    standard_error: float | None


def coefficients_of(problem: Problem, prior: Prior, fit: Fit | None) -> dict[str, Coefficient]:
    if fit:
        rows = zip(
            fit.posterior.mean.tolist(), fit.posterior.sd.tolist(), fit.estimate, fit.standard_errors, strict=True
        )
        found = [Coefficient(*row) for row in rows]
    else:
        found = [Coefficient(None, None, value, None) for value in prior.coefficients or ()]
    return dict(zip(problem.unknowns, found, strict=True))


def coefficient_warnings(problem: Problem, prior: Prior, fit: Fit | None, m_d: int) -> Iterator[str]:
    for axis, (name, found) in enumerate(coefficients_of(problem, prior, fit).items()):
        (low, high), name = problem.unknowns[name], greek(name)
        centre, sd = found.estimate if found.mean is None else found.mean, found.sd or 0.0
        end = low if centre - low < high - centre else high
        cell, prior_sd = (high - low) / (fit.nodes[axis] if fit else 1000), (high - low) / math.sqrt(12)
        # A bell that is cut in half by the end has its mean 1.3 standard deviations from it.
        if abs(centre - end) < 1.5 * sd + cell and sd < prior_sd / 2:
            yield (
                f"The observations push {name} against {end:g}, the end of its range. Its true value may lie beyond: "
                "widen the range under [unknowns]."
            )
        elif fit and m_d >= ENOUGH_TO_TELL and sd > 0.8 * prior_sd and fit.inflation[axis] < TANGLED:
            yield f"The observations say almost nothing about {name}: the solution hardly depends on it where they lie."
    tangled = [
        name
        for name, inflation in zip(problem.unknowns, fit.inflation if fit else (), strict=False)
        if inflation >= TANGLED
    ]
    if len(tangled) > 1:
        yield (
            f"The observations cannot tell {listed(map(greek, tangled))} apart: a change in one is made up for "
            f"by {'the other' if len(tangled) == 2 else 'the others'}. The bounds hold, but the estimates mean little. "
            "Fix one of them, or measure more widely."
        )
