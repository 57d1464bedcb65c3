"""What surrounds every page: the menu, the shared controls, the lesson, the pin and the Save menu."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import streamlit as st
from pydantic_core import to_json
from streamlit.delta_generator import DeltaGenerator
from streamlit.navigation.page import StreamlitPage

from pacviz.common import escaping
from pacviz.common.errors import InputError, MissingError, shorten
from pacviz.report import exports
from pacviz.report.lessons import Lesson
from pacviz.report.tables import html_text
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.ui import (
    controls,
    elements,
    frames,
    link,
    menu,
    panels,
    rights,
    saving,
    streamlit_adapter,
    teaching,
    training,
)
from pacviz.ui.catalogue import ON_PAGES, SHARED, SWITCHES
from pacviz.ui.menu import PAGES, navigate
from pacviz.ui.view import View, own_runs

_FIRST_SHOWN = ("problem", "preset", "delta", "sigma", "m_d", "threshold_factor")
_KEPT_BY_RESET = ("problem", "preset", "presenter", "view", "topic")  # they say what is looked at, and not how
_SHEETS = (path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.css")))
_STYLE = re.sub(r"/\*.*?\*/", "", exports.CHART_STYLE + "".join(_SHEETS))
_PRESENTING = (
    "@media (min-width: 900px) { html { font-size: 20px } p.answer { font-size: "
    "1.25rem } } .st-key-tools, h1.page-title { display: none }"
)
_UNREVEALED = (  # a curve would give the answer away
    ".st-key-spoiler { visibility: hidden } "
    ".chart-plot > * { opacity: 0 } .chart-plot { pointer-events: none; position: relative } "
    ".chart-plot::after { content: 'Hidden until you reveal the answer'; position: absolute; inset: 0; display: grid; "
    "place-content: center; border-radius: 0.5rem; background: rgba(138, 143, 152, 0.15); opacity: 0.7 }"
)
_NO_RUN = ".st-key-shared, :has(> .st-key-shared), .st-key-pin { display: none }"
_NO_CONTROLS = ".st-key-reset { display: none } body { --panel: 3.6rem }"
_TO_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"
_LONGEST_WAIT_SECONDS = 5
_turn = threading.Lock()


def open_page() -> None:
    """Every page starts with this. Run as a plain script, app.py is skipped when a deep link comes first."""
    if "view" not in st.session_state.get("shell", {}):
        navigate()
        st.rerun()


def current_view() -> View:
    shell = st.session_state["shell"]
    shell["uses_run"] = True
    if isinstance(shell["view"], InputError):
        raise shell["view"]
    return shell["view"]


def shown_view() -> View:
    """The certified result if these settings have one, which the exports then use too."""
    view = current_view()
    st.session_state["shell"]["certified"] = certified = panels.certified(view)
    return certified or view


def pinned() -> View | None:
    return st.session_state.get("pinned")


def page_sidebar() -> DeltaGenerator:
    return st.session_state["shell"]["sidebar"]


def presenting() -> bool:
    return link.is_on("presenter")


def _reset() -> None:
    if isinstance(teaching.current(), Lesson):
        teaching.go_to(link.choices()["lesson"], keep=tuple(SWITCHES))
    else:
        link.change({})
        link.change({key: None for key in link.choices() if key not in (*_KEPT_BY_RESET, "lesson")})


def _toggle_pin() -> None:
    state = st.session_state
    if not state.pop("pinned", None):
        link.change({})
        with contextlib.suppress(MissingError, InputError):
            view = link.view_of(*link.chosen_run(own_runs(), link.choices()))
            shown = ("certified" in state["shell"] and panels.certified(view)) or view
            state["pinned"] = shown.certificate and shown


def _settle_choices(key: str, pages: dict[str, StreamlitPage]) -> Lesson | InputError | None:
    """From the address, the sliders' moves or a lesson that starts. The link is then written, once."""
    state = st.session_state
    remarks: list[str] = []
    if "shell" not in state:
        state["shell"] = {}
        chosen, remarks = link.read(link.from_address())
        link.replace(chosen)
    elif streamlit_adapter.is_history_navigation():
        link.replace(link.from_address())
    lesson, name = teaching.current(), link.choices().get("lesson")
    if name not in (None, "none") and not lesson:
        remarks.append(f"the lesson {shorten(name, 30)} was dropped")
    link.change({} if lesson else {"lesson": None, "revealed": None})
    state["remarks"] = state.get("remarks", []) + remarks
    if isinstance(lesson, Lesson) and teaching.is_starting():
        state["remarks"] += teaching.start(lesson)
        state.pop("pinned", None)
        if lesson.page != key and lesson.page in pages:
            st.switch_page(pages[lesson.page], query_params=link.choices())
    if not (lesson and teaching.is_starting()):  # a broken lesson starts once it is mended
        link.name_problem()
    link.write()
    return lesson


