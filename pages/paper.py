import streamlit as st

from pacviz import ui
from pacviz.report import paper, ranking, seeds

ui.open_page()
ours = seeds.ours()
results = paper.main_results(ours)
ui.answer(f"With the paper's network, our Sobolev bound is {results[0]}, {results[1]} and {results[2]}.")
number = ui.page_control("table", bare=True)
ui.text(f"{paper.TITLES[number]}. {paper.caption(ours, number)}")
ui.table(paper.table(ours, number))
ui.note(paper.footnote(ours, number))
st.subheader("Where the ranking differs", anchor=False)
for paragraph in ranking.differences(ours):
    ui.text(paragraph)
st.subheader("Why the figures differ", anchor=False)
for difference in paper.differences(ours):
    ui.text(difference)
ui.note(
    "Published figures: Nguyen, Habrard and Guedj, A PAC-Bayesian View of Generalisation for Physics-Informed "
    "Machine Learning, arXiv:2605.26341."
)
