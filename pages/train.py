import streamlit as st

from pacviz import jobs, ui
from pacviz.common import escaping
from pacviz.common import formatting as fmt
from pacviz.report.figures import probes, solution
from pacviz.pipeline.caveats import run_warnings
from pacviz.pipeline.experiment import problem_of, recipe_of
from pacviz.settings import BOUNDS
from pacviz.ui import training

ui.open_page()
jobs.refuse_in_classroom()
view = ui.current_view()
run, experiment = view.run, view.run.experiment
plain = experiment.replace(parameters={}, width=None, depth=None, steps=None)
usual = problem_of(plain)
recipe = recipe_of(plain, usual)

new_prior, new_posterior = st.columns([2.2, 1])
with new_prior, st.form("prior"):
    with st.container(horizontal=True):
        seed = st.number_input(
            "Seed",
            0,
            2**32 - 1,
            experiment.seed,
            width=100,
            help="It draws the points, the starting weights and the noise.",
        )
        # A file's parameters may depend on one another, so they are edited on the Your problem page.
        parameters = {
            name: st.number_input(escaping.markdown(name), value=value, step=1.0, format="%g", width=100)
            for name, value in run.problem.parameters.items()
            if experiment.source is None
        }
        width = st.number_input("Units per layer", 4, 512, run.recipe.network.width, width=110)
        depth = st.number_input("Layers", 1, 6, run.recipe.network.depth, width=90)
        steps = st.number_input("Steps", 1, 1_000_000, run.recipe.optimiser.steps, width=100)
    with st.container(horizontal=True, vertical_alignment="center"):
        train = st.form_submit_button("Train a new prior", type="primary")
        st.caption(
            "A minute or two."
            if experiment.preset == "fast"
            else "Up to half an hour on a laptop. It resumes if interrupted."
        )
with new_posterior, st.container(border=True):
    ui.text(
        f"Keep the prior, and fit the posterior to the {BOUNDS[view.settings.bound].label} bound at the current "
        "settings."
    )
    optimise = st.button("Optimise the posterior")

if train:
    # Usual values are left unsaid, so that everyone who asks for the same run names it alike.
    sizes = {
        "width": (width, recipe.network.width),
        "depth": (depth, recipe.network.depth),
        "steps": (steps, recipe.optimiser.steps),
    }
    chosen = plain.replace(
        seed=seed,
        parameters={name: value for name, value in parameters.items() if value != usual.parameters[name]},
        **{name: value for name, (value, default) in sizes.items() if value != default},
    )
    training.start(chosen, view.settings.replace(sigma=None))
if optimise:
    training.start(experiment, view.settings, view.settings.tuning)

job = jobs.find(view.task)
for other in jobs.active_jobs():
    if other is not job:
        ui.note(f"Also running: {problem_of(other.task.experiment).title}, seed {other.task.experiment.seed}.")
        training.job_panel(other, charts=False)
if job and job.active:
    training.job_panel(job)
else:
    certificate, prior = view.certificate, run.prior
    result = certificate.headline
    if job:
        training.job_panel(job)
    ui.answer(
        f"This run's {BOUNDS[result.name].label} bound is **{fmt.bound(certificate.evaluation.value(result.name))}** "
        "at the posterior, and "
        f"**{fmt.bound(result.value_at_prior)}** at the prior."
    )
    losses, picture = st.columns(2)
    with losses:
        ui.chart(probes.training_curves(prior.curve), f"The prior saw physics alone. Status: {prior.status}.", "losses")
    with picture:
        ui.chart(
            solution.heatmap("The solution", run.problem, view.fields.predicted, height=260),
            "The network's u over space and time.",
            "preview",
        )
    for warning in run_warnings(run):
        ui.warning(warning)
