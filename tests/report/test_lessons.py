import re
from functools import cache
from html.parser import HTMLParser

import pytest

from pacviz.certificate.choices import default_posterior
from pacviz.common.errors import InputError
from pacviz.experiments.setup import Setup
from pacviz.report import lesson_text, lessons
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.conftest import ROOT


@cache
def records(problem="wave", preset="fast"):
    return open_workspace().find(Setup.of(Experiment(problem=problem, preset=preset)), Settings()).records


def answer(lesson, run, **settings):
    return lessons.answer(lesson, lessons.Scene(run, Settings.checked(settings)))


def shipped(name, run, **settings):
    return answer(lessons.read_lesson(lessons.lesson_files()[name]), run, **settings)


def own(folder, text, more=""):
    path = folder / "own.toml"
    path.write_text(f"title = 'T'\npage = 'overview'\nquestion = 'Q'\nanswer = '{text}'\n{more}", encoding="utf-8")
    return lessons.read_lesson(path)


def test_a_verdict_follows_the_numbers():
    assert shipped("promise", records()).startswith("Hardly at all. It goes from 2.44")
    assert shipped("promise", records("reaction"), m_d=300).startswith("To double or more")
    assert shipped("joint", records("reaction", "paper"), cap=3).startswith("At once.")
    assert not shipped("joint", records("reaction", "paper"), m_d=2).startswith("At once.")
    assert shipped("noise", records("wave", "paper")).startswith("Most of it.")
    assert not shipped("noise", records("reaction", "paper"), m_d=2).startswith("Most of it.")
    assert shipped("clipping", records("wave", "paper")).startswith("No.")


def test_the_lesson_on_scarce_observations_has_a_bound_that_needs_them():
    setup = lessons.read_lesson(lessons.lesson_files()["scarce"]).set
    said = shipped("scarce", records(setup["problem"], setup.get("preset", "fast")))
    many, some, two = map(float, re.findall(r"([\d.]+)×", said))
    assert some > 2 * many and two > 2 * some


def test_no_verdict_is_given_without_the_numbers(tmp_path):
    lesson = own(
        tmp_path, "A.", "verdicts = [{when = 'capped.gap at m_d=99999 < capped.gap', say = 'B.'}, {say = 'C.'}]"
    )
    assert answer(lesson, records()) == "A."


def test_files_are_in_counting_order_and_none_is_lost(tmp_path, monkeypatch):
    files = ["1-intro.toml", "2-b.toml", "3-intro.toml", "4-none.toml", "10-a.toml"]
    for name in files:
        (tmp_path / name).touch()
    monkeypatch.setenv("PACVIZ_LESSONS", str(tmp_path))
    found = lessons.lesson_files()
    assert [path.name for path in found.values()] == files
    assert list(found) == ["1-intro.toml", "b", "intro", "4-none.toml", "a"]


def test_other_braces_are_text(tmp_path):
    text = "{0, 1}, {x}, {}, {0.5}, e^{a^{2}}, {{1}}, {e.g. this} and"
    lesson = own(tmp_path, text + " {{capped.confidence}} = {capped.confidence at delta=1e-6}")
    assert answer(lesson, records()) == text + " {capped.confidence} = 99.9999%"


@pytest.mark.parametrize(
    ("text", "more", "message"),
    [
        ("{sobolv.gap}", "", "sobolev"),
        ("{sobolev gap}", "", "should look like"),
        ("A", "verdicts = [{when = 'capped.gap > capped.value', say = 'B'}]", "should look like"),
        ("A", "verdicts = [{say = '{capped.gaps}'}]", "Unknown quantity"),
        ("A", "bars = {B = 'capped.gaps'}", "Unknown quantity"),
        ("{heat.gap}", "", "Unknown quantity"),
        ("{heat.kl at m_d=300}", "", "Unknown control"),
        ("{heat.kl at physics_points=7}", "", "Allowed: 0, 10, 30"),
    ],
)
def test_a_mistake_is_named_as_the_file_is_read(tmp_path, text, more, message):
    with pytest.raises(InputError, match=f"own.toml.*{message}"):
        own(tmp_path, text, more)


