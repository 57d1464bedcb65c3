"""Drawing controls. Each shows the visitor's choice, and changes it."""

import html
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pacviz.bounds.gradient import POOLED
from pacviz.certificate.records import Records
from pacviz.common import escaping
from pacviz.common.errors import InputError
from pacviz.problems.reader import BENCHMARKS
from pacviz.report.tables import html_text
from pacviz.runs.runfile import Run
from pacviz.ui import frames, link
from pacviz.ui.catalogue import FIRST_PROBLEM, ON_PAGES, PRESET, SHARED, Control
from pacviz.ui.link import can_show, link_to

__all__ = ["can_show", "choose_run", "draw", "link_to", "page_control", "problem_controls", "shared_controls"]

_FOR_GRADIENTS = ("threshold_factor", "threshold_rule")
_DESCRIBED = {"Growth": "Growth, at an unknown rate", "Drift": "Drift, with two unknowns"}


@lru_cache(maxsize=256)
def _slider(key: str, label: str, about: str, labels: tuple[str, ...], default: str) -> str:
    """sliders.js brings it to life. It holds no position, so that a rerun leaves a thumb that is being dragged."""
    name, steps = html.escape(label), html.escape(json.dumps(labels))
    tip = f'<span class="tip" tabindex="0" role="note" aria-label="{html.escape(about)}">?</span>' if about else ""
    return (
        f'<div class="slider st-key-{key}" data-key="{key}" data-steps="{steps}" data-default="{html.escape(default)}">'
        f'<label for="slider-{key}">{html_text(label)}</label>{tip}<output aria-live="off"></output>'
        f'<button type="button" class="sweep" aria-label="Play {name}" title="Sweep this control"></button>'
        f'<input type="range" role="slider" id="slider-{key}" min="0" max="{len(labels) - 1}" aria-label="{name}">'
        "</div>"
    )


def _show(key: str, value: object) -> None:
    """Only where it differs, since setting a widget overrides a click that is on its way.

    The value must also be the widget's default, which is all that a browser sees if the widget loads a rerun late.
    """
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value


def _changed(key: str, default: object) -> None:
    label = st.session_state[key]
    link.change({key: None if label == default else link.as_text(label)})


def draw(key: str, control: Control, run: Records | None, *, bare: bool = False) -> Any:
    """Draw a control that the link follows, and return its value."""
    options, default, frame = control.options_for(run), control.default_label(run), frames.current()
    label, labels = link.label_of(key, control, run), list(options)
    if frame.is_replay:
        frame.layout.append((key, control.label, labels))
    elif control.kind == "slider" and len(labels) > 1:
        frame.sliders[key] = label
        st.html(_slider(key, control.label, control.help, tuple(labels), default))
    else:
        _show(key, label)
        common: dict[str, Any] = {"key": key, "help": control.help or None, "on_change": _changed}
        common |= {"args": (key, default), "label_visibility": "collapsed" if bare else "visible"}
        if control.kind == "switch":
            st.toggle(control.label, label, **common)
        elif control.kind == "buttons":
            st.segmented_control(control.label, labels, default=label, required=True, **common)
        else:
            st.selectbox(control.label, labels, labels.index(label), **common)
    if key in ON_PAGES:
        st.session_state["shell"].setdefault("inputs", {})[control.label] = label  # for the handout
    return options[label]


def page_control(key: str, run: Records | None = None, *, bare: bool = False) -> Any:
    return draw(key, ON_PAGES[key], run, bare=bare)


def choose_run(run: Run, page: str = "") -> None:
    """Make every page show this run, so that the link and a reload lead back to it."""
    link.change({"preset": None, **link.naming(run)})
    if page:
        st.switch_page(st.session_state["pages"][page], query_params=link.choices())
    link.write()
    st.rerun()


def choose_first_problem() -> None:
    link.change({"problem": FIRST_PROBLEM.title()})


def _choose_papers() -> None:
    if name := st.session_state["papers"]:
        link.change({"problem": name})


def problem_controls(own: dict[str, Run], places: Mapping[str, DeltaGenerator]) -> None:
    control, label = link.problem_control(own), link.problem_label(own, link.choices())
    if place := places.get("problem"):
        _show("problem", label)
        look: dict[str, Any] = {"help": control.help, "placeholder": "Choose a problem"}
        look["format_func"] = lambda option: _DESCRIBED.get(option, option)
        options = list(control.options_for(None))
        look["index"] = options.index(label) if label else None
        place.selectbox(control.label, options, key="problem", on_change=_changed, args=("problem", None), **look)
    if label and label.lower() in BENCHMARKS and (place := places.get("preset")):
        with place:
            draw("preset", PRESET, None, bare=True)
    elif label in _DESCRIBED and (place := places.get("preset")):
        names = [name.title() for name in BENCHMARKS]
        place.pills("Or one of the paper's", names, key="papers", on_change=_choose_papers)


def _thresholds_by_hand(run: Records) -> None:
    for loss in link.losses_with_thresholds(run):
        key, label = link.BY_HAND + loss, f"L of {escaping.markdown(loss)}"
        _show(key, link.choices().get(key, ""))
        st.text_input(
            label, st.session_state[key], key=key, placeholder="automatic", on_change=_changed, args=(key, "")
        )
        try:
            link.typed_threshold(loss)
        except InputError as error:
            st.error(escaping.markdown(f"{error} The automatic one is used."))


def _is_idle(key: str, run: Records) -> bool:
    """Whether this run lacks the bounds that the control moves."""
    if key == "physics_share":
        return bool(POOLED.why_not(run.setup))
    return key in _FOR_GRADIENTS and bool(run.setup.problem.with_jumps)


def shared_controls(run: Records, places: Mapping[str, DeltaGenerator]) -> None:
    """`places` says where those in sight go."""
    for key, control in SHARED.items():
        if key in places and (key in link.choices() or not _is_idle(key, run)):
            with places[key]:
                if draw(key, control, run) == "hand":
                    _thresholds_by_hand(run)
