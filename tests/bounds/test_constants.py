from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from pacviz.bounds import constants, gaps
from pacviz.bounds.user_statistics import read_statistics
from pacviz.stages.requests import GRIDS
from tests.conftest import reference


def probes_and_samples(seed, scale=1.0):
    rng = np.random.default_rng(seed)
    losses, gradients = scale * rng.gamma(0.7, size=(3, 400)), scale**2 * rng.lognormal(size=(3, 400))
    losses[0] = losses[0].max() * 1.01 - losses[0]  # skewed to the left, so that C_S passes C_P
    return constants.summarise_probes([losses], [gradients], 1.0, GRIDS, curves=True), losses, gradients


def looked_up(probes, cap, threshold):
    clipped = constants.clipped_gradient(probes, np.array([[threshold]]))
    return [float(c[0, 0]) for c in constants.Ratios.of(probes, np.array([cap])).constants(clipped)]


def direct(losses, gradients, cap, threshold):
    losses, clipped = np.minimum(losses, cap), np.minimum(gradients, threshold).mean(1)
    rates = np.geomspace(1e-2, 1e3, 200)[:, None, None]
    cgf = logsumexp(rates * (losses.mean(1, keepdims=True) - losses), axis=-1, b=1 / losses.shape[1])
    poincare = (losses.var(1) / clipped).max()
    return poincare, max(poincare, (2 * cgf / rates[..., 0] ** 2 / clipped).max())


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_uncapped_constants_match_a_direct_computation(seed, threshold):
    probes, losses, gradients = probes_and_samples(seed)
    found, expected = looked_up(probes, 1e9, threshold), direct(losses, gradients, 1e9, threshold)
    assert found[0] == pytest.approx(expected[0], rel=0.01)
    assert found[1] == pytest.approx(expected[1], rel=0.1)  # its maximum is over 16 values of λ


@given(st.integers(0, 1000), st.floats(0.05, 10), st.floats(1e-12, 100))
def test_a_look_up_never_makes_the_poincare_constant_too_small(seed, cap, threshold):
    probes, losses, gradients = probes_and_samples(seed)
    poincare, sobolev = looked_up(probes, cap, threshold)
    assert sobolev >= poincare >= direct(losses, gradients, cap, threshold)[0] * (1 - 1e-6)


@given(st.integers(-30, 30))
def test_constants_ignore_the_losses_scale(power):
    scale = 10.0**power
    scaled = looked_up(probes_and_samples(0, scale)[0], 2 * scale, 3 * scale**2)
    assert scaled == pytest.approx(looked_up(probes_and_samples(0)[0], 2, 3), rel=1e-5)


def test_a_threshold_is_judged_by_its_losss_own_sobolev_gap():
    s = replace(read_statistics(reference("pinn_bounds")[2]), kl=np.zeros(1))
    alone = gaps.each_alone(gaps.sobolev_gap, s)
    found = constants.gap_by_threshold(s.delta[0], s.m, s.grad_posterior, s.threshold[:, None], s.c_sobolev[:, None])
    assert found[:, 0] == pytest.approx(alone.gradient + alone.threshold, rel=1e-12)


def test_the_papers_rule_takes_the_smallest_constant_on_its_shortlist():
    thresholds = np.arange(1.0, 21)[None]
    assert constants.papers_choice(thresholds, thresholds**-0.5).tolist() == [9]
