import contextlib
from typing import Any

import streamlit as st

from pacviz import InputError, ui
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.experiments.splits import Observations
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings
from pacviz.problems.problem import Problem
from pacviz.problems.reader import MAX_FILE_LENGTH, read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.report import wording
from pacviz.report.figures.style import GREY
from pacviz.settings import Settings
from pacviz.ui import controls, gallery, rights, training, uploads


def load_example() -> None:
    if name := st.session_state["example"]:
        st.session_state.update(source=gallery.examples()[name].source, example_chosen=True)


def show(problem: Problem) -> None:
    scales = choose_scaling(problem).losses
    ui.facts([("", problem.title, "")])
    for warning in problem_warnings(problem):
        ui.warning(warning)
    for equation in problem.equations:
        # Each comma is a place to break the line.
        where, scale = typeset.region(problem, equation).replace(r",\ ", r",\ \allowbreak "), scales[equation.name]
        if scale != 1:
            where += rf"\quad \allowbreak {{\text{{loss}} \div {fmt.number(scale, style='latex')}}}"
        st.latex(rf"\small \textsf{{\textbf{{{escaping.latex(equation.name)}}}}} \quad \color{{{GREY}}} {where}")
        st.latex(typeset.latex(equation))


ui.open_page()
rights.require_owner()
view, examples = ui.current_view(), gallery.examples()
if "source" not in st.session_state:
    st.session_state["source"] = view.setup.experiment.source or examples[gallery.FIRST_SHOWN].source
if st.session_state.pop("example_chosen", False) and (run := gallery.trained(st.session_state["source"])):
    controls.choose_run(run)

own = view.setup.experiment.source or view.setup.experiment.observations
if own or st.session_state["source"] == view.setup.problem.source:
    if (job := training.job_for(view.task)) and job.state != "finished":
        training.job_panel(job, charts=not job.progress.usable)
    with contextlib.suppress(MissingError, InputError):
        ui.answer(f"{wording.verdict(view.certificate)} Every page now shows this run.")
        if st.session_state["source"] != view.setup.problem.source:
            ui.note(f"That is the run {view.name}, and not the problem below.")
        ui.standing(view.certificate)
        ui.caveats(view.certificate)

bare: dict[str, Any] = {"label_visibility": "collapsed"}
labels, prompt = {name: example.label for name, example in examples.items()}, "Start from an example"
st.selectbox("Example", labels, None, labels.__getitem__, "example", on_change=load_example, placeholder=prompt, **bare)
editor, typesetting = st.columns(2, gap="medium")
source = editor.text_area("Problem file", "", 380, MAX_FILE_LENGTH, key="source", persist_state="session", **bare)
problem: Problem | None
with typesetting.container(key="typeset"):
    try:
        problem = read_problem(source)
        show(problem)
    except InputError as error:
        problem = None
        ui.error(str(error))

if problem:
    actions = editor.container(horizontal=True, vertical_alignment="center")
    reading, ready = uploads.observations(problem)
    with actions:
        if not reading and (kept := view.setup.observations) and source == view.setup.problem.source:
            ui.note(f"The current run has the data of {kept.name}. To train with them again, upload them again.")
        run = gallery.trained(source) if ready and not reading else None
        pressed = st.button("Show its bounds" if run else "Train and bound", type="primary", disabled=not ready)
        st.download_button("Download the TOML", source, "problem.toml", on_click="ignore")
        covers = "With no solution and no data, the bound will cover the physics losses alone. "
        wait = "It is trained already." if run else "It takes a minute or two."
        st.caption(f"{'' if reading or problem.solution else covers}{wait}", width="stretch")
    if pressed and run:
        controls.choose_run(run, page="overview")
    elif pressed and ready:
        rows = None
        if reading:
            rows = Observations.of(reading.name, reading.rows, reading.warnings, uploads.fields_of(reading, problem))
        training.start(gallery.experiment_for(source), Settings(), rows)
