"""The values of `capped`, and whether it holds as often as it claims."""

import math

import numpy as np
import pytest

from pacviz.bounds.capped import CAPPED
from pacviz.bounds.rates import Group, Plan, plan_of
from pacviz.certificate.build import certify
from pacviz.settings import Settings
from tests.bounds.toys import DELTA, REDRAWS, Ripples, exactly, planned
from tests.conftest import bundled, reference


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


def plan_on_reaction(bound, **settings):
    result = certify(bundled("reaction").records, Settings(**settings)).results[bound]
    return plan_of(result.bound, result.evidence), result.evidence


def test_scarce_data_get_their_own_rate_and_half_of_delta():
    assert len(plan_on_reaction("capped", m_d=3_000)[0].groups) == 1
    plan, _ = plan_on_reaction("capped", m_d=300)
    assert [math.exp(-group.confidence) for group in plan.groups] == pytest.approx([0.025, 0.025])
    assert plan.groups[1].rate == pytest.approx(0.5 * 300 / plan.caps[0])


@pytest.mark.parametrize(("bound", "physics_delta"), [("capped", 0.025 / 81), ("held_out", 0.025)])
@pytest.mark.parametrize("multiple", [1e-3, 3])
def test_a_cap_from_the_menu_serves_every_loss_and_a_trained_posteriors_physics_pay_for_it(
    bound, physics_delta, multiple
):
    plan, evidence = plan_on_reaction(bound, m_d=300, constants="borrowed", cap=multiple)
    physics_own = multiple * max(each.peak for name, each in evidence.calibration.losses.items() if name != "d")
    from_menu = 2.0 ** math.ceil(math.log2(3 * evidence.sample.summaries["d"].peak))
    assert (from_menu > physics_own) is (multiple < 1)
    assert plan.caps.tolist() == [max(physics_own, from_menu)] * 4
    assert [math.exp(-group.confidence) for group in plan.groups] == pytest.approx([physics_delta, 0.025 / 81])


@pytest.mark.parametrize("form", ["joint", "scarce", "cap from the menu"])
def test_capped_covers_and_its_control_does_not(form):
    """Rare losses of 1 are where this bound is nearly tight, so a slip in it would show."""
    rng, m, hypotheses, chance = np.random.default_rng(0), np.array([200.0, 150.0]), 300, 0.03
    failures = control_failures = 0
    for _ in range(REDRAWS):
        counts = rng.binomial(m.astype(int), chance, (hypotheses, 2))
        best = counts[(counts / m).sum(1).argmin()]  # the posterior sits on the luckiest hypothesis
        samples = [exactly([0, 1], [size - count, count]) for size, count in zip(m, best, strict=True)]
        plan = planned(CAPPED, form, m, chance, float(best[1] > 0), DELTA)
        truth = chance * np.minimum(plan.caps, 1).sum()
        failures += CAPPED.total(plan, samples, math.log(hypotheses)) < truth
        control_failures += CAPPED.inflated_risks(plan, samples).sum() < truth
    assert failures / REDRAWS <= DELTA
    assert control_failures / REDRAWS > 0.7


def test_capped_covers_with_one_draw_per_point_from_a_spread_posterior(redraws):
    plan = planned(CAPPED, "joint", Ripples.sizes, 3 / 8, 1, DELTA)
    samples = [[exactly(losses) for losses in redraw.one_draw_per_point()] for redraw in redraws]
    bounds = np.array([CAPPED.total(plan, each, redraw.kl) for each, redraw in zip(samples, redraws, strict=True)])
    control = np.array([CAPPED.inflated_risks(plan, each).sum() for each in samples])
    assert np.mean(bounds < 1) <= DELTA < np.mean(control < 1)
