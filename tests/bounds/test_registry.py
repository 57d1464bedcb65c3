import csv

import numpy as np
import pytest

import pacviz
from pacviz.bounds.evidence import capped_means
from pacviz.bounds.protocol import Bound, Caveat, Formula, Parts
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.build import certify
from pacviz.certificate.what_if import what_if
from pacviz.settings import Settings
from tests.conftest import bundled
from tests.helpers import close, command


class Doubled(Bound):
    name, label, about, group, in_paper = "doubled", "Doubled", "Twice the empirical risk.", "Toys", None
    part_names = ("empirical risk", "the same again", "nothing")

    def parts(self, evidence):
        risk = capped_means(evidence.sample.once, evidence.caps)
        return Parts(risk, risk, 0 * risk)

    def value(self, evidence):
        return float(np.sum(self.parts(evidence)))

    def standard_error(self, evidence):
        return 0.0

    def formula(self, evidence):
        return Formula(r"2\hat R", "", "")

    def rests_on(self, evidence):
        return [Caveat("a toy", "It rests on nothing.")]


def test_a_bound_in_the_registry_appears_with_no_other_change(monkeypatch, tmp_path):
    monkeypatch.setitem(BOUNDS, "doubled", Doubled())
    bounds = pacviz.certify("wave", settings={"bound": "doubled"})["bounds"]
    assert bounds["doubled"]["value"] == close(2 * bounds["capped"]["empirical_risk"])
    assert "It rests on nothing." in bounds["doubled"]["caveats"]
    assert "doubled" in command("certify", "wave", "--details").out
    (tmp_path / "grid.toml").write_text('problem = "wave"')
    assert command("sweep", tmp_path / "grid.toml", "--out", tmp_path).code == 0
    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert [row["bound"] for row in rows] == list(bounds)


@pytest.mark.parametrize(
    ("problem", "name"),
    [
        (problem, name)
        for problem in ("reaction", "growth")
        for name in BOUNDS
        if problem == "growth" or name != "gibbs"
    ],
)
def test_a_bounds_parts_and_curves_agree_with_its_value(problem, name):
    bound = BOUNDS[name]
    records, settings = bundled(problem).records, Settings(m_d=300)
    result = certify(records, settings).results[bound.name]
    assert np.sum(result.parts) == close(result.value)
    for knob in ("delta", "sigma", "m_d", "threshold_factor"):
        found = what_if(records, settings, knob, [bound])
        curve = found.curves[bound]
        assert curve.values[curve.steps.index(found.current)] == close(result.value)
