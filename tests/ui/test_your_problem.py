"""What Your problem asks about an upload, and which run it takes a text for."""

import io

import numpy as np
import pandas as pd
import pytest

from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from pacviz.ui import gallery
from pacviz.ui.view import View
from tests.helpers import certify
from tests.inverse import DECAY, decay, decaying
from tests.ui.conftest import button, ran, visit, words

X, T = np.linspace(0, 0.04, 5), np.arange(5.0)
U = 1000 + np.add.outer(X, T)


def arrays(**named):
    np.savez(content := io.BytesIO(), **named)
    return "rows.npz", content.getvalue()


def workbook():
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        for name in ("first", "second"):
            pd.DataFrame({"x": X, "t": T, "u": U[0]}).to_excel(book, sheet_name=name, index=False)
    return "rows.xlsx", content.getvalue()


def table(heading, *columns):
    return "rows.csv", pd.DataFrame(np.column_stack(columns)).to_csv(index=False, header=heading).encode()


def answer(app, label, value):
    return ran(next(each for each in (*app.selectbox, *app.radio) if each.label == label).set_value(value))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "label", "value", "count"),
    [
        (workbook, "Sheet", "second", 5),
        (lambda: arrays(x=X, t=T, u=U), "Orientation", "xt", 25),
        (lambda: arrays(x=X, t=T, u=U[0] * 1j), "Which quantity is u?", "imag(u)", 5),
        (lambda: table(["x", "y", *(f"t={t}" for t in T)], X, X, U), "Which to use", "all", 25),
        (lambda: table(["x", "t=0", "t=0"], X, X, X), "Which to use", "set=2", 5),
        (lambda: table(["x", "t", "u (std)"], X, T, X), "Column of u", "3. u (std)", 5),
    ],
)
def test_an_error_points_to_a_control_that_settles_it(file, label, value, count):
    app = ran(visit("problem").file_uploader[0].set_value((*file(), "")))
    assert " below." in words(app) and "--" not in words(app) and button(app, "Train and bound").disabled
    assert f"{count} observations, read as" in words(answer(app, label, value))


GRID = "Is it a grid, whose first row and first column are its axes?"


def bare_grid(down, across, values):
    return *table(False, np.r_[0, down], np.vstack([across, values])), ""


@pytest.mark.slow
@pytest.mark.parametrize(("right", "wrong", "grid"), [("xt", "tx", (X, T, U)), ("tx", "xt", (T, X, U.T))])
def test_a_grid_with_no_headings_is_given_its_orientation(right, wrong, grid):
    app = ran(visit("problem").file_uploader[0].set_value(bare_grid(*grid)))
    assert "say that it is a grid" in words(app) and "--" not in words(app)
    assert "outside the domain" in words(answer(app, GRID, wrong)) and button(app, "Train and bound").disabled
    shown = words(ran(button(answer(app, GRID, right), "Show them, and give that up").click()))
    assert "25 observations, read as a wide table" in shown and not button(app, "Train and bound").disabled
    assert f"{right[0]}, from column 1" in shown and f"{grid[2][0, 1]:.12g}" in shown
    assert not any("Column of" in each.label for each in app.selectbox)
    rows = app.session_state["reading"][1][0].rows
    assert rows[:, 2] == pytest.approx(1000 + rows[:, 0] + rows[:, 1])
    assert "No column is named as x" in words(answer(app, GRID, ""))
    assert any(each.label == "Column of x" for each in app.selectbox)


@pytest.mark.slow
def test_a_grid_with_no_headings_can_hold_any_one_of_several_fields():
    source = gallery.examples()["schrodinger"].source
    app = ran(visit("problem").text_area(key="source").set_value(source))
    answer(ran(app.file_uploader[0].set_value(bare_grid(X, T / 10, U))), GRID, "xt")
    assert "25 observations, read as" in words(answer(app, "Which quantity is v?", "value"))
    assert list(app.session_state["reading"][1][0].columns) == ["x", "t", "v"]


@pytest.mark.slow
@pytest.mark.parametrize("file", [table(False, X, T, X), table(list("abcd"), X, T, X, T)])
def test_a_table_that_cannot_be_a_grid_is_not_asked_about_one(file):
    app = ran(visit("problem").file_uploader[0].set_value((*file, "")))
    assert "Choose the columns below." in words(app) and GRID not in [each.label for each in app.radio]


