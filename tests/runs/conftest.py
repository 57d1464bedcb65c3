import shutil
from types import SimpleNamespace

import pytest

import pacviz
from tests.conftest import isolate, shorten_posteriors
from tests.helpers import REACTION, TINY_SETTINGS, command, write_rows


@pytest.fixture(scope="package")
def _trained_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    own = SimpleNamespace(problem=folder / "dye.toml", rows=write_rows(folder / "rows.csv", 1200))
    own.problem.write_text(REACTION.replace("1D-Reaction", "Dye"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_posteriors(monkeypatch)
        own.cache = isolate(monkeypatch, folder / "cache")
        own.report = pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS, device="cpu")
    return own


@pytest.fixture
def own(_trained_once, cache, monkeypatch):
    """The user has one run, "dye", on their own problem and rows. Its reserve is unspent."""
    shorten_posteriors(monkeypatch)
    shutil.copytree(_trained_once.cache, cache)
    return _trained_once


@pytest.fixture
def exported(own, tmp_path):
    assert command("runs", "export", "dye", tmp_path / "dye.pacviz").code == 0
    return tmp_path / "dye.pacviz"


@pytest.fixture
def move(tmp_path, monkeypatch):
    """To another machine, with an empty data folder and an empty cache."""

    def moved():
        isolate(monkeypatch, tmp_path / "there" / "cache")
        monkeypatch.setenv("PACVIZ_DATA", str(tmp_path / "there" / "data"))

    return moved


def refused(done, message):
    return (done.code, done.out) == (2, "") and message in done.err
