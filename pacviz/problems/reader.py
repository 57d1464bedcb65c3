"""Problem files: TOML in, a checked `Problem` out."""

import math
import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from pacviz import data
from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.files import read_text
from pacviz.problems.expressions import AXES, FUNCTIONS, bind
from pacviz.problems.parser import ALIASES, CONSTANTS, NAME, parse_equation, parse_expression
from pacviz.problems.problem import DATA, Equation, Hints, Interval, Problem
from pacviz.settings import PRESET_NAMES

BENCHMARKS = ("wave", "reaction", "convection")
UNTITLED = "Untitled problem"
MAX_FILE_LENGTH = 20_000
MAX_EQUATIONS = 10
_KEYS = ("title", "solution", "scales", "domain", "parameters", "equations", "training")
_RESERVED = {*AXES, "u", "pi", "π", "label", *FUNCTIONS, *ALIASES}


def problem_source(name_or_path: str | Path) -> str:
    """The TOML text of a benchmark, or of a file."""
    if name_or_path in BENCHMARKS:
        return (data.FOLDER / "benchmarks" / f"{name_or_path}.toml").read_text(encoding="utf-8")
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml" and not path.is_file():
        raise unknown("problem", str(name_or_path), [*BENCHMARKS, "or a .toml file"])
    return read_text(path, limit=4 * MAX_FILE_LENGTH)


