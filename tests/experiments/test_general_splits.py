from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from tests.general import CYLINDER, setup_of


def test_points_are_uniform_and_independent_in_a_cut_domain_and_along_a_curve():
    setup = setup_of(CYLINDER)
    split = replace(setup.split("test"), size=5_000, labels=5_000)
    for name in ("p", "ic", "d"):
        x, y, t = split.points(name).T[:3]
        uniforms = [x**2 + y**2, np.arctan2(y, x) / (2 * np.pi) + 0.5, t / 2]
        assert min(stats.kstest(values, "uniform").pvalue for values in uniforms) > 1e-3
        assert abs(np.corrcoef([*uniforms, np.roll(uniforms[0], 1)]) - np.eye(4)).max() < 0.06
    assert stats.kstest(split.points("rim")[:, 3] / (2 * np.pi), "uniform").pvalue > 1e-3


def test_observations_must_fit_the_problem():
    rows = np.array([[1.00005, 0, 1, 5], [0, 0, 1, 5], [0, 0.5, 1, 5], [0.5, 0, 1, 5]])
    of_u, of_v = (setup_of(CYLINDER, Observations.of("rows", rows, [], [name])) for name in "uv")
    assert of_u.observations.digest == of_v.observations.digest
    assert of_u.split("test").identity != of_v.split("test").identity and of_u.experiment != of_v.experiment
    with pytest.raises(InputError, match="1 observation lies outside"):
        setup_of(CYLINDER, Observations.of("rows", np.vstack([rows, [0.9, 0.9, 1, 5]]), []))
    with pytest.raises(InputError, match="observations are of w"):
        setup_of(CYLINDER, Observations.of("rows", rows, [], ["w"]))
