"""The bound on one network with no weight noise."""

import math

import numpy as np
import pytest
import torch

import pacviz
from pacviz.bounds.rates import Group, Plan
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.build import certify
from pacviz.settings import Settings
from tests.bounds.toys import DELTA, exactly, planned
from tests.conftest import SMALL, TINY, bundled, computing, reference
from tests.helpers import BASE, close, workspace_in

HELD_OUT = BOUNDS["held_out"]


@pytest.mark.parametrize("case", reference("held_out"))
def test_it_matches_the_reference(case):
    inputs = case["inputs"]
    (losses,), cap = inputs["losses"], inputs["cap"]
    group = Group([0], inputs["share"] * len(losses) / cap, -math.log(inputs["delta"]))
    plan = Plan(np.array([len(losses)]), np.array([cap]), [group])
    assert HELD_OUT.total(plan, [exactly(losses)], 0) == close(case["expected"]["bound"])


@pytest.mark.parametrize("form", ["joint", "scarce", "cap from the menu"])
def test_it_covers_and_its_control_does_not(form):
    """Rare losses of 1 are where it is nearly tight. The control is the empirical risk."""
    rng, m, chance, redraws = np.random.default_rng(0), np.array([400.0, 300.0]), 0.02, 3_000
    failures = control_failures = 0
    for counts in rng.binomial(m.astype(int), chance, (redraws, 2)):
        samples = [exactly([0, 1], [size - count, count]) for size, count in zip(m, counts, strict=True)]
        plan = planned(HELD_OUT, form, m, chance, float(counts[1] > 0), DELTA / 10)
        truth, bound = chance * np.minimum(plan.caps, 1).sum(), HELD_OUT.total(plan, samples, 0)
        failures += bound < truth
        control_failures += (counts / m).sum() < truth
    assert failures / redraws <= DELTA / 10 < 0.4 < control_failures / redraws


@pytest.mark.parametrize(
    ("problem", "preset", "expected"),
    [
        ("wave", "fast", 2.1e-18),
        ("reaction", "fast", 8.7e-11),
        ("convection", "fast", 1.2e-17),
        ("wave", "paper", 0.088),
        ("reaction", "paper", 1.2e-3),
        ("convection", "paper", 0.020),
    ],
)
def test_on_the_bundled_runs_it_is_the_lowest_bound(problem, preset, expected):
    results = dict(certify(bundled(problem, preset).records, Settings()).results)
    held_out = results.pop("held_out")
    assert float(f"{held_out.value:.1e}") == expected
    assert held_out.test_risk < held_out.value < min(result.value for result in results.values())
    assert (held_out.kl, held_out.standard_error, held_out.value_at_prior) == (0, 0, held_out.value)
    assert sum(part.sum() for part in held_out.parts) == close(held_out.value)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_it_moves_with_delta_and_m_d_but_not_with_sigma_or_thresholds(preset):
    records = bundled("wave", preset).records

    def at(**settings):
        result = certify(records, Settings(**settings)).results["held_out"]
        return result.value, result.caps.tolist(), result.test_risk

    for change in [{"sigma": 1e-6}, {"sigma": 1e-2}, {"threshold_factor": 30}, {"thresholds": {"p": 0.5}}]:
        assert at(**change) == at()
    assert at(delta=0.5)[0] < at()[0] < min(at(delta=1e-6)[0], at(m_d=10)[0])


def reaction_losses(prior, name, points):
    """With autograd, and none of our own network code."""
    weights, inputs = torch.tensor(prior.weights), torch.tensor(points[:, :2], requires_grad=True)
    first, bias, last, offset = weights.split([12, 6, 6, 1])

    def u(x, t):
        standard = torch.stack([(x - math.pi) / (2 * math.pi), t - 0.5], 1) * math.sqrt(12)
        return torch.sin(standard @ first.view(2, 6) + bias) @ last + offset

    x, t = inputs.T
    residuals = {
        "p": lambda: torch.autograd.grad(u(x, t).sum(), inputs)[0][:, 1] - 5 * u(x, t) * (1 - u(x, t)),
        "ic": lambda: u(x, 0 * t) - torch.exp(-8 * (x / math.pi - 1) ** 2),
        "b": lambda: u(0 * x, t) - u(0 * x + 2 * math.pi, t),
        "d": lambda: u(x, t) - torch.tensor(points[:, 2]),
    }
    return residuals[name]().detach().numpy() ** 2


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return workspace_in(tmp_path_factory.mktemp("held_out"))


@pytest.mark.trains
@pytest.mark.parametrize(("m_d", "cap", "groups"), [(3_000, 3, ["p ic b d"]), (100, 0.3, ["p ic b", "d"])])
def test_it_is_the_formula_on_the_networks_own_losses(workspace, m_d, cap, groups):
    records = computing(TINY.replace(sizes=SMALL.replace(posterior=3_000)), workspace=workspace).records
    result = certify(records, BASE.replace(m_d=m_d, cap=cap, delta=0.01)).results["held_out"]
    calibration, sample = (
        {name: reaction_losses(records.prior, name, split.points(name)) for name in split.losses}
        for split in map(records.setup.split, ("calibration", "posterior"))
    )
    sample["d"] = sample["d"][:m_d]
    caps = dict.fromkeys(calibration, cap * max(losses.max() for losses in calibration.values()))
    confidence, expected = math.log(len(groups) / 0.01), 0
    for names in map(str.split, groups):
        spread = sum(np.mean(calibration[n].clip(max=caps[n]) ** 2) / len(sample[n]) for n in names) / 2
        rate = min(math.sqrt(confidence / spread), *(0.95 * len(sample[n]) / caps[n] for n in names))
        z = sum(-np.log1p(-rate * sample[n].clip(max=caps[n]) / len(sample[n])).sum() for n in names)
        expected += (z + confidence) / rate
    assert result.caps == close(list(caps.values()), 1e-6)
    assert expected <= result.value <= 1.003 * expected  # histograms stand in for the losses, and err upward


def test_it_can_be_the_headline_and_says_which_network_it_is_on():
    report = pacviz.certify("reaction", settings={"bound": "held_out"})
    assert report["bound"] == "held_out"
    assert "with no noise" in " ".join(report["bounds"]["held_out"]["caveats"])
    risks = [loss["test_risk"] for loss in report["losses"].values()]
    assert sum(risks) == close(report["bounds"]["capped"]["uncapped_test_risk"])  # `losses` stays on the posterior


def test_as_the_headline_it_brings_its_own_error_and_leaves_the_posteriors_figures_alone():
    usual, few = (pacviz.certify("wave", preset="paper", m_d=m_d) for m_d in (30_000, 2))
    ours = [pacviz.certify("wave", preset="paper", m_d=m_d, settings={"bound": "held_out"}) for m_d in (30_000, 2)]
    assert ours[0]["relative_l2_error"] == ours[1]["relative_l2_error"]
    assert len({each["relative_l2_error"] for each in (usual, few, ours[0])}) == 3
    assert ours[0]["losses"] == usual["losses"]
