"""The app opens on a problem with an unknown rate, and older links keep their meaning."""

from urllib.parse import parse_qsl, urlsplit

import pytest

import pacviz
from pacviz.common import formatting as fmt
from pacviz.report import exports, latex
from pacviz.settings import Settings
from pacviz.ui import link
from pacviz.ui.catalogue import SHARED
from pacviz.ui.view import benchmark
from tests.ui.conftest import button, charts, check_charts, markup, ran, slide, view, visit, words


def shown(app):
    return view(app).certificate


def test_the_app_opens_on_what_a_hundred_observations_teach():
    app, report = visit(), pacviz.certify("growth")
    assert (shown(app).headline.bound.name, shown(app).labels_spent) == ("gibbs", 100)
    assert app.session_state["choices"] == {"problem": "Growth"}
    kappa = report["coefficients"]["kappa"]
    assert f"κ = {fmt.plus_minus(kappa['estimate'], kappa['standard_error'])}. Truly, κ = 5." in words(app)
    assert f"at most {fmt.bound(report['bounds']['gibbs']['value'])}" in words(app)
    assert "shows 3.86\xa0×\xa010⁻⁴, and" in " ".join(markup(app))
    assert "lower the cap" not in words(app)  # the data loss's comes from a menu


def test_each_main_control_moves_a_bound_on_the_opening_screen():
    app = visit()
    for key in ("delta", "sigma", "m_d", "threshold_factor"):
        first, *_, last = SHARED[key].options_for(view(app).records)
        results = [shown(app).results, *(shown(slide(app, **{key: end})).results for end in (first, last))]
        values = [[each[name].value for each in results] for name in results[0]]
        assert max(max(row) / min(row) for row in values) >= 1.5, key
        assert app.session_state["choices"] == {"problem": "Growth", key: last}
        slide(app, **{key: None})


@pytest.mark.parametrize(
    ("given", "problem"),
    [({"delta": "0.05"}, "Wave"), ({"L_p": "1"}, "Wave"), ({"lesson": "none"}, "Wave"), ({"from": "mail"}, "Growth")],
)
def test_a_link_that_sets_a_control_and_names_no_problem_means_wave(given, problem):
    app = visit(**given)
    assert app.session_state["choices"]["problem"] == problem == shown(app).experiment.problem.title()


def test_a_lesson_that_names_no_problem_means_wave(tmp_path, monkeypatch):
    (tmp_path / "old.toml").write_text('title = "T"\npage = "overview"\nquestion = "Q"\nanswer = "A"', encoding="utf-8")
    monkeypatch.setenv("PACVIZ_LESSONS", str(tmp_path))
    assert shown(visit(lesson="old")).experiment.problem == "wave"


def test_defaults_follow_the_problem_and_the_preset_waits_for_one_that_has_it():
    app = visit(problem="Growth", preset="Paper")
    assert shown(app).experiment.preset == "fast"
    ran(app.selectbox(key="problem").set_value("Wave"))
    assert (shown(app).experiment.preset, shown(app).settings.m_d) == ("paper", 30_000)
    assert app.session_state["choices"]["problem"] == "Wave"


def test_a_link_keeps_a_headline_that_is_the_default_elsewhere():
    run = benchmark("growth", "fast").run
    for settings, rest in ((Settings(bound="capped"), {"bound": "Capped"}), (Settings(bound="gibbs", m_d=100), {})):
        app = visit(**dict(parse_qsl(urlsplit(link.link_to(run, settings)).query)))
        assert app.session_state["choices"] == {"problem": "Growth"} | rest and "could not be used" not in words(app)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["overview", "coefficients", "solution", "gradients", "constants", "bounds", "train"])
def test_every_page_takes_a_family_to_the_ends_of_its_sliders(page):
    app = visit(page)
    for ends in ({"m_d": "2", "sigma": "0.01"}, {"m_d": "30000", "sigma": "1e-7"}):
        assert "needs" not in words(slide(app, **ends)).replace("needs no", "")
        check_charts(app)


@pytest.mark.slow
def test_a_pin_and_a_handout_know_of_the_unknowns():
    app = ran(button(visit(), "Pin").click())
    page = exports.handout("T", [], view(app).records, shown(app))
    assert all(text in page for text in ("kappa in [2, 8]", "plus noise of 0.02", "one standard error"))
    assert "rate: bounds" in latex.table(shown(app)) and "5.024 $\\pm$ 0.025" in latex.table(shown(app))
    ran(app.selectbox(key="problem").set_value("Wave"))
    (reading,) = (item.reading for item in app.session_state["shown"] if not isinstance(item, str))
    assert "bound Gibbs → Capped" in reading and "† rests on" in reading


def test_the_headline_and_the_baseline_lead_the_opening_chart():
    (chart,) = charts(visit())
    labels = chart["layout"]["yaxis"]
    rows = [label for _, label in sorted(zip(labels["tickvals"], labels["ticktext"], strict=True))]
    assert rows[:3] == ["<b>Gibbs</b>", "Held-out", "Capped"]
    dot = next(trace for trace in chart["data"] if trace.get("meta", {}).get("rows") == ["Gibbs"])
    assert dot["y"] == [min(labels["tickvals"])]
    in_csv = {row for trace in chart["data"] for row in trace.get("meta", {}).get("rows", [])}
    assert len(in_csv) == len(rows)  # one name for each bound
