"""The app's style sheets: those of every page, and those that depend on what a page has shown."""

import re
from functools import cache
from pathlib import Path

from pacviz.report.exports import CHART_STYLE
from pacviz.report.lessons import Lesson
from pacviz.ui import frames, link, page
from pacviz.ui.catalogue import ON_PAGES

_HIDE_SHARED_CONTROLS = ".st-key-shared, :has(> .st-key-shared), .st-key-pin { display: none }"
_HIDE_RESET = ".st-key-reset { display: none } body { --panel: 3.6rem }"


def _sheet(name: str) -> str:
    return (Path(__file__).with_name("styles") / f"{name}.css").read_text(encoding="utf-8")


def _as_element(rules: list[str]) -> str:
    without_comments = re.sub(r"/\*.*?\*/", "", "".join(rules))
    return f"<style>{without_comments or 'html {}'}</style>"  # Streamlit would leave a gap for an empty one.


@cache
def common() -> str:
    return _as_element([CHART_STYLE, _sheet("controls"), _sheet("phone"), _sheet("page")])


def for_page(lesson: Lesson | None) -> str:
    """The style element for the page that has just been drawn. `lesson` is the one taught on that page, if any."""
    rules = []
    if not page.state()["uses_run"]:
        rules.append(_HIDE_SHARED_CONTROLS)
        if not frames.current().page_inputs:
            rules.append(_HIDE_RESET)
    if page.presenting():
        rules.append(_sheet("presenting"))
    if lesson and not link.is_on("revealed"):
        rules.append(_sheet("unrevealed"))
    if lesson and page.presenting():
        rules += [f".st-key-{key} {{ display: none }}" for key in ON_PAGES if key not in lesson.controls]
    return _as_element(rules)
