"""Stored runs side by side."""

from types import SimpleNamespace

from pacviz.report import runs


def test_an_earlier_releases_bound_on_the_error_is_not_called_proved():
    earlier = {"bound": 0.002, "why_not": None, "measured": 0.5, "conditions": []}
    proved = {"verdict": "accurate", "relative": 1e-4, "bound": 0.002}
    compared = [SimpleNamespace(name="run", result={"solution_error": each}) for each in (earlier, proved, None)]
    assert ["Proved root-mean-square error", "–", "under 2 × 10⁻³", "–"] in runs.solutions(compared).rows
