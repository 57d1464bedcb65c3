"""Drawing controls, and setting them from a link or a lesson."""

import contextlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitAPIException

from pacviz.certificate.records import Records
from pacviz.common import escaping
from pacviz.common.errors import InputError, shorten
from pacviz.problems.reader import BENCHMARKS
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.ui.catalogue import ON_PAGES, PRESENTER, PRESET, SHARED, Control
from pacviz.ui.view import View, benchmark, open_run, own_runs, workspace

FIRST_SHOWN = ("problem", "preset", "delta", "sigma", "m_d", "threshold_factor")
_FOR_GRADIENTS = ("threshold_factor", "threshold_rule")
BY_HAND = "L_"


def draw(key: str, control: Control, run: Records | None, *, disabled: bool = False, bare: bool = False) -> Any:
    """Draw a control that the link follows, and return its value."""
    options, default = control.options_for(run), control.default_label(run)
    if st.session_state.get(key, default) not in options:
        st.session_state[key] = default
    labels = list(options)
    common: dict[str, Any] = {"key": key, "help": control.help or None, "bind": "query-params", "disabled": disabled}
    common["label_visibility"] = "collapsed" if bare else "visible"
    chosen: Any
    if control.kind == "switch":
        chosen = st.toggle(control.label, **common)
    elif control.kind == "slider" and len(labels) > 1:
        chosen = st.select_slider(control.label, labels, default, **common)
    elif control.kind == "buttons":
        chosen = st.segmented_control(control.label, labels, default=default, required=True, **common)
    else:
        chosen = st.selectbox(control.label, labels, labels.index(default), **common)
    if key in ON_PAGES:
        st.session_state["shell"].setdefault("inputs", {})[control.label] = chosen  # for the handout
    return options.get(chosen, options[default])


def page_control(key: str, run: Records | None = None, *, bare: bool = False) -> Any:
    return draw(key, ON_PAGES[key], run, bare=bare)


def _problem_control(own: dict[str, Run]) -> Control:
    options = {name.title(): name for name in BENCHMARKS} | {label: run.id for label, run in own.items()}
    return Control("menu", "Problem", options, "wave", "A benchmark, a trained example, or one of your runs.")


def _chosen(own: dict[str, Run]) -> OpenRun:
    label = st.session_state.get("problem", "Wave")
    if label in own:
        return open_run(own[label])
    preset = PRESET.options_for(None).get(st.session_state.get("preset", ""), "fast")
    return benchmark(label.lower() if label.lower() in BENCHMARKS else "wave", preset)


def _as_link(settings: Settings) -> dict[str, object]:
    values = {key: value for key in SHARED if (value := getattr(settings, key)) != getattr(Settings(), key)}
    if settings.thresholds:
        values |= {"threshold_rule": "hand"} | {BY_HAND + loss: at for loss, at in settings.thresholds.items()}
    return values


def can_show(opened: OpenRun, settings: Settings) -> bool:
    """Whether the controls can take these very values. The terminal allows others."""
    on_steps = all(
        value in SHARED[key].options_for(opened.records).values()
        for key, value in _as_link(settings).items()
        if key in SHARED
    )
    return on_steps and not (settings.thresholds and settings.threshold_rule != "gap")


def _naming(run: Run) -> dict[str, object]:
    if not workspace().library.is_bundled(run):
        return {"problem": f"{run.name} #{run.id}"}
    if run.experiment.source is not None:
        return {"problem": run.title}
    return {"problem": run.experiment.problem.title(), "preset": run.experiment.preset.title()}


def link_to(run: Run, settings: Settings) -> str:
    """The Overview of that run, relative to any page. In the controls' labels, so opening it rewrites nothing."""
    link = {key: label for key, label in _naming(run).items() if label != PRESET.default_label(None)}
    records = open_run(run).records
    for key, value in _as_link(settings).items():
        found = SHARED[key].match(records, str(value)) if key in SHARED else None
        if not found or found[1]:
            link[key] = value
        elif found[0] != SHARED[key].default_label(records):
            link[key] = found[0]
    return f"./?{urlencode(link)}"


def choose_run(run: Run, page: str = "") -> None:
    """Make every page show this run, so that the link and a reload lead back to it."""
    st.session_state["switch_to"] = _naming(run)
    if page:
        st.switch_page(st.session_state["pages"][page])
    st.rerun()


def _defaults(run: Records) -> dict[str, Any]:
    return {key: control.default_label(run) for key, control in SHARED.items()}


def write_to_link(key: str, label: object) -> None:
    """A control that is yet to be drawn keeps only an exact label in the link. One that is drawn writes its own."""
    with contextlib.suppress(StreamlitAPIException):
        st.query_params[key] = str(label).lower() if isinstance(label, bool) else str(label)


