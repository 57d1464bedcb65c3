"""The visitor's choices. They are the whole state of the controls, and the link spells them out.

The problem is always named. A control at its default is left out, so it follows the run. A choice that one run cannot
take is kept for the next.
"""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

import streamlit as st

from pacviz.certificate.records import Records
from pacviz.common.errors import InputError, MissingError, shorten
from pacviz.problems.reader import BENCHMARKS, BUILT_IN
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.ui import frames
from pacviz.ui.catalogue import FIRST_PROBLEM, ON_PAGES, PRESET, SHARED, SWITCHES, UNNAMED_PROBLEM, Control
from pacviz.ui.frames import Choices, Moves
from pacviz.ui.view import View, benchmark, open_run, own_runs, workspace

THRESHOLD_PREFIX = "L_"  # L_p=0.5 is a threshold for the loss p, typed by hand.
PIN = "pin"  # Its value is itself a query: the run and the settings that were pinned.
_CONTROLS = SHARED | ON_PAGES | SWITCHES | {"preset": PRESET}


class ChosenRun(NamedTuple):
    opened: OpenRun  # It is shared between visitors, and may have been opened before the run was renamed.
    stored: Run  # The run as it is now.


def choices() -> Choices:
    return st.session_state.get("choices", {})


def change(moves: Moves) -> None:
    """Changes some choices, after taking in any sliders that have moved since the last rerun."""
    st.session_state["choices"] = frames.moved(choices(), frames.visitor().take_moves() | moves)


def take_moves() -> None:
    """Takes the sliders that have moved since the last rerun into the choices."""
    change({})


def replace(new: Choices) -> None:
    """Replaces all choices, and drops any moves of sliders."""
    frames.visitor().take_moves()
    st.session_state["choices"] = new


def from_address() -> Choices:
    """What the browser's address gives, unchecked. One that sets nothing means the opening problem."""
    given = st.query_params.to_dict()
    sets_a_control = any(key in (*_CONTROLS, "problem", "lesson") or key.startswith(THRESHOLD_PREFIX) for key in given)
    return given if sets_a_control else {"problem": FIRST_PROBLEM.title()} | given


def name_problem() -> None:
    """Puts the problem first among the choices, so that the link starts with it."""
    st.session_state["choices"] = {"problem": UNNAMED_PROBLEM.title()} | choices()


def write() -> None:
    st.query_params.from_dict(choices())


def as_text(label: object) -> str:
    """A label or a value as a link spells it."""
    return str(label).lower() if isinstance(label, bool) else str(label)


def label_of(key: str, control: Control, records: Records | None, chosen: Choices | None = None) -> Any:
    """The label of the option in `chosen` or the visitor's choices, or of the default if this run cannot take it."""
    text = (choices() if chosen is None else chosen).get(key)
    match = None if text is None else control.match(records, text)
    return match.label if match else control.default_label(records)


def value_of(key: str, control: Control, records: Records | None = None, chosen: Choices | None = None) -> Any:
    return control.options_for(records)[label_of(key, control, records, chosen)]


def is_on(switch: str) -> bool:
    return value_of(switch, SWITCHES[switch])


def problem_control(own: dict[str, Run]) -> Control:
    """The menu of the benchmarks and of the runs that `own_runs` gives."""
    options = {name.title(): name for name in BUILT_IN} | {label: run.id for label, run in own.items()}
    return Control("menu", "Problem", options, FIRST_PROBLEM, "A benchmark, a trained example, or one of your runs.")


def problem_label(own: dict[str, Run], chosen: Mapping[str, str]) -> str | None:
    """The menu's label for the chosen problem. A link may give a run's label, name or id."""
    control = problem_control(own)
    text = chosen.get("problem", UNNAMED_PROBLEM)
    run_id = text.rpartition("#")[2]
    match = control.match(None, text) or control.match(None, run_id)
    if match:
        return match.label
    return next((label for label in own if label.rpartition(" #")[0] == text), None)


def chosen_run(own: dict[str, Run], chosen: Mapping[str, str]) -> ChosenRun:
    """The run that those choices name. A missing one is an `InputError`: no other run's bound stands in for it."""
    label = problem_label(own, chosen)
    if label is None:
        name = shorten(chosen["problem"], 60)
        raise InputError(f"The run {name} is not here. It was deleted, or it is someone else's. Choose a problem.")
    if label in own:
        return ChosenRun(open_run(own[label]), own[label])
    problem = label.lower()
    match = PRESET.match(None, chosen.get("preset", ""))
    preset = PRESET.options_for(None)[match.label] if match and problem in BENCHMARKS else PRESET.default
    opened = benchmark(problem, preset)
    return ChosenRun(opened, opened.run)


def _is_kept_as_given(key: str, records: Records | None) -> bool:
    """With no run to check them against, the controls' values wait for another run."""
    if key.startswith(THRESHOLD_PREFIX):
        return not records or key.removeprefix(THRESHOLD_PREFIX) in records.setup.losses
    return key in ("lesson", PIN) or (not records and key in _CONTROLS and key not in SWITCHES)


