"""The pieces of the Runs page: a card for each run, and the button that imports one."""

import html
import json
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from pacviz.certificate.as_json import read_settings
from pacviz.common.errors import InputError
from pacviz.report import runs as words
from pacviz.report.tables import html_text
from pacviz.runs import jobs, listing, transfer
from pacviz.runs.runfile import MAX_NAME, SUFFIX, Issued, Run
from pacviz.settings import Settings
from pacviz.ui import elements, link, training
from pacviz.ui.view import open_run, workspace

_BUSY = ("waiting", "training", "measuring")


def _keep_outcome(action: Callable[[], str], refusal_key: str = "outcome") -> None:
    """A callback runs before the page is drawn, so what it has to say is kept for `outcome`."""
    try:
        st.session_state["outcome"] = {"message": action(), "failed": False}
    except InputError as error:
        st.session_state[refusal_key] = {"message": str(error), "failed": True}


def outcome(key: str = "outcome") -> None:
    """Show, once, what came of the last import, renaming or deletion. A run's menu has its own key for refusals."""
    if kept := st.session_state.pop(key, None):
        show = elements.warning if kept["failed"] else elements.text
        show(kept["message"])


def _rename(run: Run) -> str:
    renamed = workspace().library.rename(run, st.session_state[f"name-{run.id}"])
    return f"Renamed {run.name} to {renamed.name}."


def _delete(run: Run) -> str:
    workspace().delete(run)
    return f"Deleted {run.name}."


def _import(count: int) -> str:
    file = st.session_state[f"import-{count}"]
    st.session_state["imports"] = count + 1  # a new key empties the uploader
    _, sentence = transfer.import_run(workspace(), file.getvalue(), file.name)
    return sentence


def import_button() -> None:
    count = st.session_state.get("imports", 0)
    with st.popover("Import a run"):
        label = f"A {SUFFIX} file, exported from any machine"
        st.file_uploader(label, key=f"import-{count}", on_change=_keep_outcome, args=(partial(_import, count),))


def _link(label: str, run: Run, settings: Settings, css_class: str) -> None:
    """A real link, so that it is one step of the browser's history, and can be copied."""
    address = html.escape(link.link_to(run, settings))
    st.html(f'<a class="{css_class}" href="{address}">{label}</a>', width="content")


def _heading(run: Run, status: str, result: dict[str, Any] | None) -> None:
    name = f'<b>{html_text(run.name)}</b> <span class="standing run-{status.split()[0]}">{html_text(status)}</span>'
    solution = ""
    bound = ""
    if run.result and result:
        sentences = html_text(words.solution(run.result))
        solution = f'<p class="{"warning" if listing.verdict(run.result) == "inaccurate" else "text"}">{sentences}</p>'
        bound = html_text(f"{words.headline(run.result)} ({result['standing']}). {words.caution(run.result)}") + "<br>"
    about = html_text(f"{words.about(run)} · {words.date(run.created)}")
    st.html(f'<p class="text">{name}</p>{solution}<p class="note">{bound}{about}</p>', width="stretch")


def _submit(run: Run, settings: Settings) -> None:
    training.submit(jobs.Task(run_id=run.id, settings=settings))
    st.rerun()


def _open_and_resume(run: Run, busy: bool) -> None:
    if run.result:
        _link("Open", run, run.settings, "button-link")
    if run.progress == "explored" or busy:
        return
    why = "Every page and slider position will then open at once. The network is kept." if run.result else None
    if st.button(training.resume_label(run), key=f"resume-{run.id}", help=why):
        _submit(run, run.settings)


def _more_menu(run: Run, busy: bool) -> None:
    menu = st.popover("More", key=f"more-{run.id}-{run.name}", on_change="rerun")
    if not menu.open:
        return
    refusal_key = f"refusal-{run.id}"
    with menu:
        try:
            content = transfer.export(workspace(), run)
            label = "Export, with your observations" if run.data_file else "Export as one file"
            elements.download(label, content, f"{run.name}{SUFFIX}", f"export-{run.id}")
        except InputError as error:
            elements.warning(str(error))
        with st.form(f"rename-{run.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("Name", run.name, MAX_NAME, key=f"name-{run.id}")
            st.form_submit_button("Rename", on_click=_keep_outcome, args=(partial(_rename, run), refusal_key))
        with st.container():  # It is always there, so that what follows keeps its place.
            outcome(refusal_key)
        sure = st.checkbox(f"Delete it for good, with {run.contents}", key=f"sure-{run.id}", disabled=busy)
        deleting = (partial(_delete, run), refusal_key)
        st.button("Delete", f"delete-{run.id}", on_click=_keep_outcome, args=deleting, disabled=busy or not sure)


def _what_went_wrong(run: Run) -> None:
    failures = [job.error for job in jobs.for_run(run.id) if job.state == "failed"]
    for error in dict.fromkeys(filter(None, [run.error, *failures])):
        elements.warning(error)
    for number, settings in enumerate(workspace().unfinished(run)):
        with st.container(horizontal=True, vertical_alignment="center"):
            elements.warning("A certification was interrupted. It counts as an attempt, and can still be finished.")
            if st.button("Finish it", key=f"finish-{run.id}-{number}"):
                _submit(run, settings)


def _certificate(run: Run, issued: Issued, standing: str) -> None:
    report = issued.report
    with st.container(horizontal=True, vertical_alignment="center", gap="small"):
        spent = f", on the rows reserved from {run.data_file}" if run.data_file else ""
        text = html_text(f"{words.headline(report)}{spent}, {words.date(issued.date)}. {words.caution(report)}")
        badge = html_text(standing)
        colour = "" if standing == "certified" and words.caution(report) else badge  # green would be good news
        st.html(f'<p class="note"><span class="standing {colour}">{badge}</span>{text}</p>')
        if standing != report["standing"]:  # the ledger no longer vouches for it
            return
        _, settings = read_settings(report)
        if link.can_show(open_run(run), settings):
            _link("Show", run, settings, "plain-link")
        content = json.dumps(report | {"run": run.name}, indent=2)
        key = f"json-{run.id}-{issued.split_seed}"
        elements.download("JSON", content, "pacviz-certificate.json", key, small=True)


def card(run: Run) -> None:
    """Draw one run: what it is, its state, its certificates and what can be done with it."""
    summary = listing.summary(workspace(), run)
    status = summary["status"]
    active = [job for job in jobs.for_run(run.id) if job.active]
    if active and active[0].state == "waiting":
        status = "waiting"
    elif active:  # its worker may not hold the run yet
        status = "measuring" if run.result else "training"
    busy = status in _BUSY
    with st.container(border=True, key=f"run-{run.id}"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            _heading(run, status, summary["result"])
            if status != "damaged":
                _open_and_resume(run, busy)
            _more_menu(run, busy)
        if status == "damaged":
            elements.warning("Its file is damaged. Importing a backup or an export of it repairs it.")
            return
        for job in active:
            training.job_panel(job, charts=False)
        count = len(run.result.get("warnings", [])) if run.result else 0
        if count:
            elements.note(f"⚠ Open it to read {'its warning' if count == 1 else f'its {count} warnings'}.")
        if not busy:
            _what_went_wrong(run)
        for issued, row in zip(run.certificates, summary["certificates"], strict=True):
            _certificate(run, issued, row["standing"])
