"""The Coefficients page: what the observations teach of a problem's unknowns."""

import streamlit as st

from pacviz import ui
from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.held_out import HELD_OUT
from pacviz.report import coefficient_wording
from pacviz.report.figures import coefficients
from pacviz.report.figures.style import Chart
from pacviz.ui import link
from pacviz.ui.catalogue import FIRST_PROBLEM

ui.open_page()
view = ui.current_view()


def chart_row(key: str, charts: list[Chart]) -> None:
    for k, cell in enumerate(st.columns(len(charts), gap="medium")):
        ui.chart(*charts[k], f"{key}-{k}", place=cell)


def show_posterior() -> None:
    certificate = view.certificate
    overall, close_up = coefficients.Posterior(certificate).charts()
    chart_row("posterior", overall)
    fan = view.records.fan(certificate.settings.m_d)
    shown = dict.fromkeys([HELD_OUT, GIBBS, certificate.headline.bound])  # The baseline's curve lies underneath.
    falling = coefficients.falling(view.records, certificate.settings, view.what_if("m_d", [*shown]))
    chart_row("learning", [coefficients.fan(certificate.problem, fan), falling])
    if close_up:
        chart_row("close", close_up)
    with st.container(key="spoiler"):  # A lesson hides this until its answer is revealed.
        ui.text(coefficient_wording.bargain(certificate))
    numbers, notes = st.columns(2, gap="medium")
    ui.table(coefficient_wording.table(certificate), place=numbers)
    with notes:
        ui.note(coefficient_wording.SPREAD)
        ui.note(coefficient_wording.about_fan(certificate.problem))


if not view.setup.problem.unknowns:
    ui.answer("This problem has **no unknown coefficients**, so there are none to learn.")
    ui.text(coefficient_wording.PURPOSE)
    first = {"problem": FIRST_PROBLEM.title()}
    st.button("Open the benchmark with an unknown rate", type="primary", on_click=link.change, args=(first,))
else:
    ui.answer(coefficient_wording.estimates(view.certificate))
    ui.note(f"{coefficient_wording.error_meaning(view.certificate)} {coefficient_wording.beforehand(view.certificate)}")
    ui.warnings(view.certificate.doubts)
    if view.setup.is_family:
        show_posterior()
    else:
        ui.table(coefficient_wording.table(view.certificate))
    ui.alerts(view.certificate)
    ui.caveats(view.certificate)
