"""The toy problems and formulas that lessons are taught on, each against a computation of another kind."""

import re

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from sympy import parse_expr

from pacviz.report.examples import heat, learning, spike, unstable
from pacviz.report.figures import comparators as figures


def test_the_network_learns_the_springs_motion_and_without_its_start_learns_zero():
    t = np.linspace(0, 8, 50)
    motion = solve_ivp(lambda _, y: [y[1], -0.5 * y[1] - 2 * y[0]], (0, 8), [1, 0], t_eval=t, rtol=1e-9).y[0]

    def drawn(**controls):
        curve = learning.Learning(**controls).charts()[0].figure["data"][0]
        return np.interp(t, curve["x"], curve["y"])

    assert abs(drawn(steps=0) - motion).max() > 1
    assert drawn() == pytest.approx(motion, abs=3e-3) and learning.Learning().error < 2e-3
    assert drawn(drop_start=True) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("k", [-10, 0, 10])
def test_a_constant_residual_causes_the_stated_error(k):
    example = unstable.Unstable(k)

    def slope(t, u):
        return k * (u - np.sin(6 * t)) + 6 * np.cos(6 * t) + example.residual

    end = solve_ivp(slope, (0, 1), [0], rtol=1e-11, atol=1e-13).y[0, -1]
    assert example.error == pytest.approx(end - np.sin(6), rel=1e-4)


@pytest.mark.parametrize("width", spike.WIDTHS)
def test_the_proof_finds_the_spike_that_a_sample_can_miss(width):
    peak = 0.25 / width + 0.006 * np.cos(3.6)
    example = spike.Spike(1000, width)
    assert peak <= example.worst <= 1.2 * peak
    assert (example.worst_seen <= 0.006) == (width <= 1e-4)
    assert example.share_above == pytest.approx(3 / 1000, rel=0.01)


def test_the_features_residuals_are_the_heat_equations():
    points = np.random.default_rng(0).random((5, 2))
    along_x, along_t = 1e-4 * np.eye(2)
    u_t = (heat.features(points + along_t) - heat.features(points - along_t)) / 2e-4
    u_xx = (heat.features(points + along_x) - 2 * heat.features(points) + heat.features(points - along_x)) / 1e-8
    assert heat.residuals(points) == pytest.approx(u_t - 0.02 * u_xx, abs=1e-5)


def test_physics_turns_the_priors_draws_into_solutions():
    rows = heat.residuals(np.random.default_rng(9).random((500, 2)))
    without, with_physics = (np.std(rows @ heat.prior_draw(count)) for count in (0, 1000))
    assert with_physics < 0.01 * without


def test_the_closed_form_agrees_with_drawing_weights():
    rows, labels = heat.measured(300)
    prior = heat.prior_precision(100)
    precision = prior + rows.T @ rows / 0.02**2
    mean = np.linalg.solve(precision, rows.T @ labels / 0.02**2)
    draws = np.random.default_rng(0).multivariate_normal(mean, np.linalg.inv(precision), 4000, method="cholesky")

    def log_density(offsets, precision):
        return (np.linalg.slogdet(precision)[1] - ((offsets @ precision) * offsets).sum(1)) / 2

    kl = np.mean(log_density(draws - mean, precision) - log_density(draws, prior))
    z = -np.log1p(-0.95 * np.minimum((draws @ rows.T - labels) ** 2 / 0.01, 1)).sum(1).mean()
    found = heat.learnt(100, 300)
    assert found.kl == pytest.approx(kl, rel=0.01)
    assert found.bound == pytest.approx((z + kl + np.log(4 / 0.05)) / (0.95 * 300 / 0.01), rel=0.01)


def test_kl_and_the_bound_fall_with_every_step_of_physics():
    kl, bound, test_risk = np.array([heat.learnt(count, 300) for count in heat.PHYSICS_POINTS]).T
    assert (np.diff(kl) < 0).all() and (np.diff(bound) < 0).all() and (test_risk < bound).all()
    assert bound[[0, -1]] == pytest.approx([7.1e-3, 2.0e-3], rel=0.05)


def evaluated(latex, **values):
    """The value of one of the Comparators page's formulas."""
    text = latex.replace("{,}", "").replace(r"\left", "").replace(r"\right", "").replace(r"\,", " ")
    text = re.sub(r"\\sqrt\{([^{}]*)\}", r" sqrt(\1)", text.replace(r"e^{\gamma}", "exp(g)").replace(r"\gamma", "g"))
    while r"\frac" in text:
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", text)
    text = text.replace(r"\ln", " log").replace(r"\cdot", "*")
    return float(parse_expr(text, values, transformations="all"))


@pytest.mark.parametrize("form", ["high_probability", "average"])
@pytest.mark.parametrize("name", figures.LABELS)
def test_the_written_comparator_meets_the_written_budget_at_the_bound(name, form):
    scene = figures.Scene(0.1, 5, 300, 0.05, form, -1, 0.5, 2.0, bounded=True, spread=False)
    comparator, budget, _ = re.findall(r"&(?:= )?(.*?) \\(?:\\|end)", figures.formula(scene, name))
    delta, *definitions = comparator.split(r", \quad ")
    values = {"q": 0.1, "p": float(scene.bound(name))}
    for definition in reversed(definitions):
        symbol, value = definition.replace(r"\gamma", "g").split(" = ")
        values[symbol] = evaluated(value, **values)
    _, with_numbers, total = budget.split(" = ")
    assert evaluated(with_numbers) == pytest.approx(float(total), rel=5e-3)
    assert evaluated(delta, **values) == pytest.approx(float(total), rel=8e-3)
