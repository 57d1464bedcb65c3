"""Reading a problem file: its TOML text goes in, and a checked `Problem` comes out."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pacviz import data
from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.files import read_text
from pacviz.problems import entries
from pacviz.problems import operators as ops
from pacviz.problems.domain import TIME, Domain, Interval
from pacviz.problems.equation import Equation
from pacviz.problems.equation_reader import finish_equations, parse_equations
from pacviz.problems.expressions import Node
from pacviz.problems.parser import CONSTANTS, parse_condition
from pacviz.problems.problem import DATA, DEFAULT_FIELDS, Hints, Problem
from pacviz.problems.tokens import NAME
from pacviz.problems.typeset import greek
from pacviz.problems.typing_hints import NO_TABLES
from pacviz.settings import PRESET_NAMES

BENCHMARKS = ("wave", "reaction", "convection")  # the paper's
INVERSE_BENCHMARKS = ("growth", "drift")  # with unknown coefficients
BUILT_IN = (*INVERSE_BENCHMARKS, *BENCHMARKS)
UNTITLED = "Untitled problem"
MAX_FILE_LENGTH = 20_000
MAX_TITLE_LENGTH = 120
MAX_COORDINATES = 4
MAX_FIELDS = 6
MAX_ALONG = 8
MAX_UNKNOWNS = 3
LINEAR = "linear"  # after an unknown's two ends, it keeps a range that spans decades from being logarithmic
SCALE_LIMIT = 1e140  # so that a loss can still be squared
_KEYS = (
    "title", "fields", "solution", "noise", "scales", "domain", "along", "parameters", "unknowns", "equations",
    "training",
)  # fmt: skip
# A parameter may have an operator's name, so that a new operator never makes a stored file unreadable.
_RESERVED = {"pi", "π", *ops.ALIASES}
_WORDS = {*_RESERVED, *ops.FUNCTIONS, *ops.CHOICES, *ops.LOGIC}


class TypedProblem(NamedTuple):
    """A problem file as far as its equations, which are as they were typed: their bare names are not yet read."""

    document: dict[str, Any]
    domain: Domain
    fields: tuple[str, ...]
    parameters: dict[str, float]
    known: dict[str, float]  # the parameters that are not also unknowns
    equations: list[Equation]


def problem_source(name_or_path: str | Path) -> str:
    """The TOML text of a built-in problem, or of a file."""
    if name_or_path in BUILT_IN:
        return (data.FOLDER / "benchmarks" / f"{name_or_path}.toml").read_text(encoding="utf-8")
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on a long name
        raise unknown("problem", str(name_or_path), [*BUILT_IN, "or a .toml file"])
    return read_text(path, limit=4 * MAX_FILE_LENGTH)


def read_problem(source: str, parameters: Mapping[str, float] | None = None) -> Problem:
    """The problem that a TOML text states, with `parameters` over its own. An `InputError` names any fault."""
    return _read(source, tuple(sorted((parameters or {}).items())))


@lru_cache(maxsize=32)
def _read(source: str, overrides: tuple[tuple[str, float], ...]) -> Problem:
    document, domain, fields, parameters, known, typed_equations = read_as_typed(source, dict(overrides))
    equations = finish_equations(typed_equations, fields)
    names = [equation.name for equation in equations]
    hints = _hints(entries.table(document, "training"), names, domain.coordinates)
    dimensionless = document.get("scales") == 1
    title = entries.text(document.get("title", ""), "title")
    return Problem(
        title=" ".join(title.split())[:MAX_TITLE_LENGTH] or UNTITLED,
        source=source,
        domain=domain,
        fields=fields,
        parameters=parameters,
        equations=equations,
        solution=_solution(document.get("solution", {}), fields, domain.coordinates, parameters),
        noise=_noise(document, known),
        dimensionless=dimensionless,
        scales={} if dimensionless else _scales(entries.table(document, "scales"), known, names),
        hints=hints,
        emphasis={
            name: entries.formula(weight, f"Weight {name}", known, domain.variables)
            for name, weight in hints.weights.items()
            if isinstance(weight, str)
        },
    )


def read_as_typed(source: str, overrides: Mapping[str, float]) -> TypedProblem:
    """The first half of `read_problem`, which declares the names and parses the equations."""
    if len(source) > MAX_FILE_LENGTH:
        raise InputError(f"The problem file has {len(source):,} characters; the limit is {MAX_FILE_LENGTH:,}.")
    document = entries.parse_toml(source, "The problem file")
    for key in ("tables", "functions"):
        if key in document:
            raise InputError(f"[{key}] cannot be used. {NO_TABLES}")
    entries.check_keys(document, _KEYS, "entry in the problem file:")
    given = entries.table(document, "parameters")
    along = entries.table(document, "along")
    sought = entries.table(document, "unknowns")
    coordinates = _coordinates(entries.table(document, "domain", required=True))
    fields = _fields(document)
    _check_names(coordinates, fields, along, sought, [name for name in given if name not in sought])
    parameters = _parameters(given, overrides, sought)
    known = _without(parameters, sought)
    domain = _domain(document, coordinates, known)
    equations = parse_equations(entries.table(document, "equations", required=True), domain, fields, known)
    return TypedProblem(document, domain, fields, parameters, known, equations)


def _coordinates(table: dict[str, Any]) -> tuple[str, ...]:
    """In the order of the file, but with t last."""
    names = sorted((name for name in table if name != "inside"), key=lambda name: name == TIME)
    for name in names:
        letter = greek(name)
        if letter != name and letter not in CONSTANTS:
            raise InputError(
                f"[domain] has {name!r}, but a coordinate is a single letter. Write {letter} for {name} everywhere, "
                f"as in u_{letter}{letter}."
            )
        if len(name) != 1 or not name.isalpha() or name in CONSTANTS:
            raise InputError(
                f"[domain] has {shorten(name)}, but it takes only `inside` and coordinates, each a single letter "
                "other than e and π."
            )
    if not 1 <= len(names) <= MAX_COORDINATES:
        raise InputError(f"[domain] needs 1 to {MAX_COORDINATES} coordinates, such as x = [0, 1], not {len(names)}.")
    return tuple(names)


def _fields(document: dict[str, Any]) -> tuple[str, ...]:
    names = document.get("fields", list(DEFAULT_FIELDS))
    is_list_of_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    if not (is_list_of_names and 1 <= len(names) <= MAX_FIELDS):
        raise InputError(f'fields must list 1 to {MAX_FIELDS} names, as in fields = ["u", "v"], not {shorten(names)}.')
    return tuple(names)


def _check_names(
    coordinates: tuple[str, ...],
    fields: tuple[str, ...],
    along: Iterable[str],
    sought: Iterable[str],
    parameters: Iterable[str],
) -> None:
    """Refuses a name that would mean two things."""
    meanings = dict.fromkeys(coordinates, "a coordinate")
    derivative = re.compile(rf"({'|'.join(map(re.escape, fields))})_[{''.join(coordinates)}]+")
    for kind, names, reserved in [
        ("a field", fields, _WORDS),
        ("a variable under [along]", along, {*_WORDS, *CONSTANTS}),
        ("an unknown", sought, {*_WORDS, *CONSTANTS}),
        ("a parameter", parameters, _RESERVED),
    ]:
        for name in names:
            if not re.fullmatch(NAME, name):
                raise InputError(f"{shorten(name)} cannot name {kind}. Use a letter, then letters, digits or '_'.")
            if name in reserved:
                meanings[name] = "a function or a constant"
            elif derivative.fullmatch(name):
                meanings[name] = "a derivative"
            if name in meanings:
                raise InputError(f"{shorten(name)} cannot name {kind}: it is already {meanings[name]}.")
            meanings[name] = kind


def _without(parameters: Mapping[str, float], sought: Container[str]) -> dict[str, float]:
    """What an entry may use. Only the solution sees an unknown's true value, which must not reach the prior."""
    return {name: value for name, value in parameters.items() if name not in sought}


