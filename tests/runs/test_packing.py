"""A packed run, as those that ship with pacviz are."""

import io

import pytest

from pacviz.runs.runfile import DamagedError, RunFile, read_document, read_run
from pacviz.runs.startup import open_workspace
from pacviz.runs.transfer import import_run
from pacviz.runs.workspace import BUNDLED


@pytest.fixture
def file():
    whole = open_workspace().library.file("oscillator")
    return RunFile(whole.run, {"prior": whole.members["prior"]})


def test_it_reads_as_the_same_run(file):
    content = file.packed().encode()
    assert read_run(io.BytesIO(content), "it").members == file.members
    assert read_document(io.BytesIO(content), "it") == file.run


@pytest.mark.parametrize("member", [{"zeros": bytes(10**7)}, {"../outside": b"1"}, {"packed": b"1"}])
def test_one_that_swells_or_names_a_path_is_damaged(file, member):
    content = RunFile(file.run, file.members | member).packed().encode()
    with pytest.raises(DamagedError):
        read_run(io.BytesIO(content), "it")


def test_a_bundled_file_can_be_imported():
    _, sentence = import_run(open_workspace(), (BUNDLED / "oscillator.pacviz").read_bytes(), "it")
    assert sentence == "It was here already, as oscillator."
