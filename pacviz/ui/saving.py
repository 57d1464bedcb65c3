"""The Save menu: what is on the screen, as files to take away."""

from functools import partial

import streamlit as st

from pacviz.common.errors import InputError, MissingError
from pacviz.report import exports
from pacviz.ui import elements, panels
from pacviz.ui.view import View


def save_menu(title: str, view: View, uses_run: bool) -> None:
    menu = st.popover("Save", key="save", on_change="rerun")
    if not menu.open:
        return
    try:
        certificate = view.certificate if uses_run else None
    except (MissingError, InputError):
        certificate = None
    handout = partial(exports.handout, title, list(elements.shown()), view.records, certificate)
    with menu:
        elements.download("This view as a handout", handout, "pacviz-handout.html", "text/html")
        if certificate:
            table = partial(exports.latex_table, certificate)
            elements.download("The bounds as LaTeX", table, "pacviz-bounds.tex", "text/plain")
            panels.report_download(view, "Settings and results as JSON")
        st.caption("Each chart has its own SVG, PNG and CSV buttons.")