def _parameters(table: dict[str, Any], overrides: Mapping[str, float], sought: Container[str]) -> dict[str, float]:
    """Each parameter's value. One may use those above it."""
    entries.check_keys(overrides, table, "parameter")
    values: dict[str, float] = {}
    for name, value in {**table, **overrides}.items():
        if isinstance(value, list | dict) or str(value).lower().endswith((".csv", ".txt", ".dat", ".npz", ".mat")):
            raise InputError(f"Parameter {name} must be one number. {NO_TABLES}")
        values[name] = entries.constant(value, f"Parameter {name}", _without(values, sought))
    return values


def _domain(document: dict[str, Any], coordinates: tuple[str, ...], parameters: Mapping[str, float]) -> Domain:
    table = document["domain"]
    inside = None
    if "inside" in table:
        inside = parse_condition(entries.text(table["inside"], "inside"), "inside", parameters, coordinates)
    sought = document.get("unknowns", {})
    linear = {name: ends[:2] for name, ends in sought.items() if isinstance(ends, list) and ends[2:] == [LINEAR]}
    return Domain(
        coordinates=coordinates,
        box=tuple(entries.interval(table[name], "domain", name, parameters) for name in coordinates),
        inside=inside,
        along=_ranges(document, "along", MAX_ALONG, parameters),
        unknowns=_ranges({"unknowns": sought | linear}, "unknowns", MAX_UNKNOWNS, parameters),
        linear=frozenset(linear),
    )


