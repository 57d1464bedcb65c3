"""Starting, watching and cancelling the worker's jobs."""

import numpy as np
import streamlit as st

from pacviz.certificate import choices
from pacviz.common import escaping
from pacviz.common.errors import InputError, MissingError
from pacviz.report.figures import probes, solution
from pacviz.runs import jobs, tasks
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Settings
from pacviz.stages.progress import Progress
from pacviz.ui import controls, elements, link, rights
from pacviz.ui.view import View, open_run, workspace

REFRESH_SECONDS = 0.5
WORDS_AND_BUTTON = (3.2, 1)  # The widths of their columns.


def submit(task: jobs.Task, *, spend_unseen_rows: bool = False) -> None:
    """Starts a job. This is the one way from a page to the worker, and it refuses a guest.

    Unless `spend_unseen_rows` is set, a run that keeps its rows unseen is only trained, and the Overview then asks.
    """
    rights.require_owner()
    file = workspace().library.file(task.run_id)
    if file and file.run.settings.fresh and not spend_unseen_rows:
        jobs.submit(task.replace(work="train"), workspace())
        controls.choose_run(file.run, page="overview")
    jobs.submit(task, workspace())


def job_for(task: jobs.Task) -> jobs.Job | None:
    """The task's latest job. A guest neither sees nor cancels the owner's jobs, even on a bundled run."""
    if not rights.is_owner():
        return None
    if task.work == "explore":  # A run that began with its rows unseen has other tasks in this one's place.
        for job in jobs.for_run(task.run_id):
            if job.active and job.stored.settings.fresh:
                return job
    return jobs.find(task)


def resume_label(run: Run) -> str:
    """The label of the button that goes on with a run whose job was stopped."""
    if run.result:
        return "Measure the rest"
    if run.settings.fresh:
        return "Certify or explore"
    return "Try again" if run.progress == "failed" else "Resume"


def start(opened: OpenRun, settings: Settings, *, from_defaults: bool = False) -> None:
    """Stores the run, starts its job and chooses it in the menu. If it cannot, it says why, and the page goes on.

    With `from_defaults`, σ and m_d go back to the run's own, which the job measures first.
    """
    rights.require_owner()
    try:
        choices.check(opened.setup, settings)
        run = opened.save().run
    except InputError as error:
        elements.error(f"Training did not start. {error}")
        return
    if from_defaults:
        link.change({"sigma": None, "m_d": None})
    st.session_state["scroll_to_top"] = True  # That is where the job appears.
    submit(jobs.Task(run_id=run.id, settings=settings), spend_unseen_rows=not settings.fresh)
    controls.choose_run(run)


def offer_to_keep_unseen(wanted: OpenRun) -> None:
    """Draws, for a new run of a small file that could still certify, a button that trains it without a look."""
    count = workspace().ledger.at_stake(wanted.setup.observations)
    if not count or workspace().library.file(wanted.run.id):
        return
    lent = " With so many unknowns they also choose the network, and can then certify no other."
    elements.note(
        f"This file is too small to keep a reserve. Its {count:,} unseen rows can certify a bound only before the "
        f"first look, and “Train and bound” looks at them.{lent if wanted.setup.prior_reads_rows else ''}"
    )
    if st.button("Train, and certify first"):
        settings = wanted.run.settings.replace(fresh=True)
        start(workspace().draft(wanted.setup, settings), settings, from_defaults=True)


def _charts(job: jobs.Job) -> None:
    if job.training and job.training.curve:
        losses, picture = st.columns(2)
        problem = open_run(job.stored).setup.problem
        reading = "Lower is better. Several starts are tried at first, and this is the best so far."
        elements.chart(probes.training_curves(problem, job.training.curve), reading, "losses", place=losses)
        so_far = solution.preview("The solution so far", problem, np.array(job.training.preview))
        elements.chart(*so_far, "preview", place=picture)


