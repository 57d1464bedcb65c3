"""Runs of b8abf57 keep their numbers where the rules for new runs have changed."""

import json
import zipfile
from pathlib import Path

import pytest

import pacviz
from pacviz.certificate.as_json import report
from pacviz.certificate.build import certify
from pacviz.runs.startup import open_workspace
from tests.compatibility.test_format1 import assert_same, no_training, still_offered
from tests.ui.conftest import main_module, visit, words  # noqa: F401  # main_module is an autouse fixture

pytestmark = pytest.mark.slow

FOLDER = Path(__file__).with_name("changed-rules")
RUNS = json.loads((FOLDER / "runs.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def old_cache(cache, separate_caps):
    with zipfile.ZipFile(FOLDER / "cache.zip") as archive:
        archive.extractall(cache)


def still_claimed(name):
    """A jump withdraws the gradient bounds, and their constants."""
    then = RUNS[name]["report"]
    bounds = {"capped": then["bounds"]["capped"]} if name.startswith("sign") else then["bounds"]
    return {"bounds": bounds, "posterior": then["posterior"]} | (
        {} if name.startswith("sign") else {"losses": then["losses"]}
    )


@pytest.mark.parametrize("name", RUNS)
def test_a_saved_run_opens_with_nothing_computed(name):
    opened = open_workspace().open(RUNS[name]["label"][-6:])
    settings = opened.run.settings.replace(sigma=RUNS[name]["report"]["sigma"])
    now = report(certify(opened.records, settings, partial=True), "run")
    assert_same(now, still_offered(still_claimed(name), now))


@pytest.mark.parametrize("name", ["sign", "sign-optimised"])
def test_a_run_with_a_jump_is_reproduced_and_shown(name):
    assert_same(pacviz.certify(settings=RUNS[name]["report"], progress=no_training), still_claimed(name))
    assert "needs training" not in words(visit("bounds", problem=RUNS[name]["label"], sigma="1e-9"))
