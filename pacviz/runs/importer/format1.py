"""Reading what format 1 stored: a folder of records, each named by a hash of its inputs.

The way that it spelt those inputs, and the constants that it did not store, are frozen here.
"""

import contextlib
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key, named
from pacviz.common.model import Model
from pacviz.common.record import Unpacked, unpack
from pacviz.experiments.conventions import Conventions
from pacviz.experiments.observations import Observations
from pacviz.experiments.recipes import GaussNewton, Recipe, Schedule, sigma_of
from pacviz.experiments.setup import Setup
from pacviz.problems.problem import Problem
from pacviz.records.attempt import Attempt
from pacviz.records.statistics import Grids
from pacviz.records.weights import Posterior
from pacviz.runs.importer.format2_problems import upgrade_source
from pacviz.settings import Experiment, Settings
from pacviz.stages import requests
from pacviz.stages.requests import R, Request

_ENTRY = re.compile(r"[a-z]+-[0-9a-f]{24}\.(safetensors|damaged)")
_BINS_PER_OCTAVE = 4
_GRIDS = Grids(
    caps=(-18, -14, -11, -8, -6, -4, -3, -2, -1.5, -1, -0.5, 0),
    clips=tuple(np.arange(-63, 1) / 2),
    rates=tuple(np.arange(-5, 26, 2) / 5),
)
_CONSTANTS: dict[type, dict[str, Any]] = {  # a request with other values was never answered by format 1
    requests.ChooseSigma: {"most_risk": 2},
    requests.Calibrate: {"bins_per_octave": _BINS_PER_OCTAVE, "octaves": 14},
    requests.Probe: {"grids": _GRIDS},
    requests.Recheck: {"grids": _GRIDS, "directions": 3},
    requests.Measure: {
        "bins_per_octave": _BINS_PER_OCTAVE,
        "octaves": 8,
        "repeated_points": 2_000,
        "scarce_draws": 1_000,
        "averaged_below": 3_000,
    },
    requests.DrawMaps: {"shape": (97, 97)},
    requests.DrawSpread: {"draws": 48, "shape": (48, 32)},
}


def entries(folder: Path) -> list[Path]:
    """The files of format 1 in a folder. Raises `OSError` if the folder is there but cannot be read."""
    try:
        return sorted(path for path in folder.iterdir() if _ENTRY.fullmatch(path.name))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _attempt(copies: list[Path]) -> Attempt:
    for path in copies:
        with contextlib.suppress(ValueError):
            values = unpack(path.read_bytes(), 1).values
            return Attempt(
                problem=values["problem"], rows=values["rows"], split_seed=values["salt"], delta=values["delta"]
            )
    raise InputError(
        f"The ledger's entry {' and its copy '.join(map(str, copies))} is damaged, so nothing can be certified. "
        "Restore it from a backup. Deleting it would forget an attempt, and perhaps that reserved rows were spent."
    )


def attempts(folders: list[Path]) -> list[Attempt]:
    """Every attempt in these folders. Raises `InputError` if one has no sound copy, even one that was set aside."""
    copies = defaultdict(list)
    for folder in folders:
        for path in entries(folder):
            if path.name.startswith("attempt-"):
                copies[path.stem].append(path)
    return [_attempt(paths) for paths in copies.values()]


def saved_run(path: Path) -> tuple[Experiment, Settings]:
    """What a run that the app saved was for. Raises `ValueError` if the file is damaged."""
    values = unpack(path.read_bytes(), 1).values
    experiment = Experiment.checked(values["experiment"])
    if experiment.source is not None:
        experiment = experiment.replace(source=upgrade_source(experiment.source, experiment.parameters, 1))
    return experiment, Settings.checked(values["settings"])


def problem_key(setup: Setup) -> str:
    """The key under which attempts on this problem were filed."""
    return make_key("problem", setup.problem, setup.label_source)


def _as_then(model: Model, fields: str) -> dict[str, Any]:
    """These fields, and any later one that is not at its default, which makes a key that format 1 never used."""
    return model.model_dump(mode="json", exclude_defaults=True, exclude={"optimised"}) | named(model, fields)


def sweep_key(experiment: Experiment, settings: Settings) -> str:
    """The name of the file that held this run's report in a sweep's folder."""
    stages = "prior baseline sigma calibration probes posterior measurement recheck maps spread reference outcome"
    fields = "problem source parameters observations preset seed width depth steps schedule sizes"
    choices = "bound delta sigma m_d cap threshold_rule threshold_factor thresholds constants"
    optimised = settings.optimised and _as_then(settings.optimised, choices)
    chosen = _as_then(settings, f"{choices} fresh") | {"optimised": optimised}
    return make_key("cell", dict.fromkeys(stages.split(), 1), _as_then(experiment, fields), chosen)


def conventions(problem: Problem) -> Conventions:
    """The rules that a prior of format 1 keeps. Its stand-in was the first suitable equation in the file."""
    stand_in = min(problem.equations, key=lambda equation: (equation.role != "initial value", equation.interior))
    return Conventions(stand_in=stand_in.name, seeds_follow_file_order=True, trains_despite_jumps=True)


