"""The Save menu: what is on the screen, as files to take away."""

import contextlib
from functools import partial

import streamlit as st

from pacviz.common.errors import InputError, MissingError
from pacviz.report import exports, latex
from pacviz.report.figures.style import Chart
from pacviz.report.lessons import Lesson
from pacviz.runs import reopening
from pacviz.ui import elements, frames, page, panels
from pacviz.ui.view import View

_SWITCH_POSITIONS = {True: "on", False: "off"}


def _files_of_the_result(view: View) -> None:
    is_certificate = view.settings.fresh
    name = "certificate" if is_certificate else "bounds"
    table = partial(latex.table, view.certificate)
    elements.download(f"The {name} as LaTeX", table, f"pacviz-{name}.tex", "text/plain")
    if st.session_state.get("details-weighted"):  # It is offered only while that fold is open.
        weighted = partial(latex.weighted_table, view.certificate)
        elements.download("The same on the weighted risk", weighted, f"pacviz-{name}-weighted.tex", "text/plain")
    panels.report_download(view, "The certificate as JSON" if is_certificate else "Settings and results as JSON")
    if not view.setup.network.why_not_portable:
        network = partial(reopening.network_file, view.opened, view.settings)
        label = "The network as safetensors"
        elements.download(label, network, "pacviz-network.safetensors", "application/octet-stream")


def save_menu(title: str, view: View, lesson: Lesson | None) -> None:
    """Draws the menu for the page that has just been drawn.

    A handout has the page's numbers. The other files have the certificate's, wherever these settings have one.
    """
    menu = st.popover("Save", key="save", on_change="rerun")
    if not menu.open:
        return
    shown = page.as_shown(view)
    certificate = None
    if page.state()["uses_run"]:
        with contextlib.suppress(MissingError, InputError):
            certificate = shown.certificate
    certified = panels.certified(view) if certificate else None
    inputs = {name: _SWITCH_POSITIONS.get(label, label) for name, label in frames.current().page_inputs.items()}
    handout = partial(
        exports.handout,
        title,
        list(elements.shown()),
        view.records,
        certificate,
        inputs=inputs,
        lesson=lesson,
        certified=certified.certificate if certified else None,
    )
    with menu:
        name = "certificate" if shown.settings.fresh else "handout"
        elements.download("This view as a handout", handout, f"pacviz-{name}.html", "text/html", key="save-handout")
        if certificate:
            _files_of_the_result(certified or view)
        if any(isinstance(item, Chart) for item in elements.shown()):
            st.caption("Each chart has its own SVG, PNG and CSV buttons.")
