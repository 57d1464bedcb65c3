"""The sentences about unknown coefficients. Text between ** is emphasised, which no name in a problem can hold."""

import math
import re
from collections.abc import Iterable

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.coefficients import claims, estimate_in_words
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
    "The standard error says how far the estimate would move with other observations."
)


def names(problem: Problem) -> str:
    """The unknowns, as in "v and D"."""
    return listed(map(greek, problem.unknowns))


def _values(values: Iterable[tuple[str, float]]) -> str:
    return listed(f"{greek(name)} = {fmt.exponents_for_page(f'{value:.4g}')}" for name, value in values)


def _equation(problem: Problem) -> str:
    """The equation that holds the unknowns as it was typed, unless there are several or it is long."""
    texts = [equation.text for equation in problem.equations if set(equation.residual.names) & set(problem.unknowns)]
    if len(texts) > 1:
        return "its equations"
    if len(texts[0]) > _LONGEST_EQUATION or "**" in texts[0]:
        return "its equation"
    with_letters = re.sub(r"[^\W\d]\w*", lambda word: greek(word[0]), texts[0])
    return with_letters.replace("*", "·").replace("-", "−")


def question(problem: Problem) -> str:
    """What is unknown, and in which equation."""
    return f"The network is trained on {_equation(problem)}, with {names(problem)} unknown."


def _truth(certificate: Certificate) -> str:
    known = certificate.true_values
    if not known:
        return ""
    if len(known) < len(certificate.coefficients):
        return f" (truly {_values(known.items())})"
    return f" (truly {listed(fmt.exponents_for_page(f'{value:g}') for value in known.values())})"


def estimates(certificate: Certificate) -> str:
    """All the estimates in one sentence, with any true values."""
    count = certificate.settings.m_d if certificate.evidence.fit else certificate.headline.prior_labels
    has_added_noise = certificate.problem.noise and not certificate.data_file
    observations = "noisy observations" if has_added_noise else "observations"
    values = [f"**{greek(name)} = {estimate_in_words(found)}**" for name, found in certificate.coefficients.items()]
    unbroken = listed(value.replace(" ", "\N{NO-BREAK SPACE}") for value in values)
    return f"{count:,} {observations} give {unbroken}{_truth(certificate)}."


def error_meaning(certificate: Certificate) -> str:
    """What ± means, or why there is none. That is the first condition of each estimate's claim."""
    sentences = dict.fromkeys(claim.conditions[0] for claim in claims(certificate, "page"))
    return " ".join([*sentences, too_few(certificate)]).strip()


def too_few(certificate: Certificate) -> str:
    """A short warning if the standard errors rest on few observations, and otherwise nothing."""
    has_error = any(found.standard_error for found in certificate.coefficients.values())
    return "With so few, ± is unreliable." if has_error and certificate.settings.m_d < ENOUGH_FOR_AN_ERROR else ""


def price(certificate: Certificate) -> str:
    """What risk is, and how much of the headline bound was measured."""
    result = certificate.headline
    is_scaled = set(certificate.prior.scaling.losses.values()) != {1}
    risk = f"Risk is mean squared error{', with each loss divided by its scale' if is_scaled else ''}."
    if not math.isfinite(result.value):
        return risk
    measured = fmt.number(result.empirical_risk)
    gap = fmt.bound(result.value - result.empirical_risk)
    return f"{risk} The sample shows {measured}, and the other {gap} is the price of certainty."


def pictured(certificate: Certificate) -> str:
    """A phrase for the network that a picture of the solution shows."""
    fit = certificate.evidence.fit
    if fit:
        at = _values(zip(certificate.problem.unknowns, fit.posterior.mode, strict=True))
        return f"the network without weight noise at {at}, which the posterior favours most"
    network = "the centre of the posterior" if certificate.posterior.objective else "the network"
    fitted = [(name, found.estimate) for name, found in certificate.coefficients.items()]
    return f"{network} as it was trained" + (f", with {_values(fitted)}" if fitted else "")


def beforehand(certificate: Certificate) -> str:
    """What the prior allows of the unknowns, or why there is no posterior over them."""
    if not certificate.evidence.fit:
        return "Nor is there a posterior over them: for that, train without giving the prior labels."
    ranges = certificate.problem.unknowns.items()
    allowed = listed(f"{greek(name)} from {low:g} to {high:g}" for name, (low, high) in ranges)
    return f"The prior allows any {fmt.exponents_for_page(allowed)}. Only m_d moves the posterior."


def bargain(certificate: Certificate) -> str:
    """How far learning the unknowns lowered the Gibbs bound, and the KL that it paid for that."""
    result = certificate.results[GIBBS.name]
    fit = certificate.evidence.fit
    assert fit
    return (
        f"The {GIBBS.label} bound is {quoted(result)} with this posterior, and "
        f"{quoted(result.untaught)} with nothing learnt. It pays a KL of {fmt.number(fit.kl, 2)}. "
        f"{HELD_OUT.label} picks the best of the prior's {fit.count:,} values, and pays their logarithm, "
        f"{fmt.number(math.log(fit.count), 2)}. A bound can step up with m_d, when a larger error raises its cap."
    )


def about_fan(problem: Problem) -> str:
    """How the chart of the solutions that are still possible was made."""
    curves = "Each curve is the network at one value of the unknowns, without weight noise."
    if len(problem.coordinates) == 1:
        return curves
    return (
        f"{curves} The line is one on which they matter most. Dots are from the quarter or so of the observations "
        "nearest to it. Each is moved onto the line, and keeps its distance from the posterior's best solution."
    )


def table(certificate: Certificate) -> Table:
    """A column for each unknown: its range, its estimate, and any true value and posterior."""
    found = certificate.coefficients
    truth = certificate.true_values
    fit = certificate.evidence.fit
    cells = {
        "Range": [f"{low:g} to {high:g}" for low, high in certificate.problem.unknowns.values()],
        "Estimate": [estimate_in_words(each) for each in found.values()],
    }
    if truth:
        cells["True value"] = [f"{truth[name]:g}" if name in truth else "not known" for name in found]
    if fit:
        cells["Posterior mean and spread"] = [*map(fmt.plus_minus, fit.posterior.mean, fit.posterior.sd)]
    rows = [[name, *map(fmt.exponents_for_page, row)] for name, row in cells.items()]
    return Table(["Unknown", *map(greek, found)], rows, words={0})
