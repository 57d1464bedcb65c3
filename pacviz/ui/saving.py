"""The Save menu: what is on the screen, as files to take away."""

import contextlib
from functools import partial

import streamlit as st

from pacviz.common.errors import InputError, MissingError
from pacviz.report import exports, latex
from pacviz.report.figures.style import Chart
from pacviz.report.lessons import Lesson
from pacviz.runs import reopening
from pacviz.ui import elements, frames, link, page, panels
from pacviz.ui.view import View


def _files_of_the_result(view: View) -> None:
    is_certificate = view.settings.fresh
    name = "certificate" if is_certificate else "bounds"
    document = partial(latex.document, view.certificate)
    elements.download(f"The {name} as LaTeX", document, f"pacviz-{name}.tex")
    if st.session_state.get("details-weighted"):  # It is offered only while that fold is open.
        weighted = partial(latex.document, view.certificate, on_weighted_risk=True)
        elements.download("The same on the weighted risk", weighted, f"pacviz-{name}-weighted.tex")
    panels.report_download(view, "The certificate as JSON" if is_certificate else "Settings and results as JSON")
    if not view.setup.network.why_not_portable:
        network = partial(reopening.network_file, view.opened, view.settings)
        elements.download("The network as safetensors", network, "pacviz-network.safetensors")


def _handout_body() -> list[Chart | str]:
    """The page and its own controls' values."""
    body = list(elements.shown())
    if inputs := frames.current().page_inputs:
        body.append(exports.pairs("Inputs", inputs))
    return body


def _question_alone() -> list[Chart | str]:
    """Before Reveal, the rest of a lesson's page would give its answer away."""
    return [each for each in elements.shown() if isinstance(each, str) and each.startswith('<div class="question">')]


def save_menu(title: str, view: View, lesson: Lesson | None) -> None:
    """Draws the menu for the page that has just been drawn.

    A handout has the page's numbers. The other files have the certificate's, wherever these settings have one.
    """
    menu = st.popover("Save", key="save", on_change="rerun")
    if not menu.open:
        return
    shown = page.as_shown(view)
    certificate = None
    is_unanswered = lesson and not link.is_on("revealed")
    if page.state()["uses_run"] and not is_unanswered:
        with contextlib.suppress(MissingError, InputError):
            certificate = shown.certificate
    certified = view.certified if certificate else None
    body = _question_alone() if is_unanswered else _handout_body()
    if certified and not shown.settings.fresh:
        body.insert(0, exports.certified_elsewhere(certified.certificate))
    handout = partial(exports.handout, lesson.title if lesson else title, body, view.records, certificate)
    with menu:
        name = "certificate" if shown.settings.fresh else "handout"
        elements.download("This view as a handout", handout, f"pacviz-{name}.html", key="save-handout")
        if certificate:
            _files_of_the_result(certified or view)
