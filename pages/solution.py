"""The Solution page: what the network has learnt, and where it is worst."""

import streamlit as st

from pacviz import ui
from pacviz.certificate.claims import other_claims
from pacviz.report import coefficient_wording, wording
from pacviz.report.figures import solution
from pacviz.ui import pickers

ui.open_page()
view = ui.current_view()
certificate = view.certificate
coordinates = len(certificate.problem.coordinates)
with ui.page_sidebar():
    field = pickers.pick("field", view.records)
    equation = pickers.pick("equation", view.records)
    share = pickers.slice_share(view.records)
fields = view.fields(field, equation)

ui.answer(wording.accuracy(certificate))
ui.text(wording.worst(fields))
ui.warnings(certificate.doubts)
if coordinates > 2:
    pickers.play_bar(fields)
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
