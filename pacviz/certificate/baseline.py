"""How the PAC-Bayes bounds compare with the plain held-out one, which is what they must beat to be worth having."""

from typing import NamedTuple

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.common import formatting as fmt


class Comparison(NamedTuple):
    """The held-out bound, and the others on either side of it, from the smallest up."""

    baseline: Result
    lower: list[Result]
    rest: list[Result]


def compare(certificate: Certificate) -> Comparison | None:
    """Sort the bounds around the baseline. None if that has not been measured, or is the only bound."""
    results = sorted(certificate.results.values(), key=lambda result: result.value)
    baseline = next((result for result in results if result.bound.baseline), None)
    others = [result for result in results if result is not baseline]
    if not baseline or not others:
        return None
    lower = [result for result in others if result.value < baseline.value]
    return Comparison(baseline, lower, others[len(lower) :])


def _quoted(result: Result, style: fmt.Style) -> str:
    return f"{result.bound.label} ({'; '.join([fmt.bound(result.value, style), *result.flags.words])})"


def sentence(found: Comparison, style: fmt.Style = "page") -> str:
    """Which bounds beat the baseline, if any do."""
    baseline, lower, rest = found
    opening = f"The baseline, {_quoted(baseline, style)}, is on one network with no weight noise."
    nearest = (lower or rest)[0]
    smaller = nearest if lower else baseline
    if smaller.why_nothing:
        side = "lower" if lower else "higher"
        return f"{opening} {_quoted(nearest, style)} is {side}. The smaller one says nothing, so they are not compared."
    if fmt.bound(nearest.value) == fmt.bound(baseline.value):
        return f"{opening} The lowest PAC-Bayes bound, {_quoted(nearest, style)}, ties with it."
    if not lower:
        return f"{opening} It beats every PAC-Bayes bound here; the nearest is {_quoted(nearest, style)}."
    best = lower[0]
    verb = f"and {len(lower) - 1} more beat" if len(lower) > 1 else "beats"
    beaten = f"{opening} {_quoted(best, style)} {verb} it"
    if baseline.evidence.fit and best.kl < baseline.kl:
        prices = [fmt.number(result.kl, 2) for result in (best, baseline)]
        beaten += f", paying KL = {prices[0]} where picking one best value costs {prices[1]}"
    others = f"The other {len(rest)} PAC-Bayes bounds do not." if len(rest) > 1 else "The other one does not."
    return f"{beaten}. {others}" if rest else f"{beaten}."
