import errno
import pathlib

import numpy as np
import pytest

from pacviz import store as store_module
from pacviz.records import Posterior
from pacviz.store import Store, make_key

KEY, RECORD = make_key("posterior", 1), Posterior(offset=np.arange(50.0), skipped_steps=3)


def test_a_record_comes_back_whole():
    Store().put(KEY, RECORD)
    found = Store().get(KEY, Posterior).record
    assert (found.offset.tolist(), found.skipped_steps) == (RECORD.offset.tolist(), 3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[:-9],
        lambda b: b[:-1] + b"\x01",
        lambda b: b.replace(b":3", b":4"),
        lambda b: b"\xff" * 99,
    ],
    ids=["empty", "cut short", "a flipped value", "a changed field", "noise"],
)
def test_a_damaged_entry_is_set_aside(damage, caplog):
    store = Store()
    store.put(KEY, RECORD)
    store.path(KEY).write_bytes(damage(store.path(KEY).read_bytes()))
    assert store.get(KEY, Posterior) is None
    assert [path.suffix for path in store.directory.iterdir()] == [".damaged"]
    assert "damaged" in caplog.text


def test_an_entry_of_a_newer_format_is_left_alone(monkeypatch):
    store = Store()
    with monkeypatch.context() as patch:
        patch.setattr(store_module, "FORMAT_VERSION", 99)
        store.put(KEY, RECORD)
    assert store.get(KEY, Posterior) is None
    assert store.path(KEY).exists()


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_refuses_loses_nothing(code, monkeypatch, caplog):
    def fail_midway(path, content):
        path.touch()
        raise OSError(code, "refused")

    monkeypatch.setattr(pathlib.Path, "write_bytes", fail_midway)
    store = Store()
    store.put(KEY, RECORD)
    assert store.get(KEY, Posterior).record.skipped_steps == 3
    assert list(store.directory.iterdir()) == []
    assert "PACVIZ_CACHE" in caplog.text


def test_a_key_cannot_leave_the_cache(tmp_path):
    Store(tmp_path).put(KEY, RECORD)
    (tmp_path / "inner").mkdir()
    assert Store(tmp_path / "inner").get(f"../{KEY}", Posterior) is None
