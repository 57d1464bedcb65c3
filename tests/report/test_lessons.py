import re
from functools import cache

import pytest

from pacviz.certificate.choices import default_posterior
from pacviz.common.errors import InputError
from pacviz.experiments.setup import Setup
from pacviz.report import lessons
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment, Settings
from tests.conftest import ROOT


@cache
def records(problem="wave", preset="fast"):
    return open_workspace().find(Setup.of(Experiment(problem=problem, preset=preset)), Settings()).records


def shipped(name, run, **settings):
    return lessons.answer(lessons.read_lesson(lessons.lesson_files()[name]), run, Settings.checked(settings))


def own(folder, answer, more=""):
    path = folder / "own.toml"
    path.write_text(f"title = 'T'\npage = 'overview'\nquestion = 'Q'\nanswer = '{answer}'\n{more}", encoding="utf-8")
    return lessons.read_lesson(path)


def test_a_verdict_follows_the_numbers():
    assert shipped("promise", records()).startswith("Hardly at all. It goes from 1.26")
    assert shipped("promise", records("reaction", "paper"), m_d=2).startswith("To double or more")
    assert shipped("joint", records("reaction", "paper"), cap=3).startswith("At once.")
    assert not shipped("joint", records("reaction", "paper"), m_d=2).startswith("At once.")
    assert shipped("noise", records("wave", "paper")).startswith("Most of it.")
    assert not shipped("noise", records("reaction", "paper"), m_d=2).startswith("Most of it.")
    assert shipped("clipping", records("wave", "paper")).startswith("No.")


def test_no_verdict_is_given_without_the_numbers(tmp_path):
    lesson = own(
        tmp_path, "A.", "verdicts = [{when = 'capped.gap at m_d=99999 < capped.gap', say = 'B.'}, {say = 'C.'}]"
    )
    assert lessons.answer(lesson, records(), Settings()) == "A."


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
    assert lessons.answer(lesson, records(), Settings()) == text + " {capped.confidence} = 99.9999%"


@pytest.mark.parametrize(
    ("answer", "more", "message"),
    [
        ("{sobolv.gap}", "", "sobolev"),
        ("{sobolev gap}", "", "should look like"),
        ("A", "verdicts = [{when = 'capped.gap > capped.value', say = 'B'}]", "should look like"),
        ("A", "verdicts = [{say = '{capped.gaps}'}]", "Unknown quantity"),
    ],
)
def test_a_mistake_is_named_as_the_file_is_read(tmp_path, answer, more, message):
    with pytest.raises(InputError, match=f"own.toml.*{message}"):
        own(tmp_path, answer, more)


def test_the_page_shows_the_one_bound_that_is_quoted(tmp_path):
    assert own(tmp_path, "{poincare.gap}").set == {"bound": "poincare"}


def test_the_manuals_sample_quotes_the_bound_on_its_page_and_answers_as_the_manual_says(tmp_path):
    manual = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    sample = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "sample.toml").write_text(sample, encoding="utf-8")
    lesson = lessons.read_lesson(tmp_path / "sample.toml")
    assert set(re.findall(r"\{(\w+)\.", lesson.answer)) == {lesson.set["bound"]}
    assert f'It answers: "{lessons.answer(lesson, records("reaction"), Settings())}"' in manual


def test_the_lessons_on_divergences_follow_the_observations():
    growth = records("growth")
    assert shipped("kl", growth).startswith("Many times over.")
    assert shipped("kl", growth, m_d=2).startswith("Not here")
    assert shipped("chi-squared", growth).startswith("Poincaré, and more than it gains.")
    assert shipped("chi-squared", growth, m_d=2).startswith("Here, learning costs Poincaré little.")
    shares = growth.fit(default_posterior(growth, 100)).posterior.shares
    assert f"χ² of {160 * (shares**2).sum() - 1:.0f} adds" in shipped("chi-squared", growth)


@pytest.mark.parametrize("quantity", ["value", "gap", "ratio"])
def test_every_figure_of_a_bound_whose_premise_fails_says_so(tmp_path, quantity):
    lesson = own(tmp_path, f"{{sobolev.{quantity}}}")
    assert lessons.answer(lesson, records("convection", "paper"), Settings()).endswith("(a constant was exceeded)")
    assert "(" not in lessons.answer(lesson, records("reaction", "paper"), Settings())
