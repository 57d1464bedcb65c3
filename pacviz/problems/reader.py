"""Problem files: TOML in, a checked `Problem` out."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pacviz import data
from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.files import read_text
from pacviz.problems import entries, unknowns
from pacviz.problems.domain import TIME, Domain
from pacviz.problems.entries import parse_toml as parse_toml
from pacviz.problems.equation import Equation
from pacviz.problems.equation_reader import parse_equations, read_equations
from pacviz.problems.expressions import Node
from pacviz.problems.operations import CHOICES, ELEMENTARY, FUNCTIONS, LOGIC
from pacviz.problems.parser import ALIASES, CONSTANTS, parse_condition
from pacviz.problems.problem import DATA, DEFAULT_FIELDS, Hints, Problem
from pacviz.problems.regions import check_domain
from pacviz.problems.tokens import NAME
from pacviz.problems.typeset import greek
from pacviz.problems.typing_hints import NO_TABLES
from pacviz.settings import PRESET_NAMES

BENCHMARKS = ("wave", "reaction", "convection")  # the paper's
INVERSE_BENCHMARKS = ("growth", "drift")  # with unknown coefficients
BUILT_IN = (*INVERSE_BENCHMARKS, *BENCHMARKS)
UNTITLED = "Untitled problem"
MAX_FILE_LENGTH = 20_000
MAX_COORDINATES, MAX_FIELDS, MAX_ALONG = 4, 6, 8
SCALE_LIMIT = 1e140  # so that a loss can still be squared
_KEYS = (
    "title", "fields", "solution", "noise", "scales", "domain", "along", "parameters", "unknowns", "equations",
    "training",
)  # fmt: skip
# A parameter may take any other function's name, as it could in files from before that function was added.
_RESERVED = {"pi", "π", *ELEMENTARY, *ALIASES}
_WORDS = {*_RESERVED, *FUNCTIONS, *CHOICES, *LOGIC}


def problem_source(name_or_path: str | Path) -> str:
    """The TOML text of a benchmark, or of a file."""
    if name_or_path in BUILT_IN:
        return (data.FOLDER / "benchmarks" / f"{name_or_path}.toml").read_text(encoding="utf-8")
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on a long name
        raise unknown("problem", str(name_or_path), [*BUILT_IN, "or a .toml file"])
    return read_text(path, limit=4 * MAX_FILE_LENGTH)


def read_problem(source: str, parameters: Mapping[str, float] | None = None) -> Problem:
    """`parameters` override the file's values."""
    return _read(source, tuple(sorted((parameters or {}).items())))


def equations_as_typed(source: str, parameters: Mapping[str, float]) -> tuple[list[Equation], tuple[str, ...]]:
    """A problem file's equations before their bare names are read, and its fields."""
    document = _document(source)
    domain, fields, _, known = _declarations(document, parameters)
    return parse_equations(entries.table(document, "equations", required=True), domain, fields, known), fields


def _document(source: str) -> dict[str, Any]:
    if len(source) > MAX_FILE_LENGTH:
        raise InputError(f"The problem file has {len(source):,} characters; the limit is {MAX_FILE_LENGTH:,}.")
    document = parse_toml(source, "The problem file")
    for key in document:
        if key in ("tables", "functions"):
            raise InputError(f"[{key}] cannot be used. {NO_TABLES}")
        if key not in _KEYS:
            raise unknown("entry in the problem file:", key, _KEYS)
    return document


def _declarations(
    document: dict[str, Any], overrides: Mapping[str, float]
) -> tuple[Domain, tuple[str, ...], dict[str, float], dict[str, float]]:
    given, along = entries.table(document, "parameters"), entries.table(document, "along")
    coordinates, fields = _coordinates(entries.table(document, "domain", required=True)), _fields(document)
    sought = entries.table(document, "unknowns")
    _check_names(coordinates, fields, along, sought, [name for name in given if name not in sought])
    unknowns.check_kept_out(document, sought)
    parameters = _parameters(given, dict(overrides))
    known = {name: value for name, value in parameters.items() if name not in sought}
    domain = replace(_domain(document["domain"], coordinates, along, known), unknowns=unknowns.ranges(sought, known))
    return domain, fields, parameters, known


