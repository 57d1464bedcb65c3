"""A few passes serve the whole ladder of σ, wherever a prediction has come true."""

import numpy as np
import pytest

from pacviz.bounds.protocol import Distribution
from pacviz.certificate import choices
from pacviz.experiments.recipes import PRESETS
from pacviz.networks import measure
from pacviz.settings import Settings, Sizes
from pacviz.stages import interpolation
from pacviz.stages.interpolation import Curve, Curves
from tests.conftest import TINY, computing
from tests.helpers import workspace_in

LADDER = PRESETS["fast"].ladder[::-1]
START, SLOPE = np.random.default_rng(0).normal(size=(2, 500))


def followed(function, sigmas=LADDER):
    """Each σ's relative error along a curve of this function, and the σ at which it was measured."""
    curve, measured = Curve(), []
    found = {sigma: curve.at(sigma, lambda at: measured.append(at) or function(at)) for sigma in sigmas}
    exact = np.array([function(sigma) for sigma in found])
    return np.linalg.norm(list(found.values()) - exact, axis=-1) / np.linalg.norm(exact, axis=-1), measured


@pytest.mark.parametrize("first", [[1e-9], [3e-9, 1e-9], [1e-7]])
def test_a_smooth_curve_is_measured_a_few_times_and_is_right_everywhere(first):
    errors, measured = followed(lambda sigma: np.sin(START + 20 * sigma * SLOPE) - np.sin(START - 1e-7), first + LADDER)
    assert errors.max() < 1e-4 and len(measured) <= 5 + len(first)


@pytest.mark.parametrize(
    "function",
    [
        lambda sigma: np.abs(1e-6 * START + sigma * SLOPE),
        lambda sigma: np.sign(1e-6 * START + sigma * SLOPE),
        lambda sigma: np.sin(START + 1e7 * sigma * SLOPE),
        lambda sigma: np.array([START + sigma * SLOPE, 1e-9 * sigma**0.5 * SLOPE]),
    ],
    ids=["kink", "jump", "steep", "one row of two"],
)
@pytest.mark.parametrize("first", [[], [1e-9], [1e-6]])
def test_linearity_is_checked_and_not_assumed(function, first):
    errors, _ = followed(function, first + LADDER)
    assert errors.max() < 0.01


def test_values_that_are_not_finite_spoil_no_other_sigma():
    errors, measured = followed(lambda sigma: START + sigma * SLOPE * (np.nan if sigma > 1e-3 else 1))
    assert np.isnan(errors[:2]).all() and errors[2:].max() < 1e-12 and len(measured) == 5


def test_one_request_of_a_kind_is_followed_at_a_time():
    curves = Curves()
    first, other = curves.of(int, "first"), curves.of(int, "other")
    assert curves.of(int, "first") is first and curves.of(int, "first") is first
    assert curves.of(int, "other") is other and curves.of(int, "first") is not first


@pytest.mark.slow
@pytest.mark.trains
@pytest.mark.parametrize(("problem", "share"), [("reaction", 0.5), ("growth", 0.75)])  # whose probes form no curves
def test_the_ladder_takes_few_passes_and_agrees_with_measuring_every_step(problem, share, tmp_path, monkeypatch):
    passes, signed = [], measure.signed
    monkeypatch.setattr(measure, "signed", lambda *given, **named: passes.append(1) or signed(*given, **named))

    def explored(folder):
        passes.clear()
        records = computing(TINY.replace(problem=problem), workspace=workspace_in(tmp_path / folder)).records
        settings = records.setup.default_settings
        weights, figures = choices.posterior_for(records, settings), {}
        for sigma in (records.default_sigma, *reversed(records.setup.recipe.ladder)):
            at = choices.resolve(records, settings.replace(sigma=sigma))
            _, evidence, measurement = choices.observe(records, at, weights)
            statistics = evidence.statistics
            figures[sigma] = [
                *(*statistics.risk, *statistics.grad_posterior, *evidence.caps, *records.probes(sigma).peak.ravel()),
                *(measurement.relative_l2_error, measurement.test["p"].histogram.mean()),
                *(records.spread(weights, sigma).largest, *records.recheck(weights, sigma).steepest.ravel()),
            ]
        return np.array(list(figures.values())), len(passes)

    quick, few = explored("interpolated")
    monkeypatch.setattr(interpolation, "TOLERANCE", -1)
    exact, many = explored("measured")
    np.testing.assert_allclose(quick, exact, rtol=1e-3)
    assert few < share * many


@pytest.mark.trains
def test_a_deep_networks_noise_is_smooth_enough_to_be_interpolated(monkeypatch):
    """QR's own signs flip at a few of many points, and then no prediction comes true until σ is tiny."""
    records = computing(TINY.replace(problem="reaction", depth=3, sizes=Sizes())).records
    measured, signed = set(), measure.signed
    monkeypatch.setattr(measure, "signed", lambda *given: measured.add(given[4]) or signed(*given))
    for sigma in LADDER:
        records.measurement(Distribution(), sigma, records.setup.most_labels)
    assert min(measured - {0}) >= 1e-4


@pytest.mark.trains
def test_all_that_a_certificate_rests_on_is_measured(monkeypatch):
    records = computing(TINY).records
    seed = choices.posterior_for(records, Settings(fresh=True)).split_seed
    monkeypatch.setattr(interpolation, "TOLERANCE", np.inf)
    monkeypatch.setattr(Curve, "_predict", lambda *_: pytest.fail("a certificate was interpolated"))
    for sigma in (1e-4, 1e-5, 1e-6):
        choices.observe(records, choices.resolve(records, Settings(sigma=sigma)), Distribution(split_seed=seed))
