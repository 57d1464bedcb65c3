"""The pages, grouped so that a newcomer knows where to start. Links carry the keys: keep them stable."""

from collections.abc import Iterable
from functools import cache
from types import CodeType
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
    "overview": Entry("Explore", "Overview", "The guarantee"),
    "coefficients": Entry("Explore", "Coefficients", "What the observations teach"),
    "solution": Entry("Explore", "Solution", "What the network has learnt"),
    "gradients": Entry("Explore", "Gradients", "Why losses and gradients are clipped"),
    "constants": Entry("Explore", "Constants", "How the constants are estimated"),
    "bounds": Entry("Explore", "Bounds", "Where the bound comes from"),
    "lessons": Entry("Learn", "Lessons", "Lessons"),
    "basics": Entry("Learn", "Basics", "PAC-Bayes on a toy problem"),
    "comparators": Entry("Learn", "Comparators", "Comparators"),
    "paper": Entry("Learn", "Paper", "The paper's experiment, run again"),
    "glossary": Entry("Learn", "Glossary", "Glossary"),
    "problem": Entry("Your own", "Your problem", "Your own equation and measurements"),
    "train": Entry("Your own", "Train", "Train another network"),
    "runs": Entry("Your own", "Runs", "Your runs"),
}
OWNERS_GROUP = "Your own"
_FOLDER = app_folder() / "pages"


def _make_pages() -> dict[str, StreamlitPage]:
    """A classroom has no route to those that train."""
    return {
        key: st.Page(_FOLDER / f"{key}.py", title=entry.label, url_path=key, default=key == "overview")
        for key, entry in PAGES.items()
        if entry.group != OWNERS_GROUP or is_owner()
    }


def navigate() -> tuple[str, dict[str, StreamlitPage]]:
    """The current page's key, and the pages."""
    if "pages" not in st.session_state:  # making them asks the disk
        st.session_state["pages"] = _make_pages()
    pages = st.session_state["pages"]
    return st.navigation(list(pages.values()), position="hidden").url_path or "overview", pages


@cache
def script(key: str) -> CodeType:
    path = _FOLDER / f"{key}.py"
    return compile(path.read_text(encoding="utf-8"), path, "exec")


def _link(key: str, label: str, current: str = "") -> str:
    mark = f' aria-current="{current}"' if current else ""
    return f'<a href="./{"" if key == "overview" else key}"{mark}>{label}</a>'


def bar(current: str, keys: Iterable[str]) -> str:
    """The groups, then the pages of the current one. Another group's pages drop down under the pointer.

    Streamlit's own menu would drop the link's choices, and on a phone it lies in a drawer.
    """
    groups: dict[str, list[str]] = {}
    for key in keys:
        groups.setdefault(PAGES[key].group, []).append(key)
    tabs = pages = ""
    for group, members in groups.items():
        links = "".join(_link(key, PAGES[key].label, "page" if key == current else "") for key in members)
        if current in members:
            tabs, pages = f"{tabs}<div>{_link(members[0], group, 'true')}</div>", links
        else:
            tabs += f'<div>{_link(members[0], group)}<div class="drop">{links}</div></div>'
    return (
        f'<nav class="menu" aria-label="Pages"><div class="groups">{tabs}</div><div class="pages">{pages}</div></nav>'
    )