def recipe(setup: Setup) -> Recipe:
    """The recipe by which format 1 trained for this setup."""
    now = setup.recipe.replace(conventions=conventions(setup.problem))
    if not isinstance(now.optimiser, GaussNewton) or setup.experiment.effort != 1:
        return now
    return now.replace(
        network=now.network.replace(width=setup.experiment.width or 24),
        optimiser=GaussNewton(steps=now.optimiser.steps, interior=500, edge=64, tolerance=1e-12),
        schedule=now.schedule if setup.experiment.schedule == "paper" else Schedule(steps=200, batch=300, rate=1e-3),
    )


def as_issued(posterior: Posterior) -> Posterior:
    """The posterior of a certificate, with the KL that format 1 gave it by not rounding its centre."""
    return posterior.replace(issued_kl=posterior.unrounded_kl)


def _load(folders: list[Path], key: str) -> Unpacked | None:
    name = f"{key}.safetensors"
    if not _ENTRY.fullmatch(name):  # keys also arrive in settings files
        return None
    for folder in folders:
        with contextlib.suppress(OSError, ValueError):  # what is missing or damaged is computed again
            return unpack((folder / name).read_bytes(), 1)
    return None


def observations(folders: list[Path], key: str) -> Observations | None:
    """The observations of this key, if any of the folders has them."""
    found = _load(folders, key)
    return Observations.model_validate(found.values, context=found.arrays) if found else None


def _key(setup: Setup, request: Request[Any]) -> str:
    """The name of the entry that answered this request, or "" for a request that format 1 could not have had."""
    seed = setup.experiment.seed
    if setup.experiment.prior_labels or not setup.network.trainable or getattr(setup.recipe.optimiser, "trainer", None):
        return ""
    if isinstance(request, requests.TrainPrior):
        network = named(request.network, "width depth activation dtype")
        optimiser = named(request.optimiser, "kind steps interior edge tolerance batch rate")
        return make_key("prior", 1, [setup.problem, request.hints, network, optimiser, request.points.size, seed])
    if not isinstance(request, requests.OnPrior):
        return ""
    trained = [request.prior, setup.problem, seed, setup.sizes]
    labelled = [trained, setup.label_source, getattr(request, "posterior", None)]
    match request:
        case requests.ChooseSigma(ladder=ladder) if ladder == [sigma_of(step) for step in range(-18, -3)]:
            return make_key("sigma", 1, [trained, -18])
        case requests.MeasureConstant():
            return make_key("reference", 1, labelled)
        case requests.Calibrate(sigma=sigma):
            return make_key("calibration", 1, [labelled, sigma])
        case requests.Probe(sigma=sigma):
            return make_key("probes", 1, [labelled, sigma])
        case requests.Recheck(sigma=sigma):
            return make_key("recheck", 1, [labelled, sigma])
        case requests.Measure(sigma=sigma):
            return make_key("measurement", 1, [labelled, request.sample.split_seed, sigma, request.prefixes])
        case requests.DrawMaps(sigma=sigma):
            return make_key("maps", 1, [labelled, sigma])
        case requests.DrawSpread(sigma=sigma):
            return make_key("spread", 1, [labelled, sigma])
        case requests.TrainPosterior():
            schedule = named(request.schedule, "steps batch rate decay paired")
            own = [request.objective_name, request.settings, request.sample.split_seed, schedule]
            return make_key("posterior", 1, [labelled, [request.calibration, *request.probes], own])
    return ""


def _fill_in(request: Request[Any], values: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Add what format 1 took for granted: its grids, and one field of two coordinates."""
    match request:
        case requests.TrainPrior():
            scaling = values["scaling"]
            scaling |= {"offsets": [scaling.pop("offset")], "amplitudes": [scaling.pop("amplitude")]}
        case requests.Probe() | requests.Recheck():
            values["grids"] = _GRIDS
        case requests.Calibrate() | requests.Measure():
            for table in ("losses", "physics", "data", "test"):
                for summary in values.get(table, {}).values():
                    summary["bins_per_octave"] = _BINS_PER_OCTAVE
        case requests.DrawMaps() | requests.DrawSpread():
            arrays |= {name: array[None] for name, array in arrays.items()}


def record(folders: list[Path], setup: Setup, request: Request[R]) -> R | None:
    """Format 1's answer to a request, if it has one. It keeps its identity, from which fresh splits were seeded."""
    constants = _CONSTANTS.get(type(request), {})
    if request.version > 1 or any(getattr(request, name) != value for name, value in constants.items()):
        return None
    found = _load(folders, _key(setup, request))
    if not found:
        return None
    _fill_in(request, found.values, found.arrays)
    answer = request.makes.model_validate(found.values | {"inherited_digest": found.checksum}, context=found.arrays)
    if isinstance(request, requests.TrainPosterior) and request.sample.split_seed:
        answer = as_issued(answer)
    return answer
