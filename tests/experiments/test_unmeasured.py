"""Fields that were measured at different places: NaN in a row means "not measured"."""

import numpy as np
import pytest
from scipy import optimize

from pacviz.bounds.protocol import Distribution
from pacviz.experiments.observations import Observations
from pacviz.report.figures.fields import Fields
from pacviz.settings import Experiment, Settings
from tests.conftest import SMALL, computing
from tests.helpers import SIGMA, certify, close

CHAIN = """
fields = ["a", "b"]
[domain]
t = [0, 1]
[unknowns]
k = [1, 3]
[equations]
first = "a_t = -k*a"
second = "b_t = k*a - b"
a0 = "a(0) = 1"
b0 = "b(0) = 0"
[training]
activation = "sine"
frequencies = [[1]]
"""
FAMILY = Experiment(problem="chain", source=CHAIN, width=8, depth=2, steps=60, sizes=SMALL)
KNOWN = FAMILY.replace(source=CHAIN.replace("[unknowns]\nk = [1, 3]", "[parameters]\nk = 2"))


def solution(t, k=2.0):
    return np.column_stack([np.exp(-k * t), k / (k - 1) * (np.exp(-t) - np.exp(-k * t))])


def alternating(count, shift=0.0):
    """Every other row measures `a`, and the rest `b`."""
    rng = np.random.default_rng(0)
    t = rng.random(count)
    values = solution(t) + rng.normal(0, 0.01, (count, 2)) + [0, shift]
    values[::2, 0] = np.nan
    values[1::2, 1] = np.nan
    return Observations.of("chain.csv", np.column_stack([t, values]), [], ["a", "b"])


def test_the_data_loss_sums_over_the_fields_that_a_row_measures():
    records = computing(KNOWN, alternating(40)).records
    split = records.setup.split("posterior")
    scaling = records.prior.scaling
    rows = split.places("d")
    expected = np.nansum(((rows[:, 1:] - scaling.offsets) / scaling.amplitudes) ** 2, axis=1)
    assert split.constant_losses("d", scaling) == close(expected)


def test_the_estimate_and_its_error_are_those_of_least_squares_on_the_measured_values():
    records = computing(FAMILY, alternating(80)).records
    rows = records.setup.split("posterior").places("d")

    def errors(k):
        return np.nansum((solution(rows[:, 0], k[0]) - rows[:, 1:]) / records.prior.scaling.amplitudes, axis=1)

    best = optimize.least_squares(errors, [2.1])
    slopes = best.jac[:, 0]
    sandwich = np.sqrt(((slopes * best.fun) ** 2).sum() * len(rows) / (len(rows) - 1)) / (slopes @ slopes)
    fit = records.fit(Distribution(labels=len(rows)))
    assert fit.estimate[0] == pytest.approx(best.x[0], abs=sandwich / 5)
    assert fit.standard_errors[0] == close(sandwich, 0.05)
    assert np.isfinite(records.fan(len(rows)).observations).all()
    for field in (0, 1):
        dots = Fields(records, Distribution(labels=len(rows)), field).observations(10)
        first = rows[:10, [0, 1 + field]]
        assert dots.tolist() == first[np.isfinite(first[:, 1])].tolist()


def test_a_misfit_is_found_in_the_field_that_has_it():
    misfits = computing(KNOWN, alternating(200, shift=0.5)).records.misfits.fields
    assert (misfits["a"].pattern, misfits["b"].pattern) == ("none", "offset")
    assert misfits["b"].offset == pytest.approx(0.5, abs=0.01)


@pytest.mark.trains
@pytest.mark.parametrize("prior_labels", [0, 0.5])
def test_every_figure_of_a_report_is_finite(prior_labels):
    experiment = KNOWN.replace(prior_labels=prior_labels)
    report = certify(experiment, Settings(sigma=SIGMA), alternating(1000))
    assert report["prior_status"] == "converged"
    assert report["relative_l2_error"] == pytest.approx(0.01 / 0.41, rel=0.3)  # the noise over the size of b
    assert all(bound["value"] >= bound["empirical_risk"] > 0 for bound in report["bounds"].values())


@pytest.mark.trains
def test_a_field_that_only_one_row_measures_breaks_nothing():
    t = np.linspace(0, 1, 12)
    rows = np.column_stack([t, solution(t)])
    rows[1:, 2] = np.nan
    report = certify(KNOWN, Settings(sigma=SIGMA), Observations.of("chain.csv", rows, [], ["a", "b"]))
    assert report["relative_l2_error"] < 1e-3


def test_the_digest_ignores_how_a_nan_is_spelt():
    rows = alternating(10).rows
    negated = np.where(np.isnan(rows), -np.nan, rows)
    assert Observations.of("a", negated, [], ["a", "b"]).digest == Observations.of("a", rows, [], ["a", "b"]).digest
