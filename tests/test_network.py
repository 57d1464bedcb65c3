import numpy as np
import pytest
import torch
from scipy import stats

from pacviz.bounds import capped
from pacviz.bounds.user_statistics import read_statistics
from pacviz.common.errors import InputError
from pacviz.networks import measure
from pacviz.training.adam import KernelAdam, adam_state, adam_update
from pacviz.networks.device import Noise, choose_device, with_smaller_chunks
from pacviz.training.gauss_newton import DampedSolver, LevenbergMarquardt
from pacviz.networks.jets import plan_for
from pacviz.networks.losses import Loss
from pacviz.networks.network import Network, PointNoise, uniform_start
from pacviz.training.posterior import Objective, PosteriorTraining
from pacviz.experiments.recipes import PRESETS, Adam, Architecture, GaussNewton
from pacviz.problems.problem import DATA_EQUATION
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample, stream
from pacviz.records import Scaling
from tests.conftest import reference

PROBLEM = read_problem("""
[domain]
x = [-1, 3]
t = [0, 0.5]
[equations]
p = "u_tt + u*u_x + 0.1*u_xxx + u_xt = sin(x*t)"
ic = "u(x, 0) = cos(x)"
robin = "u_x(3, t) + t*u(3, t) = 1"
ring = "u_x(-1, t) + u(-1, t) = u(3, t)"
""")
EQUATIONS = [*PROBLEM.equations, DATA_EQUATION]
SCALING = Scaling(offset=2, amplitude=3, lengths=(4, 0.5), losses={e.name: 1.0 + k for k, e in enumerate(EQUATIONS)})
activations = pytest.mark.parametrize("activation", ["sine", "tanh"])
equations = pytest.mark.parametrize("equation", EQUATIONS, ids=lambda equation: equation.name)


def build(activation="sine", device="cpu", count=4):
    network = Network(Architecture(width=5, depth=2, activation=activation), PROBLEM, SCALING, torch.device(device))
    points = np.column_stack([sample(PROBLEM, count, 0), np.ones(count)])
    return network, network.tensor(uniform_start(network.architecture, stream(0)))[None], network.tensor(points)


def test_the_papers_network_has_its_stated_size():
    assert PRESETS["paper"].network.size == 132_609


@activations
def test_jets_match_nested_autograd(activation):
    network, weights, points = build(activation)
    plan = plan_for(frozenset({(4, 0), (2, 2), (0, 3)}))
    jet = network.forward(weights, plan, network.input_jet(plan, [(None, None)], points))[0, :, 0]
    inputs = points[:, :2].clone().requires_grad_()
    hidden = (inputs - torch.tensor(network.centre)) / torch.tensor(network.spread, dtype=torch.float64)
    for depth, (matrix, bias) in enumerate(network.layers(weights)):
        hidden = (hidden if not depth else hidden.sin() if activation == "sine" else hidden.tanh()) @ matrix[0] + bias[
            0
        ]
    for order, found in zip(plan.orders, jet, strict=True):
        expected = hidden[:, 0]
        for axis in [0] * order[0] + [1] * order[1]:
            expected = torch.autograd.grad(expected.sum(), inputs, create_graph=True)[0][:, axis]
        assert torch.allclose(found, expected)


@activations
@equations
def test_input_gradients_match_finite_differences(activation, equation):
    network, weights, points = build(activation)
    loss, expected = Loss(equation, network), 0
    for axis in equation.axes:
        step = 1e-6 * torch.eye(3, dtype=torch.float64)[axis]
        slope = (loss.residual(weights, points + step) ** 2 - loss.residual(weights, points - step) ** 2) / 2e-6
        expected += (slope * SCALING.lengths[axis]) ** 2
    assert torch.allclose(loss.with_gradient(weights, points)[1], expected, rtol=1e-5)


