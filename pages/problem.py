import contextlib
from pathlib import Path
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
from pacviz.problems.reader import BENCHMARKS, MAX_FILE_LENGTH, problem_source, read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.report import wording
from pacviz.report.figures.style import GREY
from pacviz.runs import jobs
from pacviz.settings import Experiment, Settings
from pacviz.ui import training, uploads
from pacviz.ui.server import app_folder

EXAMPLES = {
    "Heat in a rod": app_folder() / "examples" / "heat.toml",
    "Viscous Burgers": app_folder() / "examples" / "burgers.toml",
    "Korteweg-de Vries": app_folder() / "examples" / "kdv.toml",
}
STARTS: dict[str, str | Path] = {**EXAMPLES, **{f"Benchmark: {name}": name for name in BENCHMARKS}}


def load_example() -> None:
    st.session_state["source"] = problem_source(STARTS[st.session_state["example"]])


def show(problem: Problem) -> None:
    scales = choose_scaling(problem).losses
    ui.facts([("", problem.title, "")])
    lines = []
    for equation in problem.equations:
        where, scale = typeset.region(problem, equation), scales[equation.name]
        if scale != 1:
            where += rf"\quad \text{{loss}} \div {fmt.number(scale, style='latex')}"
        name = escaping.latex(equation.name)
        lines.append(rf"&\textsf{{{name}}} && {typeset.latex(equation)} \\ &&& \small\color{{{GREY}}} {where}")
    st.latex(r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}")
    for warning in problem_warnings(problem):
        ui.warning(warning)


ui.open_page()
jobs.refuse_in_classroom()
view = ui.current_view()
if view.setup.experiment.source or view.setup.experiment.observations:
    if (job := jobs.find(view.task)) and job.state != "finished":
        training.job_panel(job, charts=not job.progress.usable)
    with contextlib.suppress(MissingError, InputError):
        ui.answer(f"{wording.verdict(view.certificate)} Every page now shows this run.")
        ui.standing(view.certificate)
        ui.caveats(view.certificate)

if "source" not in st.session_state:
    st.session_state["source"] = view.setup.experiment.source or problem_source(EXAMPLES["Heat in a rod"])
editor, typesetting = st.columns(2, gap="medium")
with editor:
    bare: dict[str, Any] = {"label_visibility": "collapsed"}
    st.selectbox(
        "Example", STARTS, None, key="example", on_change=load_example, placeholder="Start from an example", **bare
    )
    source = st.text_area("Problem file", "", 380, MAX_FILE_LENGTH, key="source", persist_state="session", **bare)
problem: Problem | None
with typesetting.container(key="typeset"):
    try:
        problem = read_problem(source)
        show(problem)
    except InputError as error:
        problem = None
        ui.error(str(error))

if problem:
    actions = st.container(horizontal=True, vertical_alignment="center")
    reading, ready = uploads.observations(problem)
    with actions:
        if not reading and (kept := view.setup.observations) and source == view.setup.problem.source:
            ui.note(f"The current run has the data of {kept.name}. To train with them again, upload them again.")
        train = st.button("Train and bound", type="primary", disabled=not ready)
        st.download_button("Download the TOML", source, "problem.toml", on_click="ignore")
        covers = "With no solution and no data, the bound will cover the physics losses alone. "
        st.caption(f"{'' if reading or problem.solution else covers}It takes a minute or two.", width="stretch")
    if train and ready:
        benchmark = next((name for name in BENCHMARKS if problem_source(name) == source), None)
        rows = Observations.of(reading.name, reading.rows, reading.warnings) if reading else None
        experiment = Experiment(problem=benchmark or "problem", source=None if benchmark else source)
        training.start(experiment, Settings(), rows)
