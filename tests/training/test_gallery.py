"""Training on problems of other shapes than one field in (x, t)."""

import numpy as np
import pytest
import torch

from pacviz.experiments.recipes import PRESETS
from pacviz.experiments.setup import Setup
from pacviz.networks import measure
from pacviz.networks.kinds import load_network
from pacviz.problems.sampling import exact_values, sample
from pacviz.settings import Experiment
from pacviz.training.prior import PriorTraining
from tests.conftest import ROOT, SMALL

CPU = torch.device("cpu")


def example(name):
    return (ROOT / "examples" / f"{name}.toml").read_text(encoding="utf-8")


def setup_of(source, **choices):
    return Setup.of(Experiment(problem="own", source=source, sizes=SMALL, **choices))


def trained(setup):
    split = setup.split("prior")
    recipe = setup.recipe
    points = {name: split.points(name) for name in split.losses}
    return PriorTraining(setup.problem, recipe.network, recipe.optimiser, 0, points, CPU).run(None, lambda *_: None)


@pytest.mark.parametrize("name", ["burgers", "kdv", "allen-cahn"])
def test_one_field_in_x_and_t_takes_the_preset_unchanged(name):
    assert setup_of(example(name)).recipe == PRESETS["fast"]


@pytest.mark.parametrize("name", ["lotka-volterra", "schrodinger", "kovasznay"])
def test_a_systems_equations_share_the_rows_of_a_single_equation(name):
    """A Gauss-Newton step costs the square of its rows, so each equation cannot have a whole batch."""
    setup = setup_of(example(name))
    interior = [equation for equation in setup.problem.equations if equation.interior]
    assert len(interior) > 1
    assert len(interior) * setup.recipe.optimiser.interior == pytest.approx(
        PRESETS["fast"].optimiser.interior, rel=0.01
    )


def test_steps_that_are_asked_for_are_kept_and_so_is_the_papers_preset():
    source = example("kovasznay")
    assert setup_of(source, steps=600).recipe.optimiser.steps == 600
    assert setup_of(source + "\n[training]\nsteps = { fast = 900 }").recipe.optimiser.steps == 900
    assert setup_of(source, preset="paper").recipe.optimiser == PRESETS["paper"].optimiser


@pytest.mark.trains
def test_the_order_of_a_systems_equations_does_not_change_its_prior():
    head, equations = example("kovasznay").split("[equations]")
    backwards = "\n".join([head, "[equations]", *equations.splitlines()[::-1]])
    first, second = (trained(setup_of(text, width=6, steps=10)) for text in (example("kovasznay"), backwards))
    assert np.array_equal(first.weights, second.weights)


@pytest.mark.trains
@pytest.mark.parametrize(
    "name",
    [
        "oscillator",
        "poisson-disk",
        pytest.param("beam", marks=pytest.mark.slow),
        pytest.param("heat-plate", marks=pytest.mark.slow),
        pytest.param("kovasznay", marks=pytest.mark.slow),
    ],
)
def test_a_small_network_finds_every_field_of_each_shape_of_problem_with_no_hints(name):
    """An ODE, a curved domain, a fourth derivative, three coordinates and a system, against their exact solutions."""
    setup = setup_of(example(name), width=12, depth=2, steps=80)
    problem = setup.problem
    prior = trained(setup)
    points = sample(problem, 500, "check")
    truth = exact_values(problem, points)
    network = load_network(prior, problem, CPU)
    error = measure.fields(network, network.tensor(prior.weights)[None], points)[0] - truth
    assert (np.sqrt(np.mean(error**2, axis=1)) < 2e-3 * truth.std(axis=1)).all()
