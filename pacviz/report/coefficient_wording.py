"""The sentences about unknown coefficients. Text between ** is emphasised, which no name in a problem can hold."""

import math
import re
from collections.abc import Iterable

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.coefficients import estimate_in_words
from pacviz.certificate.unknowns import ENOUGH_FOR_AN_ERROR
from pacviz.common import formatting as fmt
from pacviz.common.formatting import listed
from pacviz.problems.problem import Problem
from pacviz.problems.typeset import greek
from pacviz.report.tables import Table
from pacviz.report.wording import quoted

_LONGEST_EQUATION = 40  # characters
PURPOSE = (
    "When an equation has a coefficient that nobody knows, such as a growth rate, observations can teach it. This page "
    "shows the posterior over it narrowing, the solutions that remain possible, and the bound falling. To learn one of "
    "your own, give its range under [unknowns] in the problem file."
)
SPREAD = (
    "The posterior lies on a grid and is shaped to make the bound small, so its spread is not a confidence interval. "
    "The standard error says how far the estimate would move with other observations. It takes the equation and the "
    "network to be right."
)


def names(problem: Problem) -> str:
    return listed(map(greek, problem.unknowns))


def _values(values: Iterable[tuple[str, float]]) -> str:
    return listed(f"{greek(name)} = {fmt.exponents_for_page(f'{value:.4g}')}" for name, value in values)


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
    values = listed(
        f"**{greek(name)} = {estimate_in_words(each)}**".replace(" ", "\N{NO-BREAK SPACE}") for name, each in found
    )
    count = certificate.settings.m_d if certificate.evidence.fit else certificate.headline.prior_labels
    truth = (
        listed(fmt.exponents_for_page(f"{value:g}") for value in known.values())
        if (known := certificate.true_values)
        else ""
    )
    if 0 < len(known) < len(found):
        truth = _values(known.items())
    return f"{_observations(certificate, count)} give {values}{truth and f' (truly {truth})'}."


def error_meaning(certificate: Certificate) -> str:
    if not certificate.evidence.fit:
        return "The prior saw those labels and fitted the unknowns with its weights, so there is no standard error."
    if any(each.standard_error is None for each in certificate.coefficients.values()):
        return "These observations fix too little for a standard error."
    return f"± is one standard error. {too_few(certificate)}".strip()


def too_few(certificate: Certificate) -> str:
    has_error = any(each.standard_error for each in certificate.coefficients.values())
    return "With so few, ± is unreliable." if has_error and certificate.settings.m_d < ENOUGH_FOR_AN_ERROR else ""


def price(certificate: Certificate) -> str:
    result, scaled = certificate.headline, set(certificate.prior.scaling.losses.values()) != {1}
    risk = f"Risk is mean squared error{', with each loss divided by its scale' if scaled else ''}."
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
    centre = "the centre of the posterior" if certificate.posterior.objective else "the network"
    return f"{centre} as it was trained" + (f", with {_values(fitted)}" if fitted else "")


def beforehand(certificate: Certificate) -> str:
    if not certificate.evidence.fit:
        return "Nor is there a posterior over them: for that, train without giving the prior labels."
    ranges = certificate.problem.unknowns.items()
    allowed = listed(f"{greek(name)} from {low:g} to {high:g}" for name, (low, high) in ranges)
    return f"The prior allows any {fmt.exponents_for_page(allowed)}. Only m_d moves the posterior."


def bargain(certificate: Certificate) -> str:
    """What learning cost and what it bought, by the bound that the posterior is made for."""
    result, fit = certificate.results[GIBBS.name], certificate.evidence.fit
    assert fit
    return (
        f"The {GIBBS.label} bound is {quoted(result)} with this posterior, and "
        f"{quoted(result.untaught)} with nothing learnt. It pays a KL of {fmt.number(fit.kl, 2)}. "
        f"{HELD_OUT.label} picks the best of the prior's {fit.count:,} values, and pays their logarithm, "
        f"{fmt.number(math.log(fit.count), 2)}. A bound can step up with m_d, when a larger error raises its cap."
    )


def about_fan(problem: Problem) -> str:
    curves = "Each curve is the network at one value of the unknowns, without weight noise."
    if len(problem.coordinates) == 1:
        return curves
    return (
        f"{curves} The line is one on which they matter most. Dots are from the quarter or so of the observations "
        "nearest to it. Each is moved onto the line, and keeps its distance from the posterior's best solution."
    )


def table(certificate: Certificate) -> Table:
    found, truth = certificate.coefficients, certificate.true_values
    rows = {
        "Range": [f"{low:g} to {high:g}" for low, high in certificate.problem.unknowns.values()],
        "Estimate": [estimate_in_words(each) for each in found.values()],
    }
    if truth:
        rows["True value"] = [f"{truth[name]:g}" if name in truth else "not known" for name in found]
    if fit := certificate.evidence.fit:
        rows["Posterior mean and spread"] = [*map(fmt.plus_minus, fit.posterior.mean, fit.posterior.sd)]
    return Table(
        ["Unknown", *map(greek, found)],
        [[name, *map(fmt.exponents_for_page, cells)] for name, cells in rows.items()],
        words={0},
    )
