"""The pages, grouped so that a newcomer knows where to start. Links carry the keys: keep them stable."""

from typing import NamedTuple

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pacviz.jobs import in_classroom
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
}
_TRAINING_GROUP = "Your own"
_FOLDER = app_folder() / "pages"


def navigate() -> tuple[str, dict[str, StreamlitPage]]:
    """Draw the menu. Returns the current page's key, and the pages. A classroom has no route to those that train."""
    groups: dict[str, list[StreamlitPage]] = {}
    pages, made = {}, st.session_state.setdefault("pages", {})  # making one asks the disk
    for key, entry in PAGES.items():
        if not (entry.group == _TRAINING_GROUP and in_classroom()):
            if key not in made:
                made[key] = st.Page(_FOLDER / f"{key}.py", title=entry.label, url_path=key, default=key == "overview")
            pages[key] = made[key]
            groups.setdefault(entry.group, []).append(pages[key])
    return st.navigation(groups, position="top").url_path or "overview", pages
