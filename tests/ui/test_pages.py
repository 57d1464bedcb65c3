"""Every page, on the bundled runs."""

import html
import json
import re
import subprocess
import sys

import pytest

import pacviz
from pacviz.bounds.registry import BOUNDS
from pacviz.common import formatting as fmt
from pacviz.report import paper, seeds
from pacviz.report.tables import as_html
from pacviz.runs import jobs
from pacviz.runs.startup import open_workspace
from pacviz.ui import shell
from pacviz.ui.menu import PAGES
from tests.conftest import ROOT
from tests.ui.conftest import button, charts, check_charts, markup, ran, saved_files, slide, view, visit, words

EXPECTED = {
    "overview": ("With probability 95%", 4),
    "lessons": ("Each lesson sets the page", 0),
    "coefficients": ("no unknown coefficients", 0),
    "solution": ("The solution is accurate", 7),
    "gradients": ("squared gradient", 2),
    "constants": ("Rechecked", 3),
    "bounds": ("plus a gap", 5),
    "pinns": ("training steps", 3),
    "basics": ("KL =", 2),
    "comparators": ("at most 0.294", 1),
    "paper": ("published 0.676", 0),
    "glossary": ("Kullback-Leibler", 0),
    "train": ("Capped bound: exploratory", 2),
    "problem": ("Heat in a rod", 0),
    "runs": ("no runs yet", 0),
}


LABELS = [bound.label for bound in BOUNDS.values()]


@pytest.mark.parametrize("page", PAGES)
def test_every_page_opens_on_a_result(page):
    app, (text, count) = visit(page, problem="Wave"), EXPECTED[page]
    assert text in words(app)
    assert "not run" not in words(app)
    check_charts(app, count)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["overview", "solution", "gradients", "constants", "bounds"])
@pytest.mark.parametrize(
    "link",
    [
        {
            "problem": "convection",
            "preset": "paper",
            "sigma": "1e-2",
            "m_d": "2",
            "constants": "borrowed",
            "along": "m_d",
        },
        {
            "problem": "reaction",
            "sigma": "1e-2",
            "cap": "0.03",
            "threshold_factor": "1000",
            "bound": "poincare",
            "along": "sigma",
        },
    ],
    ids=["paper", "fast"],
)
def test_extreme_settings_need_no_training(page, link):
    app = visit(page, **link)
    assert not re.search(r"\b(nan|inf|None)\b|needs (training|more)|dropped|was moved", words(app))
    keeps_the_prior = page == "bounds" and link.get("bound") == "poincare"  # so no chart compares it with a posterior
    check_charts(app, EXPECTED[page][1] - keeps_the_prior)
    shown, wanted = view(app).certificate, {k: v for k, v in link.items() if k != "along"}
    report = pacviz.certify(settings=wanted)
    assert shown.chosen.bound == wanted.get("bound", "capped")
    assert shown.headline.value == report["bounds"][shown.chosen.bound]["value"]
    for figure in charts(app):  # a line of gaps would pass the schema, and draw nothing
        drawn = [trace for trace in figure["data"] if "z" in trace or (any(trace["x"]) and any(trace["y"]))]
        assert drawn and all(None not in trace["y"] for trace in drawn if trace["name"] in LABELS)


@pytest.mark.parametrize("bound", ["sobolev", "poincare", "pooled_sobolev", "held_out", "gibbs"])
def test_the_bounds_page_agrees_with_the_command(bound):
    problem = "growth" if BOUNDS[bound].special else "wave"
    app = visit("bounds", problem=problem, bound=bound, m_d="300", delta="0.01")
    value = pacviz.certify(problem, m_d=300, delta=0.01)["bounds"][bound]["value"]
    assert f"bound of {fmt.bound(value)}" in words(app)
    assert fmt.bound(value, "latex") in next(html.unescape(body) for body in markup(app) if "data-latex" in body)
    now = next(trace for trace in charts(app)[2]["data"] if trace["name"] == f"{BOUNDS[bound].label}, now")
    assert now["y"] == pytest.approx([value], rel=1e-12, abs=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "link", "text"),
    [
        ("basics", {"topic": "coverage"}, "fails on 0 of 1,000"),
        ("basics", {"topic": "coverage", "drop_kl": "true"}, "Without its KL term"),
        ("basics", {"topic": "coverage", "drop_kl": "true", "lambda": "1"}, "gets away with it"),
        ("basics", {"topic": "close"}, "failure is 97% of δ"),
        ("basics", {"topic": "close", "drop_kl": "true", "examples": "20"}, "its own chance to be lucky"),
        ("comparators", {"q": "1.5"}, "needs a loss in [0, 1]"),
        ("comparators", {"comparator": "gamma"}, "one hypothesis only"),
        ("comparators", {"comparator": "laplace", "form": "fixed_t", "t": "-1", "q": "0"}, "at most"),
        (
            "comparators",
            {"view": "compare", "form": "average", "against": "q", "one_hypothesis": "true"},
            "no single run",
        ),
        ("comparators", {"view": "best"}, "The envelope is not a bound"),
        ("comparators", {"view": "best", "form": "average", "kl": "0", "against": "kl"}, "has no gap"),
        ("comparators", {"view": "best", "q": "1", "against": "q", "one_hypothesis": "true"}, "The gaps are"),
        ("comparators", {"view": "map", "n": "10"}, "the tightest is kl, exact Υ: 0.751"),
        ("comparators", {"view": "bridge"}, "4 of 5"),
        ("comparators", {"view": "bridge", "width": "0.25"}, "probes rise above it"),
    ],
)
def test_other_views(page, link, text):
    app = visit(page, **link)
    assert text in words(app)
    check_charts(app)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 7))
