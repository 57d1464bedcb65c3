import platformdirs
import pytest

import pacviz
from pacviz.runs.startup import folders, open_workspace
from tests.helpers import FRESH, certify, contents, observed


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ("usual data", "usual cache")),
        ({"PACVIZ_DATA": "d"}, ("d", "usual cache")),
        ({"PACVIZ_CACHE": "c"}, ("c/data", "c")),
        ({"PACVIZ_DATA": "d", "PACVIZ_CACHE": "c"}, ("d", "c")),
        ({"PACVIZ_DATA": "", "PACVIZ_CACHE": ""}, ("usual data", "usual cache")),
    ],
)
def test_the_variables_place_the_folders(variables, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PACVIZ_CACHE")
    for kind in ("data", "cache"):
        monkeypatch.setattr(platformdirs, f"user_{kind}_dir", lambda _, kind=kind: str(tmp_path / f"usual {kind}"))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert folders() == tuple(tmp_path / name for name in expected)


@pytest.mark.trains
def test_the_run_and_the_ledger_go_to_the_data_folder_and_only_records_to_the_cache(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PACVIZ_DATA", str(tmp_path / "data"))
    certify(settings=FRESH, rows=observed(1200))
    assert {path.parent.name for path in contents(tmp_path / "data")} == {"ledger", "runs"}
    assert {path.parent for path in contents(cache)} == {cache / "records"}


def test_a_runs_id_cannot_leave_its_folder(own, cache):
    workspace = open_workspace()
    (run,) = workspace.library.own()
    workspace.library.path(run.id).rename(cache / "data" / f"{run.id}.pacviz")
    with pytest.raises(pacviz.InputError, match="no longer there"):
        workspace.open(f"../{run.id}")


def test_a_run_records_where_it_was_computed(own):
    assert open_workspace().library.named("dye").devices == ["cpu"]
