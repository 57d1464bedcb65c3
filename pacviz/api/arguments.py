"""Problems, observations and settings in the forms that a Python session holds them in."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from pacviz.common.checks import plain, require
from pacviz.common.errors import InputError, shorten
from pacviz.common.files import read_json
from pacviz.experiments.observations import Observations
from pacviz.experiments.setup import problem_settings
from pacviz.problems.observations import Choices, read_data, read_file
from pacviz.problems.problem import Problem
from pacviz.problems.tables import with_tables

FileName = str | os.PathLike[str]
_UNNAMED = "problem"  # in place of a file's name


def _as_toml(problem: Mapping[str, Any]) -> str:
    def check(value: Any, place: str) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                require(f"A key of {place}", key, str, "text")
                check(item, f"{place}[{key!r}]")
        elif isinstance(value, list):
            for index, item in enumerate(value):
                check(item, f"{place}[{index}]")
        else:
            require(place, value, str | int | float, "a number or text")

    document = plain(problem)
    check(document, "problem")
    return tomli_w.dumps(document)


def _source_of(problem: Mapping[str, Any]) -> str:
    """A mapping as a problem's source. Each of its tables is a file, or else data in memory."""
    functions = problem.get("functions")
    given = {}
    for name, entry in functions.items() if isinstance(functions, Mapping) else ():
        if isinstance(entry, Mapping) and "table" in entry:
            table = entry["table"]
            if not isinstance(table, str | os.PathLike):
                given[name], table = table, "data in Python"
            problem = {**problem, "functions": {**problem["functions"], name: {**entry, "table": os.fspath(table)}}}
    return with_tables(_as_toml(problem), Path(), given)


def problem_values(problem: object) -> dict[str, str | None]:
    """The fields of an `Experiment` for a problem given as a benchmark's name, a file, TOML text or a mapping."""
    if isinstance(problem, Mapping):
        return {"problem": _UNNAMED, "source": _source_of(problem)}
    if isinstance(problem, str):
        is_toml_text = "\n" in problem or (" = " in problem and not problem.endswith(".toml"))
        return (
            {"problem": _UNNAMED, "source": with_tables(problem, Path())} if is_toml_text else problem_settings(problem)
        )
    if isinstance(problem, os.PathLike):
        return problem_settings(Path(problem))
    raise InputError(
        f"problem must be a benchmark's name, a .toml file, TOML text or a mapping, not {shorten(problem)}."
    )


def settings_values(settings: FileName | Mapping[str, Any] | None, parameters: object) -> dict[str, Any]:
    """The settings as plain values, in which each of `parameters` overrides the parameter of its name."""
    require("settings", settings, str | os.PathLike | Mapping | None, "a mapping or a JSON file")
    require("parameters", parameters, Mapping | None, 'a mapping, such as {"k": 2}')
    values = read_json(Path(settings)) if isinstance(settings, str | os.PathLike) else plain(settings or {})
    if parameters:
        earlier = values.get("parameters", {})
        require("parameters in settings", earlier, dict, "a mapping")
        values["parameters"] = earlier | plain(parameters)
        for name, value in plain(parameters).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < math.inf:
                raise InputError(f"Parameter {name} must be a finite number, not {shorten(value)}.")
    return values


def _joined(data: Any, problem: Problem) -> Any:
    """A pair of arrays, (points, values), as one array. Tables are left alone, since their names would be lost."""
    if not (isinstance(data, tuple | list) and len(data) == 2 and all(hasattr(part, "tolist") for part in data)):
        return data
    points, values = (np.array(part.tolist()) for part in data)
    points, values = (part[:, None] if part.ndim == 1 else part for part in (points, values))
    inputs = len(problem.coordinates)
    outputs = len(problem.fields)
    if points.shape[1:] != (inputs,) or values.shape != (len(points), outputs):
        raise InputError(
            f"A pair of observations needs points of shape (n, {inputs}), with the columns "
            f"{', '.join(problem.coordinates)}, and values of shape (n, {outputs}), not {points.shape} and "
            f"{values.shape}. For other columns, give a mapping from their names to arrays."
        )
    return np.hstack([points, values])


def reading_choices(observations: object, columns: object, orientation: object, drop_bad_rows: object) -> Choices:
    """How the observations are to be read. It is an error to say so without any."""
    reading = {"columns": plain(columns), "orientation": orientation, "drop_bad_rows": bool(drop_bad_rows)}
    choices = Choices.checked(reading)
    if observations is None and any(reading.values()):
        raise InputError("columns, orientation and drop_bad_rows describe an observations file, and none was given.")
    return choices


def observed(observations: object, choices: Choices, problem: Problem) -> Observations:
    """The observations in a file, a DataFrame, a mapping of arrays, an array of rows or a pair (points, values)."""
    if isinstance(observations, str | os.PathLike):
        reading = read_file(Path(observations), choices, problem)
    else:
        reading = read_data(_joined(observations, problem), choices, problem)
    return Observations.of(reading.name, reading.rows, reading.warnings, reading.measured(problem))
