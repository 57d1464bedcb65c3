from dataclasses import replace

import streamlit as st

from pacviz import ui
from pacviz.bounds.registry import BOUNDS
from pacviz.common import escaping
from pacviz.experiments.setup import problem_of
from pacviz.problems.typeset import greek
from pacviz.report import wording
from pacviz.report.figures import probes, solution
from pacviz.runs import jobs
from pacviz.settings import Experiment, Settings
from pacviz.ui import rights, training
from pacviz.ui.view import View, workspace

SIZES = {"width": ("Units per layer", 4, 512), "depth": ("Layers", 1, 6), "steps": ("Most steps", 1, 1_000_000)}


def start(wanted: Experiment, settings: Settings) -> None:
    training.start(workspace().find(workspace().setup(wanted), settings), settings)


def prior_form(view: View) -> None:
    setup, experiment = view.setup, view.setup.experiment
    usual = problem_of(experiment.replace(parameters={}))
    with st.form("prior"):
        with st.container(horizontal=True):
            about = "It draws the points, the starting weights and the noise."
            seed = st.number_input("Seed", 0, 2**32 - 1, experiment.seed, width=100, help=about)
            # A file's parameters may depend on one another, so they are edited on the Your problem page.
            labels = {name: f"True {greek(name)}" for name in setup.problem.unknowns}
            parameters = {
                name: st.number_input(
                    escaping.markdown(labels.get(name, greek(name))), value=value, step=1.0, format="%g", width=100
                )
                for name, value in setup.problem.parameters.items()
                if experiment.source is None
            }
            about = "From 1 to 100. At 3, the prior trains for about three times as long."
            effort = st.number_input("Effort", 1.0, 100.0, experiment.effort, 1.0, "%g", width=100, help=about)
        with st.expander("Network and steps", expanded=any([experiment.width, experiment.depth, experiment.steps])):
            row = st.container(horizontal=True)
            sizes = {
                name: row.number_input(label, low, high, getattr(experiment, name), placeholder="auto", width=120)
                for name, (label, low, high) in SIZES.items()
            }
        with st.container(horizontal=True, vertical_alignment="center"):
            train = st.form_submit_button("Train a new prior", type="primary")
            ui.data_in_use(setup.observations.name if setup.observations else None, setup.observations)
        with st.container():
            slow = "up to half an hour on a laptop. It resumes if interrupted."
            fast = "seconds, or a minute if the solution is steep."
            st.caption(f"At effort 1 it takes {fast if experiment.preset == 'fast' else slow}")
    training.warm_up()
    if train:
        # Usual values are left unsaid, so that everyone who asks for the same run names it alike.
        changed = {name: value for name, value in parameters.items() if value != usual.parameters[name]}
        chosen = experiment.replace(seed=seed, parameters=changed, effort=effort, **sizes)
        start(chosen, view.settings.replace(sigma=None, optimised=None))


ui.open_page()
rights.require_owner()
view = ui.current_view()
setup, experiment, headline = view.setup, view.setup.experiment, BOUNDS[view.settings.bound]

new_prior, new_posterior = st.columns([2.2, 1])
with new_prior:
    if not setup.network.trainable:
        ui.text("This run's prior is your own network. After training it further, certify it again in Python:")
        st.code("pacviz.certify(problem, network=module)")
    else:
        prior_form(view)
with new_posterior, st.container(border=True):
    if trainable := bool(headline.objective(equal_sizes=True)):
        ui.text(f"Keep the prior, and fit the posterior to the {headline.label} bound at the current settings.")
    else:
        ui.text(f"The {headline.label} bound keeps the prior's weights. Choose another headline under More settings.")
    optimise = st.button("Optimise the posterior", disabled=not trainable)

if optimise:
    start(experiment, view.settings.optimised_for(headline.name))

job = training.job_for(view.task)
for other in jobs.active_jobs():
    if other is not job:
        ui.note(f"Also running: {other.stored.name}.")
        training.job_panel(other, charts=False)
if job and job.active:
    training.job_panel(job)
else:
    certificate, prior = view.certificate, view.certificate.prior
    result = certificate.headline
    if job:
        training.job_panel(job)
    if result.noisy:
        shown = result if result.weights.objective else replace(result, evidence=certificate.evidence)
        trained = f"**{wording.quoted(shown)}** at the posterior"
        ui.answer(
            f"This run's {headline.label} bound is {trained}, and **{wording.quoted(result.untaught)}** at the prior."
        )
    else:
        ui.answer(f"This run's {headline.label} bound is **{wording.quoted(result)}**.")
    ui.alerts(certificate)
    losses, picture = st.columns(2) if prior.curve.steps else (None, None)
    seen = f"physics and {result.prior_labels:,} labels" if result.prior_labels else "physics alone"
    reading = f"The prior saw {seen}. Status: {certificate.status}."
    if losses:
        ui.chart(probes.training_curves(setup.problem, prior.curve), reading, "losses", place=losses)
    ui.chart(*solution.preview("The solution", setup.problem, view.fields().preview), "preview", place=picture)
    for warning in certificate.warnings:
        ui.warning(warning)