def test_training_starts_from_the_new_runs_own_sigma_and_m_d(monkeypatch):
    monkeypatch.setattr("pacviz.runs.jobs.submit", lambda *_: None)
    app = visit("problem", problem="Wave", sigma="3.2e-3", m_d="2", delta="0.01")
    ran(app.text_area(key="source").set_value(DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 2")))
    assert app.session_state["choices"].keys() >= {"sigma", "m_d", "delta"}
    ran(button(app, "Train and bound").click())
    assert app.session_state["choices"].keys() == {"problem", "delta"}


@pytest.mark.parametrize(("state", "said"), [("waiting", "It is waiting for"), ("running", "It is being trained")])
def test_the_offer_says_whether_the_job_has_begun(monkeypatch, state, said):
    monkeypatch.setattr("pacviz.runs.jobs.Job.run", lambda job: setattr(job, "state", state))
    monkeypatch.setattr("pacviz.runs.jobs._JOBS", {})
    app = visit("problem", problem="Wave")
    ran(app.text_area(key="source").set_value(DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 2")))
    ran(button(app, "Train and bound").click())
    assert any(each.value.startswith(said) for each in ran(app).caption)


@pytest.mark.slow
def test_two_complex_fields_can_both_be_settled():
    app = ran(visit("problem").text_area(key="source").set_value(gallery.examples()["lotka-volterra"].source))
    ran(app.file_uploader[0].set_value((*arrays(t=T / 5, u=T + 1j, v=T + 2j), "")))
    answer(app, "Which quantity is u?", "real(u)")
    assert "5 observations, read as" in words(answer(app, "Which quantity is v?", "abs(v)"))


def test_every_text_that_an_example_replaced_can_be_brought_back():
    app = visit("problem")
    for text in ("# first", "# second"):
        ran(ran(app.text_area(key="source").set_value(text)).selectbox(key="example").set_value("allen-cahn"))
    back = [ran(button(app, "Bring back your text").click()).text_area(key="source").value for _ in range(3)]
    assert back == ["# second", "# first", "# second"]


def test_a_run_with_other_parameters_is_not_taken_for_its_text():
    stored, source = open_workspace(), gallery.examples()["convection"].source
    for changes, same in (({"seed": 3}, True), ({"parameters": {"beta": 2.0}}, False)):
        opened = stored.find(stored.setup(Experiment(problem="convection", **changes)), Settings()).save()
        wanted = gallery.run_for(source, None, 0, View(opened, opened.run.name, Settings()))
        assert (wanted.run.id == opened.run.id) == same


def test_an_unknown_asks_for_observations_and_labels_for_the_prior_silence_a_missing_condition():
    app = ran(visit("problem").text_area(key="source").set_value(DECAY.replace('ic = "u(0) = 1"', "")))
    assert "Finding k takes observations" in " ".join(each.value for each in app.caption)
    assert button(app, "Train and bound").disabled
    ran(app.file_uploader[0].set_value((*table(["t", "u"], *decaying(40).rows.T), "")))
    assert "30 posterior, 10 test." in words(app) and "condition" in words(app)
    answer(app, "Labels that the prior trains on", 0.5)
    assert "15 posterior, 5 test, 20 prior." in words(app) and "condition" not in words(app)


@pytest.mark.slow
@pytest.mark.trains
def test_observations_that_disagree_bring_an_offer_to_make_a_parameter_unknown():
    wrong = DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 1.6")
    certify(decay(wrong), Settings(), decaying(400))
    app = visit("problem", problem=f"#{open_workspace().library.own()[0].id}")
    assert "disagree" in words(app)
    ran(button(app, "Make k unknown").click())
    assert app.text_area(key="source").value.endswith("[unknowns]\nk = [0.8, 3.2]\n")
    assert not button(app, "Train and bound").disabled


@pytest.mark.slow
@pytest.mark.trains
def test_rows_that_were_left_out_are_mentioned_once():
    def upload(app):
        ran(app.file_uploader[0].set_value((*table(["t", "u"], *np.vstack([decaying(8).rows, [9, 1]]).T), "")))
        return ran(app.checkbox[0].check())

    known = DECAY.replace("[unknowns]\nk = [0.5, 3]", "[parameters]\nk = 2")
    _, rows = upload(ran(visit("problem").text_area(key="source").set_value(known))).session_state["reading"][1]
    certify(decay(known, steps=2), Settings(), rows)
    app = visit("problem", problem=f"#{open_workspace().library.own()[0].id}")
    for _ in ("the run's rows", "the file's"):
        assert "too few to say anything" in words(app) and words(app).count("Left out:") == 1
        upload(app)


@pytest.mark.parametrize(("page", "label"), [("problem", "Train and bound"), ("train", "Train a new prior")])
def test_where_nothing_can_be_written_bundled_runs_open_and_training_says_why_not(page, label, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PACVIZ_CACHE", str(tmp_path / "file" / "cache"))
    app = visit(page, problem="Wave", sigma="0.01")
    if page == "train":
        next(each for each in app.number_input if each.label == "Seed").set_value(1)
    text = words(ran(button(app, label).click()))
    assert "Training did not start. Cannot write to" in text and app.session_state["choices"]["sigma"] == "0.01"
    assert ("With probability" if page == "train" else "show another run") in text  # The page goes on.