def _sidebar(own: dict[str, Run], view: View | InputError, wanted: list[str] | None) -> list[DeltaGenerator]:
    """`wanted` are a lesson's controls. Returns the places for the page's own controls and for the Save menu."""
    alone = presenting() and wanted is not None and isinstance(view, View)
    with st.sidebar:
        for_page, shared = st.container(key="for-page"), st.container(key="shared")
        places = dict.fromkeys([*([] if alone else _FIRST_SHOWN), *(wanted or [])], shared.container(key="first"))
        controls.problem_controls(own, places)
        if isinstance(view, View):
            typed = any(key.startswith(link.BY_HAND) for key in link.choices())  # a slip in one must be seen
            more = None if presenting() else shared.expander("More settings", typed, key="more", on_change="rerun")
            controls.shared_controls(
                view.records, dict.fromkeys(SHARED, more) | places if more and more.open else places
            )
        with st.container(horizontal=True, gap="small", key="actions"):
            label, about = "Unpin" if pinned() else "Pin", "Keep these bounds on the charts while you move on."
            st.button(label, key="pin", help=about, on_click=_toggle_pin)
            st.button("Reset", key="reset", on_click=_reset)
            tools = st.container(key="tools", width="content")
        controls.draw("presenter", SWITCHES["presenter"], None)
    return [for_page, tools]


def _about(view: View | InputError) -> str:
    """The settings in one line, for a chart that is saved as a picture."""
    shell, facts = st.session_state["shell"], []
    if "uses_run" in shell and isinstance(view, View):
        facts.append(f"{view.setup.problem.title} ({view.name})")
        named = {"delta", "sigma", "m_d", *link.choices()}
        shown = [key for key in SHARED if key in named]
        facts += [f"{SHARED[key].label} = {link.label_of(key, SHARED[key], view.records)}" for key in shown]
    facts += [f"{name} = {label}" for name, label in shell.get("inputs", {}).items() if label]
    return ", ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts)


def _body(
    key: str,
    page: Callable[[], None],
    view: View | InputError,
    lesson: Lesson | InputError | None,
    side: DeltaGenerator,
) -> None:
    """All that follows a slider."""
    state = st.session_state
    state["shown"], state["shell"] = [], {"view": view, "sidebar": side}
    # One container for all that may or may not precede the page, so that its charts keep their place.
    with (heading := st.container()):
        if remarks := state.pop("remarks", None):  # a rerun shows them, once
            words = f"Some values could not be used as given: {'; '.join(remarks[:8])}. Defaults fill the rest."
            elements.html(f'<p class="warning" role="alert">{html_text(words)}</p>', live=False)
    try:
        with heading:
            if lesson:
                teaching.card(lesson, view)
            else:
                elements.html(f'<h1 class="page-title">{html_text(PAGES[key].title)}</h1>', False, live=False)
        page()
    except MissingError:
        training.needs_training(current_view())
    except InputError as error:
        elements.error(str(error))
    frames.current().parts["about"] = to_json(_about(view))


def _again(key: str, run: tuple[OpenRun, Run], lesson: Lesson | InputError | None) -> None:
    _body(key, lambda: exec(menu.script(key), {"__name__": "__main__"}), link.view_of(*run), lesson, st.sidebar)


def _style(key: str, lesson: Lesson | InputError | None) -> str:
    shell = st.session_state["shell"]
    style = "" if "uses_run" in shell else _NO_RUN + ("" if "inputs" in shell else _NO_CONTROLS)
    if presenting():
        style += _PRESENTING
    if isinstance(lesson, Lesson) and lesson.page == key:
        if not link.is_on("revealed"):
            style += _UNREVEALED
        if presenting():
            style += "".join(f".st-key-{name} {{ display: none }}" for name in ON_PAGES if name not in lesson.controls)
    return style or "html {}"


@contextlib.contextmanager
def _taking_turns() -> Iterator[None]:
    """Guests' reruns go one at a time, since interleaved they cost more and all finish late. None waits for ever."""
    has_turn = not rights.is_owner() and _turn.acquire(timeout=_LONGEST_WAIT_SECONDS)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


@rights.visit()
@_taking_turns()
def run_app() -> None:
    st.set_page_config(page_icon="📐", layout="wide")
    state, visitor, frame = st.session_state, frames.visitor(), frames.start()
    key, pages = navigate()
    if host := rights.unlisted_host():
        st.error(
            f"This server is set to answer only at its own machine. To serve {escaping.markdown(host)}, "
            "restart it with that name in the environment variable `STREAMLIT_SERVER_ALLOWED_HOSTS`."
        )
        return
    lesson, own = _settle_choices(key, pages), own_runs()
    view: View | InputError
    try:
        run = link.chosen_run(own, link.choices())
        view, state["run_name"] = link.view_of(*run), run[1].id
    except InputError as error:
        view = error
    st.html(f"<style>{_STYLE}</style>")
    st.html(menu.bar(key, pages))
    sync = st.container(key="hidden")
    for_page, tools = _sidebar(own, view, lesson.controls if isinstance(lesson, Lesson) else None)
    _body(key, pages[key].run if key in pages else menu.closed_page, view, lesson, for_page)
    if isinstance(view, View):
        with tools:
            shell, taught = state["shell"], lesson if isinstance(lesson, Lesson) else None
            saving.save_menu(PAGES[key].title, shell.get("certified") or view, "uses_run" in shell, taught)
        if PAGES[key].group != menu.OWNERS_GROUP:  # those pages store what they are given, so they always rerun
            visitor.page = frames.ShownPage(partial(_again, key, run, lesson), link.choices(), frame)
    st.html(f"<style>{_style(key, lesson)}</style>")
    with sync:
        elements.sync(visitor, frame)
    if state.pop("scroll_to_top", False):
        st.html(_TO_TOP, unsafe_allow_javascript=True)
