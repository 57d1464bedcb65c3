import os
from pathlib import Path

import pytest

from pacviz.common import writing


def refuse_renames(monkeypatch, times):
    """As Windows does while another program has the target open."""
    refusals, real = iter(range(times)), Path.replace

    def replace(source, target):
        if next(refusals, None) is not None:
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(writing.time, "sleep", lambda _: None)


def test_a_rename_that_is_briefly_refused_is_tried_again(tmp_path, monkeypatch):
    refuse_renames(monkeypatch, 3)
    writing.write_whole(tmp_path / "file", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"new"}


def test_a_rename_that_stays_refused_is_an_error_and_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "file").write_bytes(b"old")
    refuse_renames(monkeypatch, 100)
    with pytest.raises(PermissionError):
        writing.write_whole(tmp_path / "file", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"old"}


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot sync a folder")
def test_a_durable_write_syncs_the_file_and_then_its_name(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    writing.write_whole(tmp_path / "file", b"new", durable=True)
    assert synced == [(tmp_path / "file").stat().st_ino, tmp_path.stat().st_ino]
