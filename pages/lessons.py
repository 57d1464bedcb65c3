"""The Lessons page: the course, with a link to each lesson, and its worksheet and key."""

import html
from functools import partial
from urllib.parse import quote, urlsplit

import streamlit as st

from pacviz import InputError, ui
from pacviz.report import lessons, worksheet
from pacviz.ui import elements, server, teaching


def address_for_class() -> tuple[str, str]:
    """The app's address as others must type it, and a sentence on who can open it."""
    here = urlsplit((st.context.url or "").rpartition("/")[0])
    if here.hostname in ("localhost", server.LOOPBACK, "::1"):
        hosts = server.hosts_for_others()
        if not hosts:
            return here.geturl(), "These links open only on this computer. For a class, run: pacviz app --classroom"
        here = here._replace(netloc=f"{hosts[0]}:{st.get_option('server.port')}")
    return here.geturl(), "Each lesson's link can be handed to a class."


ui.answer("Each lesson sets the page, asks for a prediction, and answers from the live numbers.")
base, who_can_open = address_for_class()
ui.note(f"Each needs only those before it. {who_can_open}")
sheets = st.container(horizontal=True)
course = {}
for number, (name, path) in enumerate(lessons.lesson_files().items(), start=1):
    try:
        course[number] = teaching.load(name)
    except InputError as error:
        ui.error(str(error))
        continue
    with st.container(horizontal=True, vertical_alignment="center", key=f"listed-{number}"):
        link = html.escape(f"{base}/?lesson={quote(name)}")
        st.html(f'<b>{number}. {html.escape(course[number].title)}</b><p class="note"><a href="{link}">{link}</a></p>')
        st.button("Start", key=f"start-{number}", on_click=teaching.go_to, args=(name,), type="primary")
        st.download_button("File", path.read_bytes, path.name, key=f"file-{number}", on_click="ignore")
with sheets:
    scenes = [teaching.opening_scene(lesson) for lesson in course.values()]
    elements.download("Save a worksheet for all lessons", partial(worksheet.questions, course), "pacviz-worksheet.html")
    elements.download("Save its key", partial(worksheet.key, course, scenes), "pacviz-key.html")
ui.note("To teach your own, edit copies of these files in a folder, and start with: pacviz app --lessons FOLDER")
