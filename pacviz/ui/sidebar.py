"""The sidebar: the shared controls, Pin and Reset, and places for a page's own controls and the Save menu."""

import contextlib
from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.bounds.gradient import POOLED, SOBOLEV
from pacviz.certificate.choices import bounds_on_offer
from pacviz.certificate.records import Records
from pacviz.common import escaping
from pacviz.common.errors import InputError, MissingError
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.lessons import Lesson
from pacviz.runs.runfile import Run
from pacviz.ui import controls, link, page, teaching
from pacviz.ui.catalogue import PRESET, SHARED, SWITCHES
from pacviz.ui.view import View, own_runs

_MAIN_CONTROLS = ("problem", "preset", "delta", "sigma", "m_d", "threshold_factor")
# These say what is looked at.
_KEPT_BY_RESET = ("problem", "preset", "presenter", "view", "topic", "example", "lesson", link.PIN)
_MENU_LABELS = {"Growth": "Growth, at an unknown rate", "Drift": "Drift, with two unknowns"}


class Places(NamedTuple):
    page_controls: DeltaGenerator
    save_menu: DeltaGenerator


def _reset() -> None:
    if isinstance(teaching.current(), Lesson):
        teaching.go_to(link.choices()["lesson"], keep=tuple(SWITCHES))
    else:
        link.take_moves()
        link.change({key: None for key in link.choices() if key not in _KEPT_BY_RESET})


def _toggle_pin() -> None:
    if st.session_state.pop("pinned", None):
        link.change({link.PIN: None})
        return
    link.take_moves()
    with contextlib.suppress(MissingError, InputError):  # Then there is nothing to pin.
        view = page.as_shown(link.view_of(link.chosen_run(own_runs(), link.choices())))
        if view.certificate:
            link.pin(view)


def _problem_menu(own: dict[str, Run], label: str | None) -> None:
    control = link.problem_control(own)
    options = list(control.options_for(None))
    st.selectbox(
        control.label,
        options,
        index=options.index(label) if label else None,
        format_func=lambda option: _MENU_LABELS.get(option, option),
        help=control.help,
        placeholder="Choose a problem",
        **controls.bound_to_choice("problem", label, default=None),
    )


def _threshold_boxes(records: Records) -> None:
    for loss in link.losses_with_thresholds(records):
        key = link.THRESHOLD_PREFIX + loss
        typed = link.choices().get(key, "")
        label = f"L of {escaping.markdown(loss)}"
        st.text_input(label, typed, placeholder="automatic", **controls.bound_to_choice(key, typed, default=""))
        try:
            link.typed_threshold(loss)
        except InputError as error:
            st.error(escaping.markdown(f"{error} The automatic one is used."))


def _moves_a_bound(key: str, records: Records) -> bool:
    if key == "constants":
        return not records.setup.must_borrow
    needs = {"physics_share": POOLED, "threshold_factor": SOBOLEV, "threshold_rule": SOBOLEV}
    return key not in needs or needs[key].name in bounds_on_offer(records.setup)


def _shared_controls(records: Records, in_sight: list[str], main: DeltaGenerator, below: DeltaGenerator) -> None:
    """Draws the controls named in `in_sight` in `main`, and the others in a fold in `below`."""
    fold = None
    if not page.presenting():
        has_typed = any(key.startswith(link.THRESHOLD_PREFIX) for key in link.choices())  # A mistake must be seen.
        fold = below.expander("More settings", expanded=has_typed, key="more", on_change="rerun")
    for key, control in SHARED.items():
        if key not in link.choices() and not _moves_a_bound(key, records):
            continue
        if key in in_sight:
            place = main
        elif fold and fold.open:
            place = fold
        else:
            continue
        with place:
            if controls.draw(key, control, records) == "hand":
                _threshold_boxes(records)


def hide_sliders() -> None:
    """For a page that is showing something other than the chosen run, whose settings would move nothing on it."""
    hidden = ".st-key-first > :has(.slider), .st-key-more, .st-key-pin, .st-key-reset"
    st.html(f"<style>{hidden} {{ display: none }}</style>")


def draw(own: dict[str, Run], view: View | InputError, lesson: Lesson | None) -> Places:
    """Draws the sidebar. A lesson brings its controls into sight, and in the presenter view hides the others."""
    in_sight = list(lesson.controls) if lesson else []
    if not (lesson and page.presenting() and isinstance(view, View)):
        in_sight += _MAIN_CONTROLS
    label = link.problem_label(own, link.choices())
    with st.sidebar:
        page_controls = st.container(key="for-page")
        shared = st.container(key="shared")
        main = shared.container(key="first")
        with main:
            if "problem" in in_sight:
                _problem_menu(own, label)
            if label and label.lower() in BENCHMARKS and "preset" in in_sight:
                controls.draw("preset", PRESET, None, hide_label=True)
        if isinstance(view, View):
            _shared_controls(view.records, in_sight, main, shared)
        with st.container(horizontal=True, gap="small", key="actions"):
            about = "Keep these bounds on the charts while you move on."
            st.button("Unpin" if page.pinned() else "Pin", key="pin", help=about, on_click=_toggle_pin)
            st.button("Reset", key="reset", on_click=_reset)
            save_menu = st.container(key="tools", width="content")
        controls.draw("presenter", SWITCHES["presenter"], None)
    return Places(page_controls, save_menu)
