"""Panels that say how far a bound can be trusted."""

import json
from collections.abc import Container, Sequence

import streamlit as st

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import choices
from pacviz.certificate.as_json import report
from pacviz.certificate.caveats import alerts as alerts_of
from pacviz.certificate.caveats import attempts_sentence, headline_caveats
from pacviz.certificate.certificate import Certificate
from pacviz.common.errors import InputError
from pacviz.report import coefficient_wording, exports, wording
from pacviz.report.tables import html_text
from pacviz.runs import tasks
from pacviz.ui import elements, frames, rights, training
from pacviz.ui.view import View, workspace


def alerts(certificate: Certificate) -> None:
    """Draws the warnings that must stand beside the headline bound."""
    elements.warnings(alerts_of(certificate))


def _badge(certificate: Certificate) -> str:
    """The headline's standing as markup. It is green only if the solution is accurate too."""
    result = certificate.headline
    is_good_news = (
        result.standing == "certified" and certificate.accuracy.verdict == "accurate" and not any(result.flags)
    )
    look = "standing certified" if is_good_news else "standing"
    return f'<span class="{look}">{result.bound.label} bound: {result.standing}</span>'


def standing(certificate: Certificate) -> None:
    """Draws the headline bound's standing, and any doubt that it is a bound on the problem that was meant."""
    elements.html(f'<p class="text">{_badge(certificate)}{wording.standing(certificate)}</p>')
    elements.warnings(certificate.doubts)


def learnt(certificate: Certificate, is_answer: bool = False) -> None:
    """Draws the claims on the unknowns above their conditions, as the page's answer or after what is unknown."""
    sentences = f"{coefficient_wording.answer(certificate)} {coefficient_wording.truth(certificate)}"
    if is_answer:
        elements.answer(sentences)
    else:
        question = elements.subscripted(coefficient_wording.question(certificate.problem))
        elements.html(f'<p class="text">{question} {exports.emphasised(sentences)}</p>')
    elements.note(coefficient_wording.conditions(certificate))


def report_download(view: View, label: str) -> None:
    """Draws a button that downloads the view's settings and results as JSON."""
    certificate = view.certificate
    opened = view.opened.run  # A job may have computed on another device since it was opened.
    devices = next((run for run in workspace().library.everything() if run.id == opened.id), opened).devices
    name = "pacviz-certificate.json" if view.settings.fresh else "pacviz-result.json"
    elements.download(label, lambda: json.dumps(report(certificate, view.name, devices), indent=2), name)


def _why_not_and_cost(view: View) -> tuple[str | None, str]:
    """Why these settings cannot be certified, if so, and what one more attempt would cost, if anything."""
    if not rights.is_owner():
        return "Certifying is switched off in the classroom.", ""
    ledger = workspace().ledger
    try:
        made = ledger.on_problem(view.setup)
        split_seed = choices.posterior_for(view.records, view.frozen.settings).split_seed
        reason = ledger.why_not(view.setup, split_seed, view.settings.m_d or view.setup.default_m_d)
    except InputError as error:
        return str(error), ""
    cost = f"This would be attempt {len(made) + 1}, and the best of several holds only at the sum of their δs."
    return reason, cost if made else ""


def _certify_button(view: View, disabled: bool) -> None:
    """A reserve can be spent only once, so then the button asks first."""
    notice = None if disabled else tasks.reserve_notice(view.opened, view.settings)
    if notice:
        with st.popover("Certify these settings", type="primary", width="stretch"):
            elements.text(notice, in_handout=False)
            pressed = st.button("Spend the reserve and certify", type="primary")
    else:
        about = "Freezes the settings, then trains and bounds on a sample that nobody has seen."
        pressed = st.button("Certify these settings", help=about, type="primary", disabled=disabled, width="stretch")
    if pressed and not disabled:
        training.submit(view.frozen.task)
        st.rerun()


def certification(view: View, shown: View, meaning: str = "", widths: Sequence[float] = (3, 2)) -> None:
    """Draws the `shown` bound's `meaning` and standing, beside the button that certifies `view`, or its result."""
    certificate = shown.certificate
    job = training.job_for(view.frozen.task)
    panel = frames.container(key="firmness")  # It holds what comes and goes, so that the charts keep their place.
    with panel:
        words, button = frames.columns(widths, vertical_alignment="center")
    firmness = wording.standing(certificate)
    with button:
        if shown.settings.fresh:
            rows = view.setup.observations
            spent = f"The {rows.certifying_name} were spent on these settings. " if rows else ""
            remark = spent + (attempts_sentence(certificate.attempts) if len(certificate.attempts) > 1 else "")
            report_download(shown, "Download the certificate")
        else:
            reason, cost = _why_not_and_cost(view)
            remark = reason or cost
            if reason:  # then the advice to certify cannot be followed
                firmness = firmness.removeprefix(wording.STANDINGS["exploratory"])
            _certify_button(view, disabled=bool(reason or (job and job.active)))
    with words:
        elements.html(
            f'<p class="text">{exports.emphasised(meaning)}</p>'
            f'<p class="text">{_badge(certificate)}{firmness} {html_text(remark)}</p>'
        )
    with panel:
        if job and (job.active or not shown.settings.fresh):
            training.job_panel(job, charts=False)
        elements.warnings(certificate.doubts)


def unmeasured(view: View, lacks_pictures: bool = False) -> None:
    """Offers to measure any pictures that the run lacks, and the bounds that pacviz gained after it was stored."""
    names = ", ".join(BOUNDS[name].label for name in view.certificate.unmeasured)
    task = view.task.replace(settings=view.settings.replace(fresh=False)) if lacks_pictures else view.task
    job = training.job_for(task)
    is_shown_already = task.settings.fresh and job and job.active  # It is below the button that certifies.
    if (names or lacks_pictures) and not is_shown_already:
        lack = f"This run was stored before the {names} bound existed." if names else "Some pictures are missing."
        training.offer(task, "Measure the rest", f"{lack} Measuring keeps the network.", awaited=lacks_pictures)


def caveats(certificate: Certificate, said: Container[str] = (), terms: bool = True) -> None:
    """Draws the warnings not `said` already, the bound's `terms` in a line, and a fold with all that it rests on."""
    items = headline_caveats(certificate)
    warnings = [*certificate.data_warnings, *(item.text for item in items if item.warning and not item.urgent)]
    elements.warnings(warning for warning in warnings if warning not in said)
    if terms:
        tags = ", ".join(item.tag for item in items)
        elements.note(f"This bound's terms: {tags}. {wording.provenance(certificate)}", in_handout=False)
    if fold := elements.details("What it rests on", "caveats"):
        with fold:
            elements.html(exports.grounds(certificate), in_handout=False)  # A handout ends with it.
