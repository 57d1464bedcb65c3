"""The Gibbs posterior over unknown coefficients, and its bound."""

import math

import numpy as np
import pytest

from pacviz.bounds.catoni import gibbs_posterior
from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.rates import Group, Plan
from pacviz.experiments.coefficients import Coefficients
from pacviz.records.fit import Fit
from tests.bounds.toys import exactly
from tests.conftest import reference
from tests.helpers import close


def fit_of(weights):
    posterior = Coefficients(values=np.zeros((len(weights), 1)), weights=weights)
    return Fit(nodes=(len(weights),), posterior=posterior, estimate=(0,), standard_errors=(None,), inflation=(1,))


def as_certified(losses, weights, cap, share, confidence, kl):
    """From ρ's mixture of the losses, as a certificate does."""
    m = losses.shape[1]
    plan = Plan(np.array([m]), np.array([cap]), [Group([0], share * m / cap, confidence)])
    return GIBBS.total(plan, [exactly(losses.ravel(), np.repeat(weights, m))], kl)


@pytest.mark.parametrize("case", reference("coefficients"))
def test_it_matches_the_reference(case):
    inputs, expected = case["inputs"], case["expected"]
    losses, settings = np.array(inputs["losses"]), (inputs["cap"], inputs["share"], -math.log(inputs["delta"]))
    weights, bound = gibbs_posterior(losses, *settings, len(losses))
    fit = fit_of(weights)
    assert (weights, bound) == (close(expected["rho"]), close(expected["bound"]))
    assert (fit.kl, fit.chi_squared_plus_one) == (close(expected["kl"]), close(expected["chi2_plus_1"]))
    assert as_certified(losses, weights, *settings, fit.kl) == close(expected["bound"])


def test_nodes_that_are_left_out_are_still_paid_for():
    losses = np.full((1, 50), 0.25)
    alone, among_many = (gibbs_posterior(losses, 1, 0.5, 3, count)[1] for count in (1, 1000))
    assert among_many - alone == close(math.log(1000) / 25)


def test_it_covers_among_thousands_of_equally_good_hypotheses_and_fails_without_kl():
    """Every hypothesis has the risk ½, so whatever ρ prefers is luck."""
    rng, count, m, share, delta, redraws = np.random.default_rng(0), 4_000, 16, 0.95, 0.1, 200
    failures = failures_without_kl = 0
    for _ in range(redraws):
        losses = rng.integers(2, size=(count, m)).astype(float)
        weights = gibbs_posterior(losses, 1, share, -math.log(delta), count)[0]
        ones = weights @ losses.mean(1)
        plan = Plan(np.array([m]), np.ones(1), [Group([0], share * m, -math.log(delta))])
        sample = [exactly([0, 1], [1 - ones, ones])]
        failures += GIBBS.total(plan, sample, fit_of(weights).kl) < 0.5
        failures_without_kl += GIBBS.total(plan, sample, 0) < 0.5
    assert failures / redraws <= delta < 0.4 < failures_without_kl / redraws
