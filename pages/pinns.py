"""The PINNs page: what a physics-informed network is, and what can be said of one, on toy problems."""

from dataclasses import fields

from pacviz import ui
from pacviz.report import examples

kind = examples.ON_PINNS_PAGE[ui.page_control("example", hide_label=True)]
with ui.page_sidebar():
    example = kind(**{field.name: ui.page_control(field.name) for field in fields(kind)})

with ui.container(key="spoiler"):  # A lesson hides this until its answer is revealed.
    ui.answer(example.sentence())
charts = example.charts()
for number, (chart, column) in enumerate(zip(charts, ui.columns([1] * len(charts), gap="medium"), strict=True)):
    ui.chart(*chart, f"{kind.__name__}-{number}", place=column)
ui.formula(example.formula)
ui.text(example.explanation)