@activations
@equations
def test_weight_gradients_match_finite_differences(activation, equation):
    network, weights, points = build(activation, count=2)
    loss, pair = Loss(equation, network), torch.cat([weights, -weights]).requires_grad_()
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
    loss, draws, sigma = Loss(equation, network), 6_000, 0.3
    shortcut = loss.with_gradient(weights, points.expand(draws, -1), PointNoise(sigma, Noise(network.device, 1)))
    noise = Noise(network.device, 2).normal(draws, weights.shape[1], dtype=torch.float64)
    outright, too_wide = (loss.with_gradient(weights + s * noise, points) for s in (sigma, 1.3 * sigma))
    for ours, theirs in zip(shortcut, outright, strict=True):
        assert stats.ks_2samp(ours.ravel(), theirs.ravel()).pvalue > 0.002
    assert stats.ks_2samp(shortcut[1].ravel(), too_wide[1].ravel()).pvalue < 0.002


@pytest.mark.parametrize("m", [2, 300, 3_000])
def test_the_standard_error_matches_the_spread_over_repeats(m):
    rng, order = np.random.default_rng(0), measure.draw_order(3_000, scarce=True)
    centres = 50 * rng.random(3_000)  # differences between points are not Monte Carlo error
    summaries = [measure.summarise_prefix(centres[order] + rng.random((2, len(order))), order, m) for _ in range(150)]
    spread = np.std([summary.gradient for summary in summaries])
    assert np.mean([summary.gradient_error for summary in summaries]) == pytest.approx(spread, rel=0.2)


@pytest.mark.parametrize("shape", [(7, 12), (12, 7)])
def test_the_damped_step_solves_the_normal_equations(shape):
    jacobian, residual = (torch.tensor(np.random.default_rng(0).normal(size=size)) for size in (shape, shape[0]))
    expected = -torch.linalg.solve(jacobian.T @ jacobian + 0.5 * torch.eye(shape[1]), jacobian.T @ residual)
    assert torch.allclose(DampedSolver(jacobian, torch.tensor(0.5)).step(residual), expected)


def test_our_adam_is_torchs():
    theirs = torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True)
    ours, optimiser = adam_state(theirs.detach().clone()), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(20):
        theirs.grad = theirs.detach() ** 3
        optimiser.step()
        adam_update(ours, ours["position"] ** 3, torch.tensor(0.1, dtype=torch.float64))
    assert torch.allclose(ours["position"], theirs)


def test_every_step_stays_on_the_device_and_never_waits_for_the_host():
    """Meta tensors have no values, so `.item()` or a branch on one raises, as does mixing one with a CPU tensor."""
    network, weights, points = build(device="meta", count=20)
    losses, everywhere = [Loss(equation, network) for equation in EQUATIONS], [points] * len(EQUATIONS)
    optimisers = [
        KernelAdam(losses, everywhere, weights[0], Adam(batch=4), 0),
        LevenbergMarquardt(losses, everywhere, weights[0], GaussNewton(interior=8, edge=4), SCALING.losses, 0),
    ]
    for optimiser in optimisers:
        optimiser.advance(0, 1)
    s = read_statistics({**reference("pinn_bounds")[0]["statistics"]})
    s = s.map(lambda array: array[: len(losses)])
    plan, noise = capped.make_plan(s.m, s.threshold, s.risk, 0.05, data=None), Noise(network.device)
    for name in ("sobolev", "union_poincare", "capped"):
        optimisers.append(PosteriorTraining(losses, weights, 0.1, Objective(name, s, s.threshold, plan), noise))
        optimisers[-1].step(everywhere, weights.new_ones(()), paired=True)
    measured = [value for loss in losses for value in loss.with_gradient(weights, points, PointNoise(0.1, noise))]
    assert {tensor.device.type for tensor in measured + [v for o in optimisers for v in o.state.values()]} == {"meta"}


def test_running_out_of_memory_halves_the_chunk():
    def work(chunk):
        if chunk > 100:
            raise torch.OutOfMemoryError
        return chunk

    assert with_smaller_chunks(work, 1000) == 62


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(InputError, match="sees 0 CUDA GPUs"):
        choose_device("cuda")
