"""The sample-weighted risk: the paper's formulas, and one claim on every surface."""

import json
from math import exp, log, sqrt

import numpy as np
import pytest

from pacviz.bounds.rates import plan_of
from pacviz.bounds.user_statistics import all_weighted_bounds, read_statistics
from pacviz.certificate.build import certify
from pacviz.certificate.weighted import all_weighted, meaning, weighted, weights_of
from pacviz.common import formatting as fmt
from pacviz.report import latex
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import bundled, reference
from tests.helpers import close, command
from tests.ui.conftest import main_module, ran, visit, words  # noqa: F401

UNEQUAL = reference("pinn_bounds")[2]["statistics"]


def test_the_values_are_the_papers_equations_written_out():
    s = read_statistics(UNEQUAL)
    m, points, delta, kl = s.m, s.m.sum(), s.delta[0], s.kl[0]
    assert len(set(m)) > 1 and s.is_data[0]

    def sobolev(k, of=slice(None)):
        """M times Eq. 7."""
        limit = sqrt(2 * (m * s.c_sobolev**2 * s.threshold**2)[of].sum())
        return sqrt(2 * (s.c_sobolev * m * s.grad_posterior)[of].sum() * k + limit * k**1.5)

    def poincare(chance, of=slice(None)):
        """M times Eq. 9."""
        limit = sqrt(2 * (m * s.c_poincare**2 * s.threshold**2)[of].sum())
        inside = 2 * (s.c_poincare * m * s.grad_prior)[of].sum() + limit * sqrt(k_of(chance, of, 0))
        return sqrt(inside * exp(2 * kl) / chance)

    def k_of(chance, of=slice(None), kl=kl):
        return m[of].sum() * (kl + log(2 * m[of].sum() / chance)) / (m[of].sum() - 1)

    each, share = [[i] for i in range(len(m))], delta / len(m)
    gaps = {
        "sobolev": sobolev(k_of(delta)),
        "sharp_sobolev": sobolev((kl + log(20 / delta)) / 0.9),
        "poincare": poincare(delta),
        "poincare_weighted": poincare(delta),
        "union_sobolev": sum(sobolev(k_of(share, i), i) for i in each),
        "union_poincare": sum(poincare(share, i) for i in each),
        "pooled_sobolev": sum(sobolev(k_of(delta / 2, of), of) for of in (slice(1, None), [0])),
    }
    assert all_weighted_bounds(s) == close({name: (m @ s.risk + gap) / points for name, gap in gaps.items()})


def test_with_equal_sizes_it_is_the_plain_sum_over_n():
    certificate = certify(bundled().records, Settings())
    for row, plain in zip(all_weighted(certificate), certificate.results.values(), strict=True):
        assert row[1:4] == close((plain.value / 4, plain.empirical_risk / 4, plain.test_risk / 4))
        assert row.flags == plain.flags
    assert "each counts for 25%" in meaning(certificate)


@pytest.mark.parametrize(("problem", "name"), [("reaction", "capped"), ("reaction", "held_out"), ("growth", "gibbs")])
def test_each_group_of_a_bound_without_constants_takes_its_own_weight(problem, name):
    result = certify(bundled(problem).records, Settings(m_d=300)).results[name]
    parts = np.sum(result.parts, 0)
    assert len(plan_of(result.bound, result.evidence).groups) == 2
    assert weighted(result).value == close((30_000 * parts[:-1].sum() + 300 * parts[-1]) / 90_300)


def test_a_group_of_unequal_losses_takes_its_largest_weight():
    result = certify(bundled().records, Settings(m_d=3_000)).results["capped"]
    assert weighted(result).value == close(result.value * 30_000 / 93_000)


@pytest.mark.parametrize("m_d", [2, 300])
@pytest.mark.parametrize("run", ["wave-paper", "growth-fast", "oscillator"])
def test_each_lies_above_its_weighted_test_risk(run, m_d):
    for row in all_weighted(certify(open_workspace().open(run).records, Settings(m_d=m_d))):
        assert row.test_risk < row.value


def test_a_condition_at_one_point_has_no_weight():
    certificate = certify(open_workspace().open("oscillator").records, Settings())
    points = certificate.problem.at_points
    assert points and weights_of(certificate) == {name: 0 if name in points else 0.5 for name in certificate.losses}
    assert "are left out" in meaning(certificate)


def test_its_flags_are_judged_on_the_weighted_risk():
    scarce = certify(bundled("convection", "paper").records, Settings(m_d=300, constants="borrowed"))
    assert scarce.results["sobolev"].flags.says_nothing and not weighted(scarce.results["sobolev"]).flags.says_nothing
    assert "the data loss counts for 0.33%" in meaning(scarce)
    assert weighted(certify(bundled("convection", "paper").records, Settings()).results["sobolev"]).flags == (0, 1)


def test_every_surface_makes_the_same_claim():
    certificate = certify(bundled("wave").records, Settings(m_d=300))
    found = command("certify", "wave", "--m-d", 300, "--json").json["sample_weighted"]
    printed = " ".join(command("certify", "wave", "--m-d", 300, "--weighted").out.split())
    app = visit("bounds", problem="Wave", m_d="300")
    assert "sample-weighted" not in words(app) + command("certify", "wave").out + latex.table(certificate)
    app.session_state["details-weighted"] = True
    page, table = words(ran(app)), latex.weighted_table(certificate).replace(r"{\times}", r" \times ")
    for row in all_weighted(certificate):
        assert found["bounds"][row.bound.name]["value"] == row.value
        assert row.flags.signed(fmt.bound(row.value, "plain")) in printed
        assert row.flags.signed(fmt.bound(row.value)) in page
        assert fmt.bound(row.value, "latex") in table
    assert found["meaning"] in printed and found["meaning"] in page and latex.text(found["meaning"]) in table


def test_a_users_numbers_give_it_too(tmp_path):
    (file := tmp_path / "statistics.json").write_text(json.dumps(UNEQUAL))
    expected = all_weighted_bounds(read_statistics(UNEQUAL))["sobolev"]
    assert command("bounds", file, "--json").json["sample_weighted"]["bounds"]["sobolev"] == {"value": expected}
    assert fmt.bound(expected, "plain") in command("bounds", file, "--weighted").out
