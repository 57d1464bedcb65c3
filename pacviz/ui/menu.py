"""The pages, grouped so that a newcomer knows where to start. Links carry the keys: keep them stable."""

from typing import NamedTuple

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pacviz.ui.rights import is_owner
from pacviz.ui.server import app_folder


class Entry(NamedTuple):
    group: str
    label: str
    title: str


PAGES = {
    "overview": Entry("", "Overview", "The guarantee"),
    "lessons": Entry("", "Lessons", "Lessons"),
    "solution": Entry("Explore", "Solution", "What the network has learnt"),
    "gradients": Entry("Explore", "Gradients", "Why losses and gradients are clipped"),
    "constants": Entry("Explore", "Constants", "How the constants are estimated"),
    "bounds": Entry("Explore", "Bounds", "Where the bound comes from"),
    "basics": Entry("Background", "Basics", "PAC-Bayes on a toy problem"),
    "comparators": Entry("Background", "Comparators", "Comparators"),
    "paper": Entry("Background", "Paper", "The paper's experiment, run again"),
    "glossary": Entry("Background", "Glossary", "Glossary"),
    "train": Entry("Your own", "Train", "Train another network"),
    "problem": Entry("Your own", "Your problem", "Your own equation and measurements"),
    "runs": Entry("Your own", "Runs", "Your runs"),
}
_TRAINING_GROUP = "Your own"
_FOLDER = app_folder() / "pages"


def _make_pages() -> dict[str, StreamlitPage]:
    """A classroom has no route to those that train."""
    return {
        key: st.Page(_FOLDER / f"{key}.py", title=entry.label, url_path=key, default=key == "overview")
        for key, entry in PAGES.items()
        if entry.group != _TRAINING_GROUP or is_owner()
    }


def navigate() -> tuple[str, dict[str, StreamlitPage]]:
    """Draw the menu. Returns the current page's key, and the pages."""
    if "pages" not in st.session_state:  # making them asks the disk
        st.session_state["pages"] = _make_pages()
    pages = st.session_state["pages"]
    groups: dict[str, list[StreamlitPage]] = {}
    for key, page in pages.items():
        groups.setdefault(PAGES[key].group, []).append(page)
    return st.navigation(groups, position="top").url_path or "overview", pages
