"""A run, and the one self-contained file that holds it.

The file is an uncompressed zip. Its members are safetensors files: the observations, and one for each record.
Beside them, `run.json` holds the `Run`, the format's number, the SHA-256 of each member, and a SHA-256 of all that.
A run that ships with pacviz has one member, which holds all the others and is compressed.
"""

import contextlib
import hashlib
import io
import json
import lzma
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, Literal

import numpy as np
import safetensors.numpy
from pydantic import AfterValidator, AwareDatetime, Field

from pacviz.certificate.as_json import Report
from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Model
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import read_problem
from pacviz.records.attempt import Attempt
from pacviz.runs.importer import format2
from pacviz.settings import Experiment, Settings

FORMAT = 3
SUFFIX = ".pacviz"
MAX_NAME = 60
ID = r"[a-z0-9-]{1,40}"
DOCUMENT = "run.json"
OBSERVATIONS = "observations"
PRIOR = "prior"
_PACKED = "packed"
_MOST_EXPANSION = 20  # of that member, so that a small file cannot fill the memory
_KEY = r"[a-z0-9-]+"  # of a record; it names a file in the cache, so it must not be a path
_MEMBER_SUFFIX = ".safetensors"
_OF_THE_FILE = ("format", "members", "checksum")  # the entries of the document that are not fields of `Run`


class DamagedError(InputError):
    """A file that is not a whole run."""


def checked_name(name: str) -> str:
    """A run's name with its spaces tidied. Raises `InputError` if it cannot be one."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"A run's name must be 1 to {MAX_NAME} printable characters, not {shorten(name)}.")
    return name


def _complete(report: Report) -> Report:
    """Refuse half a report, which would otherwise break the list of all runs."""
    headline = report["bounds"][report["bound"]]
    listed = {"delta", "sigma", "m_d", "fresh", "labels_spent", "standing", "prior_status"}
    if not ("value" in headline and report.keys() >= listed):
        raise ValueError("its report is incomplete")
    return report


_Report = Annotated[Report, AfterValidator(_complete)]


class Issued(Model):
    """A certificate, as it was reported."""

    date: AwareDatetime
    split_seed: str
    report: _Report


class Run(Model):
    """All that a run holds but its records and observations. It is enough to list, find and compare runs."""

    id: str = Field(pattern=f"^{ID}$")  # links and file names use it, so renaming leaves it alone
    name: Annotated[str, AfterValidator(checked_name)]
    created: AwareDatetime
    imported: AwareDatetime | None = None
    title: str
    parameters: dict[str, float]
    data_file: str | None
    experiment: Experiment
    source: str  # the problem file, even a benchmark's
    recipe: Recipe
    settings: Settings  # those that it was first bounded at
    key: str  # of what was asked for, so that asking again finds this run
    prior_key: str = Field(pattern=f"^{_KEY}$")  # runs with the same one can share records
    devices: list[str] = []  # where its records were computed, if that was recorded
    progress: Literal["started", "failed", "bounded", "explored"] = "started"
    error: str = ""
    result: _Report | None = None  # at `settings`
    certificates: list[Issued] = []
    attempts: list[Attempt] = []  # its own, which still count if the ledger is lost
    other_attempts: list[Attempt] = []  # in an export: the ledger's entries on its equations and rows

    @property
    def contents(self) -> str:
        """What deleting it would lose, in words."""
        parts = {"its network": True, "its observations": self.data_file, "its certificates": self.certificates}
        return " and ".join(name for name, there in parts.items() if there)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(document: dict[str, Any]) -> str:
    return _sha256(json.dumps({name: value for name, value in document.items() if name != "checksum"}).encode())


@dataclass(frozen=True, eq=False)
class RunFile:
    """A whole run. Its members are encoded records, by their requests' slots, and any observations."""

    run: Run
    members: dict[str, bytes]

    def setup(self) -> Setup:
        """The setup that the run was made with, whatever has since become of the presets and benchmarks."""
        run = self.run
        problem = read_problem(run.source, run.experiment.parameters)
        return Setup(run.experiment, problem, run.recipe, self.observations())

    def observations(self) -> Observations | None:
        return Observations.decode(self.members[OBSERVATIONS]) if OBSERVATIONS in self.members else None

    def packed(self) -> "RunFile":
        """The same run, to encode in less space. Records at neighbouring σ are alike, so all are compressed as one."""
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in self.members.items()}
        return RunFile(self.run, {_PACKED: lzma.compress(safetensors.numpy.save(arrays))})

    def encode(self) -> bytes:
        """The file's bytes, which are the same whenever the run is."""
        members = dict(sorted(self.members.items()))
        document = {"format": FORMAT, **json.loads(self.run.model_dump_json())}
        document["members"] = {name: _sha256(content) for name, content in members.items()}
        document["checksum"] = _checksum(document)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, indent=1, ensure_ascii=False))
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name + _MEMBER_SUFFIX), content)
        return buffer.getvalue()


