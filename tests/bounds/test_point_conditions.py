import math

import numpy as np
import pytest
import torch

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import build
from pacviz.certificate.as_json import report
from pacviz.networks import measure
from pacviz.networks.kinds import load_network
from pacviz.networks.losses import Loss
from pacviz.settings import Settings
from tests.general import CPU, SPRING, trained


@pytest.fixture(scope="module")
def spring():
    records = trained(SPRING)
    return records, build.certify(records, Settings(sigma=1e-3))


def test_held_out_adds_a_points_exact_value(spring):
    records, certificate = spring
    result, prior, problem = certificate.results["held_out"], certificate.prior, certificate.problem
    network, split = load_network(prior, problem, CPU), records.setup.split("posterior")
    losses = {
        name: measure.residuals(
            Loss(split.equation(name, prior.scaling), network), network.tensor(prior.weights)[None], split.points(name)
        )[0]
        ** 2
        for name in split.losses
    }
    expected = exact = losses["start"][0] + losses["rest"][0]
    for name, cap, square in zip(split.losses, result.caps, result.evidence.mean_squares(result.caps), strict=True):
        if name in ("p", "d"):  # with few labels, each has its own λ and δ/2
            rate = min(math.sqrt(math.log(40) / (0.5 * square / 300)), 0.95 * 300 / cap)
            expected += (-np.log1p(-rate * np.minimum(losses[name], cap) / 300).sum() + math.log(40)) / rate
    assert expected <= result.value == pytest.approx(expected, rel=1e-3)
    assert np.array(result.parts)[:, [0, 2]].sum(1) == pytest.approx([exact, 0, 0], rel=1e-6, abs=0)


def test_capped_takes_weight_draws_as_a_points_sample(spring):
    result = spring[1].results["capped"]
    summary = result.evidence.sample.summaries["start"]
    assert summary.m == 300 and summary.peak > 1.01 * summary.histogram.mean()
    assert (result.parts.limit > 0).all()


def test_gradient_bounds_add_a_points_mean_and_leave_it_out_of_n_and_m(spring):
    certificate = spring[1]
    s, delta, kept = certificate.evidence.statistics, 0.05, [1, 3]
    kl, c, g, limit = s.kl[0], s.c_sobolev[kept], s.grad_posterior[kept], s.threshold[kept]
    k = 600 / 599 * (kl + math.log(2 * 600 / delta))
    joint = 2 / 600 * math.sqrt(2 * k * (300 * c * g).sum() + k**1.5 * math.sqrt(2 * (300 * c**2 * limit**2).sum()))
    k = (kl + math.log(2 * 300 / (delta / 2))) / 299
    union = np.sqrt(2 * c * g * k + math.sqrt(2) * c * limit * k**1.5).sum()
    assert s.risk[[0, 2]].all()
    assert certificate.results["sobolev"].value == pytest.approx(s.risk.sum() + joint, rel=1e-12)
    assert certificate.results["union_sobolev"].value == pytest.approx(s.risk.sum() + union, rel=1e-12)
    assert report(certificate, "run")["losses"]["start"]["c_sobolev"] is None
    assert certificate.problem.stand_in == "p"


@pytest.mark.parametrize("name", [name for name, bound in BOUNDS.items() if not bound.special])
def test_parts_curves_and_formulas_agree_with_a_point_condition(spring, name):
    result = spring[1].results[name]
    assert np.sum(result.parts) == pytest.approx(result.value, rel=1e-9)
    assert result.bound.values([result.evidence] * 2) == pytest.approx(result.value, rel=1e-12)
    assert result.formula.symbols.startswith("P + ") == (name != "capped")
    assert math.isfinite(result.standard_error)


def test_the_posteriors_objective_is_the_bound_with_a_point_condition(spring):
    result = spring[1].results["sharp_sobolev"]
    s = result.at_prior.statistics
    batches = [list(torch.tensor(column)[:, None]) for column in (s.risk, s.grad_posterior)]
    value = result.bound.surrogate(result.at_prior, torch.tensor)(torch.zeros(1, dtype=torch.float64), *batches)
    assert float(value) == pytest.approx(result.value_at_prior, rel=1e-12)
