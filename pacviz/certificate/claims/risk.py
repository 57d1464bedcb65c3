"""The claim that the capped risk is at most the headline bound."""

import math
from collections.abc import Iterator

from pacviz.certificate.caveats import headline_caveats, too_few
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.certificate.result import Result
from pacviz.common import formatting as fmt


def _quantity(certificate: Certificate) -> str:
    return "capped risk" if certificate.settings.m_d else "capped physics risk"


def if_it_says_nothing(result: Result) -> str:
    """A sentence to append to the bound's value, which is empty for an informative bound."""
    return f" That **says nothing**: {result.why_nothing}." if result.why_nothing else ""


def reservation(certificate: Certificate) -> str:
    """A small risk is good news only for a solution that is accurate."""
    return {
        "accurate": "",
        "inaccurate": " The solution is **inaccurate** all the same.",
        "unknown": " That alone does **not** show that the solution is right.",
    }[certificate.accuracy.verdict]


def sentence(certificate: Certificate, style: fmt.Style = "page", quantity: str = "") -> str:
    """The claim's sentence alone, for a page that shows the conditions further down. `quantity` renames the risk."""
    result = certificate.headline
    if shortage := too_few(certificate):
        return shortage
    if not math.isfinite(result.value):
        return f"The {result.bound.label} bound is **vacuous** here: it is too large to compute, and says nothing."
    network = "network" if result.noisy else "noiseless network"
    quantity = quantity or _quantity(certificate)
    return (
        f"With probability **{fmt.confidence(certificate.settings.delta)}**, the {network}'s {quantity} "
        f"is at most **{fmt.bound(result.value, style)}**.{if_it_says_nothing(result) or reservation(certificate)}"
    )


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """The headline bound, with its caveats as the conditions."""
    result = certificate.headline
    conditions = tuple(caveat.text for caveat in headline_caveats(certificate))
    value = None if too_few(certificate) else result.value
    yield Claim("risk", _quantity(certificate), value, result.standing, sentence(certificate, style), conditions)
