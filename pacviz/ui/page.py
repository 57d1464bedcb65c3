"""What a page's script asks of the shell around it: the run on view, the pinned one, and its place in the sidebar."""

from typing import TypedDict

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.common.errors import InputError
from pacviz.ui import link
from pacviz.ui.view import View


class PageState(TypedDict):
    """What the shell gives to one run of a page's script, and what it learns from it."""

    view: View | InputError  # The error says why the chosen run cannot be opened.
    sidebar: DeltaGenerator
    uses_run: bool
    prefers_certified: bool


def start(view: View | InputError, sidebar: DeltaGenerator) -> None:
    st.session_state["shell"] = PageState(view=view, sidebar=sidebar, uses_run=False, prefers_certified=False)
    st.session_state["shown"] = []


def state() -> PageState:
    """The state of the page that is being drawn, or else of the last one."""
    return st.session_state["shell"]


def current_view() -> View:
    """The run at the settings that the shared controls choose. A page that never asks does not show those controls."""
    state()["uses_run"] = True
    view = state()["view"]
    if isinstance(view, InputError):
        raise view
    return view


def certified_or_current_view() -> View:
    """The certified result if the current settings have one. Pin and Save then use it too."""
    view = current_view()
    state()["prefers_certified"] = True
    return view.certified or view


def as_shown(view: View) -> View:
    """The view as the last page showed it: certified, if that page prefers a certified result and there is one."""
    return (view.certified or view) if state()["prefers_certified"] else view


def pinned() -> View | None:
    """The view that the visitor has pinned for comparison."""
    return st.session_state.get("pinned")


def page_sidebar() -> DeltaGenerator:
    """The place in the sidebar for the page's own controls."""
    return state()["sidebar"]


def presenting() -> bool:
    return link.is_on("presenter")
