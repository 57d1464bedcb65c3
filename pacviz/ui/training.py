"""Starting, watching and cancelling the worker's jobs."""

import numpy as np
import streamlit as st

from pacviz import jobs
from pacviz.pipeline.experiment import problem_of
from pacviz.pipeline.progress import Progress
from pacviz.pipeline.run import Run
from pacviz.report.figures import probes, solution
from pacviz.settings import Experiment, Settings, Tuning
from pacviz.ui import elements, runs

REFRESH_SECONDS = 1.0


def start(experiment: Experiment, settings: Settings, optimised: Tuning | None = None) -> None:
    """Start the job and choose its run in the menu, so that the link, and a reload, lead back to it."""
    settings = settings.replace(optimised=optimised)
    Run(experiment, runs.store()).check(settings)
    label = runs.save(experiment, optimised)
    jobs.submit(jobs.Task(experiment=experiment, settings=settings), runs.store())
    st.session_state["switch_to"] = {"problem": label, "preset": experiment.preset.title()}
    st.session_state["scroll_to_top"] = True  # where the job appears
    st.rerun()


def _charts(job: jobs.Job) -> None:
    if job.training and job.training.curve:
        losses, picture = st.columns(2)
        with losses:
            elements.chart(
                probes.training_curves(job.training.curve),
                "Lower is better. Rival starts take turns at first.",
                "losses",
            )
        with picture:
            figure = solution.heatmap(
                "The solution so far", problem_of(job.task.experiment), np.array(job.training.preview), height=260
            )
            elements.chart(figure, "The network's u over space and time.", "preview")


def _watch(job: jobs.Job, before: Progress, charts: bool, awaited: bool) -> None:
    if not job.active or job.progress.usable != before.usable or (awaited and before.usable and job.progress != before):
        st.rerun()
    progress = job.progress
    bar, button = st.columns([5, 1], vertical_alignment="bottom")
    label = "Waiting for another job to finish" if job.state == "waiting" else progress.stage
    bar.progress(
        min(progress.done / progress.total, 1.0),
        label + ". The Overview is ready." * progress.usable,
    )
    if button.button("Cancel", key=f"cancel-{job.task.key}", width="stretch"):
        job.cancel()
        st.rerun()
    if charts:
        _charts(job)


def job_panel(job: jobs.Job, *, charts: bool = True, awaited: bool = False) -> None:
    """With `awaited`, the page is tried again whenever more has been measured."""
    if job.active:
        st.fragment(_watch, run_every=REFRESH_SECONDS)(job, job.progress, charts, awaited)
    elif job.state == "cancelled":
        elements.warning("Cancelled. Finished stages are kept, and training resumes from its last checkpoint.")
    elif job.state == "failed":
        elements.error(job.error)


def needs_training(view: runs.View) -> None:
    """In place of whatever could not be shown. A slider never starts training; this button does."""
    job = jobs.find(view.task)
    if jobs.in_classroom():
        elements.warning("This view needs training, which is switched off in the classroom.")
    elif job and job.active:
        elements.text("This view has not been computed yet. It appears when the job below reaches it.")
        job_panel(job, charts=not job.progress.usable, awaited=True)
    else:
        elements.text("This view needs training or measuring that has not been done yet.")
        if job:
            job_panel(job)
        if st.button("Train what is missing", type="primary"):
            jobs.submit(view.task, runs.store())
            st.rerun()
