"""How far the network is from the solution of its equations: the estimate with its verdict, and any proved bound."""

from collections.abc import Iterator

from pacviz.accuracy.region import place_in_words
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.certificate.claims.residuals import ROUNDING
from pacviz.common import formatting as fmt
from pacviz.problems.typeset import greek
from pacviz.records.error_estimate import ACCURATE, ErrorEstimate

KIND = "solution_error"
_QUANTITY = "relative error of the solution"  # for the worst field, as a share of how much that field varies
_NO_FIGURE = "The estimate checks itself, and gives no figure where it cannot tell. The solution may be right or wrong."


def _solution(certificate: Certificate) -> str:
    return f"solution at {certificate.fitted}" if certificate.problem.unknowns else "solution"


def _unknowns(certificate: Certificate) -> Iterator[str]:
    """Where exactly any unknowns are held, and that their own error is not covered."""
    if not (coefficients := certificate.accuracy.coefficients):
        return
    held = fmt.listed(f"{greek(name)} = {value:.4g}" for name, value in coefficients)
    yield f"The network and the equations are taken at {held}. Any error in {certificate.fitted} is not covered."
    if certificate.has_own_solution:
        yield (
            "This is the network that is drawn and handed out. The bounds on the risk are not on it, but on networks "
            "at values from a fixed grid, which their own observations chose."
        )


def _sizes(estimate: ErrorEstimate, style: fmt.Style) -> str:
    """Such as "2e-6", or "2e-6 in u and 3e-5 in v"."""
    sizes = {name: f"**{fmt.number(found.estimate, 2, style=style)}**" for name, found in estimate.fields.items()}
    return next(iter(sizes.values())) if len(sizes) == 1 else fmt.listed([f"{sizes[name]} in {name}" for name in sizes])


def _conditions(certificate: Certificate, estimate: ErrorEstimate, style: fmt.Style) -> Iterator[str]:
    yield (
        "It estimates the root-mean-square distance from the true solution of these equations, for the network without "
        f"weight noise. It is called accurate under {fmt.percent(ACCURATE)} of each field's variation."
    )
    through = "" if certificate.network.trainable else ", with the help of a network that pacviz trained"
    yield f"It comes from the equations alone{through}, so it cannot tell whether they describe your measurements."
    yield from _unknowns(certificate)
    for name, found in estimate.fields.items():
        worst = fmt.number(found.worst, 2, style=style)
        yield f"The worst error in {name} is about {worst}, at {place_in_words(found.at)}."


def estimate_claim(certificate: Certificate, style: fmt.Style = "page") -> Claim:
    """The verdict, with the estimated error if there is one."""
    estimate = certificate.accuracy.estimate
    solution = _solution(certificate)
    if not estimate:
        sentence = f"The error of the {solution} has not been estimated yet."
        return Claim(KIND, _QUANTITY, None, "estimated", sentence, ())
    cause = f" {estimate.cause}" if estimate.cause else ""
    if style == "page":
        cause = fmt.exponents_for_page(cause)
    if estimate.verdict == "unknown":
        sentence = f"It is **unknown** whether the {solution} is accurate.{cause}"
        return Claim(KIND, _QUANTITY, None, "estimated", sentence, (_NO_FIGURE, *_unknowns(certificate)))
    sentence = f"The {solution} is **{estimate.verdict}**: its error is about {_sizes(estimate, style)}"
    if estimate.verdict == "inaccurate" and estimate.relative:
        whose = "its" if len(estimate.fields) == 1 else "the worst field's"
        sentence += f", which is {fmt.number(100 * estimate.relative, 2, style=style)}% of {whose} variation"
    conditions = tuple(_conditions(certificate, estimate, style))
    return Claim(KIND, _QUANTITY, estimate.relative, "estimated", f"{sentence}.{cause}", conditions)


def proof_claim(certificate: Certificate, style: fmt.Style = "page") -> Claim | None:
    """The proved bound, or why there is none. It is None if no proof has been tried."""
    if not (bound := certificate.accuracy.bound):
        return None
    conditions = (*bound.assumptions, ROUNDING)
    if bound.worst is not None:
        sentence = f"Its error is provably under **{fmt.bound(bound.worst, style)}** everywhere."
        return Claim(KIND, "largest error", bound.worst, "proved", sentence, conditions)
    if bound.rms is not None:
        sentence = f"Its root-mean-square error is provably under **{fmt.bound(bound.rms, style)}**."
        return Claim(KIND, "root-mean-square error", bound.rms, "proved", sentence, conditions)
    return Claim(KIND, "largest error", None, "proved", f"No bound on its error is proved. {bound.why_not}", ())


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """The estimate, and then any proof."""
    yield estimate_claim(certificate, style)
    if proof := proof_claim(certificate, style):
        yield proof


def verdict(certificate: Certificate, style: fmt.Style = "page") -> str:
    """The sentences that every output leads with."""
    estimate, *proofs = claims(certificate, style)
    return " ".join([estimate.sentence, *(proof.sentence for proof in proofs if proof.value is not None)])
