"""Problems on which residuals alone lead training astray."""

import numpy as np
import pytest

from pacviz.experiments.recipes import PRESETS
from pacviz.networks.kinds import jets_of
from pacviz.problems.sampling import stream
from pacviz.training.corners import Corners
from tests.conftest import ROOT
from tests.training.test_gallery import example, setup_of, trained


def course(name):
    return (ROOT / "benchmarks" / "problems" / "courses" / f"{name}.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "field", "at", "value"),
    [("sir", 2, 150, 3.662e6), ("logistic", 0, 17, 4.463e8), ("layer", 0, 0.999, 0.999 - np.exp(-1))],
)
@pytest.mark.trains
@pytest.mark.slow
def test_it_is_solved_from_the_equations_alone(name, field, at, value):
    setup = setup_of(course(name))
    prior = trained(setup)
    assert prior.status == "converged"
    found = jets_of(prior, setup.problem, {})([(0,)], np.array([[at]], float))[(0,)]
    assert found[field, 0] == pytest.approx(value, rel=3e-4)


@pytest.mark.trains
def test_a_network_far_from_its_guide_has_not_converged_however_small_its_residuals(monkeypatch):
    monkeypatch.setattr("pacviz.training.prior.CONVERGED", np.inf)
    assert trained(setup_of(course("lorenz"), width=4, depth=1, steps=10)).status == "not converged"


def test_every_step_up_in_effort_asks_for_more_work():
    def work(effort):
        recipe = setup_of(example("burgers"), effort=effort).recipe
        return recipe.network.size * recipe.optimiser.interior**2 * (recipe.optimiser.effort or 1)

    efforts = [1, 1.5, 2, 4, 15, 16, 100]
    ratios = np.array([work(effort) for effort in efforts]) / work(1)
    assert (np.diff(ratios) > 0).all()
    assert ratios == pytest.approx(efforts, rel=0.6)
    assert setup_of(example("burgers"), effort=4, width=20).recipe.network == PRESETS["fast"].network


def corners_of(source):
    setup = setup_of(source)
    split = setup.split("prior")
    return Corners.of(setup.problem, {name: split.points(name) for name in split.losses})


def test_corners_are_where_the_conditions_end():
    corners = corners_of(example("poisson-l-shape"))
    found = sorted(map(tuple, corners.places.round(1).tolist()))
    assert found == [(-1, -1), (-1, 1), (0, 0), (0, 1), (1, -1), (1, 0)]
    places, _ = corners.draw(1_000, stream("test"))
    assert (abs(places) <= 1).all() and 0.4 < corners.is_close(places).mean() < 0.7
    assert corners_of(example("burgers")) is None
