"""The Coefficients page: what the observations teach of a problem's unknowns."""

import streamlit as st

from pacviz import ui
from pacviz.report import coefficient_wording
from pacviz.report.figures import coefficients
from pacviz.ui import accuracy, link
from pacviz.ui.catalogue import FIRST_PROBLEM
from pacviz.ui.view import View


def show_posterior(view: View) -> None:
    certificate = view.certificate
    posterior = coefficients.Posterior(certificate)
    count = len(certificate.problem.unknowns)
    rows = [posterior.pair(None)] if count == 2 else [posterior.pair(k) for k in range(count)]
    fan = coefficients.fan(certificate.problem, view.records.fan(certificate.settings.m_d))
    rows.append([fan, coefficients.falling(view.records, certificate)])
    for number, row in enumerate(rows):
        for k, cell in enumerate(st.columns(2, gap="medium")):
            ui.chart(*row[k], f"{number}-{k}", place=cell)
    with st.container(key="spoiler"):  # A lesson hides this until its answer is revealed.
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
    ui.learnt(view.certificate, is_answer=True)
    if view.certificate.accuracy.verdict != "accurate":  # The estimates take the network to be right.
        accuracy.verdict(view, is_answer=False)
    ui.note(coefficient_wording.beforehand(view.certificate))
    ui.warnings(view.certificate.doubts)
    if view.setup.is_family:
        show_posterior(view)
    ui.alerts(view.certificate)
    ui.caveats(view.certificate)
