"""The problems to start from: the files of examples/, from simple to hard, and the benchmarks."""

from functools import cache
from typing import NamedTuple

from pacviz.experiments.observations import Observations
from pacviz.problems.entries import parse_toml
from pacviz.problems.reader import BUILT_IN, problem_source
from pacviz.runs.runfile import Run
from pacviz.runs.workspace import OpenRun
from pacviz.settings import Experiment
from pacviz.ui.server import app_folder
from pacviz.ui.view import View, workspace

_DESCRIPTIONS = {
    "oscillator": "an ODE, from two initial values",
    "lotka-volterra": "two ODEs, for prey and predators",
    "epidemic": "three ODEs, for a disease that spreads",
    "influenza": "two rates, learnt from counts in the British Medical Journal, 4 March 1978",
    "beam": "a fourth-order ODE, with conditions at both ends",
    "poisson-disk": "steady, with a curved edge",
    "poisson-l-shape": "steady, with an inner corner",
    "helmholtz": "a standing wave in a square",
    "kovasznay": "steady Navier-Stokes, with three fields",
    "heat": "diffusion in x and t, in physical units",
    "wall": "diffusion driven by a table of temperatures",
    "heat-plate": "diffusion in x, y and t",
    "black-scholes": "an option's price, backwards from its payoff",
    "schrodinger": "a soliton, as the two parts of a complex field",
    "kdv": "third order, on a ring",
    "burgers": "a wave that steepens into a shock",
    "allen-cahn": "very thin fronts, which are hard to train",
    "growth": "its growth rate is learnt from noisy measurements",
    "drift": "both are learnt from noisy measurements",
    "wave": "the paper's benchmark of a string with two modes",
    "reaction": "the paper's benchmark of logistic growth",
    "convection": "the paper's benchmark of a fast travelling wave",
}


class Example(NamedTuple):
    label: str
    source: str


@cache
def examples() -> dict[str, Example]:
    """Each example by its name, in the order of the picker."""
    found = {}
    for name, description in _DESCRIPTIONS.items():
        source = problem_source(name if name in BUILT_IN else app_folder() / "examples" / f"{name}.toml")
        found[name] = Example(f"{parse_toml(source, name)['title']}: {description}", source)
    return found


def first_source() -> str:
    return examples()["heat"].source


def _experiment_for(source: str) -> Experiment:
    """A benchmark's unchanged text means that benchmark, so that its bundled run is found."""
    name = next((name for name, example in examples().items() if example.source == source), "problem")
    return Experiment(problem=name, source=None if name in BUILT_IN else source)


def _find(source: str, rows: Observations | None = None, prior_labels: float = 0.0) -> OpenRun:
    setup = workspace().setup(_experiment_for(source).replace(prior_labels=prior_labels), rows)
    return workspace().find(setup, setup.default_settings)


def trained(source: str) -> Run | None:
    """The run that has bounded this problem already: with the measurements that ship with it, or else with none."""
    for run in workspace().library.bundled:
        if run.source == source and run.data_file:
            return run
    run = _find(source).run
    return run if run.result else None


def run_for(source: str, rows: Observations | None, prior_labels: float, view: View) -> OpenRun:
    """The run of this text and these rows, stored or new. The one on view comes first, whatever its seed or network."""
    shown = view.setup.experiment
    rows_key = rows.key if rows else None
    same_labels = rows_key == shown.observations and prior_labels == shown.prior_labels
    if source == view.setup.problem.source and same_labels and not shown.parameters:
        return workspace().find(view.setup, view.opened.run.settings, preferably=view.name)
    return _find(source, rows, prior_labels)
