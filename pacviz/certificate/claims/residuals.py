"""The proved residuals of the network without noise: its true physics risk, and how large each residual gets."""

from collections.abc import Iterator

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.common import formatting as fmt

ROUNDING = (
    "It is about the network in exact arithmetic. The rounding within the proof is included, provided that functions "
    "such as sin and exp are right to 16 units in the last place."
)
LARGEST = "largest_residual"
_QUANTITY = "true physics risk"


def true_risk(certificate: Certificate) -> tuple[float, float] | None:
    """Proved ends of the uncapped physics risk, in the units of the bounds. None unless every equation has them."""
    if not (residuals := certificate.accuracy.residuals):
        return None
    low = high = 0.0
    for name, found in residuals.equations.items():
        if not found.risk:
            return None
        low += found.risk[0] / certificate.prior.scaling.losses[name]
        high += found.risk[1] / certificate.prior.scaling.losses[name]
    return low, high


def held_out_true_risk(certificate: Certificate) -> tuple[float, float] | None:
    """The same if it is of the network that `held_out` bounds. That at the estimate of some unknowns is another."""
    return None if certificate.has_own_solution else true_risk(certificate)


def risk_sentence(certificate: Certificate, style: fmt.Style = "page") -> str:
    """The claim's sentence, for a page that has each equation's figures in a table."""
    if not (ends := true_risk(certificate)):
        return "The true physics risk is not proved."
    where = f" at {certificate.fitted}" if certificate.has_own_solution else ""
    return (
        f"With no cap, no δ and no weight noise, the true physics risk{where} is provably between "
        f"**{fmt.lower_bound(ends[0], style)}** and **{fmt.bound(ends[1], style)}**."
    )


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """One claim, once the residuals have been looked at."""
    if not (residuals := certificate.accuracy.residuals):
        return
    reasons: dict[str, list[str]] = {}
    for name, found in residuals.equations.items():
        if found.why_not:
            reasons.setdefault(found.why_not, []).append(name)
    conditions = [f"For {fmt.listed(names)}: {reason}" for reason, names in reasons.items()]
    sentence = risk_sentence(certificate, style)
    if not (ends := true_risk(certificate)):
        yield Claim("residuals", _QUANTITY, None, "proved", sentence, tuple(conditions))
        return
    aim = "The held-out bound is on the same network. It aims at this risk under a cap"
    aim += ", plus the risk on the observations." if certificate.settings.m_d else "."
    if certificate.has_own_solution:
        aim = "It is of the network that is drawn and handed out, which the bounds on the risk are not on."
    yield Claim("residuals", _QUANTITY, ends[1], "proved", sentence, (*conditions, aim, ROUNDING))


def largest_claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """One claim on every equation's largest residual, if all are proved."""
    if certificate.accuracy.residuals and true_risk(certificate):
        worst = {name: found.worst or 0 for name, found in certificate.accuracy.residuals.equations.items()}
        sizes = fmt.listed(f"{fmt.bound(size, style)} in {name}" for name, size in worst.items())
        sentence = f"In the equations' own units, no residual anywhere passes {sizes}."
        yield Claim(LARGEST, "largest residual", max(worst.values()), "proved", sentence, (ROUNDING,))
