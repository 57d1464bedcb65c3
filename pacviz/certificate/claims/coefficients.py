"""The estimate of each unknown coefficient, with its interval."""

import decimal
import math
from collections.abc import Iterator
from statistics import NormalDist

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.certificate.unknowns import Coefficient
from pacviz.common import formatting as fmt
from pacviz.problems.typeset import greek
from pacviz.records.estimation import MOST_PATTERNS, Estimation, stored_level

_FEW = 30  # observations, under which a standard error is often too small
_STORED = (
    "An earlier release stored this run, so it keeps its estimate, ± any standard error, and has no interval. "
    "For one, train again with another seed."
)


def _numbers(found: Coefficient, style: fmt.Style) -> list[str]:
    """The estimate and its interval's ends, which are rounded outward, to two digits of the interval's width."""
    assert found.interval
    low, high = found.interval
    size = abs(found.estimate)
    digits = 3
    if size > high - low > 0:
        digits = min(max(math.floor(math.log10(size)) - math.floor(math.log10(high - low)) + 2, digits), 12)
    roundings = [(found.estimate, decimal.ROUND_HALF_EVEN), (low, decimal.ROUND_FLOOR), (high, decimal.ROUND_CEILING)]
    rounded = (decimal.Context(digits, way).create_decimal(repr(value)) for value, way in roundings)
    texts = [f"{float(value):.{max(digits, 6)}g}" for value in rounded]
    return texts if style == "plain" else list(map(fmt.exponents_for_page, texts))


def estimate_in_words(found: Coefficient, style: fmt.Style = "page") -> str:
    """The estimate with its interval, as in "1.67 (1.55 to 1.78)". Without one it has ± any standard error."""
    if found.interval:
        estimate, low, high = _numbers(found, style)
        return f"{estimate} (no value in its range fits)" if low == high else f"{estimate} ({low} to {high})"
    is_telling = (found.standard_error or 0) < abs(found.estimate)
    return fmt.plus_minus(found.estimate, found.standard_error if is_telling else None, style)


def _sentence(certificate: Certificate, name: str, found: Coefficient, subject: str, style: fmt.Style) -> str:
    estimation = certificate.estimation
    if not (estimation and found.interval):
        return f"{subject} give **{greek(name)} = {estimate_in_words(found, style)}**."
    estimate, low, high = _numbers(found, style)
    delta = certificate.settings.delta
    confidence = f"{fmt.confidence(delta)} confidence"
    # These are limits of the method, which more rows would not lift.
    if delta < 1 / MOST_PATTERNS or (estimation.by_sensor and not estimation.can_reach(delta)):
        return f"{subject} give **{greek(name)} = {estimate}**, with no interval at {confidence}."
    if found.interval == certificate.problem.unknowns[name]:
        return f"{subject} **do not fix {greek(name)}** within {low} to {high} at {confidence}; {estimate} fits best."
    if low == high:
        return f"{subject} fit **no {greek(name)} within its range** at {confidence}; {estimate} comes nearest."
    return f"{subject} give **{greek(name)} = {estimate}**, between {low} and {high} with {confidence}."


def _why_whole_range(estimation: Estimation, delta: float) -> str:
    if delta < 1 / MOST_PATTERNS:
        return f"Sign flips give no interval at a δ below {1 / MOST_PATTERNS:g}."
    kind = "sensors" if estimation.by_sensor else "places" if estimation.groups < estimation.rows else "observations"
    fewest = math.ceil(1 - math.log2(stored_level(delta)))
    return f"An interval at this δ takes at least {fewest} {kind}, not {estimation.groups}."


def _is_far_wider(found: Coefficient, delta: float) -> bool:
    """Whether the interval is over three times as wide as its standard error would make it."""
    assert found.interval
    low, high = found.interval
    return high - low > 3 * 2 * -NormalDist().inv_cdf(delta / 2) * (found.standard_error or math.inf)


def _conditions(certificate: Certificate, estimation: Estimation, name: str, style: fmt.Style) -> Iterator[str]:
    """What a reader must know comes first, and the last is on how the interval was found."""
    found = certificate.coefficients[name]
    assert found.interval
    delta = certificate.settings.delta
    is_out_of_reach = not estimation.can_reach(delta)
    if is_out_of_reach:
        yield _why_whole_range(estimation, delta)
    if is_out_of_reach and estimation.by_sensor and found.standard_error:
        alone = fmt.plus_minus(found.estimate, found.standard_error, style)
        yield f"If every reading had its own independent noise, {greek(name)} would be {alone} (one standard error)."
    if len(cut := set(found.interval) & set(certificate.problem.unknowns[name])) == 1:
        yield f"The interval of {greek(name)} stops at {cut.pop():g} only because its range does."
    whose = f"each of the {estimation.groups:,} sensors" if estimation.by_sensor else "each observation"
    offsets = " A sensor may have an offset." if estimation.by_sensor else ""
    yield f"This takes the equations to be right, and the noise of {whose} to be independent and symmetric.{offsets}"
    if estimation.rows < _FEW and not is_out_of_reach and _is_far_wider(found, delta):
        yield (
            "The noise need not be normal or of one size. With so few observations that makes an interval cautious, "
            "and far wider than standard errors suggest."
        )
    if labels := certificate.headline.prior_labels:
        trained = zip(certificate.coefficients, certificate.prior.coefficients or (), strict=True)
        values = fmt.listed(f"{greek(each)} = {fmt.number(value, 4, style=style)}" for each, value in trained)
        yield f"The network is not at the estimate but at {values}, which it fitted to the prior's {labels:,} labels."
    if estimation.is_weighted:
        yield "Each field's errors are divided by its noise."
    if not estimation.by_solver and certificate.accuracy.estimate and certificate.accuracy.verdict != "accurate":
        yield "It is found through a network that is not known to be accurate, so it may be wrong."
    source = "a classical solver" if estimation.by_solver else "the network, corrected by the linearised equations"
    together = " The intervals hold all together." if len(estimation.values) > 1 else ""
    yield (
        f"An interval is found by sign flips: in closed form for the linearised solution, and then widened where tests "
        f"along a few paths ask for it. So it is not exact. Solutions come from {source}, whose estimated error is "
        f"added.{together}"
    )


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """One claim for each unknown."""
    estimation = certificate.estimation
    stored_count = certificate.settings.m_d if certificate.evidence.fit else certificate.headline.prior_labels
    subject = f"{estimation.rows if estimation else stored_count:,} observations"
    for name, found in certificate.coefficients.items():
        sentence = _sentence(certificate, name, found, subject, style)
        conditions = tuple(_conditions(certificate, estimation, name, style)) if estimation else (_STORED,)
        yield Claim("coefficients", f"coefficient {name}", found.estimate, "estimated", sentence, conditions)
        subject = "They"


def noise_claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """One claim for each measured field."""
    condition = "It is the part of their difference from the network that neighbouring observations do not share."
    if certificate.estimation:
        condition = "It is their root-mean-square misfit at the estimate, so it includes any error in the equations."
    for name, level in certificate.noise.items():
        sentence = f"The noise in the observations of {greek(name)} is about **{fmt.number(level, 2, style=style)}**."
        yield Claim("noise", f"noise of {name}", level, "estimated", sentence, (condition,))
