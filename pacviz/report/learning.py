"""The sentences about unknown coefficients. Text between ** is emphasised, which no name in a problem can hold."""

import math
import re
from collections.abc import Iterable

from pacviz.certificate.certificate import Certificate
from pacviz.common import formatting as fmt
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek

ENOUGH_FOR_AN_ERROR = 30  # observations
_LONGEST_EQUATION = 40  # characters


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def names(problem: Problem) -> str:
    return listed(map(greek, problem.unknowns))


def true_values(certificate: Certificate) -> dict[str, float]:
    """Known only where the labels were made from a solution."""
    problem = certificate.problem
    given = {} if certificate.data_file else problem.parameters
    return {name: given[name] for name in problem.unknowns if name in given}


def _values(values: Iterable[tuple[str, float]]) -> str:
    return listed(f"{greek(name)} = {value:.4g}" for name, value in values)


def _observations(certificate: Certificate, count: int) -> str:
    return f"{count:,} {'noisy ' if certificate.problem.noise and not certificate.data_file else ''}observations"


def _equation(problem: Problem) -> str:
    """As it was typed, if one holds all the unknowns and is short."""
    texts = [e.text for e in problem.equations if set(e.residual.leaves("name")) & set(problem.unknowns)]
    if len(texts) > 1 or len(texts[0]) > _LONGEST_EQUATION or "**" in texts[0]:
        return "its equation" if len(texts) == 1 else "its equations"
    return re.sub(r"[^\W\d]\w*", lambda word: greek(word[0]), texts[0]).replace("*", "·").replace("-", "−")


def question(problem: Problem) -> str:
    return f"The network is trained on {_equation(problem)}, with {names(problem)} unknown."


def estimates(certificate: Certificate) -> str:
    found = certificate.coefficients.items()
    values = listed(f"**{greek(name)} = {fmt.plus_minus(each.estimate, each.standard_error)}**" for name, each in found)
    count = certificate.settings.m_d if certificate.evidence.fit else certificate.headline.prior_labels
    truth = listed(f"{value:g}" for value in known.values()) if (known := true_values(certificate)) else ""
    if 0 < len(known) < len(found):
        truth = _values(known.items())
    return f"{_observations(certificate, count)} give {values}{truth and f' (truly {truth})'}."


def error_meaning(certificate: Certificate) -> str:
    if not certificate.evidence.fit:
        return "The prior saw those labels and fitted the unknowns with its weights, so there is no standard error."
    if any(each.standard_error is None for each in certificate.coefficients.values()):
        return "These observations do not fix every unknown well enough to give it a standard error."
    if certificate.settings.m_d < ENOUGH_FOR_AN_ERROR:
        return "± is one standard error, which with so few observations can be far too small."
    return "± is one standard error."


def price(certificate: Certificate) -> str:
    result, risk = certificate.headline, "Risk is mean squared error."
    if not math.isfinite(result.value):
        return risk
    measured, gap = fmt.number(result.empirical_risk), fmt.bound(result.value - result.empirical_risk)
    return f"{risk} The sample shows {measured}, and the other {gap} is the price of certainty."


def pictured(certificate: Certificate) -> str:
    """Which network a picture of the solution shows."""
    problem, fit = certificate.problem, certificate.evidence.fit
    if fit:
        at = _values(zip(problem.unknowns, fit.posterior.mode, strict=True))
        return f"the network without weight noise at {at}, which the posterior favours most"
    fitted = [(name, each.estimate) for name, each in certificate.coefficients.items()]
    return "the centre of the posterior as it was trained" + (f", with {_values(fitted)}" if fitted else "")
