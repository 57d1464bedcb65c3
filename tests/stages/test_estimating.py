"""Estimates and intervals of unknowns, against SciPy on the solutions' formulas."""

from functools import cache

import numpy as np
import pytest
from scipy.optimize import least_squares

from pacviz.experiments.architectures import Perceptron
from pacviz.experiments.observations import Observations
from pacviz.networks.device import choose_device
from pacviz.problems.reader import read_problem
from pacviz.problems.scales import Scaling
from pacviz.records.weights import Curve, Prior
from pacviz.settings import Experiment
from pacviz.stages.context import Context
from pacviz.stages.estimating import estimate_unknowns
from pacviz.stages.requests import EstimateUnknowns
from tests.conftest import SMALL, computing

CONTEXT = Context(choose_device("cpu"), lambda _: None)
TIMES = np.linspace(0.1, 4, 40)


def ode(unknowns, equations, fields=("u",)):
    entries = "\n".join(f'e{number} = "{text}"' for number, text in enumerate(equations))
    return read_problem(
        f"fields = {list(fields)}\n[domain]\nt = [0, 4]\n[unknowns]\n{unknowns}\n[equations]\n{entries}"
    )


def estimated(problem, *labels, times=TIMES):
    """By the classical solver, so the network is a mere stand-in."""
    count = len(problem.fields)
    network = Perceptron(width=4, depth=1, activation="tanh", inputs=1, outputs=count)
    scaling = Scaling(offsets=(0,) * count, amplitudes=(1,) * count, lengths=(1,), losses={})
    prior = Prior(weights=np.zeros(network.size), network=network, scaling=scaling, status="converged", curve=Curve())
    rows = Observations(name="", rows=np.column_stack([times, *labels]), fields=problem.fields[: len(labels)])
    return estimate_unknowns(EstimateUnknowns(problem, prior, rows, False), CONTEXT)


def noise(size, shape=40):
    return np.random.default_rng(0).normal(0, size, shape)


def assert_agrees(found, errors, truth, within=0.01):
    """The estimates are SciPy's to this share of a standard error, and the intervals hold the truth."""
    expected = least_squares(errors, truth, x_scale=truth, ftol=1e-14, xtol=1e-14, gtol=None)
    sizes = np.sqrt(np.linalg.inv(expected.jac.T @ expected.jac).diagonal() * (expected.fun**2).mean())
    assert (abs(found.values - expected.x) < within * sizes).all()
    low, high = found.intervals(0.05).T
    assert (low < truth).all() and (truth < high).all()
    return (high - low) / (2 * 1.96 * sizes)


@pytest.mark.parametrize("ends", ["[0.5, 3]", "[1e-4, 1e4]", "[0, 1000]", "[-200, 5]"])
def test_the_range_does_not_move_the_estimate(ends):
    labels = np.exp(-0.7 * TIMES) + noise(0.01)
    found = estimated(ode(f"k = {ends}", ["u_t = -k*u", "u(0) = 1"]), labels)
    assert 0.7 < assert_agrees(found, lambda k: np.exp(-k * TIMES) - labels, [0.7]) < 1.5
    assert found.noise["u"] == pytest.approx(np.sqrt(((found.fitted - labels) ** 2).sum() / 39))


@pytest.mark.slow
def test_eight_unknowns_with_initial_values_and_blanks():
    def model(values):
        return values[4:, None] * np.exp(-values[:4, None] * TIMES)

    truth = np.array([0.2, 0.5, 1, 2, 1, 2, 3, 4])
    labels = model(truth) + noise(0.01, (4, 40))
    labels[0, ::2] = np.nan
    unknowns = "\n".join(f"k{name} = [0.01, 10]\ns{name} = [0.5, 5]" for name in "abcd")
    equations = [text for name in "abcd" for text in (f"{name}_t = -k{name}*{name}", f"{name}(0) = s{name}")]
    found = estimated(ode(unknowns, equations, "abcd"), *labels)
    assert_agrees(found, lambda values: np.nan_to_num(model(values) - labels).ravel(), truth)


def test_a_field_in_larger_units_does_not_drown_the_other():
    small, large = np.exp(-TIMES) + noise(1e-3), 1e6 * (np.exp(-TIMES) - noise(0.1)[::-1])
    found = estimated(ode("k = [0.5, 3]", ["u_t = -k*u", "v_t = -k*v", "u(0) = 1", "v(0) = 1e6"], "uv"), small, large)
    assert found.is_weighted and found.values[0] == pytest.approx(1, abs=2e-3)
    assert found.noise == pytest.approx({"u": noise(1e-3).std(), "v": 1e6 * noise(0.1).std()}, rel=0.05)


