"""Everything that pacviz states about a network, as one list that every output goes through.

The app, the terminal, the JSON, the exports and sweeps all take their sentences from here. So they cannot disagree,
and no number appears without its conditions. To add a kind of claim, write one file and add it to `_KINDS`.
"""

from functools import lru_cache

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import coefficients, residuals, risk, solution_error
from pacviz.certificate.claims.claim import Claim
from pacviz.common.formatting import Style

__all__ = ["Claim", "all_claims", "other_claims"]

_KINDS = (
    solution_error.claims,
    risk.claims,
    coefficients.claims,
    coefficients.noise_claims,
    residuals.claims,
    residuals.largest_claims,
)


@lru_cache(maxsize=16)
def all_claims(certificate: Certificate, style: Style = "page") -> tuple[Claim, ...]:
    """Every claim, the most important first. `style` says how the sentences write their numbers."""
    return tuple(claim for kind in _KINDS for claim in kind(certificate, style))


def other_claims(certificate: Certificate, style: Style = "page") -> tuple[Claim, ...]:
    """Every claim but the headline bound on the risk."""
    return tuple(claim for claim in all_claims(certificate, style) if claim.kind != "risk")
