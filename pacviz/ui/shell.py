"""One rerun of the app: settle the visitor's choices, then draw the menu, the sidebar, the lesson and the page."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st
from pydantic_core import to_json
from streamlit.delta_generator import DeltaGenerator

from pacviz.common import escaping
from pacviz.common.errors import InputError, MissingError, shorten
from pacviz.report.lessons import Lesson, lesson_files
from pacviz.report.tables import html_text
from pacviz.runs.runfile import Run
from pacviz.ui import (
    draft,
    elements,
    frames,
    link,
    menu,
    page,
    rights,
    saving,
    sidebar,
    streamlit_adapter,
    styling,
    teaching,
    training,
)
from pacviz.ui.catalogue import FIRST_PROBLEM, SHARED
from pacviz.ui.menu import PAGES
from pacviz.ui.view import View, own_runs

_MOST_REMARKS = 8
_LONGEST_WAIT_SECONDS = 5
_turn = threading.Lock()


def _leave_missing_run() -> None:
    """The pages that make new runs must work once the chosen one is deleted. The others show none in its place."""
    if link.problem_label(own_runs(), link.choices()) is None:
        name = shorten(link.choices()["problem"], 60)
        st.session_state["notice"] = (
            f"The run {name} is no longer here, so {FIRST_PROBLEM.title()} is now the open run."
        )
        link.change({"problem": FIRST_PROBLEM.title()})


def _settle_choices(key: str, pages: menu.Pages) -> Lesson | InputError | None:
    """Takes the choices from the address, the sliders' moves and a lesson that starts, and writes them to the link.

    Returns the lesson in progress. What could not be used is kept in the session's "remarks".
    """
    remarks = st.session_state.setdefault("remarks", [])
    if "choices" not in st.session_state:
        given = link.from_address()
        starts_a_lesson = "problem" not in given and given.get("lesson") in lesson_files()  # Its run checks the values.
        chosen, unusable = (given, []) if starts_a_lesson else link.read(given)
        link.replace(chosen)
        remarks += unusable
    elif streamlit_adapter.is_history_navigation():
        link.replace(link.from_address())
    link.take_moves()

    lesson = teaching.current()
    if not lesson:
        name = link.choices().get("lesson", "none")
        if name != "none":
            remarks.append(f"the lesson {shorten(name, 30)} was dropped")
        teaching.leave()
    elif isinstance(lesson, Lesson) and teaching.is_starting():
        remarks += teaching.start(lesson)
        if lesson.page != key and lesson.page in pages:
            st.switch_page(pages[lesson.page], query_params=link.choices())
    if PAGES[key].group == menu.OWNERS_GROUP and key in pages:
        _leave_missing_run()
    is_broken_at_its_start = lesson and teaching.is_starting()  # It must still start once it is mended.
    if not is_broken_at_its_start:
        link.name_problem()
    link.write()
    return lesson


def _settings_in_a_line() -> str:
    """What a chart that is saved as a picture says of its settings."""
    view = page.state()["view"]
    facts = []
    if page.state()["uses_run"] and isinstance(view, View):
        facts.append(f"{view.setup.problem.title} ({view.name})")
        facts += filter(None, [page.as_shown(view).sample])
        chosen = link.choices()
        for key, control in SHARED.items():
            if key in ("delta", "sigma", "m_d") or key in chosen:
                facts.append(f"{control.label} = {link.label_of(key, control, view.records, chosen)}")
    facts += [f"{name} = {label}" for name, label in frames.current().page_inputs.items()]
    return ", ".join(fact.replace(" ", "\N{NO-BREAK SPACE}") for fact in facts)


def _show_remarks() -> None:
    """They are shown once, by a rerun, and stay while sliders move."""
    if notice := st.session_state.pop("notice", None):
        elements.html(f'<p class="note" role="status">{html_text(notice)}</p>', in_handout=False, live=False)
    remarks = st.session_state.pop("remarks", None)
    if remarks:
        listed = "; ".join(remarks[:_MOST_REMARKS])
        sentence = f"Some values could not be used as given: {listed}. Defaults fill the rest."
        elements.html(f'<p class="warning" role="alert">{html_text(sentence)}</p>', live=False)


def _draw_page(
    key: str,
    script: Callable[[], None],
    view: View | InputError,
    lesson: Lesson | InputError | None,
    page_controls: DeltaGenerator,
) -> None:
    """Draws all that follows a slider. Reruns and replays both come here."""
    page.start(view, page_controls)
    try:
        top = frames.container()  # One for all that may precede the page, so that its charts keep their place.
        with top:
            _show_remarks()
            if lesson:
                teaching.card(lesson, view)
            else:
                title = f'<h1 class="page-title">{html_text(PAGES[key].title)}</h1>'
                elements.html(title, in_handout=False, live=False)
        script()
        if page.state()["uses_run"] and isinstance(view, View):
            with top:  # A handout has its own words for this.
                notice = page.as_shown(view).notice
                elements.html(notice and f'<p class="text"><b>{html_text(notice)}</b></p>', in_handout=False)
    except MissingError:
        training.needs_training(page.current_view())
    except InputError as error:
        elements.error(str(error))
    frames.current().parts["about"] = to_json(_settings_in_a_line())


def _replay_page(key: str, run: link.ChosenRun, lesson: Lesson | InputError | None) -> None:
    _draw_page(key, partial(menu.run_script, key), link.view_of(run), lesson, st.sidebar)


def _open_view(own: dict[str, Run]) -> tuple[link.ChosenRun | None, View | InputError]:
    try:
        run = link.chosen_run(own, link.choices())
        return run, link.view_of(run)
    except InputError as error:
        return None, error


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
    """The script that Streamlit runs for every rerun of every visitor."""
    st.set_page_config(page_icon="📐", layout="wide")
    visitor = frames.visitor()
    frame = frames.start()
    key, pages = menu.navigate()
    if host := rights.unlisted_host():
        st.error(
            f"This server is set to answer only at its own machine. To serve {escaping.markdown(host)}, "
            "restart it with that name in the environment variable `STREAMLIT_SERVER_ALLOWED_HOSTS`."
        )
        return

    lesson = _settle_choices(key, pages)
    sound_lesson = lesson if isinstance(lesson, Lesson) else None
    own = own_runs()
    run, view = _open_view(own)
    if lesson and isinstance(view, View):
        draft.pass_over(view)
    st.session_state["pinned"] = link.pinned_view(own, link.choices().get(link.PIN, ""))
    st.html(styling.common())
    st.html(menu.bar(key, pages))
    sync_place = st.container(key="hidden")
    places = sidebar.draw(own, view, sound_lesson)
    _draw_page(key, pages[key].run if key in pages else menu.closed_page, view, lesson, places.page_controls)

    if run and isinstance(view, View):
        with places.save_menu:
            saving.save_menu(PAGES[key].title, view, sound_lesson)
        if PAGES[key].group != menu.OWNERS_GROUP:  # Those pages store what they are given, so they always rerun.
            visitor.page = frames.ShownPage(partial(_replay_page, key, run, lesson), link.choices(), frame)
    st.html(styling.for_page(sound_lesson if sound_lesson and sound_lesson.page == key else None))
    with sync_place:
        elements.sync(visitor, frame)
