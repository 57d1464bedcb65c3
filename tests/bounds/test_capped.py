"""The values of `capped`, and whether it holds as often as it claims."""

import math

import numpy as np
import pytest

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.rates import Group, Plan
from tests.bounds.toys import DELTA, REDRAWS, Ripples, exactly
from tests.conftest import reference


@pytest.mark.parametrize("case", reference("capped_bound"))
def test_capped_matches_the_reference(case):
    inputs = case["inputs"]
    columns = [np.array(loss["values"]).T for loss in inputs["losses"]]
    plan = Plan(
        m=np.array([counts.sum() for _, counts in columns]),
        caps=np.array([loss["B"] for loss in inputs["losses"]], dtype=float),
        groups=[Group(list(range(len(columns))), inputs["lambda"], -math.log(inputs["delta"]))],
    )
    value = CAPPED.total(plan, [exactly(*pair) for pair in columns], inputs["kl"])
    assert value == pytest.approx(case["expected"]["total"], rel=1e-9)


def test_scarce_data_pay_for_their_own_rate_and_cap():
    m, caps, squares = np.array([30_000.0, 300.0]), np.array([1.0, 5.0]), np.array([1e-9, 1e-9])
    assert len(CAPPED.make_plan(np.array([30_000.0, 3_000.0]), caps, squares, 0.05, data=True, peak=None).groups) == 1
    calibrated = CAPPED.make_plan(m, caps, squares, 0.05, data=True, peak=None)
    assert [(group.rate, math.exp(-group.confidence)) for group in calibrated.groups] == [
        pytest.approx((15_000, 0.025)),
        pytest.approx((30, 0.025)),
    ]
    from_menu = CAPPED.make_plan(m, caps, squares, 0.05, data=True, peak=0.1)
    assert from_menu.caps.tolist() == [1, 0.5]
    assert (from_menu.groups[1].rate, math.exp(-from_menu.groups[1].confidence)) == pytest.approx((300, 0.025 / 81))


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
        plan = CAPPED.make_plan(m, np.ones(2), np.full(2, chance), DELTA, form != "joint", peak)
        truth = chance * np.minimum(plan.caps, 1).sum()
        failures += CAPPED.total(plan, samples, math.log(hypotheses)) < truth
        control_failures += CAPPED.inflated_risks(plan, samples).sum() < truth
    assert failures / REDRAWS <= DELTA
    assert control_failures / REDRAWS > 0.7


def test_capped_covers_with_one_draw_per_point_from_a_spread_posterior(redraws):
    plan = CAPPED.make_plan(Ripples.sizes, np.ones(2), np.full(2, 3 / 8), DELTA, data=False, peak=None)
    samples = [[exactly(losses) for losses in redraw.one_draw_per_point()] for redraw in redraws]
    bounds = np.array([CAPPED.total(plan, each, redraw.kl) for each, redraw in zip(samples, redraws, strict=True)])
    control = np.array([CAPPED.inflated_risks(plan, each).sum() for each in samples])
    assert np.mean(bounds < 1) <= DELTA < np.mean(control < 1)
