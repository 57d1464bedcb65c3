"""The panel on how wrong the solution is. All of it is about the network without noise that `pacviz.network` gives."""

from collections.abc import Sequence
from functools import lru_cache

import streamlit as st

from pacviz.accuracy.proof import why_no_proof
from pacviz.accuracy.residuals import with_values
from pacviz.certificate.accuracy import MOST_COORDINATES
from pacviz.certificate.caveats import too_few
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import residuals, risk, solution_error
from pacviz.problems.problem import Problem
from pacviz.report import exports, solution_wording
from pacviz.report.figures import true_risk
from pacviz.report.tables import html_text
from pacviz.runs import jobs
from pacviz.ui import elements, panels, rights, training
from pacviz.ui.view import View


def _say(sentence: str) -> None:
    elements.html(f'<p class="text">{exports.emphasised(sentence)}</p>')


def _active_job(view: View, work: str) -> jobs.Job | None:
    """The owner's job of that kind on this run, wherever the sliders stood when it started."""
    on_run = jobs.for_run(view.task.run_id) if rights.is_owner() else []
    return next((job for job in on_run if job.active and job.task.work == work), None)


def _rerun_once_estimated(view: View, job: jobs.Job) -> None:
    if view.accuracy.estimate or not job.active:
        st.rerun()


def verdict(view: View, is_answer: bool = True) -> None:
    """Draws the verdict, as the page's answer or as plain text. If the worker has yet to find it, the page waits."""
    draw = elements.answer if is_answer else _say
    job = None if view.certificate.accuracy.estimate else _active_job(view, "explore")
    if job:
        draw("The solution's error is **being estimated**, and will appear here.")
        st.fragment(_rerun_once_estimated, run_every=training.REFRESH_SECONDS)(view, job)
    else:
        draw(solution_error.verdict(view.certificate))


@lru_cache(maxsize=64)
def _why_no_proof(problem: Problem, coefficients: tuple[tuple[str, float], ...]) -> str | None:
    return why_no_proof(with_values(problem, dict(coefficients)))


def _what_a_proof_adds(view: View) -> str | None:
    """A line for the button, or None if pressing it could add nothing."""
    problem = view.setup.problem
    accuracy = view.certificate.accuracy
    if not _why_no_proof(problem, accuracy.coefficients):
        return "A proof bounds the error for certain, with no sample. It can take a few minutes."
    if len(problem.coordinates) > MOST_COORDINATES and not residuals.true_risk(view.certificate):
        return "No proof of the error fits these equations, but their residuals can be proved. It can take minutes."
    return None


def next_step(view: View) -> None:
    """Offers the owner the estimate if there is none, and then a proof. If that gave no bound, it says why."""
    certificate = view.certificate
    proof = solution_error.proof_claim(certificate)
    if job := _active_job(view, "prove"):
        training.job_panel(job, charts=False)
    elif not certificate.accuracy.estimate:
        if not _active_job(view, "explore"):
            training.offer_button(view.task, "Estimate it", "It comes from the equations, and keeps the network.")
    elif proof:
        if proof.value is None:
            elements.note(proof.sentence)
        if len(certificate.problem.coordinates) > MOST_COORDINATES:  # Then the same button proved the residuals.
            elements.note(residuals.risk_sentence(certificate).replace("**", ""))
    elif rights.is_owner() and (about := _what_a_proof_adds(view)):
        training.offer(view.task.replace(work="prove"), "Prove it", about)


def conditions(view: View) -> None:
    """Draws a fold with all that the verdict rests on."""
    certificate = view.certificate
    accuracy = certificate.accuracy
    if not (accuracy.estimate and (fold := elements.details("What this verdict rests on", "verdict"))):
        return
    of_proof: Sequence[str]
    if proof := solution_error.proof_claim(certificate):
        of_proof = proof.conditions or [proof.sentence]
    else:
        of_proof = [_why_no_proof(certificate.problem, accuracy.coefficients) or "None has been tried."]
    parts = {"The estimate": solution_error.estimate_claim(certificate).conditions, "The proof": of_proof}
    with fold:
        for heading, items in parts.items():
            bullets = "".join(f"<li>{html_text(item)}</li>" for item in items)
            elements.html(f"<b>{heading}</b><ul>{bullets}</ul>", in_handout=False)  # A handout ends with them.


def proved_residuals(certificate: Certificate) -> None:
    """Draws the true risk, each equation's residual, and the held-out bound beside them."""
    if not (found := certificate.accuracy.residuals):
        return
    _say(residuals.risk_sentence(certificate))
    elements.table(solution_wording.residuals_table(certificate, found))
    grounds = [each for claim in residuals.claims(certificate, "page") for each in claim.conditions]
    elements.note(" ".join(["Each row is in its equation's own units, before any scaling of the losses.", *grounds]))
    if drawn := true_risk.chart(certificate):
        elements.chart(*drawn, "true-risk")


def result(view: View, certifying: View | None = None) -> None:
    """Draws a run's verdict, any unknowns and the bound on the risk, with a button for `certifying` those settings."""
    certificate = view.certificate
    estimates_lead = bool(certificate.problem.unknowns and too_few(certificate))
    if estimates_lead:
        panels.learnt(certificate, is_answer=True)
    verdict(view, is_answer=not estimates_lead)
    next_step(view)
    conditions(view)
    if certificate.problem.unknowns and not estimates_lead:
        panels.learnt(certificate)
    _say(risk.sentence(certificate))
    if certifying:
        panels.certification(certifying, view)
    elif too_few(certificate):
        elements.warnings(certificate.doubts)
    else:
        panels.standing(certificate)
    panels.alerts(certificate)
