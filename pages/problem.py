import contextlib

import streamlit as st

from pacviz import InputError, ui
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import risk
from pacviz.certificate.misfit import suggests_a_coefficient
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.problem import Problem
from pacviz.problems.reader import read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.report.figures.style import GREY
from pacviz.runs.jobs import Task
from pacviz.runs.workspace import OpenRun
from pacviz.ui import controls, editor, gallery, link, rights, training, uploads


def show(problem: Problem) -> None:
    scales = choose_scaling(problem).losses
    ui.facts([("", problem.title, "")])
    if problem.unknowns:
        st.latex(rf"\small \textsf{{\textbf{{unknown}}}} \quad {typeset.unknowns(problem)}")
    for equation in problem.equations:
        # Each comma is a place to break the line.
        where, scale = typeset.region(problem, equation).replace(r",\ ", r",\ \allowbreak "), scales[equation.name]
        if scale != 1:
            where += rf"\quad \allowbreak {{\text{{loss}} \div {fmt.number(scale, style='latex')}}}"
        st.latex(rf"\small \textsf{{\textbf{{{escaping.latex(equation.name)}}}}} \quad \color{{{GREY}}} {where}")
        st.latex(typeset.latex(equation))


def start(wanted: OpenRun) -> None:
    link.change({"sigma": None, "m_d": None})  # another run's would be among the last that the job measures
    training.start(wanted, wanted.run.settings)


def offer(wanted: OpenRun) -> None:
    """The one thing to do next with the run that the text and the measurements ask for."""
    run, setup = wanted.run, wanted.setup
    job = training.job_for(Task(run_id=run.id, settings=run.settings))
    if run.result:
        label, about = "Show its bounds", "It is trained already."
    elif job and job.active:
        label = "Show its progress"
        about = "It is waiting for another job to finish." if job.state == "waiting" else "It is being trained."
    elif training.has_begun(run):
        label, about = training.resume_label(run), "It goes on from its last checkpoint."
    else:
        label, about = "Train and bound", "It takes seconds, or a minute if the solution is steep."
    if not run.result:
        training.warm_up()
    if st.button(label, type="primary", key="go"):
        if run.result:
            controls.choose_run(run, page="overview")
        start(wanted)
    elif run.result and job and job.state in ("cancelled", "failed") and st.button(training.resume_label(run)):
        start(wanted)
    covers = "" if setup.labels else " With no solution and no data, the bound covers the physics losses alone."
    st.caption(about + covers, width="stretch")


def offer_unknowns(certificate: Certificate) -> None:
    if suggests_a_coefficient(certificate.misfits):
        with st.container(horizontal=True):
            for name, freed in could_be_unknown(certificate.problem).items():
                st.button(f"Make {escaping.markdown(name)} unknown", on_click=editor.load, args=(freed.source,))


ui.open_page()
rights.require_owner()
view = ui.current_view()
job = training.job_for(view.task)
with st.container():  # there with or without a job, so that the editor keeps its place
    if job and job.active:
        ui.note(f"Working on the run {view.name}.")
        training.job_panel(job, charts=not job.progress.usable)

tools = st.container(horizontal=True)
left, right = st.columns(2, gap="medium")
source = editor.edit(view, tools, left)
actions = left.container(horizontal=True, vertical_alignment="center")
problem: Problem | None
doubts = right.container()
with right.container(key="typeset"):
    try:
        problem = read_problem(source)
        show(problem)
    except InputError as error:
        problem = None
        ui.error(str(error))

# The result stands beside the editor, which would otherwise jump under the pointer as an edit removed it.
result, caveats = right.container(), st.container()
rows, ready = uploads.observations(problem, view, editor.tab())
wanted, obstacle = None, "First settle the measurements, below."
if problem:
    share = uploads.prior_share(view, editor.tab()) if rows or problem.solution else 0.0
    with doubts:
        for warning in problem_warnings(problem, bool(share)):
            ui.warning(warning)
    try:
        wanted = gallery.run_for(source, rows, share, view) if ready else None
    except InputError as error:
        obstacle = str(error)
if wanted and rows:
    counts = ", ".join(f"{count:,} {name}" for name, count in wanted.setup.labels.items() if count)
    ui.note(f"The observations are split at random: {counts}.")
with actions:
    if wanted:
        offer(wanted)
    elif problem:
        st.button("Train and bound", type="primary", disabled=True)
        st.caption(escaping.markdown(obstacle), width="stretch")

with result:
    if wanted and wanted.run.id == view.opened.run.id:
        if job and not job.active:
            training.job_panel(job)
        with contextlib.suppress(MissingError, InputError):
            if view.certificate.problem.unknowns:
                ui.learnt(view.certificate)
            ui.answer(f"{risk.sentence(view.certificate)} Every page now shows this run.")
            ui.standing(view.certificate)
            ui.alerts(view.certificate)
            offer_unknowns(view.certificate)
            with caveats:
                ui.caveats(view.certificate, said=rows.warnings if rows else ())
    else:
        ui.note(f"The sliders and the other pages belong to another run: {view.setup.problem.title} ({view.name}).")
        if source != view.setup.problem.source:
            st.button("Edit that run's problem", on_click=editor.load, args=(view.setup.problem.source,))
