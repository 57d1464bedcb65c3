"""An estimate is not called accurate if a thin feature that it never saw could matter."""

import pytest

from pacviz.accuracy.residuals import bound_residual
from pacviz.problems.reader import read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.records.error_estimate import ErrorEstimate
from pacviz.stages.assessing import _unless_it_missed_a_spike
from tests.accuracy.helpers import of_formula

BEAM = (
    '[domain]\nx = [0, 1]\n[equations]\np = "u_xxxx = pi^4*sin(pi*x) + {}*exp(-((x - 0.4321)/1e-5)^2)"\n'
    'a = "u(0) = 0"\nb = "u(1) = 0"\nc = "u_xx(0) = 0"\nd2 = "u_xx(1) = 0"\n'
)
FLASH = '[domain]\nx = [0, 1]\ny = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = 1 + {}"\nic = "u(x, y, 0) = 0"\n'


def verdict(source, network, proves, relative, risk):
    """Given an estimate of this relative error, which saw this risk in equation p."""
    problem = read_problem(source)
    residual = bound_residual(problem.losses["p"], network.jets, network if proves else "Not asked for.", 1e5)
    estimate = ErrorEstimate(verdict="accurate", relative=relative, risks={"p": risk})
    return _unless_it_missed_a_spike(estimate, {"p": residual}, choose_scaling(problem)).verdict


@pytest.mark.parametrize(("load", "expected"), [(1e6, "unknown"), (20, "accurate")])
def test_a_point_load_counts_though_the_ripple_that_was_seen_is_hardly_amplified(load, expected):
    """The larger load bends the beam by a third of its height."""
    rippled = of_formula("sin(pi*a) + 1e-9*sin(20*pi*a)")
    assert verdict(BEAM.format(load), rippled, True, relative=2.3e-9, risk=1.2e-4) == expected


@pytest.mark.parametrize(("flash", "expected"), [("100*exp(-((t - 0.3)/2e-3)^2)", "unknown"), ("0", "accurate")])
def test_with_no_proof_a_flash_counts_that_random_points_hit_and_the_estimates_grid_does_not(flash, expected):
    network = of_formula("c + 1e-4*c^2", 3)
    assert verdict(FLASH.format(flash), network, False, relative=1.5e-4, risk=1.3e-8) == expected