@contextlib.contextmanager
def _opened(file: BinaryIO, what: str) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The zip and its checked document. Any error inside the block means that the file is damaged."""
    size = file.seek(0, io.SEEK_END)
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
                raise DamagedError(f"{what} is damaged, or is not a pacviz run: it is compressed, and a run is not.")
            if sum(max(entry.file_size, entry.compress_size) for entry in entries) > size:
                raise ValueError("its members overlap")
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] > FORMAT:
                raise InputError(
                    f"{what} was saved by a newer pacviz, in format {document['format']}. This one reads up to "
                    f"format {FORMAT}, so upgrade it."
                )
            if document["format"] < FORMAT:
                format2.upgrade_document(document, archive)
            elif document["checksum"] != _checksum(document):
                raise ValueError("its document was altered")
            yield archive, document
    except InputError:
        raise
    except Exception:  # zipfile, json and pydantic each have errors of their own
        raise DamagedError(f"{what} is damaged, or is not a pacviz run.") from None


def _run(document: dict[str, Any]) -> Run:
    return Run.model_validate({name: value for name, value in document.items() if name not in _OF_THE_FILE})


def _unpacked(members: dict[str, bytes]) -> dict[str, bytes]:
    if _PACKED not in members:
        return members
    content = lzma.LZMADecompressor().decompress(members[_PACKED], _MOST_EXPANSION * len(members[_PACKED]))
    arrays = safetensors.numpy.load(content)
    if not all(re.fullmatch(_KEY, name) and name != _PACKED for name in arrays):
        raise ValueError("a packed member's name is not the key of a record")
    return {name: array.tobytes() for name, array in arrays.items()}


def _member(archive: zipfile.ZipFile, document: dict[str, Any], name: str) -> bytes:
    if not re.fullmatch(_KEY, name):
        raise ValueError(f"{name} is not the key of a record")
    content = archive.read(name + _MEMBER_SUFFIX)
    if document["format"] < FORMAT:
        return format2.upgrade_member(name, content, document, archive)
    if _sha256(content) != document["members"][name]:
        raise ValueError(f"{name} was altered")
    return content


def read_document(file: BinaryIO, what: str) -> Run:
    """A file's `Run`, without checking its members. `what` names the file in errors."""
    with _opened(file, what) as (_, document):
        return _run(document)


def read_run(file: BinaryIO, what: str) -> RunFile:
    """A whole run. Raises `DamagedError`, which calls the file `what`, if any part is missing or altered."""
    with _opened(file, what) as (archive, document):
        members = {name: _member(archive, document, name) for name in document["members"]}
        whole = RunFile(_run(document), _unpacked(members))
        rows = whole.observations()
        if (rows.key if rows else None) != whole.run.experiment.observations:
            raise ValueError("its observations are missing")
        if whole.run.result and PRIOR not in whole.members:
            raise ValueError("its prior is missing")
        return whole


def salvage(file: BinaryIO, what: str) -> RunFile:
    """A damaged file's `Run`, with those of its members that are still as they were written."""
    with _opened(file, what) as (archive, document):
        members = {}
        for name in document["members"]:
            with contextlib.suppress(Exception):
                members[name] = _member(archive, document, name)
        return RunFile(_run(document), _unpacked(members))
