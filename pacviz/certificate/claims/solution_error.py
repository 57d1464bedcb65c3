"""A bound on the solution's error from the residuals alone, for the equations whose stability is known."""

from collections.abc import Iterator

from pacviz.bounds import solution_error
from pacviz.bounds.capped import CAPPED
from pacviz.bounds.evidence import Evidence
from pacviz.certificate.caveats import choice_of_settings
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.claim import Claim
from pacviz.common import formatting as fmt
from pacviz.problems.problem import DATA


def measured_error(certificate: Certificate) -> float | None:
    """The noisy network's root-mean-square error on the test labels, if those are exact."""
    test = certificate.measurement.test
    if DATA not in test or certificate.data_file or certificate.problem.noise:
        return None
    return (test[DATA].histogram.mean() * certificate.prior.scaling.losses[DATA]) ** 0.5


def _capped_bound_on(evidence: Evidence, loss: int, delta: float) -> float:
    alone = CAPPED.losses_under(evidence, evidence.caps)._replace(sampled=[loss])
    plan = CAPPED.calibrated_plan(alone, delta)
    return float(CAPPED.inflated_risks(plan, evidence.sample.once)[loss] + plan.price(evidence.kl))


def _why_refuted(certificate: Certificate, constants: dict[str, float], value: float) -> str | None:
    """The inequality needs uncapped risks. This says what shows that the capped ones are lower, if anything does."""
    evidence = certificate.evidence
    splits = certificate.measurement.test, evidence.sample.summaries, evidence.calibration.losses
    above = [
        name
        for name, cap in zip(certificate.losses, evidence.caps, strict=True)
        if constants.get(name) and any(split[name].peak > cap for split in splits)
    ]
    if above:
        return f"It needs every residual to stay under the cap, and some of {', '.join(above)} do not."
    if value < (measured_error(certificate) or 0):
        return "It comes out below the measured error, so a residual must pass the cap between the points."
    return None


def claim(certificate: Certificate, style: fmt.Style = "page") -> Claim | None:
    """None unless the problem's stability is known. A claim with no value gives the reason as its one condition."""
    stability = solution_error.stability_of(certificate.problem)
    if not stability:
        return None
    names = [equation.name for equation in certificate.problem.equations]
    delta = certificate.settings.delta
    risks = {name: _capped_bound_on(certificate.evidence, i, delta / len(names)) for i, name in enumerate(names)}
    value = solution_error.rms_error_bound(stability.constants, risks)
    quantity = "root-mean-square error"
    if reason := _why_refuted(certificate, stability.constants, value):
        sentence = f"Residuals alone give no bound on the noisy network's {quantity} here."
        return Claim(quantity, None, "conditional", sentence, (reason,))
    sentence = (
        f"If no residual passes the cap, then with probability {fmt.confidence(delta)} the noisy network's {quantity} "
        f"is at most **{fmt.bound(value, style)}**."
    )
    conditions = [
        "No residual that was measured passes the cap, but a sample cannot rule that out between its points.",
        f"It uses no label, only the capped bound on each of the {len(names)} physics losses at δ/{len(names)}.",
        "The error is taken over uniform points and weight draws, against the true solution.",
        *stability.provisos,
        choice_of_settings(certificate).text,
    ]
    return Claim(quantity, value, "conditional", sentence, tuple(conditions))


def claims(certificate: Certificate, style: fmt.Style) -> Iterator[Claim]:
    """That claim, if there is one."""
    if found := claim(certificate, style):
        yield found
