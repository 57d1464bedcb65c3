"""Upgrading a run file of format 2, in memory. It had no list of its members, and no checksum of its document."""

import re
import zipfile
from typing import Any

from pacviz.common.record import unpack
from pacviz.runs.importer.format2_problems import upgrade_source

_MEMBER = re.compile(r"prior|observations|[a-z]+-[0-9a-f]{24}")


def upgrade_document(document: dict[str, Any]) -> dict[str, Any]:
    """The fields of today's `Run`, from a `run.json` of format 2."""
    run = {name: value for name, value in document.items() if name != "format"}
    experiment = run["experiment"]
    run["source"] = upgrade_source(run["source"], experiment["parameters"])
    reports = [run["result"], *(issued["report"] for issued in run["certificates"])]
    for holder in (experiment, *reports):
        if holder and holder["source"] is not None:
            holder["source"] = run["source"]
    return run


def check_member(name: str, content: bytes) -> None:
    """Raise `ValueError` unless this is a member as format 2 wrote them, with its own checksum intact."""
    if not _MEMBER.fullmatch(name):
        raise ValueError(f"no run has a member called {name}")
    unpack(content)


def check_directory(archive: zipfile.ZipFile) -> None:
    """Raise `ValueError` if the zip's directory may have lost members.

    Format 2 wrote no comments or extra fields. If the length of one is altered, it swallows the entries that follow,
    and zipfile reads on without a word.
    """
    if any(entry.comment or entry.extra for entry in archive.infolist()):
        raise ValueError("its list of members is garbled")
