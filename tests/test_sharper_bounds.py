"""The bounds that are in neither source: their values, and whether they hold as often as they claim."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacviz.bounds import capped, formulas, histogram, solution_error
from pacviz.bounds.histogram import Histogram
from pacviz.problems.checks import residual_of
from pacviz.problems.expressions import bind
from pacviz.problems.parser import CONSTANTS, parse_expression
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import exact_values, sample
from tests.conftest import reference

DELTA = 0.2
REDRAWS = 2_000


def exactly(values, counts=None):
    values = np.asarray(values, dtype=float)
    counts = np.ones_like(values) if counts is None else np.asarray(counts, dtype=float)
    return Histogram(values, values, counts / counts.sum(), values)


@pytest.mark.parametrize("case", reference("capped_bound"))
def test_capped_matches_the_reference(case):
    inputs = case["inputs"]
    columns = [np.array(loss["values"]).T for loss in inputs["losses"]]
    plan = capped.Plan(
        m=np.array([counts.sum() for _, counts in columns]),
        caps=np.array([loss["B"] for loss in inputs["losses"]], dtype=float),
        groups=(capped.Group(tuple(range(len(columns))), inputs["lambda"], -math.log(inputs["delta"])),),
    )
    value = capped.capped_bound(plan, [exactly(*pair) for pair in columns], inputs["kl"])
    assert value == pytest.approx(case["expected"]["total"], rel=1e-9)


@given(st.integers(0, 10_000), st.floats(0.01, 30))
def test_a_histogram_errs_upward_and_only_a_little(seed, cap):
    losses = np.random.default_rng(seed).standard_normal(2000) ** 2
    stored, rate = Histogram.unpack(histogram.pack(losses)), 1000 / cap
    for approximate, exact in [
        (stored.mean(cap), np.minimum(losses, cap).mean()),
        (capped.inflated_risk(stored, 2000, cap, rate), capped.inflated_risk(exactly(losses), 2000, cap, rate)),
    ]:
        assert exact * (1 - 1e-7) <= approximate <= exact * 1.01


def test_scarce_data_pay_for_their_own_rate_and_cap():
    m, caps, squares = np.array([30_000.0, 300.0]), np.array([1.0, 5.0]), np.array([1e-9, 1e-9])
    assert len(capped.make_plan(np.array([30_000.0, 3_000.0]), caps, squares, 0.05, data=1).groups) == 1
    calibrated = capped.make_plan(m, caps, squares, 0.05, data=1)
    assert [(group.rate, math.exp(-group.confidence)) for group in calibrated.groups] == [
        pytest.approx((15_000, 0.025)),
        pytest.approx((30, 0.025)),
    ]
    from_menu = capped.make_plan(m, caps, squares, 0.05, data=1, data_peak=0.1)
    assert from_menu.caps.tolist() == [1, 0.5]
    assert (from_menu.groups[1].rate, math.exp(-from_menu.groups[1].confidence)) == pytest.approx((300, 0.025 / 81))


class Ripples:
    """Hypothesis k has the loss ½ + ½·cos(2πk·x) at a uniform x, so every true risk is ½ and fitting is pure luck.

    Its cumulant generating function is ln I₀(λ/2) ≤ λ²/16, and its squared gradient is (πk·sin 2πkx)². In the
    coordinate πk·x that is at most L = 1, with mean ½, so C_S = ¼ is a true Sobolev constant.
    """

    hypotheses, sizes = 60, np.array([60.0, 25.0])

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        angles = [2 * np.pi * np.outer(np.arange(1, self.hypotheses + 1), self.rng.random(int(m))) for m in self.sizes]
        self.losses = [(1 + np.cos(angle)) / 2 for angle in angles]
        weights = np.exp(-40 * sum(loss.mean(1) for loss in self.losses))
        self.posterior = weights / weights.sum()
        self.kl = self.posterior @ np.log(self.posterior * self.hypotheses)
        self.gradients = np.array([self.posterior @ (np.sin(angle) ** 2).mean(1) for angle in angles])

    def statistics(self):
        risk, ones = np.array([self.posterior @ loss.mean(1) for loss in self.losses]), np.ones(2)
        kl, is_data = np.array([self.kl]), np.array([0.0, 1.0])
        return formulas.Statistics(
            np.array([DELTA]), kl, self.sizes, risk, self.gradients, ones, ones / 4, ones, ones, is_data
        )

    def one_draw_per_point(self):
        draws = [self.rng.choice(self.hypotheses, loss.shape[1], p=self.posterior) for loss in self.losses]
        return [loss[draw, np.arange(len(draw))] for loss, draw in zip(self.losses, draws, strict=True)]


@pytest.fixture(scope="module")
def redraws():
    return [Ripples(seed) for seed in range(REDRAWS)]


def test_sharp_sobolev_covers_and_its_control_does_not(redraws):
    s = formulas.stack([redraw.statistics() for redraw in redraws])
    control = s.risk.sum(1) + formulas.sobolev_gap(replace(s, kl=0 * s.kl), k=1e-300 + 0 * s.kl).size[:, 0]
    assert np.mean(formulas.evaluate("sharp_sobolev", s)[0] < 1) <= DELTA
    assert np.mean(control < 1) > 0.9


@pytest.mark.parametrize("form", ["joint", "scarce", "cap from the menu"])
def test_capped_covers_and_its_control_does_not(form):
    """Rare losses of 1 are where this bound is nearly tight, so a slip in it would show."""
    rng, m, hypotheses, chance = np.random.default_rng(0), np.array([200.0, 150.0]), 300, 0.03
    failures = control_failures = 0
    for _ in range(REDRAWS):
        counts = rng.binomial(m.astype(int), chance, (hypotheses, 2))
        best = counts[(counts / m).sum(1).argmin()]  # the posterior sits on the luckiest hypothesis
        samples = [exactly([0, 1], [size - count, count]) for size, count in zip(m, best, strict=True)]
        peak = float(best[1] > 0) if form == "cap from the menu" else None
        plan = capped.make_plan(m, np.ones(2), np.full(2, chance), DELTA, None if form == "joint" else 1, peak)
        truth = chance * np.minimum(plan.caps, 1).sum()
        failures += capped.capped_bound(plan, samples, math.log(hypotheses)) < truth
        control_failures += capped.inflated_risks(plan, samples).sum() < truth
    assert failures / REDRAWS <= DELTA
    assert control_failures / REDRAWS > 0.7


def test_capped_covers_with_one_draw_per_point_from_a_spread_posterior(redraws):
    plan = capped.make_plan(Ripples.sizes, np.ones(2), np.full(2, 3 / 8), DELTA, data=None)
    samples = [[exactly(losses) for losses in redraw.one_draw_per_point()] for redraw in redraws]
    bounds = np.array(
        [capped.capped_bound(plan, each, redraw.kl) for each, redraw in zip(samples, redraws, strict=True)]
    )
    control = np.array([capped.inflated_risks(plan, each).sum() for each in samples])
    assert np.mean(bounds < 1) <= DELTA < np.mean(control < 1)


@pytest.mark.parametrize("case", reference("solution_error"), ids=lambda case: case["inputs"]["pde"])
def test_the_solution_error_bound_matches_the_reference(case):
    constants = solution_error.stability_constants(case["inputs"]["pde"], case["inputs"]["parameter"])
    assert constants == pytest.approx(case["expected"]["constants"], rel=1e-9)
    bound = solution_error.rms_error_bound(constants, case["inputs"]["risks"])
    assert bound**2 == pytest.approx(case["expected"]["R_d_bound"], rel=1e-9)


def bound_over_error(name, error):
    problem = read_problem(problem_source(name))
    field = problem.solution + bind(parse_expression(error, "error", {}, ("x", "t")), CONSTANTS)
    points = sample(problem, 20_000, "manufactured")
    risks = {equation.name: np.mean(residual_of(equation, field, points) ** 2) for equation in problem.equations}
    wrong, true = exact_values(replace(problem, solution=field), points), exact_values(problem, points)
    wrong = np.clip(wrong, 0, 1) if name == "reaction" else wrong
    constants = solution_error.stability_constants(name, next(iter(problem.parameters.values())))
    return solution_error.rms_error_bound(constants, risks) / np.sqrt(np.mean((wrong - true) ** 2))


@pytest.mark.parametrize("name", ["wave", "reaction", "convection"])
@given(seed=st.integers(0, 10_000))
def test_the_solution_error_bound_holds_on_manufactured_errors(name, seed):
    a, b, c, d = np.random.default_rng(seed).uniform(-6, 6, 4)
    assert bound_over_error(name, f"0.01*t^{seed % 3}*sin({a}*x + {b}*t + {c}) + 0.001*{d}*x*t") >= 1


@pytest.mark.parametrize(
    ("name", "error"),
    [("convection", "0.1*sin(pi*t/2)"), ("convection", "0.1*cos(x - 50*t)"), ("wave", "0.1*sin(pi*x)*cos(2*pi*t)")],
)
def test_the_solution_error_bound_is_attained(name, error):
    assert bound_over_error(name, error) == pytest.approx(1, abs=0.02)
