"""The Lessons page: the course, with a link to each lesson."""

import html
from urllib.parse import quote

import streamlit as st

from pacviz import InputError, ui
from pacviz.report import lessons
from pacviz.ui import teaching

ui.answer("Each lesson sets the page, asks for a prediction, and answers from the live numbers.")
ui.note("New to PAC-Bayes? Start with Basics, the next page. Each lesson's link can be handed to a class.")
base = (st.context.url or "").rpartition("/")[0]
for number, (name, path) in enumerate(lessons.lesson_files().items(), start=1):
    try:
        lesson = teaching.load(name)
    except InputError as error:
        ui.error(str(error))
        continue
    with st.container(horizontal=True, vertical_alignment="center", key=f"listed-{number}"):
        link = html.escape(f"{base}/?lesson={quote(name)}")
        st.html(f'<b>{number}. {html.escape(lesson.title)}</b><p class="note"><a href="{link}">{link}</a></p>')
        st.button("Start", key=f"start-{number}", on_click=teaching.go_to, args=(name,), type="primary")
        st.download_button("File", path.read_bytes, path.name, key=f"file-{number}", on_click="ignore")
ui.note("To teach your own, edit copies of these files in a folder, and start with: pacviz app --lessons FOLDER")
