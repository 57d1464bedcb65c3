"""The lesson in progress: its card above the page, and the controls that it sets."""

import streamlit as st

from pacviz.common.errors import InputError, unknown
from pacviz.report import lessons
from pacviz.report.lessons import Lesson
from pacviz.report.tables import html_text
from pacviz.ui import elements
from pacviz.ui.catalogue import ON_PAGES, SHARED
from pacviz.ui.menu import PAGES
from pacviz.ui.view import View

NONE = "none"


def load(name: str) -> Lesson:
    path = lessons.lesson_files()[name]
    lesson, known = lessons.read_lesson(path), ["problem", "preset", *SHARED, *ON_PAGES]
    faults = [] if lesson.page in PAGES else [unknown("page", lesson.page, PAGES)]
    for fault in faults + [unknown("control", key, known) for key in lesson.controls if key not in known]:
        raise InputError(f"Lesson {path.name}: {fault}")
    return lesson


def go_to(name: str) -> None:
    st.session_state.update(lesson=name, lesson_to_start=name, revealed=False)


def opening(lesson: Lesson) -> dict[str, object]:
    """The controls as a lesson starts, so that nothing is left over from the last one."""
    on_page = {key: ON_PAGES[key].default for key in ("along", "curves", "relative")} if lesson.page == "bounds" else {}
    return {"problem": "wave", "preset": "fast", **on_page, **lesson.set}


def card(name: str, lesson: Lesson, view: View) -> None:
    names = list(lessons.lesson_files())
    index = names.index(name)
    with st.container(key="lesson-card"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.html(f"<b>{index + 1}/{len(names)}. {html_text(lesson.title)}</b>")
            revealed = st.toggle("Reveal", key="revealed")
            for label, step in (("Back", -1), ("Next", 1)):
                there = (names[(index + step) % len(names)],)
                st.button(
                    label, on_click=go_to, args=there, disabled=not 0 <= index + step < len(names), type="tertiary"
                )
            st.button("Leave", on_click=go_to, args=(NONE,), type="tertiary")
        elements.text(
            lessons.answer(lesson, view.records, view.settings)
            if revealed
            else f"{lesson.question} Predict, then reveal."
        )
