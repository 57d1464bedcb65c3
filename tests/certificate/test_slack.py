import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from pacviz.certificate import build, slack
from pacviz.common import formatting as fmt
from pacviz.records.histogram import Histogram, pack
from pacviz.report.figures.slack import ladder
from pacviz.settings import Settings
from tests.conftest import bundled


def results(problem="reaction", **settings):
    return slack.climbable(build.certify(bundled(problem).records, Settings(**settings), ()))


def coins(chance, height):
    """A loss that is `height` with that chance, else 0, capped at 2."""
    losses = np.array([0.0, height])
    return Histogram.unpack(pack(losses, 4, np.array([1 - chance, chance])), 4), 2.0


@pytest.fixture
def two_losses():
    s = results()[0].evidence.statistics.of_losses([0, 1])
    return replace(s, m=np.array([50.0, 50.0]), kl=np.array([1.5]), delta=np.array([0.1]))


def test_the_first_oracle_is_equation_6(two_losses):
    def equation_6(rate):
        cumulants = (rate * p * h + math.log(1 - p + p * math.exp(-rate * h)) for p, h in ((0.25, 1), (0.5, 2)))
        return (1.5 + math.log(100 / 0.1)) / (rate * 99) + sum(50 * each for each in cumulants) / (100 * rate)

    best = optimize.minimize_scalar(equation_6, bounds=(1e-3, 50)).fun
    assert slack.cumulant_gap(two_losses, [coins(0.25, 1), coins(0.5, 8)]) == pytest.approx(2 * best, rel=1e-3)


def test_the_second_oracle_is_equation_5(two_losses):
    expected = math.sqrt(math.exp(3) * (0.25 * 0.75 + 0.25 * 4) / 50 / 0.1)
    assert slack.variance_gap(two_losses, [coins(0.25, 1), coins(0.5, 8)]) == pytest.approx(expected)


@pytest.mark.parametrize(("problem", "m_d"), [("reaction", 30_000), ("reaction", 300), ("growth", 100)])
def test_the_climb_ends_on_the_bound_and_no_estimate_is_called_one(problem, m_d):
    for result in results(problem, m_d=m_d):
        steps = slack.climb(result)
        levels = [step.level for step in steps]
        assert (levels[0], levels[-1]) == (result.test_risk, result.value)
        assert levels[1:] == sorted(levels[1:])
        assert (steps[-1].name == "Unequal samples") == (m_d < 30_000)
        assert [step.estimate for step in steps[2:]] == [True] * (len(steps) - 3) + [False]


def test_the_step_before_unequal_samples_is_the_bound_with_equal_ones():
    for result in results(m_d=300):
        s = result.evidence.statistics
        equal = result.bound.evaluate(replace(s, m=np.full(s.count, 30_000.0)))[0]
        assert slack.climb(result)[-2].level == pytest.approx(float(equal), rel=1e-12, abs=0)


def test_the_chart_ends_on_the_flagged_bound_and_names_its_costliest_step():
    sobolev, poincare = results("drift")
    assert "“Unequal samples”" in ladder(sobolev).reading
    figure, reading = ladder(poincare)
    assert figure["layout"]["yaxis2"]["ticktext"][-1] == f"<b>{poincare.flags.signed(fmt.bound(poincare.value))}</b>"
    assert "∅ says nothing" in reading
