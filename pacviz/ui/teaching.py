"""The lesson in progress: its card above the page, and the controls that it sets."""

from dataclasses import fields

import streamlit as st

from pacviz.common.errors import InputError, unknown
from pacviz.problems.reader import BUILT_IN
from pacviz.report import examples, lesson_text, lessons
from pacviz.report.lessons import Lesson, Scene
from pacviz.report.tables import html_text
from pacviz.ui import controls, elements, frames, link
from pacviz.ui.catalogue import ON_PAGES, SHARED, SWITCHES, UNNAMED_PROBLEM
from pacviz.ui.frames import Choices
from pacviz.ui.menu import PAGES
from pacviz.ui.view import View, own_runs

_CONTROLS = ["problem", "preset", *SHARED, *ON_PAGES]
_TOY_CONTROLS = [field.name for kind in examples.ON_PINNS_PAGE.values() for field in fields(kind)]


def load(name: str) -> Lesson:
    """Reads the lesson of that name. A page, control or problem that the app lacks is an `InputError`."""
    path = lessons.lesson_files()[name]
    lesson = lessons.read_lesson(path)
    if lesson.page not in PAGES:
        raise InputError(f"Lesson {path.name}: {unknown('page', lesson.page, PAGES)}")
    for key in lesson.controls:
        if key not in _CONTROLS:
            raise InputError(f"Lesson {path.name}: {unknown('control', key, _CONTROLS)}")
    problem = str(lesson.set.get("problem", UNNAMED_PROBLEM))
    if problem not in BUILT_IN and link.problem_label(own := own_runs(), {"problem": problem}) is None:
        raise InputError(f"Lesson {path.name}: {unknown('problem', problem, [*BUILT_IN, *own])}")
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
    """Whether the lesson has yet to set its controls. A link that the app wrote names the problem and sets them all."""
    return "problem" not in link.choices()


def _opening(lesson: Lesson, given: Choices) -> tuple[Choices, list[str]]:
    return link.read({"problem": UNNAMED_PROBLEM, **lesson.set, **given})


def start(lesson: Lesson) -> list[str]:
    """Sets the lesson's controls, but for those that the link sets. Returns a remark on each unusable value."""
    opening, remarks = _opening(lesson, link.choices())
    link.replace(opening)
    return remarks


def _scene(view: View, chosen: Choices) -> Scene:
    inputs = {key: link.value_of(key, ON_PAGES[key], None, chosen) for key in _TOY_CONTROLS if key in chosen}
    return Scene(view.records, view.settings, inputs)


def opening_scene(lesson: Lesson) -> Scene:
    """What the lesson is answered from before any control is moved."""
    chosen, _ = _opening(lesson, {})
    return _scene(link.view_of(link.chosen_run(own_runs(), chosen), chosen), chosen)


def _title_bar(lesson: Lesson | InputError) -> None:
    """A clicker presses these buttons by their containers' keys, in navigation.js."""
    names = list(lessons.lesson_files())
    index = names.index(link.choices()["lesson"])
    title = lesson.title if isinstance(lesson, Lesson) else names[index]
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        st.html(f"<b>{index + 1}/{len(names)}. {html_text(title)}</b>")
        if isinstance(lesson, Lesson):
            controls.draw("revealed", SWITCHES["revealed"], None)
        for label, neighbour in (("Back", index - 1), ("Next", index + 1)):
            name = names[neighbour] if 0 <= neighbour < len(names) else None
            with st.container(key=f"lesson-{label.lower()}", width="content"):
                # Each lesson has its own buttons, or a second press of the last one's would count as a press of these.
                key = f"{label}-from-{index}"
                st.button(label, key, on_click=go_to, args=(name,), disabled=not name, type="tertiary")
        st.button("Leave", on_click=leave, type="tertiary")


def _passage(kind: str, text: str, ending: str = "") -> None:
    """Draws a lesson's text, which a handout gets with formulas that need no script."""

    def markup(typeset: lesson_text.Typesetter) -> str:
        return f'<div class="{kind}">{lesson_text.as_html(text, typeset)}{ending}</div>'

    elements.html(markup(lesson_text.for_app), in_handout=False)
    if not frames.current().is_replay:
        elements.shown().append(markup(lesson_text.for_print))


def card(lesson: Lesson | InputError, view: View | InputError) -> None:
    """Draws the lesson's title and buttons, its question and, once revealed, its answer."""
    with frames.container(key="lesson-card"):
        if not frames.current().is_replay:
            _title_bar(lesson)
        if isinstance(lesson, InputError):
            elements.error(str(lesson))
        elif link.is_on("revealed") and isinstance(view, View):
            scene = _scene(view, link.choices())
            _passage("question", lesson.question)
            _passage("revealed", lessons.answer(lesson, scene), lessons.bars(lesson, scene))
        else:
            _passage("question", f"{lesson.question.strip()} Predict, then reveal.")
