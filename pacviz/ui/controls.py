"""Drawing the controls of the catalogue. Each shows the visitor's choice, and changes it."""

import html
import json
from functools import lru_cache
from typing import Any

import streamlit as st

from pacviz.certificate.records import Records
from pacviz.report.tables import html_text
from pacviz.runs.runfile import Run
from pacviz.ui import frames, link
from pacviz.ui.catalogue import ON_PAGES, Control

_ROOM_FOR_BUTTONS = 30  # In characters.
_BUTTON_PADDING = 3


@lru_cache(maxsize=256)
def _slider(key: str, label: str, about: str, labels: tuple[str, ...], default: str) -> str:
    """The markup that sliders.js works. It holds no position, so a rerun leaves alone a thumb that is being dragged."""
    name = html.escape(label)
    steps = html.escape(json.dumps(labels))
    tip = f'<span class="tip" tabindex="0" role="note" aria-label="{html.escape(about)}">?</span>' if about else ""
    return (
        f'<div class="slider st-key-{key}" data-key="{key}" data-steps="{steps}" data-default="{html.escape(default)}">'
        f'<label for="slider-{key}">{html_text(label)}</label>{tip}<output aria-live="off"></output>'
        f'<button type="button" class="sweep" aria-label="Play {name}" title="Sweep this control"></button>'
        f'<input type="range" role="slider" id="slider-{key}" min="0" max="{len(labels) - 1}" aria-label="{name}">'
        "</div>"
    )


def bound_to_choice(key: str, label: object, default: object) -> dict[str, Any]:
    """Sets a Streamlit widget to `label`, and returns the arguments that make it change the visitor's choice.

    The widget must also be given `label` as its own default, which is all that a browser sees if the widget loads late.
    At `default`, the choice is left out of the link.
    """

    def changed() -> None:
        chosen = st.session_state[key]
        link.change({key: None if chosen == default else link.as_text(chosen)})

    if key not in st.session_state or st.session_state[key] != label:  # Setting it overrides a click on its way.
        st.session_state[key] = label
    return {"key": key, "on_change": changed}


def _widget(key: str, control: Control, records: Records | None, label: Any, hide_label: bool) -> None:
    labels = list(control.options_for(records))
    common = bound_to_choice(key, label, control.default_label(records))
    common |= {"help": control.help or None, "label_visibility": "collapsed" if hide_label else "visible"}
    names_fit = sum(len(str(each)) + _BUTTON_PADDING for each in labels) <= _ROOM_FOR_BUTTONS
    if control.kind == "switch":
        st.toggle(control.label, label, **common)
    elif control.kind == "buttons" or (control.kind == "names" and names_fit):
        st.segmented_control(control.label, labels, default=label, required=True, **common)
    else:
        st.selectbox(control.label, labels, labels.index(label), **common)


def draw(key: str, control: Control, records: Records | None, *, hide_label: bool = False) -> Any:
    """Draws a control that the link follows under `key`, and returns its value. Its options may depend on `records`."""
    frame = frames.current()
    options = control.options_for(records)
    label = link.label_of(key, control, records)
    if control.kind in ("names", "slider") and len(options) == 1:
        return options[label]
    if frame.is_replay:
        frame.layout.append((key, control.label, list(options)))
    elif control.kind == "slider":
        frame.sliders[key] = label
        st.html(_slider(key, control.label, control.help, tuple(options), control.default_label(records)))
    else:
        _widget(key, control, records, label, hide_label)
    if key in ON_PAGES:
        frame.page_inputs[control.label] = link.as_text(label)
    return options[label]


def page_control(key: str, records: Records | None = None, *, hide_label: bool = False) -> Any:
    return draw(key, ON_PAGES[key], records, hide_label=hide_label)


def choose_run(run: Run, page: str = "") -> None:
    """Makes every page show this run, and ends the script to open `page`, or the current page again."""
    link.change({"preset": None, **link.choices_for(run)})
    if page:
        st.switch_page(st.session_state["pages"][page], query_params=link.choices())
    link.write()
    st.rerun()
