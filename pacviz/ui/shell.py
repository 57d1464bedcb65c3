"""What surrounds every page: the menu, the shared controls, the lesson, the pin and the Save menu."""

import contextlib
import gc
import re
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import StreamlitPage

from pacviz.common.errors import InputError, MissingError, shorten
from pacviz.report import exports, lessons
from pacviz.report.lessons import Lesson
from pacviz.report.tables import html_text
from pacviz.ui import controls, elements, panels, rights, saving, teaching, training
from pacviz.ui.catalogue import ON_PAGES, PRESENTER, SHARED
from pacviz.ui.menu import PAGES, navigate
from pacviz.ui.server import stay_offline, taking_turns
from pacviz.ui.view import View

_STYLE = re.sub(
    r"/\*.*?\*/", "", exports.CHART_STYLE + (Path(__file__).parent / "style.css").read_text(encoding="utf-8")
)
_PRESENTING = (
    "@media (min-width: 900px) { html { font-size: 20px } p.answer { font-size: "
    "1.25rem } } .st-key-tools, h1.page-title { display: none }"
)
_UNREVEALED = (  # a curve would give the answer away
    ".chart-plot > * { opacity: 0 } .chart-plot { pointer-events: none; position: relative } "
    ".chart-plot::after { content: 'Hidden until you reveal the answer'; position: absolute; inset: 0; display: grid; "
    "place-content: center; border-radius: 0.5rem; background: rgba(138, 143, 152, 0.15); opacity: 0.7 }"
)
_NO_RUN = ".st-key-shared, :has(> .st-key-shared), .st-key-pin, .st-key-reset { display: none }"
_TO_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"

stay_offline()
gc.set_threshold(20_000)  # a rerun makes thousands of short-lived objects, so the default of 700 wastes time


def open_page() -> None:
    """Every page starts with this. On a fresh server a deep link runs its page without app.py."""
    if "view" not in st.session_state.get("shell", {}):
        navigate()
        st.rerun()


def current_view() -> View:
    st.session_state["shell"]["uses_run"] = True
    return st.session_state["shell"]["view"]


def shown_view() -> View:
    """The certified result if these settings have one, which the exports then use too."""
    view = current_view()
    st.session_state["shell"]["certified"] = certified = panels.certified(view)
    return certified or view


def pinned() -> View | None:
    return st.session_state.get("pinned")


def page_sidebar() -> DeltaGenerator:
    return st.session_state["shell"]["sidebar"]


def _read_link() -> None:
    """On a visitor's first run only; afterwards the controls write the link."""
    link = st.query_params.to_dict()
    name = link.pop("lesson", teaching.NONE)
    remarks = controls.apply(link, reset=False)
    if name in lessons.lesson_files():
        st.session_state["lesson"] = name
        if link.keys() <= {"presenter"}:  # otherwise the link already says where the lesson had got to
            st.session_state["lesson_to_start"] = name
    elif name != teaching.NONE:
        remarks.append(f"the lesson {shorten(name, 30)} was dropped")
    st.session_state["remarks"] = remarks


def _current_lesson() -> Lesson | None:
    name = st.session_state.get("lesson", teaching.NONE)
    try:
        return teaching.load(name) if name != teaching.NONE and name in lessons.lesson_files() else None
    except InputError as error:
        st.session_state["remarks"] = [str(error)]
        return None


def _toggle_pin(view: View) -> None:
    if not st.session_state.pop("pinned", None):
        with contextlib.suppress(MissingError, InputError):
            shown = st.session_state["shell"].get("certified") or view
            st.session_state["pinned"] = shown.certificate and shown


def _sidebar(lesson: Lesson | None) -> tuple[View, DeltaGenerator, DeltaGenerator]:
    wanted = lesson.controls if lesson else []
    first = wanted if presenting() and lesson else [*controls.FIRST_SHOWN, *wanted]
    with st.sidebar:
        for_page, shared, hidden = st.container(), st.container(key="shared"), st.container(key="hidden")
        places = dict.fromkeys(first, shared.container())
        more = None if presenting() else shared.expander("More settings", key="more", on_change="rerun")
        view = controls.shared_controls(dict.fromkeys(SHARED, more) | places if more and more.open else places, hidden)
        if not controls.at_rest("lesson", teaching.NONE):
            hidden.selectbox("Lesson", [teaching.NONE, *lessons.lesson_files()], key="lesson", bind="query-params")
        with st.container(horizontal=True, gap="small"):
            label, about = "Unpin" if pinned() else "Pin", "Keep these bounds on the charts while you move on."
            st.button(label, key="pin", help=about, on_click=_toggle_pin, args=(view,))
            st.button("Reset", key="reset", on_click=controls.reset)
            tools = st.container(key="tools", width="content")
        controls.draw("presenter", PRESENTER, None)
    return view, for_page, tools


def _prepare(key: str, pages: dict[str, StreamlitPage]) -> Lesson | None:
    """Set controls from the link, a lesson or a new run. Streamlit reads the link as a run starts, hence the reruns."""
    state, link = st.session_state, st.query_params.to_dict()
    if "shell" not in state:
        state["shell"] = {}
        _read_link()
    if values := state.pop("switch_to", None):
        defaults = state.get("defaults", {})
        controls.apply(values, reset=False)
        state["defaults"] = defaults  # the last run's, so that controls left at them move to this run's
    lesson = _current_lesson()
    if lesson and "lesson_to_start" in state:
        if lesson.page != key and lesson.page in pages:
            st.switch_page(pages[lesson.page])
        controls.write_to_link("lesson", state["lesson"])
        shown = {"presenter": state.get("presenter", False)}
        state["remarks"] = state.get("remarks", []) + controls.apply(teaching.opening(lesson) | shown, reset=True)
        state.pop("pinned", None)
    state.pop("lesson_to_start", None)
    if st.query_params.to_dict() != link:
        st.rerun()
    return lesson


def presenting() -> bool:
    return bool(st.session_state.get("presenter"))


@rights.visit()
@taking_turns()
def run_app() -> None:
    st.set_page_config(page_icon="📐", layout="wide")
    state = st.session_state
    state["shown"] = []
    key, pages = navigate()
    lesson = _prepare(key, pages)
    st.html(f"<style>{_STYLE}</style>")
    view, for_page, tools = _sidebar(lesson)
    shell = state["shell"] = {"view": view, "sidebar": for_page}
    # One container for all that may or may not precede the page, so that its charts keep their place.
    with (heading := st.container()):
        if remarks := state.pop("remarks", None):
            elements.warning(
                f"Some values could not be used as given: {'; '.join(remarks[:8])}. Defaults fill the rest."
            )
    try:
        with heading:
            if lesson:
                teaching.card(state["lesson"], lesson, view)
            else:
                st.html(f'<h1 class="page-title">{html_text(PAGES[key].title)}</h1>')
        pages[key].run()
    except MissingError:
        training.needs_training(current_view())
    except InputError as error:
        elements.error(str(error))
    with tools:
        saving.save_menu(PAGES[key].title, shell.get("certified") or view, "uses_run" in shell, lesson)

    style = "" if "uses_run" in shell else _NO_RUN
    if presenting():
        style += _PRESENTING
    if lesson and not state.get("revealed"):
        style += _UNREVEALED
    if presenting() and lesson:
        style += "".join(f".st-key-{name} {{ display: none }}" for name in ON_PAGES if name not in lesson.controls)
    st.html(f"<style>{style or 'html {}'}</style>")
    if state.pop("scroll_to_top", False):
        st.html(_TO_TOP, unsafe_allow_javascript=True)
