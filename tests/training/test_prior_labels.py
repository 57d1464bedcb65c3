"""A prior that is given a share of the labels."""

import numpy as np
import pytest
import torch
from scipy.optimize import curve_fit

from pacviz.common.errors import InputError
from pacviz.experiments.setup import Setup
from pacviz.networks.perceptron import PerceptronNetwork
from pacviz.problems.scales import choose_scaling
from pacviz.settings import Settings
from pacviz.training.losses import LossWithUnknowns
from pacviz.training.starts import uniform_start
from tests.helpers import certify, close
from tests.inverse import DECAY, decay, decaying

pytestmark = pytest.mark.trains
NO_CONDITION = DECAY.replace('ic = "u(0) = 1"', "")


@pytest.mark.parametrize("count", [40, 1_200])
@pytest.mark.parametrize("share", [0.2, 0.75])
def test_its_rows_are_in_no_other_split_and_the_reserve_keeps_its_own(count, share):
    rows = decaying(count)
    plain, shared = (Setup.of(decay(prior_labels=each), rows) for each in (0, share))
    names = (
        "prior",
        "calibration",
        "test",
        *["posterior"] * rows.has_reserve,
    )  # a small file certifies on its posterior
    splits = [shared.split(name) for name in names]
    parts = [split.places("d") for split in (*splits, shared.split("posterior", "fresh")) if split.labels]
    assert len(parts[0]) == pytest.approx(share * (count - len(rows.parts["reserve"])), abs=2)
    assert len(np.unique(np.vstack(parts), axis=0)) == sum(map(len, parts))
    reserves = [setup.split("posterior", "fresh").places("d") for setup in (plain, shared)]
    assert np.array_equal(reserves[0][: len(reserves[1])], reserves[1])


def test_labels_stand_in_for_a_missing_condition_and_fix_the_unknown():
    report = certify(decay(NO_CONDITION, prior_labels=0.5), Settings(sigma=1e-7), decaying(400))
    t, labels = decaying(400).rows.T
    (rate, _), covariance = curve_fit(lambda t, k, first: first * np.exp(-k * t), t, labels)
    error = np.sqrt(covariance[0, 0])
    found = report["coefficients"]["k"]
    assert (found["mean"], found["sd"], found["standard_error"]) == (None, None, close(error, 0.1))
    assert found["estimate"] == pytest.approx(rate, abs=0.05 * error)
    assert np.subtract(found["interval"], rate) == close([-1.96 * error, 1.96 * error], 0.2)
    t, labels = Setup.of(decay(NO_CONDITION, prior_labels=0.5), decaying(400)).split("test").places("d").T
    assert report["losses"]["d"]["test_risk_in_own_units"] == close(np.mean((labels - np.exp(-2 * t)) ** 2), 0.1)
    assert (report["warnings"], report["prior_status"]) == ([], "converged")
    assert "gibbs" not in report["bounds"]
    assert report["labels_spent"] == 200 + 150
    (claim,) = (claim for claim in report["claims"] if claim["kind"] == "coefficients")
    assert any("not at the estimate but at k = " in each and "200 labels" in each for each in claim["conditions"][:-1])


@pytest.mark.parametrize(("share", "left"), [(0.5, 83), (0.9, 0), (0.995, 0)])
def test_constants_are_not_estimated_from_a_handful_of_labels(share, left):
    setup = Setup.of(decay(prior_labels=share), decaying(1_000))
    assert (setup.split("calibration").labels, setup.must_borrow) == (left, not left)


@pytest.mark.parametrize(("share", "cause"), [(0.01, "gives the prior 0 labels"), (0.999, "leaves 0"), (1, "below 1")])
def test_a_share_that_leaves_too_few_is_refused(share, cause):
    with pytest.raises(InputError, match=cause):
        Setup.of(decay(prior_labels=share), decaying(40))


@pytest.mark.parametrize("ends", ["[0.5, 3]", "[0.01, 30]"])
def test_both_optimisers_get_the_true_derivative_along_an_unknown(ends):
    setup = Setup.of(decay(DECAY.replace("[0.5, 3]", ends), prior_labels=0.5), decaying(40))
    architecture, problem = setup.recipe.network.replace(activation="sine"), setup.problem
    network = PerceptronNetwork(architecture, problem, choose_scaling(problem), torch.device("cpu"))
    loss, points = LossWithUnknowns(problem.losses["p"], network), network.tensor(setup.split("prior").points("p")[:7])
    weights = network.tensor(np.append(uniform_start(architecture, np.random.default_rng(0)), 0.4))[None]
    steps = 1e-6 * torch.eye(weights.shape[1], dtype=torch.float64)
    ahead, behind = ([loss.residual(weights + sign * step, points)[0] for step in steps] for sign in (1, -1))
    expected = (torch.stack(ahead, 1) - torch.stack(behind, 1)) / 2e-6
    jacobian, gradient = torch.empty_like(expected), torch.zeros_like(weights)
    residual = loss.jacobian(weights, points, jacobian)
    loss.add_risk_gradient(weights, points, torch.tensor(1.0, dtype=torch.float64), gradient)
    assert expected[:, -1].abs().min() > 1e-3
    torch.testing.assert_close(jacobian, expected, atol=1e-7, rtol=1e-6)
    torch.testing.assert_close(gradient[0], 2 * residual @ expected / 7, atol=1e-7, rtol=1e-6)
