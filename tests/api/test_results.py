import json
import math
import re

import numpy as np
import plotly.graph_objects as go
import pytest

import pacviz
from pacviz.report.charts import CHARTS
from tests.conftest import ROOT
from tests.helpers import TINY_SETTINGS, values


def test_the_table_has_a_row_of_numbers_for_each_bound():
    report = json.loads(json.dumps(pacviz.certify("wave")))
    assert pacviz.table(report)["value"].to_dict() == values(report)
    report["bounds"]["sobolev"]["value"] = "vacuous"
    frame = pacviz.table(report)
    assert (frame.index.name, frame.columns[0], frame["value"].dtype) == ("bound", "value", float)
    assert frame.loc["sobolev", "value"] == math.inf


@pytest.mark.parametrize(
    ("problem", "lacking"),
    [
        ("growth", {"phase", "true_risk"}),
        (ROOT / "examples" / "oscillator.toml", {"exact", "slice", "coefficients", "estimate", "fan", "learning"}),
    ],
)
@pytest.mark.slow
def test_every_chart_is_drawn_or_says_why_not(problem, lacking):
    report = pacviz.certify(problem)
    for name in CHARTS.keys() - lacking:
        drawn = pacviz.figure(report, name)
        assert isinstance(drawn, go.Figure) and drawn.data and drawn.layout.title.text, name
    for name in lacking:
        with pytest.raises(pacviz.InputError, match=f"no {name} chart.*predicted|this run has none"):
            pacviz.figure(report, name)


def test_the_names_are_documented():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page and re.search(rf"\b{name}\b", pacviz.figure.__doc__) for name in CHARTS)


def test_charts_follow_the_reports_settings_and_hold_arrays():
    report = pacviz.certify("wave", delta=0.01, m_d=300)
    curve = next(trace for trace in pacviz.figure(report, "delta").data if trace.legendgroup == "capped")
    assert curve.y[curve.x.index(0.01)] == pytest.approx(values(report)["capped"], rel=1e-6)
    assert "† rests on estimated constants" in pacviz.figure(report).layout.title.subtitle.text
    exact = pacviz.figure(report, "exact").data[0].z
    assert isinstance(exact, np.ndarray) and 1.4 < exact.max() <= 1.5
    assert pacviz.figure(report, "sobolev", loss="ic") != pacviz.figure(report, "sobolev")


def test_a_third_coordinate_gets_a_slider():
    drawn = pacviz.figure(pacviz.certify(ROOT / "examples" / "heat-plate.toml"), "predicted")
    steps = drawn.layout.sliders[0].steps
    first, last = (np.array(step.args[0]["z"][0]) for step in (steps[0], steps[-1]))
    assert not drawn.frames and np.array_equal(first, drawn.data[0].z) and last.max() < first.max()
    assert steps[0].label == "t = 0"


@pytest.mark.trains
def test_a_new_run_measures_what_a_chart_lacks():
    report = pacviz.certify(ROOT / "examples" / "lotka-volterra.toml", settings=TINY_SETTINGS)
    assert pacviz.figure(report, "spread", field="v") != pacviz.figure(report, "spread", field="u")
    with pytest.raises(pacviz.InputError, match="m_d cannot vary"):
        pacviz.figure(report, "m_d")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "overveiw"}, "Did you mean 'overview'.*cumulants"),
        ({"name": ["overview"]}, "name must be"),
        ({"field": "v"}, "Unknown field 'v'"),
        ({"name": "residual", "loss": "ic"}, "Allowed: p"),
        ({"name": "gradients", "further_directions": 100}, "further_directions must be True or False"),
    ],
)
def test_a_wrong_chart_lists_the_right_ones(arguments, message):
    with pytest.raises(pacviz.InputError, match=message):
        pacviz.figure(pacviz.certify("wave"), **arguments)


@pytest.mark.parametrize("function", ["network", "table", "figure"])
@pytest.mark.parametrize("report", [None, "wave", {}, {"problem": "wave", "bounds": {"capped": 1}}, np.ones(3)])
def test_only_a_report_is_taken(function, report):
    with pytest.raises(pacviz.InputError, match="report must be"):
        getattr(pacviz, function)(report)
