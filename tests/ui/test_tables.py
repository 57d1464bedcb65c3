"""Tables on Your problem."""

import pytest

from pacviz.problems.reader import read_problem
from tests.conftest import ROOT
from tests.problems.helpers import example
from tests.ui.conftest import button, markup, ran, visit, words

pytestmark = pytest.mark.slow
TABLE = ROOT / "examples" / "wall.csv"
TEXT = TABLE.with_suffix(".toml").read_text(encoding="utf-8")


def upload(app, content):
    return ran(app.file_uploader[-1].set_value(("readings.csv", content, "")))


def test_a_table_is_uploaded_and_the_path_in_the_text_is_never_opened():
    app = ran(visit("problem").text_area[0].set_value(TEXT.replace('"wall.csv"', f"'{TABLE}'")))
    assert button(app, "Train and bound").disabled and "cubic through" not in words(app)
    assert "more than once" in words(upload(app, b"t,outside\n0,1\n0,2\n48,1\n"))
    assert button(app, "Train and bound").disabled
    assert "cubic through 25 values" in words(upload(app, TABLE.read_bytes()))
    assert not button(app, "Train and bound").disabled
    assert read_problem(app.session_state["draft"].work.source).identity == example("wall").identity


def test_an_example_brings_its_table_and_a_files_name_stays_text():
    app = ran(visit("problem").selectbox(key="example").set_value("wall"))
    assert app.text_area[0].value == TEXT and "cubic through 25 values" in words(app)
    ran(app.text_area[0].set_value(TEXT.replace('"wall.csv"', '"<img>**a**.csv"')))
    assert button(app, "Train and bound").disabled and "**a**" not in app.file_uploader[-1].label
    upload(app, TABLE.read_bytes())
    assert "<img>**a**.csv" in words(app) and "<img>" not in " ".join(markup(app))
