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

_CONTROLS = ["problem", "preset", *SHARED, *ON_PAGES]


def load(name: str) -> Lesson:
    """Reads the lesson of that name. One that names a page or control that the app lacks is an `InputError`."""
    path = lessons.lesson_files()[name]
    lesson = lessons.read_lesson(path)
    if lesson.page not in PAGES:
        raise InputError(f"Lesson {path.name}: {unknown('page', lesson.page, PAGES)}")
    for key in lesson.controls:
        if key not in _CONTROLS:
            raise InputError(f"Lesson {path.name}: {unknown('control', key, _CONTROLS)}")
    return lesson


def current() -> Lesson | InputError | None:
    """The lesson in progress. A broken one is still a step of the course, so its error is returned."""
    name = link.choices().get("lesson")
    try:
        return load(name) if name and name in lessons.lesson_files() else None
    except InputError as error:
        return error


def go_to(name: str, keep: tuple[str, ...] = ("presenter",)) -> None:
    """Goes to the start of a lesson, and drops every choice but those in `keep`."""
    link.replace({"lesson": name} | {key: label for key, label in link.choices().items() if key in keep})


def leave() -> None:
    """Ends the lesson, and leaves the controls where they are."""
    link.change({"lesson": None, "revealed": None})


def is_starting() -> bool:
    """Whether the lesson has yet to set its controls. Otherwise the link says where it has got to."""
    return link.choices().keys() <= {"lesson", *SWITCHES}


def start(lesson: Lesson) -> list[str]:
    """Sets the lesson's controls, and returns a remark on each value that could not be used."""
    opening, remarks = link.read({"problem": UNNAMED_PROBLEM, **lesson.set})
    link.replace(link.choices() | opening)
    return remarks


def _title_bar(lesson: Lesson | InputError) -> None:
    """A clicker presses these buttons by their keys, in navigation.js."""
    names = list(lessons.lesson_files())
    index = names.index(link.choices()["lesson"])
    title = lesson.title if isinstance(lesson, Lesson) else names[index]
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.html(f"<b>{index + 1}/{len(names)}. {html_text(title)}</b>")
        if isinstance(lesson, Lesson):
            controls.draw("revealed", SWITCHES["revealed"], None)
        for label, neighbour in (("Back", index - 1), ("Next", index + 1)):
            name = names[neighbour] if 0 <= neighbour < len(names) else None
            key = f"lesson-{label.lower()}"
            st.button(label, key, on_click=go_to, args=(name,), disabled=not name, type="tertiary")
        st.button("Leave", on_click=leave, type="tertiary")


def card(lesson: Lesson | InputError, view: View | InputError) -> None:
    """Draws the lesson's title and buttons, above its question or, once revealed, its answer."""
    with st.container(key="lesson-card"):
        if not frames.current().is_replay:
            _title_bar(lesson)
        if isinstance(lesson, InputError):
            elements.error(str(lesson))
        elif link.is_on("revealed") and isinstance(view, View):
            elements.text(lessons.answer(lesson, view.records, view.settings))
        else:
            elements.text(f"{lesson.question} Predict, then reveal.")
