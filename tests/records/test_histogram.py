import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pacviz.bounds.capped import CAPPED
from pacviz.records.histogram import Histogram, pack
from pacviz.records.statistics import Summary
from tests.helpers import close


@given(st.integers(0, 10_000), st.floats(0.01, 30))
def test_a_histogram_errs_upward_and_only_a_little(seed, cap):
    losses = np.random.default_rng(seed).standard_normal(2000) ** 2
    stored, capped, scale = Histogram.unpack(pack(losses, 4), 4), np.minimum(losses, cap), 0.5 / cap
    for approximate, exact in [
        (stored.mean(cap), capped.mean()),
        (stored.convex_mean(CAPPED.summand, cap, scale), CAPPED.summand(scale * capped).mean()),
    ]:
        assert exact * (1 - 1e-7) <= approximate <= exact * 1.01


@given(st.integers(1, 16))
def test_a_summary_is_read_by_its_own_bin_width(bins):
    losses = 1e-13 * np.random.default_rng(0).standard_normal(500) ** 2
    packed = pack(losses, bins)
    summary = Summary(m=500, bins_per_octave=bins, once=packed, averaged=packed, peak=losses.max())
    assert [summary.histogram.mean(), summary.averaged_histogram.mean()] == close([losses.mean()] * 2, 1e-6)
