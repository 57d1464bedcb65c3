"""The app's questions about dates and about each field's own times."""

import numpy as np

from pacviz.runs.startup import open_workspace
from tests.problems.observations.helpers import CASES
from tests.ui.conftest import charts, ran, visit, words


def uploaded(problem, name, content):
    app = ran(visit("problem").text_area(key="source").set_value((CASES / f"{problem}.toml").read_text()))
    return ran(app.file_uploader[0].set_value((name, content, "")))


def answer(app, label, value):
    return ran(next(each for each in (*app.selectbox, *app.text_input) if each.label == label).set_value(value))


def rows_read(app):
    return app.session_state["reading"][1][0].rows


def test_days_and_months_become_t_or_stay_numbers():
    app = uploaded("sir", "a.csv", (CASES / "day-month.csv").read_bytes())
    assert "seems to hold dates" in words(app) and "--" not in words(app)
    answer(app, "They are written as", "dmy")
    assert "needs its year" in words(answer(app, "Unit of t", "days"))
    assert "in days since 2021-02-27" in words(answer(app, "t = 0 at", "2021-02-27"))
    assert rows_read(app)[:, 0].tolist() == list(range(2, 62, 2))
    assert rows_read(answer(app, "They are written as", "no"))[0, 0] == 1.03


def test_each_field_is_given_its_own_times():
    app = uploaded("chain", "a.csv", b"t1,t2,parent,m1\n1,2,90,20\n3,4,80,30\n")
    assert "one for each field" in words(app)
    shown = words(answer(app, "Column of t for m1", "2. t2"))
    assert "4 observations" in shown and "nan" not in shown
    expected = [[1, 90, np.nan], [3, 80, np.nan], [2, np.nan, 20], [4, np.nan, 30]]
    np.testing.assert_array_equal(rows_read(app), expected)


def test_the_preview_shows_no_reserved_row():
    rows = np.random.default_rng(0).random((1_500, 2))
    app = uploaded("chain", "a.csv", ("t,m1\n" + "".join(f"{t},{m1}\n" for t, m1 in rows)).encode())
    observations = app.session_state["reading"][1][1]
    reserved = observations.rows[observations.parts["reserve"], 1]
    assert len(reserved) > 0 and set(charts(app)[0]["data"][0]["y"]) == set(rows[:, 1]) - set(reserved)


def test_the_preview_of_a_small_file_keeps_its_certificate_until_the_rows_are_asked_for():
    rows = np.random.default_rng(0).random((40, 2))
    app = uploaded("chain", "a.csv", ("t,m1\n" + "".join(f"{t},{m1}\n" for t, m1 in rows)).encode())
    observations = app.session_state["reading"][1][1]
    ledger = open_workspace().ledger
    assert set(charts(app)[0]["data"][0]["y"]) == set(rows[:, 1]) - set(observations.rows[observations.certifying, 1])
    assert ledger.at_stake(observations) == 30 and "Train, and certify first" in [each.label for each in app.button]

    ran(next(each for each in app.button if each.label.startswith("Show them")).click())
    assert len(charts(app)[0]["data"][0]["y"]) == 40
    assert ledger.at_stake(observations) == 0 and "Train, and certify first" not in [each.label for each in app.button]
