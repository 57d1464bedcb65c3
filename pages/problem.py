"""Your problem: write an equation, add measurements, and train."""

import contextlib

import streamlit as st

from pacviz import InputError, ui
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.misfit import suggests_a_coefficient
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings
from pacviz.problems.definedness import check_defined
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.problem import Problem
from pacviz.problems.reader import read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.report.figures.style import GREY
from pacviz.runs import jobs
from pacviz.runs.workspace import OpenRun
from pacviz.ui import accuracy, controls, draft, editor, gallery, rights, training, uploads
from pacviz.ui.view import View, workspace


def show_equations(problem: Problem) -> None:
    scales = choose_scaling(problem).losses
    ui.facts([("", problem.title, "")])
    if problem.unknowns:
        st.latex(rf"\small \textsf{{\textbf{{unknown}}}} \quad {typeset.unknowns(problem)}")
    for function in problem.functions.values():
        if function.typed:
            st.latex(typeset.definition(function))
        else:
            ui.note(f"{function.call}: {function.text}.")
    for equation in problem.equations:
        where = typeset.region(equation).replace(r",\ ", r",\ \allowbreak ")  # A line may end at any comma.
        scale = scales[equation.name]
        if scale != 1:
            where += rf"\quad \allowbreak {{\text{{loss}} \div {fmt.number(scale, style='latex')}}}"
        st.latex(rf"\small \textsf{{\textbf{{{escaping.latex(equation.name)}}}}} \quad \color{{{GREY}}} {where}")
        st.latex(typeset.latex(equation))


def read_and_show(source: str) -> Problem | None:
    try:
        problem = read_problem(source)
        check_defined(problem)
        show_equations(problem)
    except InputError as error:
        ui.error(str(error))
        return None
    return problem


def offer_next_step(wanted: OpenRun) -> tuple[bool, str]:
    """Draws the button for the wanted run. Returns whether training was asked for, and a sentence about the button."""
    run = wanted.run
    job = training.job_for(jobs.Task(run_id=run.id, settings=run.settings))
    key = f"go-{run.id}"  # A press counts only for the run that the button was drawn for.
    if run.result:
        if st.button("Show its bounds", type="primary", key=key):
            controls.choose_run(run, page="overview")
        was_stopped = job is not None and job.state in ("cancelled", "failed")
        return was_stopped and st.button(training.resume_label(run)), "It is trained already."
    if job and job.active:
        label = "Show its progress"
        about = "It is waiting for another job to finish." if job.state == "waiting" else "It is being trained."
    elif workspace().library.file(run.id):
        label = training.resume_label(run)
        about = "It keeps its rows unseen." if run.settings.fresh else "It goes on from its last checkpoint."
    else:
        label = "Train and bound"
        about = "It takes seconds, or a minute if the solution is steep."
    jobs.warm_up()
    return st.button(label, type="primary", key=key), about


def offer_unknowns(certificate: Certificate) -> None:
    if not suggests_a_coefficient(certificate.misfits):
        return
    with st.container(horizontal=True):
        for name, changed in could_be_unknown(certificate.problem).items():
            work = draft.current().work.replace(text=draft.Work.of(changed.source).text)
            st.button(f"Make {escaping.markdown(name)} unknown", on_click=draft.load, args=(work,))


def point_to_other_run(view: View) -> None:
    ui.hide_sliders()
    ui.note(f"The other pages show another run: {view.setup.problem.title} ({view.name}).")
    its_work = draft.work_of(view)
    if not draft.is_same(draft.current().work, its_work):
        st.button("Edit that run's problem", on_click=draft.load, args=(its_work,))


rights.require_owner()
view = ui.current_view()
shown = ui.certified_or_current_view()
job = training.job_for(view.task)
with st.container():  # It is there with or without a job, so that the editor keeps its place.
    if job and job.active:
        ui.note(f"Working on the run {view.name}.")
        training.job_panel(job, charts=not job.progress.usable)

tools = st.container(horizontal=True)
left, right = st.columns(2, gap="medium")
editor.edit(view, tools, left)
with left:
    uploads.uploader()
actions = left.container(horizontal=True, vertical_alignment="center")
below_actions = left.container()
result = right.container()  # It is beside the editor, which would otherwise jump as an edit removed it.
above_equations = right.container()
with above_equations:
    has_its_tables = uploads.tables()
source = draft.current().work.source
with right.container(key="typeset"):
    problem = read_and_show(source) if has_its_tables else None
caveats = st.container()

rows = None
wanted = None
should_train = False
about = "" if has_its_tables else "First upload each table that the text names."
if problem:
    try:
        rows = uploads.observations(problem, view, below_actions)
        prior_share = uploads.prior_share() if rows or problem.solution else 0.0
        with above_equations:
            ui.warnings(problem_warnings(problem, bool(prior_share)))
        wanted = gallery.run_for(source, rows, prior_share, view)
    except InputError as error:
        about = str(error)
with actions:
    if wanted:
        should_train, about = offer_next_step(wanted)
    else:
        st.button("Train and bound", type="primary", disabled=True)
    uploads.name_data(rows)

if wanted:
    with below_actions:
        if should_train:
            training.start(wanted, wanted.run.settings, from_defaults=True)
        training.offer_to_keep_unseen(wanted)

if wanted and rows:
    counts = ", ".join(f"{count:,} {name}" for name, count in wanted.setup.labels.items() if count)
    ui.note(f"The observations are split at random: {counts}.")
elif wanted and wanted.setup.labels:
    about += " Labels are made from the solution."
elif wanted:
    about += " With no solution and no data, the bound covers the physics losses alone."
if about:
    below_actions.caption(escaping.markdown(about))

with result:
    if wanted and wanted.run.id == view.opened.run.id:
        if job and not job.active:
            training.job_panel(job)
        with contextlib.suppress(MissingError, InputError):
            accuracy.result(shown, certifying=view)
            ui.note("Every page now shows this run.")
            offer_unknowns(shown.certificate)
            with caveats:
                ui.caveats(shown.certificate, said=rows.warnings if rows else ())
    else:
        point_to_other_run(view)
