"""The right data goes with the right equation on Your problem."""

import numpy as np
import pytest

from pacviz.runs import jobs
from pacviz.runs.startup import open_workspace
from pacviz.ui import draft, gallery, uploads
from tests.ui.conftest import button, ran, visit, words

pytestmark = pytest.mark.slow

COFFEE = 'title = "Coffee"\n[domain]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(0) = 1"\n'
TEA = COFFEE.replace("Coffee", "Tea")


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr(jobs, "submit", lambda *_: None)


def write(app, text):
    return ran(app.text_area(key="source").set_value(text))


def upload(app, name, rows):
    lines = [f"{t},{np.exp(-t)}" for t in np.linspace(0, 1, rows)]
    return ran(app.file_uploader[0].set_value((name, "\n".join(["t,u", *lines]).encode(), "text/csv")))


def train(app):
    """The name and the number of the rows in the run that the button starts."""
    rows = ran(button(app, "Train and bound").click()).session_state["shell"]["view"].setup.observations
    return rows and (rows.name, len(rows.rows))


def reloaded(app, restart):
    """A new session, to which the browser hands its draft."""
    if restart:
        uploads._recent_upload.cache_clear()
    new = visit("problem", **app.session_state["choices"])
    kept = draft.Draft.model_validate_json(app.session_state["draft"].model_dump_json())
    new.session_state["draft"] = kept
    return write(new, app.text_area(key="source").value)


@pytest.fixture
def coffee():
    """A visit that has stored a run with coffee.csv."""
    app = upload(write(visit("problem", problem="Wave"), COFFEE), "coffee.csv", 12)
    assert train(app) == ("coffee.csv", 12)
    return app


def test_an_upload_lost_in_a_restart_is_not_replaced_by_the_last_runs_rows(coffee):
    upload(write(coffee, TEA), "tea.csv", 20)
    assert "with tea.csv (20 observations)" in words(reloaded(coffee, restart=False))
    app = reloaded(coffee, restart=True)
    assert "tea.csv was lost" in words(app) and "coffee.csv" not in words(app)
    assert button(app, "Train and bound").disabled
    assert train(upload(app, "tea.csv", 20)) == ("tea.csv", 20)


def test_an_upload_that_was_trained_with_outlasts_a_restart(coffee):
    app = write(reloaded(coffee, restart=True), COFFEE.replace("-u", "-2*u"))
    assert train(app) == ("coffee.csv", 12)
    write(app, COFFEE.replace("[0, 1]", "[0, 0.5]"))
    assert "read for another domain" in words(app) and button(app, "Train and bound").disabled


@pytest.mark.parametrize(("answer", "rows"), [("Yes, use it here", ("coffee.csv", 12)), ("Remove it", None)])
def test_measurements_go_to_a_problem_of_another_title_only_when_asked(coffee, answer, rows):
    assert button(write(coffee, TEA), "Train and bound").disabled
    assert train(ran(button(coffee, answer).click())) == rows


def test_measurements_stay_with_their_text_when_an_example_or_a_run_is_opened(coffee):
    ran(upload(coffee, "again.csv", 20).radio(key=coffee.radio[-1].key).set_value(0.5))
    ran(coffee.selectbox(key="example").set_value("lotka-volterra"))
    assert coffee.session_state["draft"].work == draft.Work(text=gallery.examples()["lotka-volterra"].source)
    assert "with no measurements" in words(coffee)
    assert "with again.csv (20 observations)" in words(ran(button(coffee, "Bring back your text").click()))
    assert coffee.radio[-1].value == 0.5

    assert "with no measurements" in words(ran(coffee.selectbox(key="problem").set_value("Reaction")))
    (run,) = open_workspace().library.own()
    ran(coffee.selectbox(key="problem").set_value(f"{run.name} #{run.id}"))
    assert "with coffee.csv (12 observations)" in words(coffee) and coffee.radio[-1].value == 0


def test_a_press_counts_only_for_the_run_that_the_button_was_drawn_for(coffee):
    press = button(write(coffee, COFFEE.replace("-u", "-2*u")), "Train and bound").click()
    coffee.session_state["draft"] = coffee.session_state["draft"].replace(work=draft.Work(text=COFFEE))
    ran(press)
    assert len(open_workspace().library.own()) == 1


def test_the_train_page_names_its_data(coffee):
    assert "with coffee.csv (12 observations)" in words(visit("train", **coffee.session_state["choices"]))


@pytest.mark.slow
def test_a_result_that_speaks_of_certifying_has_the_button():
    app = ran(visit("problem").selectbox(key="example").set_value("oscillator"))
    assert "certify these settings" in words(app) and not button(app, "Certify these settings").disabled
