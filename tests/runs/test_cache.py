import errno

import numpy as np
import pytest

from pacviz.common import record
from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.records.weights import Posterior
from pacviz.runs.startup import open_workspace
from tests.helpers import contents, refusing_writes

KEY, RECORD = make_key("posterior", 1), Posterior(offset=np.arange(50.0), skipped_steps=3)


@pytest.fixture
def store(cache):
    return open_workspace().cache


def test_a_record_comes_back_whole(store):
    store.put(KEY, RECORD)
    found = open_workspace().cache.get(KEY, Posterior)
    assert (found.offset.tolist(), found.skipped_steps, found.identity) == (RECORD.offset.tolist(), 3, RECORD.identity)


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
def test_a_damaged_entry_is_dropped(store, damage, caplog):
    store.put(KEY, RECORD)
    store.path(KEY).write_bytes(damage(store.path(KEY).read_bytes()))
    assert store.get(KEY, Posterior) is None
    assert store.entries() == []
    assert "damaged" in caplog.text


def test_an_entry_of_a_newer_format_is_not_read(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(record, "FORMAT", 99)
        store.put(KEY, RECORD)
    assert store.get(KEY, Posterior) is None


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_write_that_fails_is_an_error_and_leaves_no_file(store, code):
    with refusing_writes(store.folder, code), pytest.raises(InputError, match=r"Cannot write to .*PACVIZ_CACHE"):
        store.put(KEY, RECORD)
    assert store.get(KEY, Posterior) is None
    assert contents(store.folder) == {}