def _ranges(document: dict[str, Any], key: str, limit: int, parameters: Mapping[str, float]) -> dict[str, Interval]:
    """The table [key], sorted by name, so that the order of its entries changes no result."""
    table = document.get(key, {})
    if len(table) > limit:
        raise InputError(f"[{key}] has {len(table)} entries, and the limit is {limit}.")
    return {name: entries.interval(table[name], key, name, parameters) for name in sorted(table)}


def _solution(
    entry: Any, fields: tuple[str, ...], coordinates: tuple[str, ...], parameters: Mapping[str, float]
) -> dict[str, Node] | None:
    if not isinstance(entry, dict):
        if len(fields) > 1:
            pairs = ", ".join(f'{name} = "…"' for name in fields)
            raise InputError(f"With several fields, give each its own solution: solution = {{ {pairs} }}.")
        return {fields[0]: entries.formula(entry, "solution", parameters, coordinates)}
    entries.check_keys(entry, fields, "field in the solution:")
    given = [name for name in fields if name in entry]
    return {name: entries.formula(entry[name], f"solution {name}", parameters, coordinates) for name in given} or None


def _noise(document: dict[str, Any], parameters: Mapping[str, float]) -> float:
    noise = entries.constant(document.get("noise", 0), "noise", parameters)
    if noise < 0:
        raise InputError(f"noise is a standard deviation, so it must be 0 or more, not {noise:g}.")
    if noise and "solution" not in document:
        raise InputError("noise is added to labels that come from `solution`, and this file has none. Remove it.")
    return noise


def _hints(table: dict[str, Any], names: list[str], coordinates: tuple[str, ...]) -> Hints:
    hints = Hints.checked(table)
    entries.check_keys(hints.weights, names, "equation under [training] weights:")
    entries.check_keys(hints.steps, PRESET_NAMES, "preset under [training] steps:")
    if any(len(start) != len(coordinates) for start in hints.frequencies):
        raise InputError(
            f"Each item of [training] frequencies needs one number a coordinate: [{', '.join(coordinates)}]."
        )
    return hints


def _scales(table: dict[str, Any], parameters: Mapping[str, float], names: list[str]) -> dict[str, float]:
    entries.check_keys(table, [*names, DATA], "loss under [scales]:")
    scales = {name: entries.constant(value, f"Scale {name}", parameters) for name, value in table.items()}
    for name, scale in scales.items():
        if scale <= 0:
            raise InputError(f"Scale {name} must be above 0, not {scale:g}.")
        if not 1 / SCALE_LIMIT < scale < SCALE_LIMIT:
            raise InputError(f"Scale {name} must be between {1 / SCALE_LIMIT:g} and {SCALE_LIMIT:g}, not {scale:.2g}.")
    return scales
