"""Telling noise from a disagreement between observations and equations."""

import numpy as np
import pytest

from pacviz.certificate.misfit import beyond_the_network, misfit_warnings
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.reader import problem_source, read_problem
from pacviz.records.error_estimate import ErrorEstimate, FieldError
from pacviz.records.misfit import Misfit, Misfits
from pacviz.settings import Settings
from pacviz.stages.data_misfit import misfit_of
from tests.conftest import ROOT
from tests.helpers import certify, close
from tests.inverse import DECAY, decay, decaying

ROD = read_problem(problem_source(ROOT / "examples" / "heat.toml"))


def rod(places, rate=2.2):
    x, t = places.T
    return 1000 + 50 * np.sin(np.pi * x) * np.exp(-rate * t)


def said(observe, count=500, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.random((count, 2))
    misfit = misfit_of(places, rod(places), observe(places) + rng.normal(0, noise, count))
    return " ".join(misfit_warnings(ROD, Misfits(fields={"u": misfit})))


@pytest.mark.parametrize(
    ("observe", "words"),
    [
        (lambda at: rod(at) + 273.15, "above its solution. Are they in kelvin, and the equations in °C?"),
        (lambda at: rod(at) - 273.15, "below its solution. Are they in °C"),
        (lambda at: rod(at) + 3, "above its solution. Check their zero"),
        (lambda at: 1.1 * rod(at), "about 1.1 times its solution. Check their units"),
        (lambda at: 1000 * rod(at), "about 1,000 times its solution. Their units may have another prefix"),
        (lambda at: -rod(at), "opposite sign"),
        (lambda at: 1.8 * rod(at) - 459.67, "1.8 times its solution, minus 459."),
        (lambda at: rod(at, 1.2 * 2.2), "choose alpha, put it under [unknowns], as in alpha = [6e-06, 2.4e-05]."),
        (lambda at: np.where(np.arange(len(at)) % 10, rod(at), -9999), "far from all the others, such as -9999"),
    ],
)
def test_a_disagreement_is_named(observe, words):
    text = said(observe)
    assert words in text


@pytest.mark.parametrize("own_network", [False, True])
def test_an_unknown_is_suggested_only_for_a_network_that_can_take_one(own_network):
    (text,) = misfit_warnings(ROD, Misfits(fields={"u": Misfit(pattern="structure", size=1, noise=0)}), own_network)
    assert ("[unknowns]" in text) is not own_network


@pytest.mark.parametrize(
    ("status", "error", "is_blamed"),
    [("converged", None, True), ("not converged", None, False), ("converged", 5, False), ("not converged", 1, True)],
)
def test_units_are_blamed_only_for_more_than_the_networks_own_error(status, error, is_blamed):
    misfits = Misfits(fields={"u": Misfit(pattern="factor", factor=10, size=9, noise=0)})
    fields = {"u": FieldError(estimate=error, worst=error, at={})} if error else {}
    estimate = ErrorEstimate(verdict="inaccurate" if error else "unknown", fields=fields)
    assert ("units" in " ".join(misfit_warnings(ROD, beyond_the_network(misfits, status, estimate)))) is is_blamed


@pytest.mark.slow
@pytest.mark.trains
def test_right_observations_are_not_blamed_for_a_network_that_has_not_converged():
    known = DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 2")
    report = certify(decay(known, steps=1), Settings(sigma=1e-7), decaying(400))
    assert report["solution_error"]["verdict"] != "accurate"
    assert "disagree" not in " ".join(report["warnings"])


def test_three_rows_are_enough_to_see_kelvin():
    assert "kelvin" in said(lambda at: rod(at) + 273.15, count=3)


@pytest.mark.parametrize("count", [3, 10, 100, 1_000])
@pytest.mark.parametrize("noise", [0, 1, 100])
def test_noise_alone_raises_no_alarm(count, noise):
    assert not any(said(rod, count, noise, seed) for seed in range(40))


def on_a_pulse(observe, count, seed):
    rng = np.random.default_rng(seed)
    places = rng.random((count, 1))
    pulse = np.exp(-(((places[:, 0] - 0.5) / 0.05) ** 2))
    return misfit_of(places, pulse, observe(pulse, rng.normal(size=count)))


@pytest.mark.parametrize("count", [30, 300])
def test_noise_in_proportion_to_the_signal_raises_no_alarm(count):
    found = {on_a_pulse(lambda u, noise: u * (1 + 0.2 * noise), count, seed).pattern for seed in range(40)}
    assert found == {"none"}


@pytest.mark.parametrize(("factor", "count"), [(1.5, 300), (1000, 300), (1000, 30)])
def test_a_pulse_in_other_units_is_not_taken_for_missing_values(factor, count):
    found = on_a_pulse(lambda u, noise: factor * (u + 0.002 * noise), count, 0)
    assert (found.pattern, found.factor, found.furthest) == ("factor", close(factor, 0.01), None)


def test_a_small_error_of_the_networks_own_raises_none():
    assert not said(lambda at: rod(at, 1.01 * 2.2), noise=0)


def test_a_parameter_that_is_made_unknown_keeps_the_rest_of_the_file():
    (name, freed), *others = could_be_unknown(ROD).items()
    assert (name, others) == ("alpha", [])  # L sets the domain
    assert freed.source == ROD.source.replace("alpha = 1.2e-5\n", "") + "\n[unknowns]\nalpha = [6e-06, 2.4e-05]\n"
    second = read_problem(DECAY.replace("-k*u", "-k*u + κ") + '[parameters]\n"κ" = -1')
    assert read_problem(could_be_unknown(second)["κ"].source).unknowns == {"k": (0.5, 3), "κ": (-2, -0.5)}


@pytest.mark.trains
def test_following_the_advice_finds_the_coefficient_and_ends_the_warning():
    wrong, rows = DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 1.6"), decaying(400)
    (warning,) = certify(decay(wrong), Settings(sigma=1e-7), rows)["warnings"]
    assert "put it under [unknowns]" in warning
    freed = could_be_unknown(read_problem(wrong))["k"].source
    report = certify(decay(freed), Settings(sigma=1e-7, m_d=100), rows)
    assert (report["warnings"], report["coefficients"]["k"]["estimate"]) == ([], close(2, 0.03))
