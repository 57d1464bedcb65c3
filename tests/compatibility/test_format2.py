"""What release 9d1f99d stored still opens whole, through public interfaces only."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import pytest

import pacviz
from pacviz.report.lessons import read_lesson
from tests.compatibility.test_format1 import assert_same, command, no_training, still_offered

FORMAT2 = Path(__file__).with_name("format2")
CERTIFICATES = ["rod-fresh", "cooling-fresh", "bare-coordinate-fresh", "reaction-fresh"]
EXPLORATIONS = sorted({path.stem for path in (FORMAT2 / "results").iterdir()} - set(CERTIFICATES))


def recorded(name):
    return json.loads((FORMAT2 / f"{name}.json").read_text(encoding="utf-8"))


def assert_same_result(now, then):
    """A problem's text may be rewritten, so that it keeps the meaning that it was trained with.

    The old bound on the solution's error could be false, and is no longer given.
    """
    reworded = ("source", "attempts", "solution_error", "error_network")
    assert_same(now, {name: value for name, value in still_offered(then, now).items() if name not in reworded})


@pytest.fixture
def store(cache):
    with zipfile.ZipFile(FORMAT2 / "store.zip") as archive:
        archive.extractall(cache)
    return cache


@pytest.mark.usefixtures("store")
def test_every_run_is_listed_as_it_was():
    now = {run["name"]: run for run in json.loads(command("runs", "--json"))["runs"]}
    assert len(now) == len(recorded("runs")) == 13
    for then in recorded("runs"):
        assert_same(now[then["name"]], then, then["name"])


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize("name", CERTIFICATES)
def test_a_certificate_is_reproduced_without_training(name):
    then = recorded(f"results/{name}")
    assert_same_result(pacviz.certify(settings=then, progress=no_training), then)


@pytest.mark.usefixtures("store", "separate_caps")
@pytest.mark.parametrize("name", EXPLORATIONS)
def test_a_result_opens_its_run_without_training(name):
    then = recorded(f"results/{name}")
    assert_same_result(pacviz.certify(settings=then, progress=no_training), then)


@pytest.mark.usefixtures("store", "separate_caps")
@pytest.mark.parametrize("name", ["rod", "rod-few", "cooling", "chain"])
def test_the_same_files_find_their_run_and_its_splits(name):
    then = recorded(f"results/{name}")
    files = {"problem": FORMAT2 / f"{name.removesuffix('-few')}.toml", "observations": FORMAT2 / f"{name}.csv"}
    assert_same_result(pacviz.certify(settings=then, **files, progress=no_training), then)


@pytest.mark.usefixtures("store")
@pytest.mark.parametrize("name", ["rod", "cooling"])
def test_a_spent_reserve_stays_spent(name):
    files = {"problem": FORMAT2 / f"{name}.toml", "observations": FORMAT2 / f"{name}.csv"}
    for source in ({}, files):
        with pytest.raises(pacviz.InputError, match="spent"):
            pacviz.certify(settings=recorded(f"results/{name}-fresh"), delta=0.2, **source)


@pytest.mark.usefixtures("store")
def test_an_unspent_reserve_can_still_be_spent():
    assert pacviz.certify(settings=recorded("results/rod-unspent"), fresh=True)["standing"] == "certified"


@pytest.mark.usefixtures("store")
def test_an_interrupted_certification_is_finished():
    report = pacviz.certify(run=recorded("results/bare-field")["run"], fresh=True)
    assert (report["standing"], report["delta"], report["attempts"]) == ("certified", 0.1, 1)


@pytest.mark.usefixtures("separate_caps")
def test_an_exported_run_is_imported():
    command("runs", "import", FORMAT2 / "exported.pacviz")
    then = recorded("results/chain")
    assert_same_result(pacviz.certify(run=then["run"], progress=no_training), then)


def test_a_sweep_resumes_with_its_finished_rows(store, tmp_path):
    def rows(folder):
        return list(csv.DictReader((folder / "results.csv").read_text(encoding="utf-8").splitlines()))

    resumed = shutil.copytree(store / "sweep-results", tmp_path / "resumed")
    command("sweep", FORMAT2 / "sweep.toml", "--out", resumed)
    for now, then in zip(rows(resumed), rows(store / "sweep-results"), strict=True):
        assert now.items() >= then.items()


def test_a_lesson_file_is_read():
    assert read_lesson(FORMAT2 / "lessons" / "1-fewer.toml").title == "Fewer observations"
