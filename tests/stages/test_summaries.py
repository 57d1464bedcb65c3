import numpy as np
import pytest

from pacviz.stages.requests import Measure
from pacviz.stages.summaries import draw_order, summarise_prefix

REQUEST = Measure(problem=None, prior=None, posterior=None, sample=None, test=None, sigma=1.0, prefixes=(), draws="")


@pytest.mark.parametrize("m", [2, 300, 3_000])
def test_the_standard_error_matches_the_spread_over_repeats(m):
    rng, order = np.random.default_rng(0), draw_order(3_000, True, REQUEST)
    centres = 50 * rng.random(3_000)  # differences between points are not Monte Carlo error
    summaries = [summarise_prefix(centres[order] + rng.random((2, len(order))), order, m, REQUEST) for _ in range(150)]
    spread = np.std([summary.gradient for summary in summaries])
    assert np.mean([summary.gradient_error for summary in summaries]) == pytest.approx(spread, rel=0.2)
