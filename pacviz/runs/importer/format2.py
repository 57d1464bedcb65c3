"""Upgrading a run file of format 2, in memory. It had no list of its members, and no checksum of its document."""

import contextlib
import zipfile
from typing import Any

from pacviz.bounds.registry import BOUNDS
from pacviz.common.record import unpack
from pacviz.experiments.conventions import Conventions
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import Recipe
from pacviz.experiments.setup import Setup
from pacviz.problems.reader import read_problem
from pacviz.records.weights import Posterior
from pacviz.runs.importer import format1
from pacviz.runs.importer.format2_problems import upgrade_source
from pacviz.settings import Experiment


def offered_headline(bound: str, setup: Setup) -> str:
    """This bound's name, or the default's if it is no longer offered, as gradient bounds are not on few rows."""
    return setup.default_settings.bound if BOUNDS[bound].why_not(setup) else bound


def _swallows_others(entry: zipfile.ZipInfo) -> bool:
    """Format 2 wrote no comment or extra field. If the length of one is altered, it takes in the next entries."""
    return bool(entry.comment or entry.extra)


def upgrade_document(run: dict[str, Any], archive: zipfile.ZipFile) -> None:
    """Give a `run.json` of format 2 the entries that today's format has."""
    if _swallows_others(archive.getinfo("run.json")):
        raise ValueError("the zip's directory is garbled")
    run["members"] = {name.removesuffix(".safetensors") for name in archive.namelist() if name != "run.json"}
    if "own_size" in run["recipe"]["network"]:  # a user's network had an optimiser, although none ran
        run["recipe"]["optimiser"] = None
    parameters = run["experiment"]["parameters"]
    run["source"] = upgrade_source(run["source"], parameters)
    reports = [run["result"], *(issued["report"] for issued in run["certificates"])]
    for holder in (run["experiment"], *reports):
        if holder and holder["source"] is not None:
            holder["source"] = run["source"]
    result = run["result"]
    if result and "baseline" not in result and not result["fresh"]:
        result["standing"] = "exploratory"  # any run at its default settings was once called fixed in advance
    # A run with a damaged member is still listed, and reading it whole says that it is damaged.
    with contextlib.suppress(KeyError, ValueError, zipfile.BadZipFile):
        if unpack(archive.read("prior.safetensors")).values["inherited_digest"]:
            run["recipe"]["conventions"] = format1.conventions(read_problem(run["source"], parameters))
    with contextlib.suppress(KeyError, ValueError):
        if read_problem(run["source"], parameters).unknowns:
            run["recipe"]["conventions"] = Conventions(estimates_as_stored=True)
    with contextlib.suppress(KeyError, ValueError, zipfile.BadZipFile):
        if run["data_file"] and BOUNDS[run["settings"]["bound"]].constant:
            rows = Observations.decode(archive.read("observations.safetensors"))
            problem = read_problem(run["source"], parameters)
            setup = Setup(Experiment.checked(run["experiment"]), problem, Recipe.checked(run["recipe"]), rows)
            run["settings"]["bound"] = offered_headline(run["settings"]["bound"], setup)


def upgrade_member(name: str, content: bytes, document: dict[str, Any], archive: zipfile.ZipFile) -> bytes:
    """A member as today's format holds it. Raises `ValueError` if it is not as format 2 wrote it."""
    if _swallows_others(archive.getinfo(f"{name}.safetensors")):
        raise ValueError("the zip's directory is garbled")
    inherited = unpack(content).values["inherited_digest"]
    if inherited and name.startswith("trainposterior-") and document["recipe"]["network"]["dtype"] == "float32":
        posterior = Posterior.decode(content)
        reports = (issued["report"] for issued in document["certificates"])
        if any(bound["kl"] == posterior.unrounded_kl for report in reports for bound in report["bounds"].values()):
            return format1.as_issued(posterior).encode()
    return content
