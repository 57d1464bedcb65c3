"""The visitor's choices. They are the whole state of the controls, and the link spells them out.

The problem is always named. A control at its default is left out, so it follows the run. A choice that one run cannot
take is kept for the next.
"""

import contextlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from pacviz.certificate.records import Records
from pacviz.common.errors import InputError, shorten
from pacviz.problems.reader import BENCHMARKS, BUILT_IN
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.ui import frames
from pacviz.ui.catalogue import FIRST_PROBLEM, ON_PAGES, PRESET, SHARED, SWITCHES, UNNAMED_PROBLEM, Control
from pacviz.ui.frames import Choices, Moves
from pacviz.ui.view import View, benchmark, open_run, own_runs, workspace

BY_HAND = "L_"
_CONTROLS = SHARED | ON_PAGES | SWITCHES | {"preset": PRESET}


def choices() -> Choices:
    return st.session_state.setdefault("choices", {})


def change(moves: Moves) -> None:
    """Sliders that have moved since the last rerun come first."""
    st.session_state["choices"] = frames.moved(choices(), frames.visitor().take_moves() | moves)


def replace(new: Choices) -> None:
    frames.visitor().take_moves()
    st.session_state["choices"] = new


def from_address() -> Choices:
    given = st.query_params.to_dict()
    chooses = any(key in (*_CONTROLS, "problem", "lesson") or key.startswith(BY_HAND) for key in given)
    return given if chooses else {"problem": FIRST_PROBLEM.title()} | given


def name_problem() -> None:
    st.session_state["choices"] = {"problem": UNNAMED_PROBLEM.title()} | choices()


def write() -> None:
    st.query_params.from_dict(choices())


def as_text(label: object) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)


def label_of(key: str, control: Control, run: Records | None) -> Any:
    text = choices().get(key)
    found = None if text is None else control.match(run, text)
    return found[0] if found else control.default_label(run)


def value_of(key: str, control: Control, run: Records | None = None) -> Any:
    return control.options_for(run)[label_of(key, control, run)]


def is_on(switch: str) -> bool:
    return value_of(switch, SWITCHES[switch])


def problem_control(own: dict[str, Run]) -> Control:
    options = {name.title(): name for name in BUILT_IN} | {label: run.id for label, run in own.items()}
    return Control("menu", "Problem", options, FIRST_PROBLEM, "A benchmark, a trained example, or one of your runs.")


def problem_label(own: dict[str, Run], chosen: Mapping[str, str]) -> str | None:
    """A link may give a run's label, id or name. The id outlasts a renaming."""
    control, text = problem_control(own), chosen.get("problem", UNNAMED_PROBLEM)
    if found := control.match(None, text) or control.match(None, text.rpartition("#")[2]):
        return found[0]
    return next((label for label in own if label.rpartition(" #")[0] == text), None)


def chosen_run(own: dict[str, Run], chosen: Mapping[str, str]) -> tuple[OpenRun, Run]:
    """The run, opened and as it is stored now. A missing one is an error: no other run's bound stands in for it."""
    label = problem_label(own, chosen)
    if label is None:
        name = shorten(chosen["problem"], 60)
        raise InputError(f"The run {name} is not here. It was deleted, or it is someone else's. Choose a problem.")
    if label in own:
        return open_run(own[label]), own[label]
    preset = PRESET.match(None, chosen.get("preset", "")) if label.lower() in BENCHMARKS else None
    opened = benchmark(label.lower(), PRESET.options_for(None)[preset[0]] if preset else PRESET.default)
    return opened, opened.run


def read(values: Mapping[str, object]) -> tuple[Choices, list[str]]:
    """Choices from a link or a lesson, in the controls' own labels, and what could not be used."""
    given, own = {key: as_text(value) for key, value in values.items()}, own_runs()
    try:
        run: Records | None = chosen_run(own, given)[0].records
    except InputError:  # the page says so, and the values wait for another run
        run = None
    chosen, remarks = {}, []
    for key, text in given.items():
        control = _CONTROLS.get(key)
        by_hand = key.startswith(BY_HAND) and (not run or key.removeprefix(BY_HAND) in run.setup.losses)
        if key == "problem":
            chosen[key] = problem_label(own, given) or text
        elif key == "lesson" or by_hand or (control and not run and key not in SWITCHES):
            chosen[key] = text
        elif not control:
            remarks.append(f"{shorten(key, 30)} is not a control, and was dropped")
        elif not (found := control.match(run, text)):
            remarks.append(f"{key} = {shorten(text, 30)} was dropped")
        else:
            if found[1]:
                remarks.append(f"{key} = {shorten(text, 30)} was moved to {found[0]}")
            if found[0] != control.default_label(run):
                chosen[key] = as_text(found[0])
    return chosen, remarks


def typed_threshold(loss: str) -> dict[str, float]:
    typed = choices().get(BY_HAND + loss, "").strip()
    return Settings.checked({"thresholds": {loss: typed}}).thresholds if typed else {}


def losses_with_thresholds(run: Records) -> list[str]:
    return [loss for loss in run.setup.losses if loss not in run.setup.problem.at_points]


def view_of(opened: OpenRun, stored: Run) -> View:
    run = opened.records
    values = {key: value_of(key, control, run) for key, control in SHARED.items()}
    if values["threshold_rule"] == "hand":
        values |= {"threshold_rule": "gap", "thresholds": {}}
        for loss in losses_with_thresholds(run):
            with contextlib.suppress(InputError):  # its box says what is wrong
                values["thresholds"] |= typed_threshold(loss)
    if values["sigma"] == SHARED["sigma"].default(run):
        values["sigma"] = None  # which is still right once training has found the default
    return View(opened, stored.name, Settings.checked({**values, "optimised": stored.settings.optimised}))


def _as_link(settings: Settings) -> dict[str, object]:
    values = {key: value for key in SHARED if (value := getattr(settings, key)) != getattr(Settings(), key)}
    values["bound"] = settings.bound  # its default depends on the run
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


def naming(run: Run) -> Choices:
    if not workspace().library.is_bundled(run):
        return {"problem": f"{run.name} #{run.id}"}
    if run.experiment.source is not None:
        return {"problem": run.title}
    preset = {} if run.experiment.preset == PRESET.default else {"preset": run.experiment.preset.title()}
    return {"problem": run.experiment.problem.title(), **preset}


def link_to(run: Run, settings: Settings) -> str:
    """The Overview of that run, relative to any page. In the controls' labels, so opening it rewrites nothing."""
    link: dict[str, object] = {**naming(run)}
    records = open_run(run).records
    for key, value in _as_link(settings).items():
        found = SHARED[key].match(records, str(value)) if key in SHARED else None
        if not found or found[1]:
            link[key] = value
        elif found[0] != SHARED[key].default_label(records):
            link[key] = found[0]
    return f"./?{urlencode(link)}"