def test_the_page_shows_the_one_bound_that_is_quoted(tmp_path):
    assert own(tmp_path, "{poincare.gap}").set == {"bound": "poincare"}


def test_the_manuals_sample_quotes_the_bound_on_its_page_and_answers_as_the_manual_says(tmp_path):
    manual = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    sample = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "sample.toml").write_text(sample, encoding="utf-8")
    lesson = lessons.read_lesson(tmp_path / "sample.toml")
    assert set(re.findall(r"\{(\w+)\.", lesson.answer)) == {lesson.set["bound"]}
    assert f'It answers: "{answer(lesson, records("reaction"))}"' in manual


def test_the_lessons_on_divergences_follow_the_observations():
    growth = records("growth")
    assert shipped("kl", growth).startswith("Many times over.")
    assert shipped("kl", growth, m_d=2).startswith("Neither bound is informative")
    assert shipped("chi-squared", growth).startswith("Poincaré, and more than it gains.")
    assert shipped("chi-squared", growth, m_d=2).startswith("Here, learning costs Poincaré little.")
    shares = growth.fit(default_posterior(growth, 100)).posterior.shares
    assert f"χ² of {160 * (shares**2).sum() - 1:.0f} adds" in shipped("chi-squared", growth)


@pytest.mark.parametrize("quantity", ["value", "gap", "ratio"])
def test_every_figure_of_a_bound_whose_premise_fails_says_so(tmp_path, quantity):
    lesson = own(tmp_path, f"{{sobolev.{quantity}}}")
    assert answer(lesson, records("convection", "paper")).endswith("(a constant was exceeded)")
    assert "(" not in answer(lesson, records("reaction", "paper"))


def test_a_toy_problem_is_quoted_at_its_controls(tmp_path):
    lesson = own(tmp_path, "{unstable.error} {unstable.error at growth=0}")
    assert lesson.set == {} and answer(lesson, records()) == "2.2 10⁻³"
    assert lessons.answer(lesson, lessons.Scene(records(), Settings(), {"growth": -10})) == "10⁻⁴ 10⁻³"


def test_bars_are_in_proportion(tmp_path):
    lesson = own(tmp_path, "A.", "bars = {a = 'heat.value at physics_points=0', '<b>' = 'heat.value'}")
    bars = lessons.bars(lesson, lessons.Scene(records(), Settings()))
    assert re.findall(r"width: (\d+)\.\d%", bars) == ["100", "34"] and "&lt;b&gt;" in bars


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Yes**, **for $a<b$**.\n \nOne\nline", ["<b>Yes</b>, <b>for [a<b]</b>.", "One line"]),
        ("$$x^2$$ and $a**b$ or $c**d$", ["[[x^2]] and [a**b] or [c**d]"]),
        ("$5 or $10, x**2 + (y)**2 + z**2", ["$5 or $10, x**2 + (y)**2 + z**2"]),
    ],
)
def test_maths_bold_and_paragraphs(text, expected):
    markup = lesson_text.as_html(text, lambda latex, displayed: f"[[{latex}]]" if displayed else f"[{latex}]")
    assert re.findall(r"<div[^>]*>(.*?)</div>", markup) == expected


@pytest.mark.parametrize("typeset", [lesson_text.for_app, lesson_text.for_print])
@pytest.mark.parametrize("around", ["{}", "**{}**", "${}$", r"$\text{{{}}}$", r"$\href{{{}}}{{x}}$", "$$x^{{{}$$"])
def test_a_lecturers_text_never_becomes_html(around, typeset):
    found = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.feed(lesson_text.as_html(around.format('"><img src="x">&lt;img&gt;'), typeset))
    assert not found & {"img", "src", "href"}
