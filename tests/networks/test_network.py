import pytest
import torch
from scipy import stats

from pacviz.experiments.recipes import PRESETS
from pacviz.networks.device import Noise
from pacviz.networks.jets import plan_for
from pacviz.networks.weight_noise import PointNoise, lower_factor
from pacviz.training.losses import TrainingLoss
from tests.networks.small import EQUATIONS, SCALING, build

activations = pytest.mark.parametrize("activation", ["sine", "tanh"])
equations = pytest.mark.parametrize("equation", EQUATIONS, ids=lambda equation: equation.name)


def test_the_papers_network_has_its_stated_size():
    assert PRESETS["paper"].network.size == 132_609


@activations
def test_jets_match_nested_autograd(activation):
    network, weights, points = build(activation)
    plan = plan_for(frozenset({(4, 0), (2, 2), (0, 3)}))
    jet = network.forward(weights, plan, network.input_jet(plan, [(None, None)], points))[0, :, 0, :, 0]
    inputs = points[:, :2].clone().requires_grad_()
    hidden = (inputs - torch.tensor(network.centre)) / torch.tensor(network.spread, dtype=torch.float64)
    for depth, (matrix, bias) in enumerate(network.layers(weights)):
        if depth:
            hidden = hidden.sin() if activation == "sine" else hidden.tanh()
        hidden = hidden @ matrix[0] + bias[0]
    for order, found in zip(plan.orders, jet, strict=True):
        expected = hidden[:, 0]
        for axis in [0] * order[0] + [1] * order[1]:
            expected = torch.autograd.grad(expected.sum(), inputs, create_graph=True)[0][:, axis]
        assert torch.allclose(found, expected)


@activations
@equations
def test_input_gradients_match_finite_differences(activation, equation):
    network, weights, points = build(activation)
    loss, expected = TrainingLoss(equation, network), 0
    for axis in equation.axes:
        step = 1e-6 * torch.eye(3, dtype=torch.float64)[axis]
        slope = (loss.residual(weights, points + step) ** 2 - loss.residual(weights, points - step) ** 2) / 2e-6
        expected += (slope * SCALING.lengths[axis]) ** 2
    assert torch.allclose(loss.with_gradient(weights, points)[1], expected, rtol=1e-5)


@activations
@equations
def test_weight_gradients_match_finite_differences(activation, equation):
    network, weights, points = build(activation, count=2)
    loss, pair = TrainingLoss(equation, network), torch.cat([weights, -weights]).requires_grad_()
    assert torch.autograd.gradcheck(lambda w: loss.with_gradient(w, points), pair, fast_mode=True)
    jacobian, steps = weights.new_empty(2, weights.shape[1]), 1e-6 * torch.eye(weights.shape[1], dtype=torch.float64)
    loss.jacobian(weights, points, jacobian)
    expected = (loss.residual(weights + steps, points) - loss.residual(weights - steps, points)).T / 2e-6
    assert torch.allclose(jacobian, expected, atol=1e-6)
    loss.add_risk_gradient(weights, points, torch.tensor(3.0), gradient := torch.ones_like(weights))
    assert torch.allclose(gradient, 1 + 3 * loss.residual(weights, points) @ expected, atol=1e-5)
    assert torch.allclose(loss.kernel_trace(weights, points), expected.square().sum())


@equations
def test_noise_per_point_agrees_in_distribution_with_drawing_weights(equation):
    network, weights, points = build(count=1)
    loss, draws, sigma = TrainingLoss(equation, network), 6_000, 0.3
    shortcut = loss.with_gradient(weights, points.expand(draws, -1), PointNoise(sigma, Noise(network.device, 1)))
    noise = Noise(network.device, 2).normal(draws, weights.shape[1], dtype=torch.float64)
    outright, too_wide = (loss.with_gradient(weights + s * noise, points) for s in (sigma, 1.3 * sigma))
    for ours, theirs in zip(shortcut, outright, strict=True):
        assert stats.ks_2samp(ours.ravel(), theirs.ravel()).pvalue > 0.002
    assert stats.ks_2samp(shortcut[1].ravel(), too_wide[1].ravel()).pvalue < 0.002


def test_factoring_the_bias_apart_keeps_the_noises_covariance():
    columns = torch.randn(3, 5, 257, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    lower = lower_factor(columns, 256)
    assert lower.shape == (3, 5, 6)
    torch.testing.assert_close(lower @ lower.mT, columns @ columns.mT)