def read(values: Mapping[str, object]) -> tuple[Choices, list[str]]:
    """The choices that a link's or a lesson's values mean, and a remark on each that could not be used as given."""
    given = {key: as_text(value) for key, value in values.items()}
    own = own_runs()
    records = None
    with contextlib.suppress(InputError):  # The page says that the run is missing.
        records = chosen_run(own, given).opened.records
    chosen = {}
    remarks = []
    for key, text in given.items():
        if key == "problem":
            chosen[key] = problem_label(own, given) or text
        elif key == PIN and not pinned_view(own, text):
            remarks.append("the pin was dropped, as its result is not here")
        elif _is_kept_as_given(key, records):
            chosen[key] = text
        elif key not in _CONTROLS:
            remarks.append(f"{shorten(key, 30)} is not a control, and was dropped")
        elif match := _CONTROLS[key].match(records, text):
            if match.was_moved:
                remarks.append(f"{key} = {shorten(text, 30)} was moved to {match.label}")
            if match.label != _CONTROLS[key].default_label(records):
                chosen[key] = as_text(match.label)
        else:
            remarks.append(f"{key} = {shorten(text, 30)} was dropped")
    return chosen, remarks


def typed_threshold(loss: str, chosen: Choices | None = None) -> dict[str, float]:
    """The threshold typed for that loss, by its name, or nothing. An unusable one raises `InputError`."""
    typed = (choices() if chosen is None else chosen).get(THRESHOLD_PREFIX + loss, "").strip()
    return Settings.checked({"thresholds": {loss: typed}}).thresholds if typed else {}


def losses_with_thresholds(records: Records) -> list[str]:
    """All but the conditions at one point, which have no gradient."""
    return [loss for loss in records.setup.losses if loss not in records.setup.problem.at_points]


def view_of(run: ChosenRun, chosen: Choices | None = None) -> View:
    """That run, at the settings that `chosen` or the visitor's choices mean for it."""
    records = run.opened.records
    chosen = choices() if chosen is None else chosen
    values = {key: value_of(key, control, records, chosen) for key, control in SHARED.items()}
    if values["threshold_rule"] == "hand":
        values |= {"threshold_rule": "gap", "thresholds": {}}
        for loss in losses_with_thresholds(records):
            with contextlib.suppress(InputError):  # Its box says what is wrong.
                values["thresholds"] |= typed_threshold(loss, chosen)
    if values["sigma"] == SHARED["sigma"].default(records):
        values["sigma"] = None  # This is still right once training has found the default.
    return View(run.opened, run.stored.name, Settings.checked({**values, "optimised": run.stored.settings.optimised}))


def pin(view: View) -> None:
    """Pins the view that the choices now give. It may be their certified result."""
    kept = ("problem", "preset", *SHARED)
    pinned = {key: text for key, text in choices().items() if key in kept or key.startswith(THRESHOLD_PREFIX)}
    change({PIN: urlencode(pinned | ({"fresh": "true"} if view.settings.fresh else {}))})


def pinned_view(own: dict[str, Run], query: str) -> View | None:
    """The view that a pin's query means, unless this visitor has no such run or result."""
    chosen = dict(parse_qsl(query))
    if "problem" not in chosen:
        return None
    try:
        view = view_of(chosen_run(own, chosen), chosen)
        shown = view.frozen if "fresh" in chosen else view
        return shown if shown.certificate else None
    except (InputError, MissingError):
        return None


def _link_values(settings: Settings) -> dict[str, object]:
    """The settings that a link must give, by the controls' keys. The bound is among them, as its default varies."""
    usual = Settings()
    values = {key: getattr(settings, key) for key in SHARED if getattr(settings, key) != getattr(usual, key)}
    values["bound"] = settings.bound
    if settings.thresholds:
        values["threshold_rule"] = "hand"
        values |= {THRESHOLD_PREFIX + loss: threshold for loss, threshold in settings.thresholds.items()}
    return values


def can_show(opened: OpenRun, settings: Settings) -> bool:
    """Whether the controls can take exactly these settings. The terminal allows others."""
    if settings.thresholds and settings.threshold_rule != "gap":
        return False
    values = _link_values(settings)
    return all(values[key] in SHARED[key].options_for(opened.records).values() for key in values if key in SHARED)


def choices_for(run: Run) -> Choices:
    if not workspace().library.is_bundled(run):
        return {"problem": f"{run.name} #{run.id}"}
    if run.experiment.source is not None:
        return {"problem": run.title}
    preset = {} if run.experiment.preset == PRESET.default else {"preset": run.experiment.preset.title()}
    return {"problem": run.experiment.problem.title(), **preset}


def link_to(run: Run, settings: Settings) -> str:
    """The address of that run's Overview, relative to any page."""
    return f"./?{urlencode({**choices_for(run), **_link_values(settings)})}"
