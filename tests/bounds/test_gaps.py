import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from pacviz.bounds import gaps
from pacviz.bounds.gradient import GRADIENT_BOUNDS
from pacviz.bounds.registry import BOUNDS
from pacviz.bounds.user_statistics import all_bounds, read_statistics
from pacviz.common import formatting
from tests.conftest import reference

CASES = reference("pinn_bounds")
cases = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
some_statistics = st.sampled_from(CASES).map(lambda case: read_statistics(case["statistics"]))


@cases
def test_bounds_match_the_reference(case):
    expected = {name: value for name, value in case["expected"].items() if value is not None}
    assert all_bounds(read_statistics(case["statistics"])) == pytest.approx(expected, rel=1e-9)


@cases
def test_the_programme_as_printed_matches_the_reference(case):
    for name, expected in case["as_printed"].items():
        assert BOUNDS[name].as_printed(read_statistics(case)) == pytest.approx(expected, rel=1e-9)


@cases
def test_a_gaps_parts_add_up(case):
    s = read_statistics(case)
    for name in all_bounds(s):
        gap = BOUNDS[name].evaluate(s)[1]
        assert (gap.gradient + gap.threshold).sum() == pytest.approx(gap.size[0], rel=1e-12)


@pytest.mark.parametrize("bound", GRADIENT_BOUNDS, ids=lambda bound: bound.name)
@pytest.mark.parametrize("case", [CASES[0], CASES[2]], ids=["equal", "unequal"])
def test_the_training_objective_is_the_same_formula(case, bound):
    s = read_statistics(case)
    objective = bound.objective(bool(gaps.equal_sizes(s)[0]))
    kl = torch.tensor(s.kl, requires_grad=True)
    # The batches must replace the prior's risks and gradients, so those are spoilt.
    at_prior = SimpleNamespace(statistics=replace(s, risk=9 * s.risk, grad_posterior=9 * s.grad_posterior), caps=s.m)
    at_prior.sampled = list(range(s.count))
    losses, gradients = (torch.tensor(np.outer(mean, [0.5, 1.5])).unbind() for mean in (s.risk, s.grad_posterior))
    value = objective.surrogate(at_prior, torch.tensor)(kl, losses, gradients if objective.uses_gradients else [])
    value.backward()
    up, down = (objective.evaluate(replace(s, kl=s.kl + step))[0] for step in (1e-5, -1e-5))
    assert value.item() == pytest.approx(case["expected"][objective.name], rel=1e-9)
    assert kl.grad.item() == pytest.approx((up - down) / 2e-5, rel=1e-5)


def test_a_batch_gives_each_members_bound():
    members = [read_statistics(case) for case in CASES[:4]]
    for bound in GRADIENT_BOUNDS:
        expected = [case["expected"][bound.name] for case in CASES[:4]]
        assert bound.evaluate(gaps.stack(members))[0] == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, 10_000), st.integers(1, 7))
def test_the_knapsack_matches_linprog(seed, count):
    rng = np.random.default_rng(seed)
    limits, weights, budget = rng.random(count), rng.integers(1, 5, count) / 10, rng.random(1)
    best = linprog(-np.ones(count), A_ub=[weights], b_ub=budget, bounds=[(0, limit) for limit in limits])
    assert gaps.knapsack(np, limits, weights, budget)[0] == pytest.approx(-best.fun, rel=1e-9)


@given(some_statistics, st.floats(1.01, 9), st.sampled_from(["delta", "kl", "m"]))
def test_bounds_rise_with_confidence_and_kl_and_fall_with_sample_size(s, factor, knob):
    looser, tighter = {
        "delta": (replace(s, delta=s.delta / factor), s),
        "kl": (replace(s, kl=s.kl + factor), s),
        "m": (s, replace(s, m=s.m * math.ceil(factor))),
    }[knob]
    loose, tight = all_bounds(looser), all_bounds(tighter)
    assert all(loose[name] > tight[name] for name in loose)


@given(some_statistics, st.integers(-60, 60))
def test_bounds_scale_with_the_losses(s, power):
    scale = 10.0**power
    squared = {name: getattr(s, name) * scale**2 for name in ("grad_posterior", "grad_prior", "threshold")}
    scaled = all_bounds(replace(s, risk=s.risk * scale, **squared))
    assert {name: value / scale for name, value in scaled.items()} == pytest.approx(all_bounds(s), rel=1e-9)


@pytest.mark.parametrize("case", [CASES[0], CASES[2]], ids=["equal", "unequal"])
def test_an_overflowing_bound_is_vacuous(case):
    values = all_bounds(replace(read_statistics(case), kl=np.array([5000.0])))
    assert [formatting.bound(value) for name, value in values.items() if "poincare" in name] == ["vacuous"] * 3
    assert math.isfinite(values["sobolev"])


def test_a_loss_with_no_gradient_has_no_gap():
    s = read_statistics(CASES[2])
    values = all_bounds(replace(s, c_sobolev=0 * s.m, c_poincare=0 * s.m))
    assert list(values.values()) == pytest.approx([s.risk.sum()] * 7)
