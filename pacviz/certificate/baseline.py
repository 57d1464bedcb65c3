"""How the PAC-Bayes bounds compare with the plain held-out one, which is what they must beat to be worth having."""

from typing import NamedTuple

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.common import formatting as fmt


class Comparison(NamedTuple):
    baseline: Result
    lower: list[Result]  # both from the smallest up
    not_lower: list[Result]


def compare(certificate: Certificate) -> Comparison | None:
    """None while the baseline waits to be measured."""
    others = sorted(certificate.results.values(), key=lambda result: result.value)
    if not (baseline := next((result for result in others if result.bound.baseline), None)):
        return None
    others = [result for result in others if result is not baseline]
    lower = [result for result in others if result.value < baseline.value]
    return Comparison(baseline, lower, others[len(lower) :]) if others else None


def _quoted(result: Result, style: fmt.Style) -> str:
    return f"{result.bound.label} ({'; '.join([fmt.bound(result.value, style), *result.flags.words])})"


def sentence(found: Comparison, style: fmt.Style = "page") -> str:
    baseline, lower, rest = found
    opening = f"The baseline, {_quoted(baseline, style)}, is on one network with no weight noise."
    nearest = (lower or rest)[0]
    if (nearest if lower else baseline).why_nothing:
        side = "lower" if lower else "higher"
        return f"{opening} {_quoted(nearest, style)} is {side}, but a bound that says nothing beats none."
    if fmt.bound(nearest.value) == fmt.bound(baseline.value):
        return f"{opening} The lowest PAC-Bayes bound, {_quoted(nearest, style)}, ties with it."
    if not lower:
        return f"{opening} It beats every PAC-Bayes bound here; the nearest is {_quoted(nearest, style)}."
    best, more = lower[0], len(lower) - 1
    beaten = f"{opening} {_quoted(best, style)} {f'and {more} more beat' if more else 'beats'} it"
    if baseline.evidence.fit and best.kl < baseline.kl:
        prices = [fmt.number(result.kl, 2) for result in (best, baseline)]
        beaten += f", paying KL = {prices[0]} where picking one best value costs {prices[1]}"
    others = f"The other {len(rest)} PAC-Bayes bounds do not." if len(rest) > 1 else "The other one does not."
    return f"{beaten}. {others}" if rest else f"{beaten}."