def test_values_at_which_the_solution_blows_up_are_passed_over():
    labels = 1 / (1 - 0.2 * TIMES) + noise(0.01)
    found = estimated(ode("k = [0, 0.3]", ["u_t = k*u^2", "u(0) = 1"]), labels)
    assert_agrees(found, lambda k: 1 / (1 - k * TIMES) - labels, [0.2])


def test_a_rate_too_fast_to_see_has_an_interval_up_to_the_end_of_its_range():
    found = estimated(ode("k = [0.1, 1000]", ["u_t = -k*u", "u(0) = 1"]), np.exp(-50 * TIMES) + noise(0.02))
    assert found.intervals(0.05)[0, 1] == 1000


def test_a_second_value_that_fits_as_well_is_within_the_interval():
    found = estimated(ode("k = [-2, 3]", ["u_t = -k^2*u", "u(0) = 1"]), np.exp(-TIMES) + noise(0.01))
    assert found.rival[0] == pytest.approx(-found.values[0], rel=1e-3)
    assert found.intervals(0.05)[0] == pytest.approx([-1, 1], abs=0.05)


def test_intervals_and_bands_are_nested_and_an_unreachable_delta_gives_the_range():
    found = estimated(ode("k = [0.5, 3]", ["u_t = -k*u", "u(0) = 1"]), np.exp(-TIMES) + noise(0.05))
    deltas = (1e-6, 1e-4, 0.01, 0.05, 0.5)
    assert (np.diff([found.intervals(delta)[0] for delta in deltas], axis=0) * [1, -1] > 0).all()
    assert found.intervals(1e-6).tolist() == [[0.5, 3]]
    assert found.intervals(0.0549).tolist() == found.intervals(0.05).tolist()
    for delta in deltas:
        assert found.band(delta)[::-1, 0] == pytest.approx(np.exp(-found.intervals(delta).T * found.along), abs=0.02)


@cache
def growth():
    return computing(Experiment(problem="growth")).records


def logistic(rate, x, t):
    return 1 / (1 + np.expm1((x - np.pi) ** 2 / (2 * (np.pi / 4) ** 2)) * np.exp(-rate * t))


def on_growth(x, t, errors, prior=None):
    rows = Observations(name="", rows=np.column_stack([x, t, logistic(5, x, t) + errors]))
    return estimate_unknowns(EstimateUnknowns(growth().setup.problem, prior or growth().prior, rows, False), CONTEXT)


@pytest.mark.slow
@pytest.mark.parametrize(("spoilt_by", "widest"), [(0, 1e-3), (1e-3, 0.05)])
def test_on_exact_labels_the_networks_own_error_keeps_the_truth_inside(spoilt_by, widest):
    prior = growth().prior
    prior = prior.replace(weights=prior.weights + noise(spoilt_by, len(prior.weights)))
    x, t = np.random.default_rng(0).random((2, 3_000)) * [[2 * np.pi], [1]]
    ((low, high),) = on_growth(x, t, 0, prior).intervals(0.05)
    assert 5 - widest < low < 5 < high < 5 + widest


@pytest.mark.slow
def test_sensors_with_offsets_are_flipped_whole():
    x, t = (each.ravel() for each in np.meshgrid(np.linspace(0.1, 6.2, 40), np.linspace(0.005, 0.995, 100)))
    errors = np.tile(np.random.default_rng(0).normal(0, 0.02, 40), 100) + noise(0.002, 4_000)
    found = on_growth(x, t, errors)
    assert (found.rows, found.groups, found.by_sensor) == (4_000, 40, True)
    assert assert_agrees(found, lambda rate: logistic(rate, x, t) - logistic(5, x, t) - errors, [5], 0.05) > 3


@pytest.mark.slow
def test_a_poor_network_in_single_precision_is_corrected_to_the_solution():
    source = 'solution = "exp(-2*t)*x"\n[domain]\nx = [0, 1]\nt = [0, 1]\n[unknowns]\nk = [1, 3]\n[parameters]\nk = 2\n'
    source += '[equations]\np = "u_t = -k*u"\nic = "u(x, 0) = x"'
    records = computing(Experiment(source=source, preset="paper", width=40, steps=100, sizes=SMALL)).records
    x, t = np.random.default_rng(1).random((2, 40))
    labels = np.exp(-2 * t) * x + noise(0.01)
    rows = Observations(name="", rows=np.column_stack([x, t, labels]))
    found = estimate_unknowns(EstimateUnknowns(records.setup.problem, records.prior, rows, False), CONTEXT)
    assert found.network_error > 0.01
    assert_agrees(found, lambda k: np.exp(-k * t) * x - labels, [2], 0.5)