def _set(key: str, control: Control, run: Records | None, text: str) -> list[str]:
    found = control.match(run, text.rpartition("#")[2] if key == "problem" else text)
    if key == "problem" and not found:  # a run's name alone
        found = next(((label, False) for label in control.options_for(None) if label.rpartition(" #")[0] == text), None)
    if not found:
        return [f"{key} = {shorten(text, 30)} was dropped"]
    st.session_state[key] = found[0]
    write_to_link(key, found[0])
    return [f"{key} = {shorten(text, 30)} was moved to {found[0]}"] if found[1] else []


def apply(values: Mapping[str, object], *, reset: bool) -> list[str]:
    """Set controls from text, and say what could not be used. With `reset`, the other shared ones get defaults."""
    left, remarks = {key: str(value) for key, value in values.items()}, []
    own = own_runs()
    for key, control in {"problem": _problem_control(own), "preset": PRESET, "presenter": PRESENTER}.items():
        if key in left:
            remarks += _set(key, control, None, left.pop(key))
    try:
        run = _chosen(own).records
    except InputError as error:
        remarks.append(f"the run was dropped ({error})")
        st.session_state["problem"] = "Wave"
        run = _chosen(own).records
    st.session_state["defaults"] = _defaults(run)
    if reset:
        st.session_state.update(_defaults(run))
    for key, text in left.items():
        if found := SHARED.get(key) or ON_PAGES.get(key):
            remarks += _set(key, found, run, text)
        elif key.startswith(BY_HAND) and key.removeprefix(BY_HAND) in run.setup.losses:
            st.session_state[key] = text
        else:
            remarks.append(f"{shorten(key, 30)} is not a control, and was dropped")
    return remarks


def reset() -> None:
    apply({}, reset=True)


def _thresholds_by_hand(run: Records) -> dict[str, float]:
    thresholds: dict[str, float] = {}
    for loss in (loss for loss in run.setup.losses if loss not in run.setup.problem.at_points):
        typed = st.text_input(
            f"L of {escaping.markdown(loss)}", key=BY_HAND + loss, placeholder="automatic", bind="query-params"
        )
        try:
            thresholds |= Settings.checked({"thresholds": {loss: typed}}).thresholds if typed.strip() else {}
        except InputError as error:
            st.error(escaping.markdown(f"{error} The automatic one is used."))
    return thresholds


def at_rest(key: str, default: object) -> bool:
    """Whether a control can be left out. Any other must be drawn, if only out of sight, or the link would lose it."""
    return st.session_state.get(key, default) == default and key not in st.query_params


def shared_controls(places: Mapping[str, DeltaGenerator], hidden: DeltaGenerator) -> View:
    """`places` says where those in sight go."""
    own, chosen_id = own_runs(), st.session_state.get("problem", "").partition(" #")[2].rpartition(" #")[2]
    for label in (label for label, run in own.items() if run.id == chosen_id and label != st.session_state["problem"]):
        st.session_state["problem"] = label  # it has been renamed
    with places.get("problem", hidden):
        draw("problem", _problem_control(own), None)
    with places.get("preset", hidden) if st.session_state["problem"].lower() in BENCHMARKS else hidden:
        draw("preset", PRESET, None, bare=True)
    try:
        opened = _chosen(own)
    except InputError as error:
        st.session_state["switch_to"], st.session_state["remarks"] = {"problem": "wave"}, [str(error)]
        st.rerun()
    run, stored = opened.records, own.get(st.session_state["problem"], opened.run)
    state, defaults = st.session_state, _defaults(run)
    # A control that was left at one run's default moves to the next run's.
    for key, old in state.get("defaults", {}).items():
        if old != defaults[key] and state.get(key) == old:
            state[key] = defaults[key]
    state.update(defaults=defaults, run_name=stored.id)
    values = {}
    for key, control in SHARED.items():
        idle = key in _FOR_GRADIENTS and run.setup.problem.with_jumps
        if (idle or key not in places) and at_rest(key, defaults[key]):
            state[key], values[key] = defaults[key], control.options_for(run)[defaults[key]]
            continue
        with places.get(key, hidden):
            values[key] = draw(key, control, run)
            if values[key] == "hand":
                values |= {key: "gap", "thresholds": _thresholds_by_hand(run)}
    if state["sigma"] == defaults["sigma"]:
        values["sigma"] = None  # which is still right once training has found the default
    return View(opened, stored.name, Settings.checked({**values, "optimised": stored.settings.optimised}))
