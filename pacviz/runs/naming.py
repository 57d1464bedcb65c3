"""What a run is known by: a key, by which asking again finds it, and a first name for people."""

import re

from pacviz.common.keys import make_key
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import UNTITLED
from pacviz.settings import Settings


def run_key(setup: Setup, settings: Settings) -> str:
    """A key of what was asked for, and of nothing in how this release goes about it. Stored runs rest on it."""
    problem = setup.problem
    asked = setup.experiment.model_dump(exclude_defaults=True, exclude={"problem", "source", "parameters"})
    hints = [problem.hints_spelling, problem.hints.steps]
    optimised = settings.optimised and settings.optimised.model_dump(exclude_defaults=True)
    return make_key("run", problem.title, problem, problem.solution_spelling, hints, asked, optimised)


def suggested_name(setup: Setup, settings: Settings) -> str:
    """The problem and whatever differs from the defaults, such as `wave-paper-seed-2`."""
    experiment = setup.experiment
    has_own_title = experiment.source is not None and setup.problem.title != UNTITLED
    words = [setup.problem.title[:30] if has_own_title else experiment.problem]
    words += [f"{name}={value:g}" for name, value in experiment.parameters.items()]
    if experiment.preset != "fast":
        words.append(experiment.preset)
    if setup.network.short_name:
        words.append(setup.network.short_name)
    if experiment.prior_labels:
        words.append("with labels")
    if experiment.seed:
        words.append(f"seed {experiment.seed}")
    if experiment.effort != 1:
        words.append(f"effort {experiment.effort:g}")
    if settings.optimised:
        words.append(f"for {settings.optimised.bound}")
    name = re.sub(r"[^\w.=]+", "-", " ".join(words).lower())
    return name[:50].strip("-.") or "run"
