"""Page controls whose look depends on the problem."""

from dataclasses import replace
from typing import Any

from pacviz.certificate.records import Records
from pacviz.report import player
from pacviz.report.figures.fields import Fields
from pacviz.ui import controls, elements, link
from pacviz.ui.catalogue import ON_PAGES

_ROOM_FOR_BUTTONS = 30  # in characters


def pick(key: str, run: Records, *, bare: bool = False) -> Any:
    """Buttons while they fit on a line, and then a menu. A choice of one is not drawn."""
    control = ON_PAGES[key]
    options = control.options_for(run)
    if len(options) == 1:
        return next(iter(options.values()))
    if sum(len(label) + 3 for label in options) > _ROOM_FOR_BUTTONS:
        control = replace(control, kind="menu")
    return controls.draw(key, control, run, bare=bare)


def slice_share(run: Records) -> float:
    """Where the slice lies along the second of two coordinates, or the third of four."""
    problem = run.setup.problem
    if len(problem.coordinates) not in (2, 4):
        return 0.5
    if problem.domain.time == 1:
        return controls.page_control("time")
    name = problem.coordinates[len(problem.coordinates) // 2]
    return controls.draw("slice", replace(ON_PAGES["slice"], label=f"Slice at {name}"), run)


def play_bar(fields: Fields) -> None:
    """It runs in the browser, which also writes its place into the link."""
    control = ON_PAGES["time"]
    shares = control.options_for(None)
    elements.html(player.markup(fields, link.value_of("time", control), shares), live=False)
