"""The default σ."""

import numpy as np
import pytest

from pacviz.networks import measure
from tests.conftest import TINY, computing

pytestmark = pytest.mark.trains


@pytest.mark.parametrize(
    ("risk", "expected"),
    [
        (lambda sigma: 1 + (sigma / 2e-5) ** 2, 1e-5),
        (lambda sigma: 1 + (sigma / 5e-8) ** 4, 3.16227766e-8),
        (lambda sigma: 1 + sigma, 1e-2),  # the highest
        (lambda sigma: 1 + 1e12 * sigma, 1e-9),  # the lowest, though it is too large
        (lambda sigma: 1 if sigma < 2e-4 else np.nan, 1e-4),
        (lambda sigma: np.nan, 1e-9),
    ],
)
def test_it_is_the_largest_at_which_noise_at_most_doubles_the_risk(risk, expected, monkeypatch):
    monkeypatch.setattr(measure, "signed", lambda *given: np.full((1, 1, 1), risk(given[4]) ** 0.5))
    assert computing(TINY).records.default_sigma == expected
