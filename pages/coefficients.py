"""The Coefficients page: what the observations teach of a problem's unknowns."""

import streamlit as st

from pacviz import ui
from pacviz.certificate.caveats import too_few
from pacviz.report import coefficient_wording
from pacviz.report.figures import coefficients
from pacviz.report.figures.style import Chart
from pacviz.ui import accuracy, link, panels
from pacviz.ui.catalogue import FIRST_PROBLEM
from pacviz.ui.view import View


def show(charts: list[Chart], key: str) -> None:
    """Draws the charts two to a row."""
    for first in range(0, len(charts), 2):
        for k, cell in zip(range(first, len(charts)), ui.columns([1, 1], gap="medium"), strict=False):
            ui.chart(*charts[k], f"{key}-{k}", place=cell)


def show_bound(view: View) -> None:
    certificate = view.certificate
    if shortage := too_few(certificate):
        ui.text(shortage.replace("**", ""))
    if shortage or not view.setup.is_family:
        return
    ui.text(coefficient_wording.beforehand(certificate))
    posterior = coefficients.Posterior(certificate)
    count = len(certificate.problem.unknowns)
    charts = posterior.pair(None) if count == 2 else [chart for k in range(count) for chart in posterior.pair(k)]
    fan = coefficients.fan(certificate.problem, view.records.fan(certificate.settings.m_d))
    show([*charts, fan, coefficients.falling(view.records, certificate)], "posterior")
    with ui.container(key="spoiler"):  # A lesson hides this until its answer is revealed.
        ui.text(coefficient_wording.bargain(certificate))


view = ui.current_view()
if not view.setup.problem.unknowns:
    ui.answer("This problem has **no unknown coefficients**, so there are none to learn.")
    ui.text(
        "Observations can teach a coefficient that nobody knows, such as a growth rate. To learn one of your own, give "
        "its range under [unknowns] in the problem file."
    )
    first = {"problem": FIRST_PROBLEM.title()}
    st.button("Open the benchmark with an unknown rate", type="primary", on_click=link.change, args=(first,))
else:
    if view.setup.observations and not view.setup.observations.has_reserve:  # Then a certificate is on the same rows.
        view = ui.certified_or_current_view()
    panels.learnt(view.certificate, is_answer=True)
    if view.certificate.accuracy.verdict != "accurate":
        accuracy.verdict(view, is_answer=False)
    ui.warnings(view.certificate.doubts)
    is_lesson = "lesson" in link.choices()  # Lessons are about the bound, so then that comes first.
    if is_lesson:
        show_bound(view)
    show(coefficients.fits(view.certificate), "fit")
    if not is_lesson:
        show_bound(view)
    ui.alerts(view.certificate)
    ui.caveats(view.certificate, terms=not too_few(view.certificate))
