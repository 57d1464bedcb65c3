import numpy as np
import pytest

from pacviz.bounds import toy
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
