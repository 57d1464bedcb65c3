import html
import json
import re
import sys
from pathlib import Path
from unittest import mock

import plotly.graph_objects as go
import pytest
from streamlit.testing.v1 import AppTest

from pacviz.ui import elements


@pytest.fixture(autouse=True)
def main_module(monkeypatch):
    """Streamlit makes its script `__main__`, which any process that a later test spawns would run again."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


def visit(page="overview", **link):
    app = AppTest.from_file(Path(__file__).with_name("entry.py"), default_timeout=60)
    app.session_state["open"], app.session_state["link"] = page, link
    return ran(app)


def ran(app_or_widget):
    # Each new AppTest would search every installed package for components, which takes longer than most pages.
    with mock.patch("streamlit.components.v2.manifest_scanner.scan_component_manifests", return_value=[]):
        app = app_or_widget.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def words(app):
    """The page's own text."""
    markup = " ".join(item for item in app.session_state["shown"] if isinstance(item, str))
    return " ".join(html.unescape(re.sub(r"</?(b|sub|span)\b[^>]*>", "", markup).replace("<", " <")).split())


def charts(app):
    return [item.figure for item in app.session_state["shown"] if not isinstance(item, str)]


def check_charts(app, count=None):
    """Figures are plain dicts, so Plotly's schema checks them here."""
    assert count is None or len(charts(app)) == count
    for figure in charts(app):
        text = json.dumps(figure | {"frames": figure.get("frames", [])[:1]}, allow_nan=False)
        layout = go.Figure(json.loads(text.replace("currentColor", "black"))).layout
        assert not any(axis.type == "log" and axis.autorangeoptions.include for axis in (layout.xaxis, layout.yaxis))


def view(app):
    return app.session_state["shell"]["view"]


def button(app, label):
    return next(each for each in app.button if each.label == label)


def markup(app):
    return [each.proto.body for each in app.get("html")]


def saved_files(app, monkeypatch):
    """Opens the Save menu, and returns the function that makes each of its files, by name."""
    files = {}
    monkeypatch.setattr(elements, "download", lambda _, content, name, **more: files.update({name: content}))
    app.session_state["save"] = True
    ran(app)
    return files


def slide(app, **labels):
    """As the browser does where a move takes a rerun."""
    visitor = app.session_state["visitor"]
    visitor.page = None
    visitor.move(visitor.rerun, 1, labels)
    return ran(app)
