"""A table goes wherever its problem does."""

import json
import shutil

import pandas as pd
import pytest

import pacviz
from pacviz.api.arguments import problem_values
from pacviz.problems.entries import parse_toml
from pacviz.problems.reader import read_problem
from pacviz.runs.sweeps.grid import read_grid
from tests.conftest import ROOT, isolate
from tests.helpers import TINY_SETTINGS, close, command
from tests.problems.helpers import example


@pytest.fixture
def wall(tmp_path):
    shutil.copy(ROOT / "examples" / "wall.csv", tmp_path)
    return shutil.copyfile(ROOT / "examples" / "wall.toml", tmp_path / "wall.toml")


def edit_table(wall):
    frame = pd.read_csv(wall.with_suffix(".csv"), comment="#")
    frame.loc[3, "outside"] += 0.1
    frame.to_csv(wall.with_suffix(".csv"), index=False)


def test_check_shows_how_each_function_was_read(wall):
    assert command("check", wall, "--json").json["functions"] == {
        "outside(t)": "cubic through 25 values from 1.2 to 11.3, on t in [0, 48], read from wall.csv",
        "steady(x)": "room + (outside(0) - room)*x/L",
    }


def test_python_takes_a_table_as_a_file_or_as_data(wall, monkeypatch):
    monkeypatch.chdir(wall.parent)
    document = parse_toml(wall.read_text(encoding="utf-8"), "it")
    frame = pd.read_csv("wall.csv", comment="#")
    problems = [wall.read_text(encoding="utf-8"), document]
    for table in (wall.with_suffix(".csv"), frame, frame.set_index("t")["outside"], frame.to_dict("list")):
        problems.append(document | {"functions": document["functions"] | {"outside": {"table": table}}})
    for problem in problems:
        assert read_problem(problem_values(problem)["source"]).identity == example("wall").identity


def test_a_sweep_does_not_resume_after_its_table_was_edited(wall):
    (grid := wall.with_name("grid.toml")).write_text('problem = "wall.toml"')
    before = read_grid(grid)[0].key
    edit_table(wall)
    assert read_grid(grid)[0].key != before


@pytest.mark.slow
def test_a_run_its_export_and_its_json_outlive_the_file(wall, tmp_path, monkeypatch):
    report = pacviz.certify(wall, settings=TINY_SETTINGS)
    bound = close(report["bounds"]["capped"]["value"], rel=1e-6)
    edit_table(wall)
    edited = pacviz.certify(wall, settings=TINY_SETTINGS)
    assert edited["run"] != report["run"] and edited["bounds"]["capped"]["value"] != bound
    wall.with_suffix(".csv").unlink()
    (saved := tmp_path / "report.json").write_text(json.dumps(report))
    assert pacviz.certify(settings=saved)["run"] == report["run"]
    command("runs", "export", report["run"], tmp_path / "wall.pacviz")

    isolate(monkeypatch, tmp_path / "elsewhere")
    command("runs", "import", tmp_path / "wall.pacviz")
    assert pacviz.certify(run=report["run"])["bounds"]["capped"]["value"] == bound
