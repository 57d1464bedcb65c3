"""A sweep file, expanded into runs."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pacviz.certificate.as_json import read_settings
from pacviz.certificate.choices import check_bounds
from pacviz.common.errors import InputError, unknown
from pacviz.common.files import read_text
from pacviz.common.keys import make_key
from pacviz.experiments.setup import problem_settings
from pacviz.problems.reader import BUILT_IN, parse_toml
from pacviz.settings import Experiment, Settings
from pacviz.stages import requests

# After a stage changes, a cell is bounded again. Its run keeps the weights.
_VERSIONS = {name: kind.version for name, kind in vars(requests).items() if getattr(kind, "version", 1) > 1}
MAX_RUNS = 100_000
_KEYS = [
    *(Experiment.model_fields.keys() - {"source", "observations"}),
    *(Settings.model_fields.keys() - {"optimised", "bound"}),
    "optimise",
]


@dataclass(frozen=True)
class Cell:
    """One run of the grid."""

    choices: dict[str, Any]  # as written in the file
    experiment: Experiment
    settings: Settings

    @property
    def key(self) -> str:
        return make_key(
            "cell", _VERSIONS, *(each.model_dump(exclude_defaults=True) for each in (self.experiment, self.settings))
        )

    @property
    def family(self) -> str:
        """Cells of one family share a prior."""
        experiment = self.experiment
        return make_key("family", experiment.model_dump(exclude={"schedule", "sizes"}), experiment.sizes.prior)


def _cell(choices: dict[str, Any], folder: Path) -> Cell:
    problem = str(choices["problem"])
    values = choices | problem_settings(problem if problem in BUILT_IN or "." not in problem else folder / problem)
    bound = values.pop("optimise", None)
    experiment, settings = read_settings(values)
    settings = settings.optimised_for(bound) if bound else settings
    check_bounds(settings)
    return Cell(choices, experiment, settings)


def read_grid(path: Path) -> list[Cell]:
    """Every list is an axis. Top-level entries apply to each [[grid]] table, if there are any."""
    shared = parse_toml(read_text(path), path.name)
    tables = shared.pop("grid", [{}])
    tables = tables if isinstance(tables, list) else [tables]
    cells: dict[str, Cell] = {}
    for table in tables:
        if not isinstance(table, dict):
            raise InputError("grid must be a table: a line [[grid]] with its entries below.")
        axes = {name: value if isinstance(value, list) else [value] for name, value in (shared | table).items()}
        for name, values in axes.items():
            if name not in _KEYS:
                raise unknown("entry in the sweep file:", name, sorted(_KEYS))
            if not values:
                raise InputError(f"{name} is an empty list, so there would be nothing to run.")
        if "problem" not in axes:
            raise InputError('The sweep file needs a problem, such as problem = ["wave", "reaction"].')
        if len(cells) + math.prod(map(len, axes.values())) > MAX_RUNS:
            raise InputError(f"The sweep has more than {MAX_RUNS:,} runs. Split it.")
        for combination in itertools.product(*axes.values()):
            cell = _cell(dict(zip(axes, combination, strict=True)), path.parent)
            cells.setdefault(cell.key, cell)
    return list(cells.values())
