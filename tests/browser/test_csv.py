"""The charts' CSV files, read away from their page."""

import csv

import pytest

from pacviz.certificate.build import certify
from pacviz.report import charts, exports
from pacviz.report.figures.style import Chart
from tests.browser.conftest import drawn
from tests.conftest import bundled

HEADERS = {
    "overview": ["series", "risk", "name"],
    "parts": ["series", "share of the bound", "name"],
    "sobolev_slack": ["series", "risk, on a log scale", "name"],
    "estimate": ["series", "κ", "height"],
    "fan": ["series", "t", "u"],
}


@pytest.mark.slow
def test_every_point_and_column_has_a_name(page, tmp_path):
    records = bundled("growth").records
    subject = charts.Subject(records, certify(records, records.setup.default_settings))
    shown = [Chart(charts.CHARTS[name](subject), "") for name in HEADERS]
    (tmp_path / "charts.html").write_text(exports.handout("Charts", shown, records, None), encoding="utf-8")
    page.goto((tmp_path / "charts.html").as_uri())
    drawn(page, len(shown))
    files = page.evaluate("[...document.querySelectorAll('.chart-plot')].map(csvOf)")
    for content, expected in zip(files, HEADERS.values(), strict=True):
        header, *rows = csv.reader(content.splitlines())
        assert header == expected and rows and all(row[0] for row in rows)
