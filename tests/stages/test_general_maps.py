import math

import numpy as np
import pytest

from pacviz.bounds.protocol import Distribution
from tests.general import BALL, CYLINDER, HOLE, SPRING, trained


@pytest.mark.parametrize("source", [SPRING, HOLE, CYLINDER, BALL], ids=["1", "2", "3", "4"])
def test_maps_cover_any_dimension_and_are_blank_outside(source):
    records = trained(source)
    problem, prior = records.setup.problem, Distribution()
    maps, spread = records.maps(prior), records.spread(prior, 1e-3)
    for array in (maps.predicted, maps.residual, spread.relative):
        assert array.ndim == 1 + len(problem.box) and len(array) == len(problem.fields)
        blank = {HOLE: math.pi / 16, CYLINDER: 1 - math.pi / 4}.get(source, 0)
        assert np.isnan(array).mean() == pytest.approx(blank, rel=0.4)
