import streamlit as st

from pacviz import ui
from pacviz.report import paper
from pacviz.ui.view import benchmark_records

ui.open_page()
results = paper.main_results(benchmark_records)
ui.answer(f"With the paper's network, our Sobolev bound is {results[0]}, {results[1]} and {results[2]}.")
number = ui.page_control("table", bare=True)
published = "" if number == 2 else "Published figures are means over five seeds. "
ui.text(f"{paper.TITLES[number]}. {published}Ours are seed 0.")
ui.table(paper.table(benchmark_records, number))
ui.note(paper.footnote(benchmark_records, number))
st.subheader("Why they differ", anchor=False)
for difference in paper.differences(benchmark_records):
    ui.text(difference)
ui.note(
    "Published figures: Nguyen, Habrard and Guedj, A PAC-Bayesian View of Generalisation for Physics-Informed "
    "Machine Learning, arXiv:2605.26341."
)
