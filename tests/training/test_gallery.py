"""Training on problems of other shapes than one field in (x, t)."""

import numpy as np
import pytest
import torch

from pacviz.experiments.recipes import PRESETS
from pacviz.experiments.setup import Setup
from pacviz.networks import measure
from pacviz.networks.network import Network
from pacviz.problems.sampling import sample, with_exact_labels
from pacviz.settings import Experiment
from pacviz.training.prior import PriorTraining
from tests.conftest import ROOT, SMALL

CPU = torch.device("cpu")


def example(name):
    return (ROOT / "examples" / f"{name}.toml").read_text(encoding="utf-8")


def setup_of(source, **choices):
    return Setup.of(Experiment(problem="own", source=source, sizes=SMALL, **choices))


def trained(setup):
    split, recipe = setup.split("prior"), setup.recipe
    points = {name: split.points(name) for name in split.losses}
    return PriorTraining(setup.problem, recipe.network, recipe.optimiser, 0, points, CPU).run(None, lambda *_: None)


@pytest.mark.parametrize("name", ["burgers", "kdv", "allen-cahn"])
def test_one_field_in_x_and_t_takes_the_preset_unchanged(name):
    assert setup_of(example(name)).recipe == PRESETS["fast"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("beam", (600, 200, 48)),
        ("lotka-volterra", (600, 200, 24)),
        ("poisson-disk", (600, 400, 48)),
        ("heat-plate", (300, 400, 96)),
        ("schrodinger", (300, 200, 24)),
        ("kovasznay", (300, 133, 24)),
    ],
)
def test_steps_and_batches_follow_the_shape(name, expected):
    optimiser = setup_of(example(name)).recipe.optimiser
    assert (optimiser.steps, optimiser.interior, optimiser.edge) == expected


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
@pytest.mark.parametrize("name", ["oscillator", "poisson-disk"])
def test_a_small_network_finds_the_solution_with_no_hints(name):
    setup = setup_of(example(name), width=12, depth=2, steps=80)
    problem, prior = setup.problem, trained(setup)
    rows = with_exact_labels(problem, sample(problem, 500, "check"))
    network = Network(prior.network, problem, prior.scaling, CPU)
    predicted = measure.fields(network, network.tensor(prior.weights)[None], rows[:, :-1])[0, 0]
    assert np.sqrt(np.mean((predicted - rows[:, -1]) ** 2)) < 1e-3 * rows[:, -1].std()
