from types import SimpleNamespace

import numpy as np
import pytest
import torch

from pacviz.bounds.registry import BOUNDS
from pacviz.bounds.user_statistics import read_statistics
from pacviz.experiments.recipes import Adam, GaussNewton
from pacviz.networks.device import Noise
from pacviz.networks.weight_noise import PointNoise
from pacviz.settings import Settings
from pacviz.training.adam import KernelAdam, adam_state, adam_update
from pacviz.training.gauss_newton import DampedSolver, LevenbergMarquardt
from pacviz.training.losses import TrainingLoss
from pacviz.training.posterior import PosteriorTraining
from tests.conftest import reference
from tests.networks.small import EQUATIONS, SCALING, build


@pytest.mark.parametrize("shape", [(7, 12), (12, 7)])
def test_the_damped_step_solves_the_normal_equations(shape):
    jacobian, residual = (torch.tensor(np.random.default_rng(0).normal(size=size)) for size in (shape, shape[0]))
    expected = -torch.linalg.solve(jacobian.T @ jacobian + 0.5 * torch.eye(shape[1]), jacobian.T @ residual)
    assert torch.allclose(DampedSolver(jacobian, torch.tensor(0.5)).step(residual[None])[0], expected)


def test_our_adam_is_torchs():
    theirs = torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True)
    ours, optimiser = adam_state(theirs.detach().clone()), torch.optim.Adam([theirs], lr=0.1)
    for _ in range(20):
        theirs.grad = theirs.detach() ** 3
        optimiser.step()
        adam_update(ours, ours["position"] ** 3, 0.1)
    assert torch.allclose(ours["position"], theirs)


def test_a_skipped_step_of_adam_changes_nothing():
    state = adam_state(torch.ones(2, dtype=torch.float64))
    adam_update(state, torch.full((2,), torch.nan, dtype=torch.float64), 0.1, skip=torch.tensor(1.0))
    assert all(torch.equal(state[name], value) for name, value in adam_state(torch.ones(2).double()).items())


class MadeUpEvidence:
    settings, calibration = Settings(sigma=0.1), SimpleNamespace(losses={})
    kl, family, posteriors_compared = 0.0, False, 1

    def __init__(self, count):
        s = read_statistics(reference("pinn_bounds")[0]["statistics"]).map(lambda array: array[:count])
        self.statistics, self.sample, self.caps = s, SimpleNamespace(m=s.m), s.threshold
        self.mean_squares = lambda _: s.risk
        self.sampled = list(range(count))


def test_every_step_stays_on_the_device_and_never_waits_for_the_host():
    """Meta tensors have no values, so `.item()` or a branch on one raises, as does mixing one with a CPU tensor."""
    network, weights, points = build(device="meta", count=20)
    losses, everywhere = [TrainingLoss(equation, network) for equation in EQUATIONS], [points] * len(EQUATIONS)
    optimisers = [
        KernelAdam(losses, everywhere, weights[0], Adam(batch=4), 0),
        LevenbergMarquardt(losses, everywhere, weights[0], GaussNewton(interior=8, edge=4), SCALING.losses, 0),
    ]
    for optimiser in optimisers:
        optimiser.advance(0, 1)
    at_prior, noise = MadeUpEvidence(len(losses)), Noise(network.device)
    for name in ("sobolev", "union_poincare", "capped"):
        optimisers.append(PosteriorTraining(losses, weights, BOUNDS[name], at_prior, noise))
        optimisers[-1].step(everywhere, 1.0, paired=True)
    measured = [value for loss in losses for value in loss.with_gradient(weights, points, PointNoise(0.1, noise))]
    assert {tensor.device.type for tensor in measured + [v for o in optimisers for v in o.state.values()]} == {"meta"}
