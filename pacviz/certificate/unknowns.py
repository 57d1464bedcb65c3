"""What a run says of its unknown coefficients, and when that is not to be trusted."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from pacviz.common.formatting import listed
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.records.fit import Fit
from pacviz.records.weights import Prior

ENOUGH_FOR_AN_ERROR = 30  # observations; with fewer, a standard error is often too small
_ENOUGH_TO_NARROW = 100  # observations; with fewer, a posterior as wide as the prior is no surprise
_CONFOUNDED = 100  # a variance inflation: the standard error is ten times what it would be with the others known


class Coefficient(NamedTuple):
    """What was learnt of one unknown. A prior that saw labels gives the estimate alone."""

    mean: float | None  # of the posterior ρ
    sd: float | None  # of ρ, and not a confidence interval
    estimate: float  # by least squares
    standard_error: float | None


def coefficients_of(problem: Problem, prior: Prior, fit: Fit | None) -> dict[str, Coefficient]:
    """Each unknown by its name: from the fit, or else as the prior found it while training on labels."""
    if fit:
        means = fit.posterior.mean.tolist()
        sds = fit.posterior.sd.tolist()
        found = list(map(Coefficient, means, sds, fit.estimate, fit.standard_errors))
    else:
        found = [Coefficient(None, None, value, None) for value in prior.coefficients or ()]
    return dict(zip(problem.unknowns, found, strict=True))


def coefficient_warnings(problem: Problem, prior: Prior, fit: Fit | None, m_d: int) -> Iterator[str]:
    """A warning for each unknown that meets an end of its range or is not learnt, and for any that are confounded."""
    confounded = []
    for axis, (name, found) in enumerate(coefficients_of(problem, prior, fit).items()):
        low, high = problem.unknowns[name]
        centre = found.estimate if found.mean is None else found.mean
        sd = found.sd or 0.0
        prior_sd = (high - low) / math.sqrt(12)
        nearer_end = low if centre - low < high - centre else high
        cell = (high - low) / (fit.nodes[axis] if fit else 1000)
        is_confounded = fit is not None and fit.inflation[axis] >= _CONFOUNDED
        if is_confounded:
            confounded.append(greek(name))
        # A bell that is cut in half by the end has its mean 1.3 standard deviations from it.
        if abs(centre - nearer_end) < 1.5 * sd + cell and sd < prior_sd / 2:
            yield (
                f"The observations push {greek(name)} against {nearer_end:g}, the end of its range. Its true value "
                "may lie beyond: widen the range under [unknowns]."
            )
        elif m_d >= _ENOUGH_TO_NARROW and sd > 0.8 * prior_sd and not is_confounded:
            yield (
                f"The observations say almost nothing about {greek(name)}: the solution hardly depends on it where "
                "they lie."
            )
    if len(confounded) > 1:
        others = "the other" if len(confounded) == 2 else "the others"
        yield (
            f"The observations cannot tell {listed(confounded)} apart: a change in one is made up for by {others}. "
            "The bounds hold, but the estimates mean little. Fix one of them, or measure more widely."
        )
