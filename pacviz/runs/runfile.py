"""A run as one self-contained file: a zip of `run.json`, its observations, and a safetensors file for each record."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, BinaryIO, Literal

from pydantic import AfterValidator, AwareDatetime, Field

from pacviz.certificate.as_json import Report
from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Model
from pacviz.common.record import FORMAT, unpack
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.setup import Setup
from pacviz.experiments.splits import Observations
from pacviz.problems.reader import read_problem
from pacviz.records.attempt import Attempt
from pacviz.settings import Experiment, Settings

SUFFIX = ".pacviz"
MAX_BYTES = 1_000_000_000
MAX_NAME = 60
ID = r"[a-z0-9-]{1,40}"
OBSERVATIONS = "observations"
_DOCUMENT = "run.json"


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise InputError(f"A run's name must be 1 to {MAX_NAME} printable characters, not {shorten(name)}.")
    return name


def _listable(report: Report) -> Report:
    """So that one file with half a report cannot break the list of all runs."""
    headline = report["bounds"][report["bound"]]
    if not ("value" in headline and report.keys() >= {"delta", "sigma", "m_d", "fresh", "standing", "prior_status"}):
        raise ValueError("its report is incomplete")
    return report


_Report = Annotated[Report, AfterValidator(_listable)]


class Issued(Model):
    """A certificate, as it was reported."""

    date: AwareDatetime
    split_seed: str
    report: _Report


class Run(Model):
    format: int = FORMAT
    id: str = Field(pattern=f"^{ID}$")  # in links and file names; renaming leaves it alone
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
    key: str  # of what was asked for: asking again finds this run
    prior_key: str  # runs with the same one can share records
    progress: Literal["started", "failed", "bounded", "explored"] = "started"
    error: str = ""
    result: _Report | None = None  # at `settings`
    certificates: list[Issued] = []
    attempts: list[Attempt] = []  # its own, which still count if the ledger is lost
    other_attempts: list[Attempt] = []  # in an export: the ledger's entries on its equations and rows

    @property
    def unfinished(self) -> list[Settings]:
        """Certifications that were entered in the ledger, and then interrupted."""
        issued = {each.split_seed for each in self.certificates}
        return [each.settings for each in self.attempts if each.settings and each.split_seed not in issued]


@dataclass(frozen=True, eq=False)
class RunFile:
    run: Run
    members: dict[str, bytes]

    def setup(self) -> Setup:
        run, rows = self.run, self.members.get(OBSERVATIONS)
        problem = read_problem(run.source, run.experiment.parameters)
        return Setup(run.experiment, problem, run.recipe, Observations.decode(rows) if rows else None)

    def encode(self) -> bytes:
        """The same run gives the same bytes."""
        entries = {f"{name}.safetensors": content for name, content in sorted(self.members.items())}
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in {_DOCUMENT: self.run.model_dump_json(indent=1).encode(), **entries}.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return buffer.getvalue()


@contextlib.contextmanager
def _opened(file: BinaryIO, what: str) -> Iterator[tuple[Run, zipfile.ZipFile]]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{what} unpacks to more than {MAX_BYTES / 1e9:g} GB, which no run does.")
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise InputError(
                    f"{what} was saved by a newer pacviz, in format {document['format']}. This one reads up to "
                    f"format {FORMAT}, so upgrade it."
                )
            yield Run.model_validate(document), archive
    except InputError:
        raise
    except Exception:  # zipfile, each of its decompressors, json and pydantic have errors of their own
        raise InputError(f"{what} is damaged, or is not a pacviz run.") from None


def read_document(file: BinaryIO, what: str) -> Run:
    """`what` names the file in errors."""
    with _opened(file, what) as (run, _):
        return run


def read_run(file: BinaryIO, what: str, thorough: bool = False) -> RunFile:
    """The zip's own checksums are always tested. `thorough` also tests each record's, and that nothing is missing."""
    with _opened(file, what) as (run, archive):
        found = (re.fullmatch(r"([\w-]+)\.safetensors", name) for name in archive.namelist())
        whole = RunFile(run, {match[1]: archive.read(match[0]) for match in found if match})
        if thorough:
            for content in whole.members.values():
                unpack(content)
            rows = whole.setup().observations
            if (rows.key if rows else None) != run.experiment.observations:
                raise ValueError("its observations are missing")
            if run.result and "prior" not in whole.members:
                raise ValueError("its prior is missing")
        return whole
