"""The Runs page's pieces: a card for each run, and importing."""

import html
import json
from collections.abc import Callable

import streamlit as st

from pacviz.certificate.as_json import read_settings
from pacviz.common.errors import InputError
from pacviz.report import runs as words
from pacviz.report.tables import html_text
from pacviz.runs import jobs, manage
from pacviz.runs.runfile import MAX_NAME, SUFFIX, Issued, Run
from pacviz.settings import Settings
from pacviz.ui import controls, elements, training
from pacviz.ui.view import open_run, workspace


def _attempt(action: Callable[[], str]) -> None:
    """For a button's callback, which runs before the page. The outcome is shown at the top of it."""
    try:
        st.session_state["outcome"] = action(), False
    except InputError as error:
        st.session_state["outcome"] = str(error), True


def outcome() -> None:
    if found := st.session_state.pop("outcome", None):
        (elements.warning if found[1] else elements.text)(found[0])


def _rename(run: Run) -> str:
    renamed = workspace().library.rename(run, st.session_state[f"name-{run.id}"])
    return f"Renamed {run.name} to {renamed.name}."


def _delete(run: Run) -> str:
    workspace().delete(run)
    return f"Deleted {run.name}."


def _import() -> str:
    file, state = st.session_state[f"import-{st.session_state.get('imports', 0)}"], st.session_state
    state["imports"] = state.get("imports", 0) + 1  # a new key empties the uploader
    run, new = manage.import_run(workspace(), file.getvalue(), file.name)
    return f"Imported as {run.name}." if new else f"That run was here already, as {run.name}."


def importer() -> None:
    with st.popover("Import a run"):
        key = f"import-{st.session_state.get('imports', 0)}"
        st.file_uploader(f"A {SUFFIX} file, exported from any machine", key=key, on_change=_attempt, args=(_import,))


def _link(label: str, run: Run, settings: Settings, look: str) -> None:
    """A real link, so that it is one step of the browser's history, and can be copied."""
    st.html(f'<a class="{look}" href="{html.escape(controls.link_to(run, settings))}">{label}</a>', width="content")


def _certificate(run: Run, issued: Issued, standing: str) -> None:
    key, report = f"{run.id}-{issued.split_seed}", issued.report
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        spent = f", on the rows reserved from {run.data_file}" if run.data_file else ""
        text = html_text(f"{words.claim(report)}{spent}. {words.date(issued.date)}")
        st.html(f'<p class="note"><span class="standing {standing}">{html_text(standing)}</span>{text}</p>')
        if standing == report["standing"]:
            settings = read_settings(report)[1]
            if controls.can_show(open_run(run), settings):
                _link("Show", run, settings, "plain-link")
            content, name = json.dumps(report | {"run": run.name}, indent=2), "pacviz-certificate.json"
            elements.download("JSON", content, name, "application/json", f"json-{key}", small=True)


def _more(run: Run, busy: bool) -> None:
    menu = st.popover("More", key=f"more-{run.id}-{run.name}", on_change="rerun")
    if not menu.open:
        return
    with menu:
        try:
            content = manage.export(workspace(), run)
            label = "Export, with your observations" if run.data_file else "Export as one file"
            elements.download(label, content, f"{run.name}{SUFFIX}", "application/zip", f"export-{run.id}")
        except InputError as error:
            elements.warning(str(error))
        with st.form(f"rename-{run.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("Name", run.name, MAX_NAME, key=f"name-{run.id}")
            st.form_submit_button("Rename", on_click=_attempt, args=(lambda: _rename(run),))
        sure = st.checkbox(f"Delete it for good, with {run.contents}", key=f"sure-{run.id}", disabled=busy)
        action = (lambda: _delete(run),)
        st.button("Delete", f"delete-{run.id}", on_click=_attempt, args=action, disabled=busy or not sure)


def card(run: Run) -> None:
    facts, active = manage.summary(workspace(), run), [job for job in jobs.for_run(run.id) if job.active]
    status = facts["status"]
    if active:  # its worker may not hold the run yet
        status = "waiting" if active[0].state == "waiting" else "measuring" if run.result else "training"
    busy = bool(active) or status in ("training", "measuring")
    with st.container(border=True, key=f"run-{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            result = f"{words.claim(run.result)} ({facts['result']['standing']}) · " if run.result else ""
            st.html(
                f'<p class="text"><b>{html_text(run.name)}</b> <span class="standing run-{status.split()[0]}">'
                f'{html_text(status)}</span></p><p class="note">{html_text(words.about(run))}<br>'
                f"{html_text(result)}{words.date(run.created)}</p>",
                width="stretch",
            )
            if status == "damaged":
                _more(run, busy)
                elements.warning("Its file is damaged. Delete it, and import an export of it if you have one.")
                return
            if run.result:
                _link("Open", run, run.settings, "button-link")
            unfinished = training.resume_label(run)
            why = "So that every page and slider position opens at once. It keeps the network." if run.result else None
            if run.progress != "explored" and not busy and st.button(unfinished, key=f"resume-{run.id}", help=why):
                training.submit(jobs.Task(run_id=run.id, settings=run.settings))
                st.rerun()
            _more(run, busy)
        for job in active:
            training.job_panel(job, charts=False)
        if count := len(run.result.get("warnings", [])) if run.result else 0:
            elements.note(f"⚠ Open it to read {'its warning' if count == 1 else f'its {count} warnings'}.")
        stopped = [job.error for job in jobs.for_run(run.id) if job.state == "failed"]
        for error in [] if busy else dict.fromkeys(filter(None, [run.error, *stopped])):
            elements.warning(error)
        for number, settings in enumerate([] if busy else run.unfinished):
            with st.container(horizontal=True, vertical_alignment="center"):
                elements.warning("A certification was interrupted. It counts as an attempt, and can still be finished.")
                if st.button("Finish it", key=f"finish-{run.id}-{number}"):
                    training.submit(jobs.Task(run_id=run.id, settings=settings))
                    st.rerun()
        for issued, row in zip(run.certificates, facts["certificates"], strict=True):
            _certificate(run, issued, row["standing"])
