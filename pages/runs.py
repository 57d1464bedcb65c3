"""The Runs page: the user's runs, latest first, with the means to compare, import and manage them."""

import math

import streamlit as st

from pacviz import ui
from pacviz.common.formatting import counted
from pacviz.report import runs as report
from pacviz.runs import listing
from pacviz.ui import library, rights
from pacviz.ui.view import workspace

PAGE_LENGTH = 12

rights.require_owner()
stored = workspace().library
own = listing.latest_first(workspace())

with st.container(horizontal=True, vertical_alignment="center"):
    if own:
        ui.answer(f"You have **{counted(len(own), 'run')}**, from the app, the terminal or Python.")
    else:
        ui.answer("You have no runs yet. Whatever you train or certify is kept here.")
    library.import_button()
library.outcome()
for message in stored.unreadable():
    ui.warning(message)

comparable = {run.name: run for run in (*own, *stored.everything()) if run.result}
fold = ui.details("Compare side by side", "compare") if own else None
if fold:
    with fold:
        names = st.multiselect(
            "Runs to compare",
            list(comparable),
            list(comparable)[:2],
            max_selections=report.MOST_COMPARED,
            label_visibility="collapsed",
        )
        chosen = [comparable[name] for name in names]
        if len(chosen) > 1:
            reading = (
                "Each run is at its own settings. The smallest of several bounds, picked afterwards, does not hold "
                "at δ. A mark is hollow if the solution is not known to be accurate, if the bound says nothing, or if "
                "its constants were exceeded."
            )
            ui.table(report.solutions(chosen))
            ui.chart(report.bounds_side_by_side(chosen), reading, "compared")
            ui.table(report.comparison(chosen))

first = 0
if len(own) > PAGE_LENGTH:
    with st.container(horizontal=True, vertical_alignment="center"):
        hint = "Find by name, problem, parameter or file, or by a word such as certified or inaccurate"
        if wanted := st.text_input("Find", placeholder=hint, label_visibility="collapsed"):
            own = [run for run in own if report.matches(run, listing.summary(workspace(), run), wanted)]
        if len(own) > PAGE_LENGTH:
            page_number = st.pagination(math.ceil(len(own) / PAGE_LENGTH), width=320, key=f"runs-page-{wanted}")
            first = PAGE_LENGTH * (page_number - 1)
    if not own:
        ui.text("No run matches all of those words.")
for run in own[first : first + PAGE_LENGTH]:
    library.card(run)
if len(own) > PAGE_LENGTH:
    ui.note(f"These are runs {first + 1} to {min(first + PAGE_LENGTH, len(own))} of {len(own)}.")
ui.note(f"Runs are kept in {stored.folder}, apart from the cache.")
