"""The lessons in the app, and the pages that they are taught on. tests/report/test_lessons.py tests their files."""

import math
import re

import pytest
import streamlit as st

from pacviz.report import examples, lessons
from pacviz.ui import elements, server
from tests.ui.conftest import button, check_charts, markup, ran, saved_files, slide, view, visit, words


def is_hiding(app):
    return any("Hidden until you reveal" in each for each in markup(app))


def formulas(app):
    return " ".join(re.findall(r'data-latex="([^"]*)"', " ".join(markup(app))))


def own_lessons(folder, monkeypatch, **files):
    for name, content in files.items():
        (folder / f"{name}.toml").write_text(content, encoding="utf-8")
    monkeypatch.setenv("PACVIZ_LESSONS", str(folder))


def test_every_released_lesson_keeps_its_link():
    released = {"promise", "joint", "poincare", "noise", "scarce", "clipping", "kl", "chi-squared"}
    assert released <= lessons.lesson_files().keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", lessons.lesson_files())
def test_every_lesson_opens_for_a_guest_with_its_question_beside_a_sound_answer(name, monkeypatch):
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    app = visit(lesson=name, revealed="true")
    question, answer = app.session_state["shown"][:2]
    assert 'class="question"' in question and 'class="revealed"' in answer
    assert "dropped" not in words(app)
    assert not re.search(r"not available|exceeded|not compared|[{}$]", answer)
    check_charts(app)


def test_the_physics_lesson_says_when_a_bound_is_above_its_cap():
    answer = words(visit(lesson="physics", revealed="true", observations="100"))
    assert re.search(r"the bound from 0\.0146 \(says nothing\) to [^(]*\. The prior's", answer)


@pytest.mark.slow
def test_lessons_leave_the_text_on_your_problem_alone():
    app = visit("problem")
    before = app.session_state["draft"]
    app.session_state["choices"] = {"lesson": "scarce"}
    ran(button(ran(app), "Leave").click())
    app.session_state["open"], app.session_state["link"] = "problem", app.session_state["choices"]
    after = ran(app).session_state["draft"]
    assert app.text_area(key="source").value == before.work.text
    assert after.run_id != before.run_id and (after.work, after.earlier) == (before.work, [])


def test_a_lesson_keeps_its_own_state():
    app = visit(lesson="scarce", revealed="true")
    opening = words(app)
    assert "× with 30,000" in opening and not is_hiding(app)
    slide(app, m_d="2", delta="0.5")
    assert words(ran(button(app, "Reset").click())) == opening
    ran(app.toggle(key="relative").set_value(True))
    ran(button(slide(app, delta="0.5"), "Next").click())
    assert app.session_state["choices"] == visit(lesson="clipping").session_state["choices"] and is_hiding(app)
    assert not is_hiding(visit("gradients", **app.session_state["choices"]))


def test_a_link_changes_only_what_it_names_of_a_lessons_setup():
    shown = view(visit(lesson="noise", sigma="1e-4"))
    assert (shown.setup.experiment.preset, shown.settings.bound, shown.settings.sigma) == ("paper", "sobolev", 1e-4)
    assert view(visit(lesson="poincare", delta="0.05")).settings.delta == 0.05  # the app's default, not the lesson's
    assert view(visit("bounds", lesson="noise", problem="Wave")).setup.experiment.preset == "fast"  # as the app writes


def test_a_broken_lesson_is_named_and_keeps_its_place_in_the_course(tmp_path, monkeypatch):
    sound = lessons.lesson_files()["promise"].read_text(encoding="utf-8")
    own_lessons(
        tmp_path,
        monkeypatch,
        a=sound.replace('"reaction"', '"reactoin"'),
        b=sound.replace("What the bound promises", "<i>Mine</i>"),
    )
    app = visit(lesson="a")
    assert "Lesson a.toml: Unknown problem 'reactoin'. Did you mean 'reaction'" in words(app)
    assert "deleted" not in words(app)
    assert "Predict, then reveal" in words(ran(button(app, "Next").click()))
    app = visit("lessons")
    assert "Lesson a.toml" in words(app) and any("2. &lt;i&gt;Mine" in each for each in markup(app))


@pytest.mark.parametrize("revealed", [False, True])
def test_a_handout_has_the_answer_only_once_it_is_revealed(revealed, monkeypatch):
    page = saved_files(visit(lesson="scarce", revealed=str(revealed)), monkeypatch)["pacviz-handout.html"]()
    assert "<h1>30,000, 300 and 2" in page and page.count("Physics points are free") == 1
    for part in ("The ratio of the bound", "plus a gap", '<div class="chart">'):
        assert (part in page) == revealed


@pytest.mark.slow
def test_the_worksheet_has_every_question_and_only_the_key_has_answers(monkeypatch):
    files = {}
    monkeypatch.setattr(elements, "download", lambda _, content, name: files.update({name: content}))
    visit("lessons", problem="Convection", delta="0.5", growth="0")
    sheet, key = files["pacviz-worksheet.html"](), files["pacviz-key.html"]()
    assert sheet.count("<h2>") == key.count("<h2>") == len(lessons.lesson_files()) and "<math" in sheet
    for name in ("physics", "joint", "poincare"):
        answer = visit(lesson=name, revealed="true").session_state["shown"][1]
        assert answer in key and answer not in sheet


@pytest.mark.parametrize(
    ("opened_at", "hosts", "expected"),
    [
        ("http://localhost:8501", ["192.0.2.7"], "http://192.0.2.7:8501/?lesson=pinn"),
        ("http://localhost:8501", [], "only on this computer"),
        ("https://class.example/app", ["192.0.2.7"], "https://class.example/app/?lesson=pinn"),
    ],
)
def test_a_lessons_link_is_one_that_the_class_can_open(opened_at, hosts, expected, monkeypatch):
    monkeypatch.setattr(type(st.context), "url", f"{opened_at}/lessons")
    monkeypatch.setattr(server, "hosts_for_others", lambda: hosts)
    assert any(expected in each for each in markup(visit("lessons")))


@pytest.mark.slow
@pytest.mark.parametrize("end", [0, -1])
@pytest.mark.parametrize("name", examples.ON_PINNS_PAGE)
def test_each_toy_problem_draws_at_the_ends_of_its_sliders(name, end):
    app = visit("pinns", example=name, **{key: str(each.steps[end]) for key, each in examples.SLIDERS.items()})
    assert "dropped" not in words(app)
    check_charts(app)


def test_basics_writes_the_theorem_with_numbers_that_add_up():
    numbers = formulas(visit("basics", chance="0.1")).split("&amp;=")[-1]
    _, gamma, risk, kl, _, delta, n, _, _, bound = map(float, re.findall(r"\d+\.?\d*", numbers))
    assert (delta, n) == (0.1, 100)
    assert bound == pytest.approx(math.expm1(-gamma * risk - (kl - math.log(delta)) / n) / math.expm1(-gamma), abs=2e-3)
