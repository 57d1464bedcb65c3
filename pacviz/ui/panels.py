"""Panels that say how far a bound can be trusted."""

import json

import streamlit as st

from pacviz import jobs
from pacviz.pipeline import attempts
from pacviz.pipeline.caveats import attempts_sentence, run_warnings
from pacviz.pipeline.caveats import caveats as caveats_of
from pacviz.pipeline.certificate import Certificate
from pacviz.pipeline.report import report
from pacviz.pipeline.run import MissingError
from pacviz.report.figures import tables, wording
from pacviz.settings import BOUNDS
from pacviz.ui import elements, runs, training


def standing(certificate: Certificate) -> None:
    result = certificate.headline
    conditional = " It is conditional on estimated constants." * (
        result.name != "capped" and result.standing != "conditional"
    )
    elements.html(
        f'<p class="text"><span class="standing {result.standing}">{BOUNDS[result.name].label} bound: '
        f"{result.standing}</span>"
        f"{wording.STANDINGS[result.standing]}{conditional}</p>"
    )


def certified(view: runs.View) -> Certificate | None:
    """The result on a fresh split, if these very settings have been certified."""
    if jobs.in_classroom() or not attempts.was_attempted(view.run, view.settings):
        return None
    try:
        certificate = view.frozen.certificate
        certificate.rechecked  # noqa: B018  # the job's last stage
    except MissingError:
        return None
    return certificate


def report_download(certificate: Certificate, label: str) -> None:
    st.download_button(
        label,
        lambda: json.dumps(report(certificate), indent=2),
        "pacviz-result.json",
        "application/json",
        on_click="ignore",
        width="stretch",
    )


def certification(view: runs.View, shown: Certificate) -> None:
    """The button that turns exploration into a guarantee, and what became of it."""
    job = jobs.find(view.frozen.task)
    if job and job.active:
        training.job_panel(job, charts=False)
        return
    words, button = st.columns([3.2, 1], vertical_alignment="center")
    if shown.settings.fresh:
        with words:
            elements.note(f"{attempts_sentence(view.run)} The other pages show the usual split.")
        with button:
            report_download(shown, "Download the certificate")
        return
    reason = (
        "Certifying trains a posterior, which is switched off in the classroom."
        if jobs.in_classroom()
        else attempts.why_not_fresh(view.run, view.settings)
    )
    made = [] if jobs.in_classroom() else attempts.attempts(view.run)
    cost = (
        f"This would be attempt {len(made) + 1}, and the best of several holds only at the sum of their δs."
        if made
        else ""
    )
    with words:
        elements.note(
            reason
            or f"Certifying freezes the settings, then trains and bounds on a sample that nobody has seen. {cost}"
        )
    if button.button("Certify these settings", type="primary", disabled=bool(reason), width="stretch") and not reason:
        jobs.submit(view.frozen.task, runs.store())
        st.rerun()
    if job:
        training.job_panel(job)


def caveats(certificate: Certificate) -> None:
    """Warnings stand in the open, and the rest is one click away."""
    items = caveats_of(certificate, certificate.headline.name)
    for text in (*run_warnings(certificate.run), *(item.text for item in items if item.warning)):
        elements.warning(text)
    if fold := elements.details(f"What it rests on: {', '.join(item.tag for item in items)}", "caveats"):
        with fold:
            elements.html(f"<ul>{''.join(f'<li>{tables.html_text(item.text)}</li>' for item in items)}</ul>")
            elements.table(tables.bounds_table(certificate))
            elements.table(tables.losses_table(certificate))
    elements.note(wording.provenance(certificate))
