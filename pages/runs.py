"""The Runs page: the user's runs, newest first, with the means to compare, import and manage them."""

import streamlit as st

from pacviz import ui
from pacviz.common.formatting import counted
from pacviz.report import runs as report
from pacviz.ui import library, rights
from pacviz.ui.view import workspace

PAGE_LENGTH = 12

rights.require_owner()
stored = workspace().library
own = stored.own()[::-1]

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
                "at δ. A hollow mark is a bound that says nothing, or whose constants were exceeded."
            )
            ui.chart(report.bounds_side_by_side(chosen), reading, "compared")
            ui.table(report.comparison(chosen))

if len(own) > PAGE_LENGTH:
    wanted = st.text_input("Find", placeholder="Find by name, problem or data file", label_visibility="collapsed")
    own = [run for run in own if wanted.lower() in f"{run.name} {report.about(run)}".lower()]
for run in own[:PAGE_LENGTH]:
    library.card(run)
if len(own) > PAGE_LENGTH:
    ui.note(f"These are the newest {PAGE_LENGTH} of {len(own)}. Type above to find the others.")
ui.note(f"Runs are kept in {stored.folder}, apart from the cache.")
