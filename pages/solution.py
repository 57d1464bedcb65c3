"""The Solution page: how wrong the network is, what it has learnt, and where it is worst."""

from dataclasses import replace

from pacviz import ui
from pacviz.report import player, solution_wording
from pacviz.report.figures import solution
from pacviz.ui import accuracy, controls, elements, link, training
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

accuracy.verdict(view)
ui.text(solution_wording.worst(certificate, fields))
with ui.container():  # One for all that comes and goes, so that the charts keep their place.
    ui.warnings(certificate.doubts)
    accuracy.next_step(view)
    if not certificate.accuracy.estimate and (job := training.job_for(view.task)):
        training.job_panel(job, charts=False)
    accuracy.conditions(view)
if coordinates > 2:
    time = ON_PAGES["time"]  # The play bar runs in the browser, which writes its place into the link.
    elements.html(player.markup(fields, link.value_of("time", time), time.options_for(None)), live=False)
charts = solution.charts(fields, certificate.settings, share)
first_row = 2 if coordinates == 1 or len(charts) == 4 else 3
cells = [*ui.columns([1] * first_row), *ui.columns([1] * (len(charts) - first_row))]
for cell, (key, chart) in zip(cells, charts.items(), strict=True):
    ui.chart(*chart, key, f"{field} {equation}", place=cell)

ui.note(f"{solution_wording.about_pictures(certificate, fields)} {solution_wording.relative_error(certificate)}")
ui.warnings(certificate.data_warnings)
accuracy.proved_residuals(certificate)