def parse_toml(source: str, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(source)
    except RecursionError:
        raise InputError(f"{what} nests too deeply.") from None
    except ValueError as error:
        hint = 'Put text and expressions in straight quotes, as in x = [0, "2*pi"], and write decimals with a point.'
        raise InputError(f"{what} is not valid TOML: {error}. {hint}") from None


def read_problem(source: str, parameters: Mapping[str, float] | None = None) -> Problem:
    """`parameters` override the file's values."""
    return _read(source, tuple(sorted((parameters or {}).items())))


@lru_cache(maxsize=32)
def _read(source: str, overrides: tuple[tuple[str, float], ...]) -> Problem:
    if len(source) > MAX_FILE_LENGTH:
        raise InputError(f"The problem file has {len(source):,} characters; the limit is {MAX_FILE_LENGTH:,}.")
    document = parse_toml(source, "The problem file")
    for key in document:
        if key not in _KEYS:
            raise unknown("entry in the problem file:", key, _KEYS)
    parameters = _parameters(_table(document, "parameters", required=False), dict(overrides))
    box = _box(_table(document, "domain"), parameters)
    equations = _equations(_table(document, "equations"), parameters, box)
    names = [equation.name for equation in equations]
    hints = Hints.checked(_table(document, "training", required=False))
    for name in hints.weights:
        if name not in names:
            raise unknown("equation under [training] weights:", name, names)
    for name in hints.steps.keys() - set(PRESET_NAMES):
        raise unknown("preset under [training] steps:", name, PRESET_NAMES)
    emphasis = {
        name: bind(parse_expression(weight, f"Weight {name}", parameters, AXES), {**CONSTANTS, **parameters})
        for name, weight in hints.weights.items()
        if isinstance(weight, str)
    }
    solution = None
    if "solution" in document:
        typed = parse_expression(_text(document["solution"], "solution"), "solution", parameters, AXES)
        solution = bind(typed, {**CONSTANTS, **parameters})
    dimensionless = document.get("scales") == 1
    return Problem(
        title=" ".join(_text(document.get("title", UNTITLED), "title").split())[:120],
        source=source,
        box=box,
        parameters=parameters,
        equations=equations,
        solution=solution,
        dimensionless=dimensionless,
        scales={} if dimensionless else _scales(_table(document, "scales", required=False), parameters, names),
        hints=hints,
        emphasis=emphasis,
    )


def _table(document: dict[str, Any], key: str, required: bool = True) -> dict[str, Any]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{key} must be a table: a line [{key}] with its entries below.")
    if required and not table:
        raise InputError(f"The problem file needs a [{key}] table with at least one entry.")
    for misplaced in {"solution", "title"} & set(table):
        raise InputError(f"{misplaced} stands under [{key}]. Move it to the top of the file, above the first table.")
    return table


def _text(value: Any, place: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{place} must be a number or text in quotes, not {shorten(value)}.")
    return str(value)


def _constant(value: Any, place: str, parameters: Mapping[str, float]) -> float:
    result = value
    if not isinstance(value, float):
        result = bind(parse_expression(_text(value, place), place, parameters), {**CONSTANTS, **parameters}).value
    if not math.isfinite(result):
        raise InputError(f"{place} must be a finite number, not {shorten(value)}.")
    return float(result)


def _parameters(table: dict[str, Any], overrides: dict[str, float]) -> dict[str, float]:
    for name in overrides.keys() - table.keys():
        raise unknown("parameter", name, table or ["(none)"])
    values: dict[str, float] = {}
    for name, value in {**table, **overrides}.items():
        if not re.fullmatch(NAME, name) or name in _RESERVED or re.fullmatch("u_[xt]+", name):
            raise InputError(f"{shorten(name)} cannot name a parameter. Use a word that is not x, t, u or a function.")
        values[name] = _constant(value, f"Parameter {name}", values)
    return values


def _box(table: dict[str, Any], parameters: Mapping[str, float]) -> tuple[Interval, Interval]:
    for name in table.keys() - set(AXES):
        raise InputError(f"[domain] has {shorten(name)}, but the only coordinates are x and t. Remove or rename it.")

    def interval(axis: str) -> Interval:
        ends = table.get(axis)
        if not isinstance(ends, list) or len(ends) != 2:
            raise InputError(f"[domain] needs {axis} = [start, end], such as {axis} = [0, 1].")
        low, high = (_constant(end, f"Domain {axis}", parameters) for end in ends)
        if not low < high:
            raise InputError(f"The domain is empty: {axis} runs from {low:g} to {high:g}. Put the smaller end first.")
        if not 1e-30 < high - low < 1e30:
            raise InputError(f"Domain {axis} must be between 1e-30 and 1e30 long. Change its unit.")
        return low, high

    return interval("x"), interval("t")


def _equations(
    table: dict[str, Any], parameters: Mapping[str, float], box: tuple[Interval, Interval]
) -> tuple[Equation, ...]:
    if len(table) > MAX_EQUATIONS:
        raise InputError(f"There are {len(table)} equations; the limit is {MAX_EQUATIONS}.")
    equations = []
    for name, text in table.items():
        if name == DATA or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,19}", name):
            raise InputError(
                f"{shorten(name)} cannot name an equation. Use up to 20 letters, digits or '_', starting with a "
                f"letter; '{DATA}' is kept for the observations."
            )
        place = f"Equation {name}"
        left, right = parse_equation(_text(text, place), place, parameters)
        equations.append(Equation(name, bind(left - right, {**CONSTANTS, **parameters}), (left, right), str(text)))
        _check_region(equations[-1], box)
    if not any(equation.role == "PDE" for equation in equations):
        raise InputError('No equation holds inside the domain. Add one such as p = "u_t = u_xx".')
    return tuple(equations)


def _check_region(equation: Equation, box: tuple[Interval, Interval]) -> None:
    if not equation.terms:
        raise InputError(f"Equation {equation.name} does not involve u. The unknown must be called u.")
    if not equation.axes:
        raise InputError(f"Equation {equation.name} holds at one point. Leave x or t free, as in u(0, t) = 1.")
    for term in equation.terms:
        for axis, at, (low, high) in zip(AXES, term.site, box, strict=True):
            slack = 1e-9 * (high - low)
            if at is not None and not low - slack <= at <= high + slack:
                raise InputError(
                    f"Equation {equation.name} takes {term.name} at {axis} = {at:.10g}, outside the domain "
                    f"[{low:.10g}, {high:.10g}]. The order of the arguments is u(x, t)."
                )


def _scales(table: dict[str, Any], parameters: Mapping[str, float], names: list[str]) -> dict[str, float]:
    scales = {}
    for name, value in table.items():
        if name not in (*names, DATA):
            raise unknown("loss under [scales]:", name, [*names, DATA])
        scales[name] = _constant(value, f"Scale {name}", parameters)
        if scales[name] <= 0:
            raise InputError(f"Scale {name} must be above 0, not {scales[name]:g}.")
    return scales
