"""A sweep file, expanded into runs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import check_bounds
from pacviz.common.checks import require
from pacviz.common.errors import InputError, unknown
from pacviz.common.files import read_text
from pacviz.common.keys import make_key
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import problem_of, problem_settings
from pacviz.problems.entries import parse_toml
from pacviz.problems.observations import Choices, read_file
from pacviz.problems.problem import Problem
from pacviz.problems.reader import BUILT_IN
from pacviz.settings import Experiment, Settings

MAX_RUNS = 100_000
_KEYS = [
    *(Experiment.model_fields.keys() - {"source", "network"}),
    *Choices.model_fields,
    *(Settings.model_fields.keys() - {"optimised", "bound"}),
    "optimise",
]


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    choices: dict[str, Any]  # as written in the file
    experiment: Experiment
    settings: Settings
    rows: Observations | None

    @property
    def key(self) -> str:
        """The name of the file that holds its report."""
        return make_key("cell", *(each.model_dump(exclude_defaults=True) for each in (self.experiment, self.settings)))

    @property
    def prior_group(self) -> str:
        """A key that is the same for runs that share a prior."""
        experiment = self.experiment
        return make_key("group", experiment.model_dump(exclude={"schedule", "sizes"}), experiment.sizes.prior)


def _observed(file: Path, reading: str, problem: Problem) -> Observations:
    """`reading` is the `Choices` as JSON, which can be a cache's key."""
    try:
        found = read_file(file, Choices.model_validate_json(reading), problem)
        return Observations.of(found.name, found.rows, found.warnings, found.measured(problem))
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _cell(choices: dict[str, Any], folder: Path, observed: Callable[[Path, str, Problem], Observations]) -> Cell:
    """One value of each axis as a run. Files are named relative to `folder`."""
    problem = str(choices["problem"])
    is_file = problem not in BUILT_IN and "." in problem
    values = choices | problem_settings(folder / problem if is_file else problem)
    optimise = values.pop("optimise", None)
    file = values.pop("observations", "")
    reading = {name: values.pop(name) for name in Choices.model_fields if name in values}
    require("observations", file, str, "a file's name in quotes")
    experiment, settings = read_settings(values)
    if optimise:
        settings = settings.optimised_for(optimise)
    check_bounds(settings)
    if not file:
        if reading and "observations" not in choices:
            raise InputError(f"{next(iter(reading))} describes an observations file, and none was given.")
        return Cell(choices, experiment, settings, None)
    if settings.fresh:
        raise InputError("A sweep cannot use fresh with observations: their reserve serves only one certificate.")
    rows = observed(folder / file, Choices.checked(reading).model_dump_json(), problem_of(experiment))
    return Cell(choices, experiment.replace(observations=rows.key), settings, rows)


def _axes(entries: dict[str, Any]) -> dict[str, list[Any]]:
    axes = {name: value if isinstance(value, list) else [value] for name, value in entries.items()}
    for name, values in axes.items():
        if name not in _KEYS:
            raise unknown("entry in the sweep file:", name, sorted(_KEYS))
        if not values:
            raise InputError(f"{name} is an empty list, so there would be nothing to run.")
    if "problem" not in axes:
        raise InputError('The sweep file needs a problem, such as problem = ["wave", "reaction"].')
    return axes


def read_grid(path: Path) -> list[Cell]:
    """The distinct runs of a sweep file. Every list is an axis, and top-level entries apply to each [[grid]] table."""
    shared = parse_toml(read_text(path), path.name)
    tables = shared.pop("grid", [{}])
    cells: dict[str, Cell] = {}
    observed = cache(_observed)  # so that a data file is read once, and not for each run
    for table in tables if isinstance(tables, list) else [tables]:
        if not isinstance(table, dict):
            raise InputError("grid must be a table: a line [[grid]] with its entries below.")
        axes = _axes(shared | table)
        if len(cells) + math.prod(map(len, axes.values())) > MAX_RUNS:
            raise InputError(f"The sweep has more than {MAX_RUNS:,} runs. Split it.")
        for combination in itertools.product(*axes.values()):
            cell = _cell(dict(zip(axes, combination, strict=True)), path.parent, observed)
            cells.setdefault(cell.key, cell)
    return list(cells.values())
