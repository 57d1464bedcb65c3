"""The first screen, which opens on a problem with an unknown rate, and what older links mean."""

import json
import re
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

import pacviz
from pacviz.bounds.gradient import SOBOLEV
from pacviz.certificate import largest_gradients
from pacviz.certificate.claims.coefficients import estimate_in_words
from pacviz.certificate.claims.residuals import true_risk
from pacviz.certificate.unknowns import Coefficient
from pacviz.common import formatting as fmt
from pacviz.common.errors import MissingError
from pacviz.report import exports
from pacviz.settings import Settings
from pacviz.ui import link
from pacviz.ui.catalogue import SHARED
from pacviz.ui.view import View, benchmark
from tests.ui.conftest import button, charts, check_charts, markup, ran, slide, view, visit, words


def shown(app):
    return view(app).certificate


def pictures(app):
    return [item for item in app.session_state["shown"] if not isinstance(item, str)]


def trace(figure, name):
    return next(each for each in figure["data"] if each["name"] == name)


def with_accuracy(monkeypatch, **parts):
    """Makes the pages find these parts of the network's accuracy."""
    made = View.certificate.func

    def certificate(self):
        found = made(self)
        return replace(found, accuracy=found.accuracy._replace(**parts))

    monkeypatch.setattr(View, "certificate", property(certificate))


def test_the_app_opens_on_what_a_hundred_observations_teach():
    app, report = visit(), pacviz.certify("growth")
    assert (shown(app).headline.bound.name, shown(app).labels_spent) == ("gibbs", 100)
    assert app.session_state["choices"] == {"problem": "Growth"}
    kappa = report["coefficients"]["kappa"]
    solution, three, *_ = pictures(app)
    assert f"κ = {estimate_in_words(Coefficient(**kappa))} at 95% confidence" in solution.reading
    assert len(trace(solution.figure, "observations")["x"]) == 100
    assert f"at most {fmt.bound(report['bounds']['gibbs']['value'])}" in words(app)
    expected = [report["bounds"][name] for name in ("gibbs", "sobolev", "poincare")]
    measured, price, true = (trace(three.figure, name)["x"] for name in ("measured", "price of certainty", "test risk"))
    assert measured == pytest.approx([each["empirical_risk"] for each in expected], rel=1e-12)
    assert np.add(measured, price) == pytest.approx([each["value"] for each in expected], rel=1e-12)
    assert true == pytest.approx([each["test_risk"] for each in expected], rel=1e-12)
    links = re.findall(r'class="to-page" href="./(\w+)"', " ".join(markup(app)))
    assert links == ["solution", "bounds", "gradients", "constants"]


@pytest.mark.parametrize("link", [{}, {"problem": "Growth", "delta": "1e-6"}, {"problem": "Wave"}])
def test_the_first_screen_is_short_and_calm_and_has_no_signs(link):
    app = visit(**link)
    page = " ".join(body for body in markup(app) if 'class="part"' in body)
    below = re.sub(r"<a .*?</a>|<[^>]*>", " ", page.partition('class="answer"')[2].partition("</p>")[2])
    prose = " ".join([below, *(picture.reading for picture in pictures(app))])
    assert "is the risk" in " ".join(prose.split()) and len(re.findall(r"[^\W\d]+(?:'s)?", prose)) <= 80
    assert not re.search('[†∅⚠]|class="warning"', page + json.dumps(pictures(app), ensure_ascii=False))


@pytest.mark.parametrize(
    ("key", "moved"),
    [("delta", {1}), ("sigma", {1, 2, 3}), ("m_d", {0, 1}), ("threshold_factor", {1, 2, 3})],
)
def test_each_main_control_moves_its_pictures(key, moved):
    app = visit()
    first, *_, last = SHARED[key].options_for(view(app).records)
    low, high = (charts(slide(app, **{key: end})) for end in (first, last))
    assert app.session_state["choices"] == {"problem": "Growth", key: last}
    assert moved <= {index for index in range(4) if low[index] != high[index]}
    ratios = np.divide(*(trace(each[1], "price of certainty")["x"] for each in (low, high)))
    assert max(ratios.max(), 1 / ratios.min()) >= 2


