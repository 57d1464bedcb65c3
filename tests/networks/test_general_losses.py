import math

import numpy as np
import pytest
import torch

from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.observations import Observations
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.expressions import evaluate, locate
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample, sample_region, stream
from pacviz.problems.scales import choose_scaling
from pacviz.training.losses import TrainingLoss
from pacviz.training.starts import uniform_start
from tests.general import BALL, CPU, CYLINDER, LINE, setup_of


def network_of(problem):
    shape = Perceptron(width=5, depth=2, activation="tanh", inputs=len(problem.box), outputs=len(problem.fields))
    network = PerceptronNetwork(shape, problem, choose_scaling(problem), CPU)
    return network, network.tensor(uniform_start(shape, stream("test")))[None]


def plain_fields(network, weights, places):
    """With no jets, so that autograd can differentiate it."""
    hidden, at = (places - network.tensor(network.centre)) / network.tensor(network.spread), 0
    for inputs, outputs in network.shapes:
        block = weights[0, at : at + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
        hidden, at = (hidden.tanh() if at else hidden) @ block[:-1] + block[-1], at + block.numel()
    return network.tensor(network.scaling.offsets) + network.tensor(network.scaling.amplitudes) * hidden


def gradient(values, inputs):
    return torch.autograd.grad(values.sum(), inputs, create_graph=True)[0]


def plain_residual(network, weights, equation, points):
    values = dict(zip(equation.columns, points.unbind(1), strict=True))
    for term in equation.terms:
        places = torch.stack([at + 0 * points[:, 0] for at in locate(term.site, term.coordinates, values)], 1)
        values[term] = plain_fields(network, weights, places)[:, term.field]
        for letter in term.letters:
            values[term] = gradient(values[term], places)[:, term.coordinates.index(letter)]
    return evaluate(equation.residual, values) / math.sqrt(network.scaling.losses[equation.name])


@pytest.mark.parametrize("source", [LINE, CYLINDER, BALL], ids=["1", "3", "4"])
def test_losses_and_their_gradients_match_autograd(source):
    problem = read_problem(source)
    network, weights = network_of(problem)
    for equation in problem.equations:
        loss, points = TrainingLoss(equation, network), network.tensor(sample_region(equation, 4, 0))
        moving, tracked = points.clone().requires_grad_(), weights.clone().requires_grad_()
        residual = plain_residual(network, tracked, equation, moving)
        steepness = (gradient(residual**2, moving) * network.tensor(network.scaling.lengths)).square().sum(1)
        torch.testing.assert_close(
            torch.cat(loss.with_gradient(weights, points)), torch.stack([residual**2, steepness]), rtol=1e-9, atol=0
        )
        loss.jacobian(weights, points, jacobian := weights.new_empty(4, weights.shape[1]))
        torch.testing.assert_close(jacobian, torch.cat([gradient(each, tracked) for each in residual]))


@pytest.mark.parametrize("measured", [("u", "v"), ("v",)])
def test_the_data_loss_sums_the_measured_fields_scaled_errors(measured):
    problem = read_problem(CYLINDER)
    (network, weights), columns = network_of(problem), [problem.fields.index(name) for name in measured]
    rows = np.column_stack([sample(problem, 40, 0), stream("labels").normal(size=(40, len(measured)))])
    split = setup_of(CYLINDER, Observations.of("rows", rows, [], measured)).split("test")
    points = network.tensor(split.points("d"))
    places = points[:, :3].clone().requires_grad_()
    errors = plain_fields(network, weights, places)[:, columns] - points[:, 3:]
    expected = (errors / network.tensor(network.scaling.amplitudes)[columns]).square().sum(1)
    steepness = (gradient(expected, places) * 2).square().sum(1)
    found = TrainingLoss(split.equation("d", network.scaling), network).with_gradient(weights, points)
    torch.testing.assert_close(torch.cat(found), torch.stack([expected, steepness]))
