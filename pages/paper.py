"""The Paper page: our figures beside the published tables."""

from pacviz import ui
from pacviz.report import paper, seeds

ours = seeds.ours()
ui.answer(paper.main_result(ours))
ui.note(
    f"{paper.main_caveats(ours)} The paper is Nguyen, Habrard and Guedj, A PAC-Bayesian View of Generalisation for "
    "Physics-Informed Machine Learning, arXiv:2605.26341."
)
number = ui.page_control("table", hide_label=True)
ui.text(f"Table {number}. {paper.TITLES[number]}.")
ui.table(paper.table(ours, number))
ui.note(paper.footnote(ours, number))
ui.text(f"Why do the figures differ? {paper.DIFFERENCES}")
