"""The pages, grouped so that a newcomer knows where to start. Links carry the keys: keep them stable."""

from collections.abc import Iterable
from functools import cache
from types import CodeType
from typing import NamedTuple

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from pacviz.ui import elements
from pacviz.ui.rights import is_owner
from pacviz.ui.server import app_folder

Pages = dict[str, StreamlitPage]


class Entry(NamedTuple):
    group: str
    label: str  # In the menu.
    title: str  # Above the page.


PAGES = {
    "overview": Entry("Explore", "Overview", "The result"),
    "coefficients": Entry("Explore", "Coefficients", "What the observations teach"),
    "solution": Entry("Explore", "Solution", "What the network has learnt"),
    "gradients": Entry("Explore", "Gradients", "Why losses and gradients are clipped"),
    "constants": Entry("Explore", "Constants", "How the constants are estimated"),
    "bounds": Entry("Explore", "Bounds", "Where the bound comes from"),
    "lessons": Entry("Learn", "Lessons", "Lessons"),
    "pinns": Entry("Learn", "PINNs", "Physics-informed networks on toy problems"),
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


def _make_pages() -> Pages:
    """A guest has no route to the pages that train or store."""
    return {
        key: st.Page(_FOLDER / f"{key}.py", title=entry.label, url_path=key, default=key == "overview")
        for key, entry in PAGES.items()
        if entry.group != OWNERS_GROUP or is_owner()
    }


def closed_page() -> None:
    """Draws what a guest finds at the address of a page that trains or stores."""
    elements.answer("Training, uploads and saved runs are **switched off in the classroom**.")
    elements.text(
        "Everything under Explore and Learn is open to you. To try an equation or measurements of your own, install "
        "pacviz on your own computer. If this server is yours, open the owner's link, as docs/hosting.md describes."
    )


def navigate() -> tuple[str, Pages]:
    """Returns the current page's key and the visitor's pages. A guest's key may name a page that is not among them."""
    state = st.session_state
    if "pages" not in state:  # Making them reads the disk, so it is done once.
        state["pages"] = _make_pages()
        closed = (key for key in PAGES if key not in state["pages"])
        state["closed_pages"] = [st.Page(closed_page, title="Classroom", url_path=key) for key in closed]
    current = st.navigation([*state["pages"].values(), *state["closed_pages"]], position="hidden")
    return current.url_path or "overview", state["pages"]


@cache
def _compiled(key: str) -> CodeType:
    path = _FOLDER / f"{key}.py"
    return compile(path.read_text(encoding="utf-8"), path, "exec")


def run_script(key: str) -> None:
    """Runs a page's script for a replay. Streamlit lets its own page objects run only once in each rerun."""
    exec(_compiled(key), {"__name__": "__main__"})


def _link(key: str, label: str, current: str = "") -> str:
    mark = f' aria-current="{current}"' if current else ""
    path = "" if key == "overview" else key
    return f'<a href="./{path}"{mark}>{label}</a>'


def bar(current: str, keys: Iterable[str]) -> str:
    """The menu's markup: the groups, then the current group's pages. Another group's drop down under the pointer.

    Streamlit's own menu would drop the link's choices, and on a phone it lies in a drawer.
    """
    groups: dict[str, list[str]] = {}
    for key in keys:
        groups.setdefault(PAGES[key].group, []).append(key)
    tabs = ""
    pages = ""
    for group, members in groups.items():
        links = "".join(_link(key, PAGES[key].label, "page" if key == current else "") for key in members)
        if current in members:
            tabs += f"<div>{_link(members[0], group, 'true')}</div>"
            pages = links
        else:
            tabs += f'<div>{_link(members[0], group)}<div class="drop">{links}</div></div>'
    both = f'<div class="groups">{tabs}</div><div class="pages">{pages}</div>'
    return f'<nav class="menu" aria-label="Pages" data-page="{current}">{both}</nav>'
