import numpy as np
import pytest
from scipy.stats import binomtest

from pacviz.bounds import toy
from pacviz.settings import DELTA_STEPS
from tests.conftest import reference


@pytest.mark.parametrize("case", reference("gibbs"))
def test_the_gibbs_posterior_matches_the_reference(case):
    inputs = case["inputs"]
    fitted = toy.gibbs(np.array(inputs["prior"]), np.array(inputs["risks"]), inputs["lambda"])
    for name, expected in case["expected"].items():
        assert getattr(fitted, name) == pytest.approx(expected, rel=1e-9, abs=0)
    assert fitted.free_energy == pytest.approx(case["expected"]["objective"], rel=1e-9)


def test_the_toy_bound_fails_only_without_its_kl_term():
    assert toy.redraws(100, 100, 0.05, with_kl=True).failed.mean() <= 0.05
    assert toy.redraws(100, 100, 0.05, with_kl=False).failed.mean() > 0.2


def test_binomial_limits_are_scipys():
    exact = [binomtest(k, 20, alternative="less").proportion_ci(0.95).high for k in range(21)]
    assert toy.binomial_limits(20, 0.05) == pytest.approx(exact, rel=1e-9)


@pytest.mark.parametrize("n", [20, 50, 100, 200, 500, 1000])
def test_the_close_call_nearly_spends_delta_and_never_more(n):
    for delta in DELTA_STEPS:
        call, cheat = toy.close_call(n, delta, with_kl=True), toy.close_call(n, delta, with_kl=False)
        assert 0.75 * delta < call.chance <= delta < cheat.chance
        for each in (call, cheat):
            assert binomtest(int(each.failed.sum()), toy.REDRAWS, each.chance).pvalue > 1e-4


@pytest.mark.parametrize(("n", "rate"), [(20, 1000), (100, 100), (1000, 1000)])
def test_a_larger_delta_never_loosens_the_bound(n, rate):
    bounds = [toy.redraws(n, rate, delta, with_kl=True).bounds for delta in (1e-6, 0.05, 0.2, 0.5)]
    assert (np.diff(bounds, axis=0) <= 0).all()
