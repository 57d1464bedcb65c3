"""The Solution page's sentences and table of residuals. The verdict is in `certificate/claims/solution_error.py`."""

import numpy as np

from pacviz.accuracy.region import place_in_words
from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.coefficients import noise_claims
from pacviz.common import formatting as fmt
from pacviz.experiments.setup import problem_of
from pacviz.problems.problem import DATA
from pacviz.records.residuals import Residuals
from pacviz.report.figures.fields import Fields, place_text
from pacviz.report.tables import Table
from pacviz.settings import Experiment


def worst(certificate: Certificate, fields: Fields) -> str:
    """How large the pictured error gets, and where. If no error is known, it is about the residual."""
    if not fields.worst:
        return "The domain is too thin for the pictures' grid."
    place = ", ".join(place_text(fields.problem, axis, at) for axis, at in enumerate(fields.worst.place))
    size = f"{fmt.number(abs(fields.worst.value), 2)}, at {place}"
    if fields.error is None:
        return f"On the pictures' grid, the worst residual of {fields.equation.name} is {size}."
    if fields.estimate:
        return (
            f"With no exact solution, the error map is an estimate. The worst error in {fields.name} is about {size}."
        )
    against = "Against the exact solution"
    if fields.problem.unknowns:  # The exact solution uses their true values, so this error can exceed the proved bound.
        against = (
            f"The verdict leaves out the error of {certificate.fitted} itself. With it, against the exact solution"
        )
    whose = f"for {certificate.network_name(noisy=True)}, " if fields.weights.objective else ""
    rms = fmt.number(float(np.sqrt(np.nanmean(np.square(fields.misfit, dtype=float)))), 2)
    return f"{against}, {whose}the error in {fields.name} is {rms}. The worst error in {fields.name} is {size}."


def is_misfit(experiment: Experiment) -> bool:
    """Whether a run's `relative_l2_error` is taken against observations. With their noise in it, it is no error."""
    return bool(experiment.observations) and not problem_of(experiment).solution


def relative_error(certificate: Certificate) -> str:
    """The L2 error, or the misfit to any test rows. An old format's run may have it only for the posterior's centre."""
    held_out = certificate.results.get(HELD_OUT.name)
    measured = held_out.measurement if held_out else certificate.measurement
    if measured.relative_l2_error is None:
        return ""
    fields = certificate.problem.fields
    # The error over the variation is given too: for a field near 1,000 K, even a constant has a small relative error.
    share = measured.error_over_variation
    of_variation = "" if share is None else f", and {fmt.number(share, 2)} of its variation"
    error = fmt.number(measured.relative_l2_error, 2)
    size = f"{error} of the size of {fields[0]}" if len(fields) == 1 else f"at most {error} of a field's size"
    what = "L2 error"
    if is_misfit(certificate.experiment):
        what = f"misfit to {fmt.counted(measured.test[DATA].m, 'test observation')}, noise included,"
    noise = "".join(f" {claim.plain_sentence}" for claim in noise_claims(certificate, "page"))
    return f"For {certificate.network_name(noisy=not held_out)}, the {what} is {size}{of_variation}.{noise}"


def about_pictures(certificate: Certificate, fields: Fields) -> str:
    """Which network the pictures show, and what moves them."""
    network = certificate.network_name(noisy=bool(fields.weights.objective), drawn=True)
    points = " × ".join(f"{len(steps):,}" for steps in fields.steps)
    sentences = [f"The pictures show {network}, with no weight noise, on {points} points. Only the spread follows σ."]
    if fields.weights.objective and fields.estimate:
        sentences.append("The estimated error is that of the network as trained.")
    if len(fields.steps) > 1:
        sentences.append("A rare spike may pass the end of its colour scale: point at it to read its value.")
    return " ".join(sentences)


def residuals_table(certificate: Certificate, residuals: Residuals) -> Table:
    """Each equation's residual, in its own units."""
    rows = [
        [
            name,
            fmt.lower_bound(found.worst_seen),  # so that it never reads as more than its bound
            fmt.exponents_for_page(place_in_words(found.at) or certificate.region(name)),
            "not proved" if found.worst is None else fmt.bound(found.worst),
            f"{fmt.lower_bound(found.risk[0])} to {fmt.bound(found.risk[1])}" if found.risk else "not proved",
        ]
        for name, found in residuals.equations.items()
    ]
    return Table(["Equation", "Worst residual seen", "Where", "Provably at most", "True risk"], rows, words={0})
