"""Whether the Sobolev bounds hold as often as they claim, where their constants are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from pacviz.bounds import gaps
from pacviz.bounds.registry import BOUNDS
from tests.bounds.toys import DELTA, REDRAWS


def test_sharp_sobolev_covers_a_spread_posterior_whose_empirical_risk_does_not(redraws):
    s = gaps.stack([redraw.statistics() for redraw in redraws])
    assert np.mean(BOUNDS["sharp_sobolev"].evaluate(s)[0] < 1) <= DELTA
    assert np.mean(s.risk.sum(1) < 1) > 0.9


@pytest.mark.parametrize("name", ["sharp_sobolev", "sobolev", "union_sobolev", "pooled_sobolev"])
def test_the_luckiest_of_many_hypotheses_is_covered_only_with_its_kl(name):
    """Hypothesis k has the loss 1 + x_k for a standard normal x, so C_S = |∇ℓ|² = 1 and every true risk is 1.

    The lowest of e^200 sample means is drawn directly, from its own distribution.
    """
    kl, m, ones = 200.0, np.array([1e6, 1e6]), np.ones((REDRAWS, 2))
    luck = norm.ppf(np.random.default_rng(0).exponential(size=(REDRAWS, 1)) * np.exp(-kl)) * np.sqrt((1 / m).sum())
    one, is_data = ones[:, :1], ones * [0, 1]
    s = gaps.Statistics(DELTA * one, kl * one, m * ones, ones + luck / 2, ones, ones, ones, ones, ones, is_data)
    failures, with_less_kl = (np.mean(BOUNDS[name].evaluate(replace(s, kl=share * s.kl))[0] < 2) for share in (1, 0.25))
    assert failures <= DELTA < 0.9 < with_less_kl
