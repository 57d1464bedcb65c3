"""The short answer of `pacviz certify`, and that its advice works when it is followed."""

import json
import re

import numpy as np
import pytest

import pacviz
from pacviz.common import formatting as fmt
from tests.conftest import ROOT, SMALL
from tests.helpers import TINY_SETTINGS, command, random_rows

DECAY = '[domain]\nt = [0, 1]\n[equations]\np = "u_t = -u"\nic = "u(0) = 1"\n'


def answer(*arguments):
    done = command("certify", *arguments)
    assert done.code == 0, done.err
    lines = done.out.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80, done.out
    return " ".join(done.out.split())


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps(TINY_SETTINGS))
    return "--settings", tmp_path / "tiny.json"


@pytest.fixture(autouse=True)
def _eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["wave-fast", "drift-fast", "reaction-paper", "oscillator", "poisson-disk"])
def test_the_answer_fits_one_screen_in_the_right_order(name):
    text = answer("--run", name)
    places = [text.index(words) for words in ("The solution", "With probability", "not certified", "Next:")]
    assert places == sorted(places)


def test_the_true_risk_stands_beside_the_held_out_bound_and_the_rest_is_under_details():
    text = answer("wave")
    report = pacviz.certify("wave")
    held_out = fmt.bound(report["bounds"]["held_out"]["value"], "plain")
    true_risk = fmt.bound(sum(each["risk"][1] for each in report["residuals"].values()), "plain")
    assert re.search(rf"Held-out gives {held_out},[^.]*\. [^.]*provably between \S+ and {true_risk}\.", text)
    assert f"capped at {fmt.number(report['bounds']['capped']['caps']['p'], 2, style='plain')}" in text
    assert "poincare" not in text
    detailed = " ".join(command("certify", "wave", "--details").out.split())
    assert all(condition in detailed for claim in report["claims"] for condition in claim["conditions"])


@pytest.mark.slow
def test_an_unknown_comes_with_what_its_error_is_worth():
    text = " ".join(command("certify", "growth", "--m-d", 5).out.split())
    assert "do not fix κ within 2 to 8" in text and "takes at least 6 observations, not 5" in text and "±" not in text


@pytest.mark.slow
@pytest.mark.trains
def test_a_system_of_twelve_equations_fits_with_its_warning(tiny):
    text = answer(ROOT / "examples" / "kovasznay.toml", *tiny)
    assert "is accurate" not in text and "Warning:" in text and "--fresh" not in text


@pytest.mark.slow
@pytest.mark.trains
def test_following_the_advice_proves_and_certifies_and_then_none_is_left(tmp_path):
    (tmp_path / "decay.toml").write_text(DECAY)
    (tmp_path / "light.json").write_text(json.dumps({"sizes": SMALL.model_dump()}))
    arguments = [tmp_path / "decay.toml", "--settings", tmp_path / "light.json"]
    advised = re.findall(r"Add (--\w+)", answer(*arguments))
    assert advised == ["--prove", "--fresh"]
    text = answer(*arguments, *advised)
    assert "provably under" in text and "is certified" in text and "Add" not in text


@pytest.mark.slow
@pytest.mark.trains
def test_the_advice_on_an_inaccurate_solution_gives_a_better_one(tmp_path):
    (problem := tmp_path / "decay.toml").write_text(DECAY.replace("[0, 1]", "[0, 9]") + "[training.steps]\nfast = 1\n")
    (light := tmp_path / "light.json").write_text(json.dumps({"sizes": SMALL.model_dump(), "width": 4}))
    assert "repeat this with no setting for width" in answer(problem, "--settings", light)
    light.write_text(json.dumps({"sizes": SMALL.model_dump()}))
    assert "repeat this with --effort 4" in answer(problem, "--settings", light)
    before, after = (
        command("certify", problem, "--settings", light, *more, "--json").json for more in ([], ["--effort", 4])
    )
    assert after["solution_error"]["relative"] < before["solution_error"]["relative"]
    assert "in place of --run, with --effort 4" in answer("--run", before["run"])


@pytest.mark.slow
@pytest.mark.trains
def test_fresh_is_advised_only_while_a_reserve_is_left(tmp_path):
    (tmp_path / "plane.toml").write_text(
        '[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\np = "u_t = 1"\nic = "u(x, 0) = x"\n'
    )
    (tmp_path / "light.json").write_text(json.dumps({"sizes": SMALL.model_dump(), "width": 6, "depth": 1}))

    def advises_fresh(rows, *more):
        x, t, noise = random_rows(rows).T  # they follow the solution, so that the bound says something
        file = tmp_path / f"{rows}.csv"
        np.savetxt(file, np.column_stack([x, t, x + t + 0.01 * noise]), "%.17g", ",", header="x,t,u", comments="")
        given = [tmp_path / "plane.toml", "--settings", tmp_path / "light.json", "--observations", file, *more]
        return "Add --fresh" in " ".join(command("certify", *given).out.split())

    assert not advises_fresh(100)
    assert advises_fresh(1_500)
    assert not advises_fresh(1_500, "--fresh")
    assert not advises_fresh(1_500, "--delta", 0.01)
