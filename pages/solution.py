import streamlit as st

from pacviz import ui
from pacviz.certificate.claims import other_claims
from pacviz.report import coefficient_wording, wording
from pacviz.report.figures import solution
from pacviz.ui import pickers

ui.open_page()
view = ui.current_view()
certificate = view.certificate
at, count = certificate.settings, len(certificate.problem.coordinates)
with ui.page_sidebar():
    field, equation = pickers.pick("field", view.records), pickers.pick("equation", view.records)
    share = pickers.slice_share(view.records)
fields = view.fields(field, equation)

ui.answer(wording.accuracy(certificate))
ui.text(wording.worst(fields))
for doubt in certificate.doubts:
    ui.warning(doubt)
if count > 2:
    pickers.play_bar(fields)
charts = solution.charts(fields, at, share)
first_row = 2 if count == 1 or len(charts) == 4 else 3
cells = st.columns(first_row) + st.columns(len(charts) - first_row)
for cell, (key, chart) in zip(cells, charts.items(), strict=True):
    ui.chart(*chart, key, f"{field} {equation}", place=cell)

for warning in certificate.data_warnings:
    ui.warning(warning)
ui.claims(other_claims(certificate))
points = " × ".join(f"{len(steps):,}" for steps in fields.steps)
spikes = " A rare spike may pass the end of its colour scale: point at it to read its value." if count > 1 else ""
ui.note(
    f"The pictures show {coefficient_wording.pictured(certificate)}, on {points} points. "
    f"The spread and the error in the first sentence follow σ.{spikes}"
)
