"""The first screen: what is promised, in one sentence, above four pictures that each lead to their own page."""

import contextlib
from collections.abc import Callable
from functools import partial

from pacviz import ui
from pacviz.certificate.caveats import too_few
from pacviz.common.errors import MissingError
from pacviz.report import wording
from pacviz.report.figures import first_screen
from pacviz.report.figures.style import Chart
from pacviz.ui import elements, training
from pacviz.ui.frames import Place
from pacviz.ui.view import View


def solution(view: View) -> Chart:
    """The first field that was measured, or else the first. Certifying stores no picture of its own sample."""
    certificate = view.certificate
    m_d = certificate.settings.m_d
    usual = ui.current_view()
    every_field = (usual.fields(index) for index in range(len(certificate.problem.fields)))
    fields = next((each for each in every_field if len(each.observations(m_d))), usual.fields())
    total = certificate.estimation.rows if certificate.estimation else m_d
    figure, reading = first_screen.solution(fields, m_d, total, wording.what_is_solved(certificate.problem))
    estimates = "" if too_few(certificate) else f" {wording.estimates(certificate)}"  # Else the answer has them.
    rows = view.setup.observations
    whose = " The picture is from before certifying." if view.settings.fresh and (not rows or rows.has_reserve) else ""
    return Chart(figure, f"{reading}{estimates}{whose}".strip())


def three_bounds(view: View) -> Chart:
    pin = ui.pinned()
    pinned = pin.certificate if pin else None
    reading = "Grey: measured. Colour: price of certainty. ◆ True risk, estimated."
    if pinned:
        reading += f" {wording.changes(pinned, view.certificate)}"
    return Chart(first_screen.three_bounds(view.certificate, pinned), reading)


def show(draw: Callable[[], Chart], key: str, page: str, place: Place) -> bool:
    """Draws a picture whose title leads to `page`. Returns whether the run has the records that it needs."""
    with place, contextlib.suppress(MissingError):
        elements.chart_with_link(draw(), key, page)
        return True
    return False


view = ui.certified_or_current_view()
certificate = view.certificate

ui.verdict(view, is_answer=False)
ui.answer(wording.promise(certificate))
ui.certification(ui.current_view(), view, wording.meaning_of_risk(certificate), training.WORDS_AND_BUTTON)
ui.alerts(certificate)
with ui.container(key="pictures"):
    left, right = ui.columns([1, 1], gap="medium")
    drawn = [
        show(partial(solution, view), "solution", "solution", left),
        show(partial(three_bounds, view), "three-bounds", "bounds", right),
    ]
    if why_no_gradient_bounds := wording.no_gradient_bounds(certificate):
        ui.note(why_no_gradient_bounds)
    else:
        left, right = ui.columns([1, 1], gap="medium")
        drawn += [
            show(partial(first_screen.gradients, certificate, view.records), "gradients", "gradients", left),
            show(partial(first_screen.poincare, certificate, view.records), "poincare", "constants", right),
        ]
ui.unmeasured(view, lacks_pictures=not all(drawn))
ui.caveats(certificate, terms=False)
