"""The sentences about unknown coefficients. The page takes ** for emphasis, so no equation with ** is quoted."""

import math
import re
from collections.abc import Iterable

import numpy as np

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.coefficients import claims, estimate_in_words
from pacviz.common import formatting as fmt
from pacviz.common.formatting import listed
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.report.wording import quoted

_LONGEST_EQUATION = 40  # characters


def names(problem: Problem) -> str:
    """The unknowns, as in "v and D"."""
    return listed(map(greek, problem.unknowns))


def _values(values: Iterable[tuple[str, float]]) -> str:
    return listed(f"{greek(name)}\xa0=\xa0{fmt.exponents_for_page(f'{value:.4g}')}" for name, value in values)


def _equation(problem: Problem) -> str:
    """The equation that holds the unknowns as it was typed, unless there are several or it is long."""
    texts = [equation.text for equation in problem.equations if set(equation.residual.names) & set(problem.unknowns)]
    if len(texts) > 1:
        return "its equations"
    if len(texts[0]) > _LONGEST_EQUATION or "**" in texts[0]:
        return "its equation"
    with_greek = re.sub(r"[^\W\d]\w*", lambda word: greek(word[0]), texts[0])
    return with_greek.replace("*", "·").replace("-", "−")


def question(problem: Problem) -> str:
    """What is unknown, and in which equation."""
    return f"The network is trained on {_equation(problem)}, with {names(problem)} unknown."


def truth(certificate: Certificate) -> str:
    """A sentence with the true values, if the labels were made from any."""
    return f"Truly, {_values(certificate.true_values.items())}." if certificate.true_values else ""


def answer(certificate: Certificate) -> str:
    """The claims on the unknowns. Where several each have an interval within their range, they share one sentence."""
    found = certificate.coefficients
    ranges = certificate.problem.unknowns
    are_fixed = (each.interval and 0 < np.ptp(each.interval) < np.ptp(ranges[name]) for name, each in found.items())
    if not (certificate.estimation and len(found) > 1 and all(are_fixed)):
        return " ".join(claim.sentence for claim in claims(certificate, "page"))
    each_in_words = (
        f"**{greek(name)} = {estimate_in_words(each)}".replace(" (", "** (") for name, each in found.items()
    )
    confidence = fmt.confidence(certificate.settings.delta)
    return f"{certificate.estimation.rows:,} observations give {listed(each_in_words)}, with {confidence} confidence."


def conditions(certificate: Certificate) -> str:
    """What those claims rest on, and why they may count more observations than m_d."""
    stated = list(dict.fromkeys(each for claim in claims(certificate, "page") for each in claim.conditions))
    if certificate.estimation and certificate.estimation.rows > certificate.settings.m_d:
        stated.append("At the largest m_d, the fit also uses the rows that are set aside for the bound's checks.")
    return " ".join(stated)


def beforehand(certificate: Certificate) -> str:
    """What the prior allows of the unknowns."""
    ranges = certificate.problem.unknowns.items()
    allowed = listed(f"{greek(name)} from {low:g} to {high:g}" for name, (low, high) in ranges)
    return f"The bound on the risk learns a posterior from a prior that allows any {fmt.exponents_for_page(allowed)}."


def bargain(certificate: Certificate) -> str:
    """The Gibbs bound before and after learning the unknowns, and what it and the held-out bound pay to learn."""
    result = certificate.results[GIBBS.name]
    fit = certificate.evidence.fit
    assert fit
    return (
        f"The {GIBBS.label} bound is {quoted(result)} with this posterior, and "
        f"{quoted(result.untaught)} with nothing learnt. It pays a KL of {fmt.number(fit.kl, 2)}. "
        f"{HELD_OUT.label} picks the best of the prior's {fit.count:,} values, and pays their logarithm, "
        f"{fmt.number(math.log(fit.count), 2)}. A bound can step up with m_d, when a larger error raises its cap."
    )
