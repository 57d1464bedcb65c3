import streamlit as st

from pacviz import ui
from pacviz.report import runs as report
from pacviz.ui import library, rights
from pacviz.ui.view import workspace

PAGE_LENGTH = 12

ui.open_page()
rights.require_owner()
stored = workspace().library
own = stored.own()[::-1]

with st.container(horizontal=True, vertical_alignment="center"):
    if own:
        ui.answer(
            f"You have **{len(own)} {'run' if len(own) == 1 else 'runs'}**, from the app, the terminal or Python."
        )
    else:
        ui.answer("You have no runs yet. Whatever you train or certify is kept here.")
    library.import_button()
library.outcome()
for message in stored.unreadable():
    ui.warning(message)

comparable = {run.name: run for run in (*own, *stored.everything()) if run.result}
if own and (fold := ui.details("Compare side by side", "compare")):
    with fold:
        names = st.multiselect(
            "Runs to compare",
            list(comparable),
            list(comparable)[:2],
            max_selections=report.MOST_COMPARED,
            label_visibility="collapsed",
        )
        if len(chosen := [comparable[name] for name in names]) > 1:
            reading = "Each run at its own settings. The smallest of several, picked afterwards, is not a bound at δ."
            reading += " A hollow mark says nothing, or a constant of it was exceeded."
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