@lru_cache(maxsize=32)
def _read(source: str, overrides: tuple[tuple[str, float], ...]) -> Problem:
    document = _document(source)
    domain, fields, parameters, known = _declarations(document, dict(overrides))
    coordinates = domain.coordinates
    check_domain(domain)
    equations = read_equations(entries.table(document, "equations", required=True), domain, fields, known)
    unknowns.check_use(domain, equations)
    names = [equation.name for equation in equations]
    hints, dimensionless = _hints(entries.table(document, "training"), names, coordinates), document.get("scales") == 1
    return Problem(
        title=" ".join(entries.text(document.get("title", UNTITLED), "title").split())[:120],
        source=source,
        domain=domain,
        fields=fields,
        parameters=parameters,
        equations=equations,
        solution=_solution(document["solution"], fields, coordinates, parameters) if "solution" in document else None,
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


def _coordinates(table: dict[str, Any]) -> tuple[str, ...]:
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
    if not (isinstance(names, list) and 1 <= len(names) <= MAX_FIELDS and all(isinstance(n, str) for n in names)):
        raise InputError(f'fields must list 1 to {MAX_FIELDS} names, as in fields = ["u", "v"], not {shorten(names)}.')
    return tuple(names)


def _check_names(
    coordinates: tuple[str, ...],
    fields: tuple[str, ...],
    along: Iterable[str],
    sought: Iterable[str],
    parameters: Iterable[str],
) -> None:
    """Every name must mean one thing."""
    taken = dict.fromkeys(coordinates, "a coordinate")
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
            if name in taken or name in reserved or derivative.fullmatch(name):
                other = taken.get(name, "a function or a constant" if name in reserved else "a derivative")
                raise InputError(f"{shorten(name)} cannot name {kind}: it is already {other}.")
            taken[name] = kind


def _parameters(table: dict[str, Any], overrides: dict[str, float]) -> dict[str, float]:
    for name in overrides.keys() - table.keys():
        raise unknown("parameter", name, table or ["(none)"])
    values: dict[str, float] = {}
    for name, value in {**table, **overrides}.items():
        if isinstance(value, list | dict) or str(value).lower().endswith((".csv", ".txt", ".dat", ".npz", ".mat")):
            raise InputError(f"Parameter {name} must be one number. {NO_TABLES}")
        values[name] = entries.constant(value, f"Parameter {name}", values)
    return values


def _domain(
    table: dict[str, Any], coordinates: tuple[str, ...], along: dict[str, Any], parameters: Mapping[str, float]
) -> Domain:
    if len(along) > MAX_ALONG:
        raise InputError(f"[along] has {len(along)} variables; the limit is {MAX_ALONG}. Equations may share one.")
    inside = None
    if "inside" in table:
        inside = parse_condition(entries.text(table["inside"], "inside"), "inside", parameters, coordinates)
    box = tuple(entries.interval(table[name], "domain", name, parameters) for name in coordinates)
    ranges = {name: entries.interval(along[name], "along", name, parameters) for name in sorted(along)}
    return Domain(coordinates, box, inside, ranges)


def _solution(
    entry: Any, fields: tuple[str, ...], coordinates: tuple[str, ...], parameters: Mapping[str, float]
) -> dict[str, Node] | None:
    if not isinstance(entry, dict):
        if len(fields) > 1:
            pairs = ", ".join(f'{name} = "…"' for name in fields)
            raise InputError(f"With several fields, give each its own solution: solution = {{ {pairs} }}.")
        return {fields[0]: entries.formula(entry, "solution", parameters, coordinates)}
    for name in entry.keys() - set(fields):
        raise unknown("field in the solution:", name, fields)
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
    for name in hints.weights:
        if name not in names:
            raise unknown("equation under [training] weights:", name, names)
    for name in hints.steps.keys() - set(PRESET_NAMES):
        raise unknown("preset under [training] steps:", name, PRESET_NAMES)
    if any(len(start) != len(coordinates) for start in hints.frequencies):
        raise InputError(
            f"Each item of [training] frequencies needs one number a coordinate: [{', '.join(coordinates)}]."
        )
    return hints


def _scales(table: dict[str, Any], parameters: Mapping[str, float], names: list[str]) -> dict[str, float]:
    scales = {}
    for name, value in table.items():
        if name not in (*names, DATA):
            raise unknown("loss under [scales]:", name, [*names, DATA])
        scales[name] = scale = entries.constant(value, f"Scale {name}", parameters)
        if scale <= 0:
            raise InputError(f"Scale {name} must be above 0, not {scale:g}.")
        if not 1 / SCALE_LIMIT < scale < SCALE_LIMIT:
            raise InputError(f"Scale {name} must be between {1 / SCALE_LIMIT:g} and {SCALE_LIMIT:g}, not {scale:.2g}.")
    return scales
