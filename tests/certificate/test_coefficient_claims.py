"""What is said of an interval, and of the network that stands beside it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pacviz.bounds.registry import BOUNDS
from pacviz.certificate import build
from pacviz.certificate.claims import coefficients, residuals
from pacviz.certificate.unknowns import Coefficient
from pacviz.records.estimation import LEVELS
from pacviz.report import wording
from pacviz.report.figures import style, true_risk
from pacviz.settings import Experiment, Settings
from tests.conftest import computing


@cache
def growth():
    return build.certify(computing(Experiment(problem="growth")).records, Settings(bound="gibbs"))


def said(rows, groups, interval=(2, 8), delta=0.05):
    """The claim on Growth's κ, had these been its observations and its interval, with a standard error of 0.1."""
    ends = np.tile(np.array(interval, float), (len(LEVELS), 1, 1))
    estimation = growth().estimation.replace(rows=rows, groups=groups, ends=ends, values=(5,), standard_errors=(0.1,))
    certificate = replace(growth(), estimation=estimation, settings=growth().settings.replace(delta=delta))
    (claim,) = coefficients.claims(certificate, "plain")
    return " ".join([claim.sentence, *claim.conditions])


@pytest.mark.parametrize(
    ("rows", "groups", "delta", "reason"),
    [(30_000, 30_000, 1e-5, "no interval at a δ below 0.0001"), (30_000, 4, 0.05, "at least 6 sensors, not 4")],
)
def test_many_observations_are_not_blamed_for_what_sign_flips_cannot_do(rows, groups, delta, reason):
    text = said(rows, groups, delta=delta)
    assert "with no interval" in text and reason in text and "do not fix" not in text


@pytest.mark.parametrize(
    ("rows", "groups", "delta", "reason"),
    [(5, 5, 0.05, "6 observations, not 5"), (8, 5, 0.05, "6 places, not 5"), (6, 6, 0.035, "7 observations, not 6")],
)
def test_the_count_that_an_interval_takes_is_right(rows, groups, delta, reason):
    assert f"takes at least {reason}" in said(rows, groups, delta=delta)


@pytest.mark.parametrize(
    ("rows", "interval", "is_explained"), [(14, (4, 5.5), True), (14, (4.7, 5.3), False), (3_000, (4, 5.5), False)]
)
def test_an_interval_far_wider_than_its_standard_error_is_explained_by_few_rows(rows, interval, is_explained):
    assert ("wider than standard errors suggest" in said(rows, rows, interval)) == is_explained


def test_an_empty_interval_is_not_given_as_a_perfect_one():
    assert coefficients.estimate_in_words(Coefficient(None, None, 8, 0.1, (8, 8))) == "8 (no value in its range fits)"


def test_the_proved_risk_at_the_estimate_is_not_said_to_be_of_the_bounded_network():
    (claim,) = residuals.claims(growth(), "plain")
    assert claim.value and "same network" not in " ".join(claim.conditions) and "at the fitted κ" in claim.sentence
    assert not wording.proved_beside_baseline(growth()) and not true_risk.chart(growth())


def test_no_bound_has_the_colour_of_the_measured_risk():
    colours = [style.GREY, *map(style.bound_colour, BOUNDS.values())]
    assert len(set(colours)) == len(colours)
