"""The lesson in progress: its card above the page, and the controls that it sets."""

import streamlit as st

from pacviz.common.errors import InputError, unknown
from pacviz.report import lessons
from pacviz.report.lessons import Lesson
from pacviz.report.tables import html_text
from pacviz.ui import controls, elements, frames, link
from pacviz.ui.catalogue import ON_PAGES, SHARED, SWITCHES, UNNAMED_PROBLEM
from pacviz.ui.menu import PAGES
from pacviz.ui.view import View


def load(name: str) -> Lesson:
    path = lessons.lesson_files()[name]
    lesson, known = lessons.read_lesson(path), ["problem", "preset", *SHARED, *ON_PAGES]
    faults = [] if lesson.page in PAGES else [unknown("page", lesson.page, PAGES)]
    for fault in faults + [unknown("control", key, known) for key in lesson.controls if key not in known]:
        raise InputError(f"Lesson {path.name}: {fault}")
    return lesson


def current() -> Lesson | InputError | None:
    """A broken lesson is still a step of the course, so it is returned as its fault."""
    name = link.choices().get("lesson")
    try:
        return load(name) if name and name in lessons.lesson_files() else None
    except InputError as error:
        return error


def go_to(name: str, keep: tuple[str, ...] = ("presenter",)) -> None:
    """Nothing is left over from the last lesson."""
    link.replace({"lesson": name} | {key: label for key, label in link.choices().items() if key in keep})


def is_starting() -> bool:
    """Otherwise the link says where the lesson has got to."""
    return link.choices().keys() <= {"lesson", *SWITCHES}


def start(lesson: Lesson) -> list[str]:
    """Set its controls, and say what could not be used."""
    opening, remarks = link.read({"problem": UNNAMED_PROBLEM, **lesson.set})
    link.replace(link.choices() | opening)
    return remarks


def _steps(names: list[str], index: int, can_reveal: bool) -> None:
    """Their keys are those that a clicker presses, in navigation.js."""
    if can_reveal:
        controls.draw("revealed", SWITCHES["revealed"], None)
    for label, there in (("Back", index - 1), ("Next", index + 1)):
        name, key, at_end = names[there % len(names)], f"lesson-{label.lower()}", not 0 <= there < len(names)
        st.button(label, key, on_click=go_to, args=(name,), disabled=at_end, type="tertiary")
    st.button("Leave", on_click=link.change, args=({"lesson": None, "revealed": None},), type="tertiary")


def card(lesson: Lesson | InputError, view: View | InputError) -> None:
    with st.container(key="lesson-card"):
        if not frames.current().is_replay:
            name, names = link.choices()["lesson"], list(lessons.lesson_files())
            with st.container(horizontal=True, vertical_alignment="center", gap="small"):
                title = lesson.title if isinstance(lesson, Lesson) else name
                st.html(f"<b>{names.index(name) + 1}/{len(names)}. {html_text(title)}</b>")
                _steps(names, names.index(name), isinstance(lesson, Lesson))
        if isinstance(lesson, InputError):
            elements.error(str(lesson))
        elif link.is_on("revealed") and isinstance(view, View):
            elements.text(lessons.answer(lesson, view.records, view.settings))
        else:
            elements.text(f"{lesson.question} Predict, then reveal.")
