"""Reading a problem file: its TOML text goes in, and a checked `Problem` comes out."""

import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from pacviz import data
from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.files import read_text
from pacviz.problems import entries
from pacviz.problems import operators as ops
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import Equation
from pacviz.problems.equation_reader import finish_equations, parse_equations
from pacviz.problems.expressions import Function, Node, bind
from pacviz.problems.observations import SUFFIXES
from pacviz.problems.parser import CONSTANTS, parse_condition, parse_expression
from pacviz.problems.problem import DATA, DEFAULT_FIELDS, Hints, Problem
from pacviz.problems.tables import Source, interpolated, table_entry, with_tables
from pacviz.problems.tokens import NAME, Tokens
from pacviz.problems.typing_hints import USE_FUNCTIONS, Names
from pacviz.settings import PRESET_NAMES

BENCHMARKS = ("wave", "reaction", "convection")  # the paper's
INVERSE_BENCHMARKS = ("growth", "drift")  # with unknown coefficients
BUILT_IN = (*INVERSE_BENCHMARKS, *BENCHMARKS)
UNTITLED = "Untitled problem"
MAX_FILE_LENGTH = 20_000
MAX_TITLE_LENGTH = 120
MAX_FIELDS = 6
MAX_ALONG = 8
MAX_FUNCTIONS = 60
MAX_UNKNOWNS = 8
LINEAR = "linear"  # after an unknown's two ends, it keeps a range that spans decades from being logarithmic
SCALE_LIMIT = 1e140  # so that a loss can still be squared
_DATA_FILES = tuple(f".{suffix}" for suffix in SUFFIXES)
_KEYS = (
    "title", "fields", "solution", "noise", "scales", "domain", "along", "parameters", "unknowns", "equations",
    "functions", "training",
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
    functions: dict[str, Function]
    equations: list[Equation]


def problem_source(name_or_path: str | Path) -> str:
    """The TOML text of a built-in problem, or of a file with the tables that it names."""
    if name_or_path in BUILT_IN:
        return (data.FOLDER / "benchmarks" / f"{name_or_path}.toml").read_text(encoding="utf-8")
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml" and not os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises on a long name
        raise unknown("problem", str(name_or_path), [*BUILT_IN, "or a .toml file"])
    return with_tables(read_text(path, limit=4 * MAX_FILE_LENGTH), path.parent)


def read_problem(source: str, parameters: Mapping[str, float] | None = None) -> Problem:
    """The problem that a TOML text states, with `parameters` over its own. An `InputError` names any fault."""
    return _read(source, tuple(sorted((parameters or {}).items())))


@lru_cache(maxsize=32)
def _read(source: str, overrides: tuple[tuple[str, float], ...]) -> Problem:
    document, domain, fields, parameters, known, functions, typed_equations = read_as_typed(source, dict(overrides))
    equations = finish_equations(typed_equations, fields)
    names = [equation.name for equation in equations]
    hints = _hints(entries.table(document, "training"), names, domain.coordinates)
    dimensionless = document.get("scales") == 1
    title = entries.text(document.get("title", ""), "title")
    in_solution = Names(parameters, domain.coordinates, functions=functions)
    return Problem(
        title=" ".join(title.split())[:MAX_TITLE_LENGTH] or UNTITLED,
        source=source,
        domain=domain,
        fields=fields,
        parameters=parameters,
        functions=functions,
        equations=equations,
        solution=_solution(document.get("solution", {}), fields, in_solution),
        noise=_noise(document, known),
        dimensionless=dimensionless,
        scales={} if dimensionless else _scales(entries.table(document, "scales"), known, names),
        hints=hints,
        emphasis={
            name: entries.formula(weight, f"Weight {name}", Names(known, domain.variables, functions=functions))
            for name, weight in hints.weights.items()
            if isinstance(weight, str)
        },
    )


def read_as_typed(source: str, overrides: Mapping[str, float]) -> TypedProblem:
    """The first half of `read_problem`, which declares the names and parses the equations."""
    stated = Source.of(source)
    if len(stated.text) > MAX_FILE_LENGTH:
        raise InputError(f"The problem file has {len(stated.text):,} characters; the limit is {MAX_FILE_LENGTH:,}.")
    document = entries.parse_toml(stated.text, "The problem file")
    if "tables" in document:
        raise InputError(f"[tables] cannot be used. {USE_FUNCTIONS}")
    entries.check_keys(document, _KEYS, "entry in the problem file:")
    given = entries.table(document, "parameters")
    along = entries.table(document, "along")
    sought = entries.table(document, "unknowns")
    defined = entries.table(document, "functions")
    coordinates = entries.coordinates(document)
    fields = _fields(document)
    _check_names(coordinates, fields, along, sought, [name for name in given if name not in sought], defined)
    parameters = _parameters(given, overrides, sought, (*coordinates, *defined))
    known = _without(parameters, sought)
    domain = _domain(document, coordinates, known)
    functions = _functions(defined, stated, domain, known)
    if "inside" in document["domain"]:
        inside = entries.text(document["domain"]["inside"], "inside")
        condition = parse_condition(inside, "inside", Names(known, coordinates, functions=functions))
        domain = replace(domain, inside=condition)
    names = Names(known, domain.variables, coordinates, fields, functions)
    equations = parse_equations(entries.table(document, "equations", required=True), domain, names)
    return TypedProblem(document, domain, fields, parameters, known, functions, equations)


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
    functions: Iterable[str],
) -> None:
    """Refuses a name that would mean two things."""
    meanings = dict.fromkeys(coordinates, "a coordinate")
    derivative = re.compile(rf"({'|'.join(map(re.escape, fields))})_[{''.join(coordinates)}]+")
    for kind, names, reserved in [
        ("a field", fields, _WORDS),
        ("a variable under [along]", along, {*_WORDS, *CONSTANTS}),
        ("an unknown", sought, {*_WORDS, *CONSTANTS}),
        ("a parameter", parameters, _RESERVED),
        ("an entry of [functions]", functions, {*_WORDS, *CONSTANTS}),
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


def _parameters(
    table: dict[str, Any], overrides: Mapping[str, float], sought: Container[str], varying: Iterable[str]
) -> dict[str, float]:
    """Each parameter's value. One may use those above it, but none of the names that are `varying`."""
    entries.check_keys(overrides, table, "parameter")
    values: dict[str, float] = {}
    for name, value in {**table, **overrides}.items():
        subject = f"Parameter {name}"
        is_table = isinstance(value, list | dict) or str(value).lower().endswith(_DATA_FILES)
        if is_table or _mentioned(value, subject, varying):
            raise InputError(f"{subject} must be one number. {USE_FUNCTIONS}")
        values[name] = entries.constant(value, subject, _without(values, sought))
    return values


def _mentioned(formula: Any, subject: str, names: Iterable[str]) -> list[str]:
    """Those of the names that occur in a formula."""
    words = {token.text for token in Tokens(entries.text(formula, subject), subject).tokens}
    return [name for name in names if name in words]


def _functions(
    table: dict[str, Any], source: Source, domain: Domain, known: Mapping[str, float]
) -> dict[str, Function]:
    """The entries of [functions], which may use one another in any order."""
    if len(table) > MAX_FUNCTIONS:
        raise InputError(f"[functions] has {len(table)} entries, and the limit is {MAX_FUNCTIONS}.")
    formulas = {name: value for name, value in table.items() if not isinstance(value, dict)}
    uses = {name: _mentioned(value, f"Function {name}", formulas) for name, value in formulas.items()}
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        raise InputError(f"A function cannot depend on itself, and {' uses '.join(error.args[1][::-1])}.") from None
    tables = {name: table_entry(name, value) for name, value in table.items() if name not in formulas}
    found = {name: interpolated(name, entry, source, domain) for name, entry in tables.items()}
    for name in order:
        text = str(formulas[name])
        names = Names(known, (*domain.coordinates, *domain.unknowns), functions=found)
        typed = parse_expression(text, f"Function {name}", names)
        found[name] = Function(name, bind(typed, {}), domain.coordinates, text, typed)
    return {name: found[name] for name in table}


def _domain(document: dict[str, Any], coordinates: tuple[str, ...], parameters: Mapping[str, float]) -> Domain:
    table = document["domain"]
    sought = document.get("unknowns", {})
    linear = {name: ends[:2] for name, ends in sought.items() if isinstance(ends, list) and ends[2:] == [LINEAR]}
    return Domain(
        coordinates=coordinates,
        box=tuple(entries.interval(table[name], "domain", name, parameters) for name in coordinates),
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


def _solution(entry: Any, fields: tuple[str, ...], names: Names) -> dict[str, Node] | None:
    if not isinstance(entry, dict):
        if len(fields) > 1:
            pairs = ", ".join(f'{name} = "…"' for name in fields)
            raise InputError(f"With several fields, give each its own solution: solution = {{ {pairs} }}.")
        return {fields[0]: entries.formula(entry, "solution", names)}
    entries.check_keys(entry, fields, "field in the solution:")
    given = [name for name in fields if name in entry]
    return {name: entries.formula(entry[name], f"solution {name}", names) for name in given} or None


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
