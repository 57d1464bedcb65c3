"""From what a user chose to the problem and the recipe that it means."""

from pathlib import Path

from pacviz.common.errors import InputError, unknown
from pacviz.presets import PAPER_SCHEDULE, PRESETS, Recipe
from pacviz.problems.problem import Problem
from pacviz.problems.reader import BENCHMARKS, problem_source, read_problem
from pacviz.settings import Experiment

MAX_GAUSS_NEWTON_WEIGHTS = 20_000


def problem_of(experiment: Experiment) -> Problem:
    if experiment.source is not None:
        return read_problem(experiment.source, experiment.parameters)
    if experiment.problem not in BENCHMARKS:
        raise unknown("problem", experiment.problem, BENCHMARKS)
    problem = read_problem(problem_source(experiment.problem), experiment.parameters)
    for name, value in problem.parameters.items():
        if value <= 0:
            raise InputError(f"{name} must be above 0, not {value:g}.")
        if experiment.problem == "wave" and not value.is_integer():
            raise InputError(f"Wave's {name} must be a whole number, so that both ends stay at rest, not {value:g}.")
    return problem


def benchmark_of(problem: Problem) -> str | None:
    """The benchmark whose equations and solution these are, whatever the file is called."""
    for name in BENCHMARKS:
        try:
            benchmark = problem_of(Experiment(problem=name, parameters=dict(problem.parameters)))
        except InputError:
            continue
        if benchmark.physics == problem.physics and problem.parameters:
            return name
    return None


def recipe_of(experiment: Experiment, problem: Problem) -> Recipe:
    recipe, hints = PRESETS[experiment.preset], problem.hints
    by_gauss_newton = recipe.optimiser.kind == "gauss-newton"
    network = recipe.network.replace(
        width=experiment.width or recipe.network.width,
        depth=experiment.depth or (by_gauss_newton and hints.depth) or recipe.network.depth,
    )
    if by_gauss_newton and network.size > MAX_GAUSS_NEWTON_WEIGHTS:
        raise InputError(
            f"A network of {network.depth} × {network.width} units has {network.size:,} weights, and the fast preset "
            f"allows {MAX_GAUSS_NEWTON_WEIGHTS:,}. Make it smaller, or use the paper preset."
        )
    steps = experiment.steps or hints.steps.get(experiment.preset) or recipe.optimiser.steps
    return recipe.replace(
        network=network,
        optimiser=recipe.optimiser.replace(steps=steps),
        schedule=PAPER_SCHEDULE if experiment.schedule == "paper" else recipe.schedule,
        sizes=experiment.sizes,
    )


def problem_settings(name_or_path: str | Path) -> dict[str, str | None]:
    """The fields of an `Experiment` that name a benchmark or hold a file."""
    if name_or_path in BENCHMARKS:
        return {"problem": str(name_or_path), "source": None}
    return {"problem": Path(name_or_path).stem, "source": problem_source(name_or_path)}
