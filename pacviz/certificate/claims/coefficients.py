"""The estimate of each unknown coefficient."""

from collections.abc import Iterator

from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.certificate.unknowns import ENOUGH_FOR_AN_ERROR, Coefficient
from pacviz.common import formatting as fmt
from pacviz.problems.typeset import greek


def estimate_in_words(found: Coefficient, style: fmt.Style = "page") -> str:
    """The estimate, ± its standard error if it has one."""
    if found.standard_error and found.standard_error > abs(found.estimate):
        # Rounded to the error's place, 8 ± 150 would read as 10, which may lie outside the range.
        return " ± ".join(fmt.number(each, 2, style=style) for each in (found.estimate, found.standard_error))
    return fmt.plus_minus(found.estimate, found.standard_error, style)


def _conditions(certificate: Certificate, name: str, found: Coefficient, style: fmt.Style) -> Iterator[str]:
    if found.mean is None:
        yield "The prior saw those labels and fitted the unknowns with its weights, so there is no standard error."
        return
    if found.standard_error is None:
        yield "These observations fix too little for a standard error."
    else:
        yield "± is one standard error of the least-squares fit. It takes the equation and the network to be right."
        if certificate.settings.m_d < ENOUGH_FOR_AN_ERROR:
            yield "With so few observations, a standard error is unreliable."
    spread = fmt.number(found.sd or 0.0, 2, style=style)
    yield f"The posterior over {greek(name)} has a spread of {spread}, which is not a confidence interval."


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """One claim for each unknown."""
    count = certificate.settings.m_d if certificate.evidence.fit else certificate.headline.prior_labels
    for name, found in certificate.coefficients.items():
        sentence = f"{count:,} observations give **{greek(name)} = {estimate_in_words(found, style)}**."
        conditions = tuple(_conditions(certificate, name, found, style))
        yield Claim("coefficients", f"coefficient {name}", found.estimate, "estimated", sentence, conditions)
