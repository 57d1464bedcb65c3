"""What is large in an archive is never unpacked: it is refused if it is needed, and passed over if not."""

import io
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest
import scipy.io

from pacviz.common.errors import InputError
from pacviz.problems.observations import archives, workbooks
from tests.problems.observations.helpers import ROWS, T, U, X, case, read, rows_of, saved, workbook

LARGE = np.zeros((2_001, 1_000))  # 16 MB


def compressed(kind, **arrays):
    buffer = io.BytesIO()
    if kind == "npz":
        np.savez_compressed(buffer, **arrays)
    else:
        scipy.io.savemat(buffer, arrays, do_compression=True)
    return buffer.getvalue()


@pytest.fixture
def peak_bytes():
    read(saved("mat", x=X, t=T, u=U), "a.mat")  # so that imports are not counted
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize("kind", ["npz", "mat"])
def test_an_unrelated_large_array_is_named_and_never_unpacked(kind, peak_bytes):
    content = compressed(kind, image=LARGE, x=X, t=T, u=U)
    tracemalloc.start()
    reading = read(content, f"a.{kind}")
    assert rows_of(reading) == ROWS and "'image'" in reading.warnings[0] and peak_bytes() < 4e6


@pytest.mark.parametrize(("kind", "name"), [("npz", "u"), ("mat", "u"), ("mat", "sol")])
def test_a_large_field_is_refused_and_never_unpacked(kind, name, peak_bytes):
    content = compressed(kind, x=X, t=T, nu=0.1, **{name: LARGE})
    tracemalloc.start()
    with pytest.raises(InputError, match=f"2,001,000 values in '{name}', and the limit is 2,000,000"):
        read(content, f"a.{kind}")
    assert peak_bytes() < 4e6


def test_a_struct_is_measured_before_it_is_unpacked(monkeypatch, peak_bytes):
    monkeypatch.setattr(archives, "MAX_UNPACKED", 1_000_000)
    content = compressed("mat", data={"x": X, "t": T, "u": LARGE})
    tracemalloc.start()
    with pytest.raises(InputError, match="bytes once unpacked"):
        read(content, "a.mat")
    assert peak_bytes() < 4e6


@pytest.mark.parametrize("kind", ["npz", "mat", "xlsx"])
def test_the_whole_of_an_archive_has_a_limit(kind, monkeypatch):
    monkeypatch.setattr(workbooks if kind == "xlsx" else archives, "MAX_UNPACKED", 50)
    content = workbook(a=ROWS) if kind == "xlsx" else compressed(kind, x=X, t=T, u=U)
    with pytest.raises(InputError, match="bytes once unpacked, and the limit is 50"):
        read(content, f"a.{kind}")


def test_a_method_that_could_unpack_past_the_stated_size_is_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", b"")
    with pytest.raises(InputError, match="another method than deflate"):
        read(buffer.getvalue(), "a.npz")


@pytest.mark.parametrize("kind", ["npz", "mat"])
def test_a_variable_that_holds_no_numbers_is_named(kind):
    reading = read(saved(kind, x=X, t=T, u=U, notes=np.array([1, "a"], object)), f"a.{kind}")
    assert rows_of(reading) == ROWS and "'notes'" in reading.warnings[0]


def test_matlabs_version_4_is_read():
    scipy.io.savemat(buffer := io.BytesIO(), {"x": X, "t": T, "u": U}, format="4")
    assert rows_of(read(buffer.getvalue(), "a.mat")) == ROWS


def edited(content, change):
    book = openpyxl.load_workbook(io.BytesIO(content))
    change(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SHEET = [["x", "t", "u"], *ROWS]


@pytest.mark.parametrize(("cell", "value"), [("XFD200", "note"), ("XFD1", "note"), ("XFD3", 7), ("E50000", 7)])
def test_a_stray_cell_does_not_widen_or_spoil_the_table(cell, value):
    content = edited(workbook(a=SHEET), lambda book: book["a"].__setitem__(cell, value))
    assert rows_of(read(content, "a.xlsx")) == ROWS
    assert max(line.count("\t") for line in workbooks.from_workbook(content, None).lines) < 5


def test_the_saved_workbook_with_a_stray_cell():
    assert len(case("stray-cell.xlsx").rows) == 50


def test_a_hidden_sheet_is_read_only_by_its_name():
    content = edited(workbook(old=SHEET[:-1], new=SHEET), lambda book: setattr(book["old"], "sheet_state", "hidden"))
    assert rows_of(read(content, "a.xlsx")) == ROWS
    assert rows_of(read(content, "a.xlsx", columns="sheet=old")) == ROWS[:-1]