@pytest.mark.parametrize("page", ["overview", "bounds"])
def test_the_verdict_comes_first_and_qualifies_the_bound(page, monkeypatch):
    with_accuracy(monkeypatch, estimate=None, bound=None)
    text = words(visit(page, problem="Wave"))
    assert text.index("not been estimated") < text.index('class="answer"') < text.index("does not show that the sol")


@pytest.mark.parametrize("lacking", [(View, "fields"), (largest_gradients, "probed")])
def test_a_run_that_lacks_a_picture_keeps_the_rest_and_offers_to_measure_it(lacking, monkeypatch):
    def missing(*_):
        raise MissingError("It is not stored.")

    monkeypatch.setattr(*lacking, missing)
    app = visit(problem="Wave")
    assert len(charts(app)) == 3 and "With probability" in words(app) and button(app, "Measure the rest")


@pytest.mark.parametrize(("problem", "preset"), [("growth", "fast"), ("wave", "fast"), ("reaction", "paper")])
def test_the_app_and_the_terminal_choose_the_same_headline(problem, preset):
    report = pacviz.certify(problem, preset=preset)
    assert shown(visit(problem=problem, preset=preset)).headline.bound.name == report["bound"]


@pytest.mark.slow
def test_a_bound_that_rises_with_delta_is_explained_and_the_thresholds_are_the_cause():
    app = visit("bounds", problem="Growth", m_d="1000")
    assert "Sobolev rises after δ = 10⁻⁶, since each δ gets its own thresholds" in pictures(app)[2].reading
    held = dict(zip(shown(app).losses, shown(app).constants.threshold.tolist(), strict=True))
    (curve,) = view(app).what_if("delta", [SOBOLEV], thresholds=held).curves.values()
    assert (np.diff(curve.values) < 0).all()
    assert "rises" not in pictures(visit("bounds", problem="Growth", m_d="1000", curves="Headline"))[2].reading


def test_the_proved_risk_stands_below_held_out():
    app = visit("bounds", problem="Wave")
    low, high = true_risk(shown(app))
    chart = charts(app)[0]
    mark = trace(chart, "true physics risk")
    held_out = next(each for each in chart["data"] if each.get("meta", {}).get("rows") == ["Held-out"])
    assert (mark["x"], mark["y"]) == ([high], [held_out["y"][0] + 1])
    assert f"provably between {fmt.lower_bound(low)} and {fmt.bound(high)}" in words(app)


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
    app = ran(button(visit("bounds"), "Pin").click())
    page = exports.handout("T", [], view(app).records, shown(app))
    assert all(text in page for text in ("kappa in [2, 8]", "plus noise of 0.02", "with 95% confidence"))
    ran(app.selectbox(key="problem").set_value("Wave"))
    reading = pictures(app)[0].reading
    assert "bound Gibbs → Capped" in reading and "† rests on" in reading


def test_the_headline_and_the_baseline_lead_the_chart_of_every_bound():
    chart = charts(visit("bounds"))[0]
    labels = chart["layout"]["yaxis"]
    rows = [label for _, label in sorted(zip(labels["tickvals"], labels["ticktext"], strict=True))]
    assert rows[:3] == ["<b>Gibbs</b>", "Held-out", "Capped"]  # The proved risk is of another network.
    dot = next(trace for trace in chart["data"] if trace.get("meta", {}).get("rows") == ["Gibbs"])
    assert dot["y"] == [min(labels["tickvals"])]
    in_csv = {row for trace in chart["data"] for row in trace.get("meta", {}).get("rows", [])}
    assert len(in_csv) == len(rows)  # one name for each bound


def test_the_first_screen_counts_its_dots_among_the_rows_of_the_estimate():
    assert "Dots: 11 of 14 observations." in pictures(visit("overview", problem="Influenza"))[0].reading