def _watch(job: jobs.Job, before: Progress, charts: bool, awaited: bool) -> None:
    progress = job.progress
    has_measured_more = before.usable and progress != before
    if not job.active or progress.usable != before.usable or (awaited and has_measured_more):
        st.rerun()
    bar, button = st.columns([5, 1], vertical_alignment="bottom")
    label = "Waiting for another job to finish" if job.state == "waiting" else progress.stage
    if progress.usable and not awaited:
        label += ". The Overview is ready, under Explore."
    bar.progress(min(progress.done / progress.total, 1.0), label)
    # This is a callback, as the rerun above would lose a press whenever the job had moved on.
    button.button("Cancel", key=f"cancel-{job.task.key}", width="stretch", on_click=job.cancel)
    if progress.device:
        st.caption(escaping.markdown(f"Working on {progress.device.rstrip('.')}."))
    if charts:
        _charts(job)


def job_panel(job: jobs.Job, *, charts: bool = True, awaited: bool = False) -> None:
    """Draws a job's progress and its Cancel button, or says why it stopped. A finished job draws nothing.

    Args:
        charts: Show the losses and the solution so far.
        awaited: The page is waiting for this job, so run it again whenever more has been measured.
    """
    if job.active:
        st.fragment(_watch, run_every=REFRESH_SECONDS)(job, job.progress, charts, awaited)
    elif job.state == "cancelled":
        trained = "What was measured is kept."
        unfinished = "Finished stages are kept, and training resumes from its last checkpoint."
        elements.warning(f"Cancelled. {trained if job.progress.usable else unfinished}")
    elif job.state == "failed":
        elements.error(job.error)


def offer_button(task: jobs.Task, label: str, about: str, *, primary: bool = False) -> None:
    """Draws the owner a button that starts the task, beside a line `about` it."""
    if rights.is_owner():
        words, button = st.columns(WORDS_AND_BUTTON, vertical_alignment="center")
        with words:
            elements.text(about, in_handout=False)
        if button.button(label, type="primary" if primary else "secondary", width="stretch"):
            submit(task)
            st.rerun()


def offer(task: jobs.Task, label: str, about: str, *, awaited: bool = False) -> None:
    """Draws that button, or else the job that is doing the task."""
    job = job_for(task)
    if not (job and job.active):
        offer_button(task, label, about, primary=awaited)
    if job:
        job_panel(job, charts=awaited and not job.progress.usable, awaited=awaited)


def _certify_or_explore(view: View) -> None:
    """Draws the choice that a run must make while it keeps its rows unseen. The sidebar holds what would be frozen."""
    if (job := job_for(view.task)) and job.active:
        job_panel(job, awaited=True)
        return
    for stopped in jobs.for_run(view.task.run_id):
        job_panel(stopped)
    try:
        notice = tasks.reserve_notice(view.opened, view.settings)
    except MissingError:
        offer_button(view.task, "Resume", "Training has not finished. The rows are still unseen.", primary=True)
        return
    reason = workspace().ledger.why_not(view.setup, m_d=view.settings.m_d or view.setup.default_m_d)
    elements.answer("The network is trained. Choose the settings in the sidebar, and **certify before you look**.")
    elements.text(reason or notice or "These rows have been spent meanwhile.")
    with st.container(horizontal=True):
        certifies = st.button("Spend the rows and certify", type="primary", disabled=bool(reason or not notice))
        explores = st.button("Explore, with no certificate")
    if certifies or explores:
        submit(view.frozen.task if certifies else view.task, spend_unseen_rows=True)
        st.rerun()


def needs_training(view: View) -> None:
    """Draws, in place of a view that has not been computed, a button that computes it. No slider starts training."""
    if not rights.is_owner():
        elements.warning("This view needs training, which is switched off in the classroom.")
        return
    if view.opened.keeps_rows_unseen:
        _certify_or_explore(view)
        return
    elements.text("This view has not been computed yet.")
    stored = workspace().library.file(view.task.run_id)
    if stored and "prior" in stored.members:
        about = "Measuring keeps the network, starts with this view, and then covers every page and slider position."
        offer(view.task, "Measure the rest", about, awaited=True)
    else:
        offer(view.task, "Resume", "This run's network needs training, which has not finished.", awaited=True)
