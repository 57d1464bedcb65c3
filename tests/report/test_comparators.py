from dataclasses import replace
from itertools import product
from math import log, sqrt

import numpy as np
import pytest

from pacviz.common import formatting as fmt
from pacviz.report.figures import comparators, optimality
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


@pytest.mark.parametrize("form", ["high_probability", "fixed_t", "average"])
def test_no_bound_lies_below_the_envelope_of_its_own_family(form):
    q, kl, n = np.meshgrid([0.001, 0.1, 0.5, 0.95], [0.1, 5, 1000], [10, 1000, 10**7])
    grid = replace(scene(0.1, 5, 100, form), q=q, kl=kl, n=n)
    for name in comparators.LABELS:
        assert np.nanmin(optimality.excess(grid, name)) >= 1, name


def test_the_distance_from_the_envelope_is_the_ratio_of_the_gaps():
    here, budget = scene(0.1, 5, 100), 5 + log(20)
    assert optimality.excess(here, "gaussian") == pytest.approx(sqrt((budget + log(10)) / 0.9 / budget))
    p = float(here.envelope("mcallester"))
    assert 0.1 * log(0.1 / p) + 0.9 * log(0.9 / (1 - p)) == pytest.approx(budget / 100)
    assert optimality.excess(here, "mcallester") == pytest.approx(sqrt((budget + log(20)) / 200) / (p - 0.1))
    best_gamma = log(0.1 * (1 - p) / (0.9 * p))
    assert optimality.excess(replace(here, t=best_gamma), "catoni") == 1
    assert optimality.excess(replace(here, form="average"), "kl") == 1


def test_the_chart_and_the_sentence_agree_at_the_current_n():
    here = scene(0.1, 5, 100)
    curves = optimality.distances(here, "n").figure["data"][:-1]
    now = {curve["y"][curve["x"].index(100)]: curve["name"] for curve in curves}
    assert all(f"**{fmt.ratio(ratio)}** ({now[ratio]})" in optimality.verdict(here) for ratio in (min(now), max(now)))
