"""Page controls whose look depends on the problem."""

from dataclasses import replace
from typing import Any

from pacviz.certificate.records import Records
from pacviz.report import player
from pacviz.report.figures.fields import Fields
from pacviz.ui import controls, elements, link
from pacviz.ui.catalogue import ON_PAGES

_ROOM_FOR_BUTTONS = 30  # In characters.
_BUTTON_PADDING = 3


def pick(key: str, records: Records, *, hide_label: bool = False) -> Any:
    """Draws a page control as buttons, or as a menu if they do not fit a line, and returns its value.

    A control with only one option is not drawn.
    """
    control = ON_PAGES[key]
    options = control.options_for(records)
    if len(options) == 1:
        return next(iter(options.values()))
    if sum(len(label) + _BUTTON_PADDING for label in options) > _ROOM_FOR_BUTTONS:
        control = replace(control, kind="menu")
    return controls.draw(key, control, records, hide_label=hide_label)


def slice_share(records: Records) -> float:
    """Draws the slider of the slice, and returns its share of the second of two coordinates, or the third of four."""
    problem = records.setup.problem
    if len(problem.coordinates) not in (2, 4):
        return 0.5
    if problem.domain.time == 1:
        return controls.page_control("time")
    name = problem.coordinates[len(problem.coordinates) // 2]
    return controls.draw("slice", replace(ON_PAGES["slice"], label=f"Slice at {name}"), records)


def play_bar(fields: Fields) -> None:
    """Draws the bar that plays the charts' frames. It runs in the browser, which writes its place into the link."""
    control = ON_PAGES["time"]
    elements.html(player.markup(fields, link.value_of("time", control), control.options_for(None)), live=False)
