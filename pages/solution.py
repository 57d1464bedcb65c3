"""The Solution page: what the network has learnt, and where it is worst."""

from dataclasses import replace

import streamlit as st

from pacviz import ui
from pacviz.certificate.claims import other_claims
from pacviz.report import coefficient_wording, player, wording
from pacviz.report.figures import solution
from pacviz.ui import controls, elements, link
from pacviz.ui.catalogue import ON_PAGES

view = ui.current_view()
certificate = view.certificate
coordinates = len(certificate.problem.coordinates)
with ui.page_sidebar():
    field = ui.page_control("field", view.records)
    equation = ui.page_control("equation", view.records)
    share = 0.5
    if coordinates == 2 and certificate.problem.domain.time == 1:
        share = ui.page_control("time")
    elif coordinates in (2, 4):  # The slice is at the second of two, or at the third of four.
        label = f"Slice at {certificate.problem.coordinates[coordinates // 2]}"
        share = controls.draw("slice", replace(ON_PAGES["slice"], label=label), None)
fields = view.fields(field, equation)

ui.answer(wording.accuracy(certificate))
ui.text(wording.worst(fields))
ui.warnings(certificate.doubts)
if coordinates > 2:
    time = ON_PAGES["time"]  # The play bar runs in the browser, which writes its place into the link.
    elements.html(player.markup(fields, link.value_of("time", time), time.options_for(None)), live=False)
charts = solution.charts(fields, certificate.settings, share)
first_row = 2 if coordinates == 1 or len(charts) == 4 else 3
cells = st.columns(first_row) + st.columns(len(charts) - first_row)
for cell, (key, chart) in zip(cells, charts.items(), strict=True):
    ui.chart(*chart, key, f"{field} {equation}", place=cell)

ui.warnings(certificate.data_warnings)
ui.claims(other_claims(certificate))
points = " × ".join(f"{len(steps):,}" for steps in fields.steps)
about = (
    f"The pictures show {coefficient_wording.pictured(certificate)}, on {points} points. "
    "The spread and the error in the first sentence follow σ."
)
if coordinates > 1:
    about += " A rare spike may pass the end of its colour scale: point at it to read its value."
ui.note(about)