def test_each_of_the_papers_tables_shows_its_own_figures(number):
    shown = visit("paper", table=f"Table {number}").session_state["shown"]
    assert as_html(paper.table(seeds.ours(), number)) in "".join(shown)


@pytest.mark.slow
def test_the_papers_handout_names_its_table():
    shown = "".join(visit("paper", table="Table 5").session_state["shown"])
    assert "Table 5. 300 observations" in shown


def test_a_slider_marks_the_result_and_never_trains_and_reset_undoes_it():
    assert "no longer optimal" in " ".join(markup(slide(visit("bounds", problem="Wave"), sigma="1e-5")))
    app = visit(problem="Growth")
    first = words(app)
    assert "fixed in advance" in first
    slide(app, sigma="1e-5")
    assert "exploratory" in words(app)
    assert jobs.active_jobs() == []
    assert words(ran(button(app, "Reset").click())) == first


@pytest.mark.slow
@pytest.mark.parametrize("page", ["overview", "solution", "gradients", "constants", "bounds", "train"])
def test_every_page_works_with_held_out_as_the_headline(page):
    app = visit(page, bound="Held-out", curves="All bounds", along="sigma")
    check_charts(app, 4 if page == "bounds" else EXPECTED[page][1])
    if page in ("overview", "bounds", "train"):
        assert fmt.bound(pacviz.certify("wave")["bounds"]["held_out"]["value"]) in words(app)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["overview", "bounds", "coefficients", "train"])
def test_a_cap_that_hides_the_risk_is_warned_of_once(page):
    text = words(visit(page, problem="Growth", m_d="3"))
    assert "says nothing" in text and text.count("The cap hides 95%") == 1


@pytest.mark.parametrize(("page", "index"), [("overview", 1), ("bounds", 0)])
def test_a_pin_says_what_changed(page, index):
    app = ran(button(visit(page, problem="Wave"), "Pin").click())
    before = view(app).certificate.headline.value
    slide(app, m_d="300")
    figure, reading = [item for item in app.session_state["shown"] if not isinstance(item, str)][index]
    assert "m_d 30,000 → 300" in reading
    assert next(trace for trace in figure["data"] if trace["name"] == "pinned")["x"][0] == before


def test_borrowed_constants_are_not_passed_off_as_measured():
    text = words(visit("constants", loss="d", constants="borrowed"))
    assert "from ic, unchecked" in text and ">borrowed <" in text


def test_thresholds_by_hand():
    app = visit("constants", threshold_rule="hand", L_p="1e-3", L_ic="-1")
    assert view(app).certificate.constants.threshold[0] == 1e-3
    assert "threshold must be" in app.error[0].value


def test_a_malformed_link_opens_with_defaults_and_says_what_it_dropped():
    app = visit(delta="7", sigma="nan", m_d="260", preset="![x](y)", colour="red", lesson="gone")
    text = words(app)
    assert all(
        f"{name} was dropped" in text for name in ["delta = '7'", "sigma = 'nan'", "preset = '![x](y)'", "'gone'"]
    )
    assert "'colour' is not a control" in text and "was moved to 300" in text and "With probability 95%" in text


def test_the_json_is_the_terminals_with_the_devices_of_the_run_as_it_is_now(monkeypatch):
    app = visit(problem="Wave")
    open_workspace().open("wave-fast").save(lambda _: {"devices": ["Another GPU"]})
    report = json.loads(saved_files(app, monkeypatch)["pacviz-result.json"]())
    terminals = pacviz.certify("wave")
    assert report["devices"] == terminals["devices"] == ["Another GPU"] and report.keys() == terminals.keys()


def test_a_slip_in_an_equation_is_pointed_at():
    app = visit("problem")
    ran(app.text_area(key="source").set_value(app.text_area(key="source").value.replace("alpha*u_xx", "alfa*u_xx")))
    assert "Did you mean 'alpha'" in words(app)
    assert button(app, "Train and bound").disabled


def test_a_classroom_has_no_route_to_training(monkeypatch):
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    app = visit()
    assert button(app, "Certify these settings").disabled
    for page in ("train", "problem", "runs"):
        app.session_state["open"], app.session_state["link"] = page, {}
        assert app.run().exception and page not in app.session_state["pages"]


@pytest.mark.slow
def test_a_class_takes_turns_and_a_failed_or_stuck_rerun_blocks_nobody(monkeypatch):
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    monkeypatch.setattr(shell, "_LONGEST_WAIT_SECONDS", 0.01)
    with pytest.raises(ZeroDivisionError), shell._taking_turns():
        assert "With probability 95%" in words(visit())
        assert shell._turn.locked()
        raise ZeroDivisionError
    assert not shell._turn.locked()


@pytest.mark.slow
def test_the_web_process_never_imports_torch():
    script = f"import sys, tests.ui.conftest as app; [*map(app.visit, {list(PAGES)})]; print('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT, check=True)
    assert done.stdout == "False\n"
