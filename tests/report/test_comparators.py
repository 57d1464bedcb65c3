from itertools import product

import pytest

from pacviz.common import formatting as fmt
from pacviz.report.figures import comparators
from pacviz.report.figures.comparators import Scene


def scene(q, kl, n, form="high_probability"):
    return Scene(q, kl, n, 0.05, form, t=-1, deviation=0.1, shape=1.0, bounded=q <= 1, spread=True)


@pytest.mark.parametrize("n", [10, 100, 10**7])
def test_the_headline_names_the_cell_under_the_marker(n):
    for q, kl in product((0.0, 0.001, 0.1, 0.123, 0.9, 1.0), (0, 5, 1000)):
        cells, marker = comparators.tightest(scene(q, kl, n))["data"]
        assert (float(marker["x"][0]), float(marker["y"][0])) == (q, kl)
        winner = cells["z"][cells["y"].index(marker["y"][0])][cells["x"].index(marker["x"][0])]
        assert comparators.tightest_here(scene(q, kl, n)).split("**")[1] == cells["colorbar"]["ticktext"][winner]


def test_the_headline_gives_the_winners_bound_whatever_the_form():
    value = fmt.bound(float(scene(0.1, 5, 100).bound("catoni")))
    assert f"**Catoni**: **{value}**" in comparators.tightest_here(scene(0.1, 5, 100, "average"))


def test_a_risk_above_one_has_no_marker():
    assert comparators.tightest(scene(3.0, 5, 100))["data"][1]["x"] == []
    assert "off it" in comparators.tightest_here(scene(3.0, 5, 100))
