"""The Train page: another prior for the run's problem, or a posterior for the current settings."""

from dataclasses import replace

import streamlit as st

from pacviz import ui
from pacviz.bounds.registry import BOUNDS
from pacviz.common import escaping
from pacviz.experiments.setup import Setup, problem_of
from pacviz.problems.typeset import greek
from pacviz.report.figures import probes, solution
from pacviz.report.wording import quoted
from pacviz.runs import jobs
from pacviz.settings import Experiment, Settings
from pacviz.ui import accuracy, elements, rights, training
from pacviz.ui.view import View, workspace

SIZES = {"width": ("Units per layer", 4, 512), "depth": ("Layers", 1, 6), "steps": ("Most steps", 1, 1_000_000)}
DURATIONS = {
    "fast": "seconds, or a minute if the solution is steep.",
    "paper": "up to half an hour on a laptop. It resumes if interrupted.",
}


def start(view: View, wanted: Setup, settings: Settings) -> None:
    settings = settings.replace(fresh=view.opened.keeps_rows_unseen)  # Another try must not look at them either.
    training.start(workspace().find(wanted, settings), settings)


def parameter_boxes(setup: Setup) -> dict[str, float]:
    """Returns the values that differ from the usual ones, so that everyone who asks for the same run names it alike."""
    if setup.experiment.source is not None:  # A file's parameters may depend on one another, so its text is edited.
        return {}
    usual = problem_of(setup.experiment.replace(parameters={})).parameters
    changed = {}
    for name, current in setup.problem.parameters.items():
        label = f"True {greek(name)}" if name in setup.problem.unknowns else greek(name)
        value = st.number_input(escaping.markdown(label), value=current, step=1.0, format="%g", width=100)
        if value != usual[name]:
            changed[name] = value
    return changed


def size_boxes(experiment: Experiment) -> dict[str, int | None]:
    current = {name: getattr(experiment, name) for name in SIZES}
    with st.expander("Network and steps", expanded=any(current.values())), st.container(horizontal=True):
        return {
            name: st.number_input(label, least, most, current[name], placeholder="auto", width=120)
            for name, (label, least, most) in SIZES.items()
        }


def offer_new_prior(view: View) -> None:
    experiment = view.setup.experiment
    rows = view.setup.observations
    with st.form("prior"):
        with st.container(horizontal=True):
            about = "It draws the points, the starting weights and the noise."
            seed = st.number_input("Seed", 0, 2**32 - 1, experiment.seed, width=100, help=about)
            parameters = parameter_boxes(view.setup)
            about = "From 1 to 100. At 3, the prior trains for about three times as long."
            effort = st.number_input("Effort", 1.0, 100.0, experiment.effort, 1.0, "%g", width=100, help=about)
        sizes = size_boxes(experiment)
        with st.container(horizontal=True, vertical_alignment="center"):
            pressed = st.form_submit_button("Train a new prior", type="primary")
            elements.data_in_use(rows.name if rows else None, rows)
        made_up = " Labels are made from the solution." if view.setup.labels and not rows else ""
        st.caption(f"At effort 1 it takes {DURATIONS[experiment.preset]}{made_up}")
    jobs.warm_up()
    if pressed:
        chosen = experiment.replace(seed=seed, parameters=parameters, effort=effort, **sizes)
        start(view, workspace().setup(chosen), view.settings.replace(sigma=None, optimised=None))


def offer_new_posterior(view: View) -> None:
    headline = BOUNDS[view.settings.bound]
    can_be_trained = bool(headline.objective(equal_sizes=True))
    if can_be_trained:
        ui.text(f"Keep the prior, and fit the posterior to the {headline.label} bound at the current settings.")
    else:
        ui.text(f"The {headline.label} bound keeps the prior's weights. Choose another headline under More settings.")
    if st.button("Optimise the posterior", disabled=not can_be_trained):
        start(view, view.setup, view.settings.optimised_for(headline.name))


def show_result(view: View) -> None:
    accuracy.result(view)
    certificate = view.certificate
    result = certificate.headline
    if result.noisy:  # A Poincaré bound is left at the prior, so it is evaluated at the posterior here.
        trained = result if result.weights.objective else replace(result, evidence=certificate.evidence)
        ui.text(f"The bound is {quoted(trained)} at the posterior, and {quoted(result.untaught)} at the prior.")


def show_training(view: View) -> None:
    certificate = view.certificate
    picture = None
    if certificate.prior.curve.steps:
        losses, picture = st.columns(2)
        labels = certificate.headline.prior_labels
        seen = f"physics and {labels:,} labels" if labels else "physics alone"
        reading = f"The prior saw {seen}. Status: {certificate.status}."
        ui.chart(probes.training_curves(certificate.problem, certificate.prior.curve), reading, "losses", place=losses)
    ui.chart(*solution.preview("The solution", certificate.problem, view.fields().preview), "preview", place=picture)
    ui.warnings(certificate.warnings)


rights.require_owner()
view = ui.current_view()

left, right = st.columns([2.2, 1])
with left:
    if not view.setup.network.trainable:
        ui.text("This run's prior is your own network. After training it further, certify it again in Python:")
        st.code("pacviz.certify(problem, network=module)")
    else:
        offer_new_prior(view)
with right, st.container(border=True):
    offer_new_posterior(view)

job = training.job_for(view.task)
for other in jobs.active_jobs():
    is_shown_below = other.task.run_id == view.task.run_id and other.task.work == "prove"
    if other is not job and not is_shown_below:
        ui.note(f"Also running: {other.stored.name}.")
        training.job_panel(other, charts=False)
if job and job.active:
    training.job_panel(job)
else:
    view.certificate  # noqa: B018  # If it is missing, the shell shows the job and offers to go on with it.
    if job:
        training.job_panel(job)
    show_result(ui.certified_or_current_view())
    show_training(view)
