"""Reading TOML, and its entries as tables, text and numbers. `subject` names an entry in errors."""

import math
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.problems.domain import TIME, Interval
from pacviz.problems.expressions import Node, bind
from pacviz.problems.parser import CONSTANTS, parse_expression
from pacviz.problems.typeset import greek
from pacviz.problems.typing_hints import Names

MAX_COORDINATES = 4
TOML_STRING_OR_COMMENT = "|".join(
    [
        r'"""(?:\\[\s\S]|[^\\])*?"{3,5}',
        r"'''[\s\S]*?'{3,5}",
        r'"(?:\\.|[^"\\\n])*"',
        r"'[^'\n]*'",
        r"#[^\n]*",
    ]
)
# Strings and comments are matched first, so that nothing in them is changed.
_NOT_TOML = re.compile(
    rf"{TOML_STRING_OR_COMMENT}"
    r"|(?P<fence>^[^\S\n]*(?:```|~~~).*)"
    r"|(?P<space>[^\S\t\r\n ]|[\u200b\u2060\ufeff])"
    r"|(?P<key>\b\w+)(?=[^\S\n]*=)",
    re.MULTILINE,
)


def _as_toml(match: re.Match[str]) -> str:
    """Mends what copying from a page or a chat brings along, and quotes a key such as α. No line changes its number."""
    if match["fence"]:
        return ""
    if match["space"]:
        return " "
    if match["key"] and not match["key"].isascii():
        return f'"{match["key"]}"'
    return match[0]


def parse_toml(source: str, what: str) -> dict[str, Any]:
    """The entries of a TOML text, which may have been pasted. `what` names it in errors, as in "The lesson"."""
    try:
        return tomllib.loads(_NOT_TOML.sub(_as_toml, source))
    except RecursionError:
        raise InputError(f"{what} nests too deeply.") from None
    except ValueError as error:
        hint = 'Put text and expressions in straight quotes, as in x = [0, "2*pi"], and write decimals with a point.'
        if "```" in source:
            hint = f"Remove any words outside its Markdown fence (```). {hint}"
        raise InputError(f"{what} is not valid TOML: {error}. {hint}") from None


def check_keys(keys: Iterable[str], allowed: Collection[str], kind: str) -> None:
    """Refuses the first key that is not allowed, as an unknown `kind`."""
    for key in keys:
        if key not in allowed:
            raise unknown(kind, key, allowed or ["(none)"])


def table(document: dict[str, Any], key: str, required: bool = False) -> dict[str, Any]:
    """The table [key], which is empty if there is none."""
    found = document.get(key, {})
    if not isinstance(found, dict):
        raise InputError(f"{key} must be a table: a line [{key}] with its entries below.")
    if required and not found:
        raise InputError(f"The problem file needs a [{key}] table with at least one entry.")
    for name, value in found.items():
        if name in ("solution", "title") or (name == "fields" and isinstance(value, list)):
            raise InputError(f"{name} stands under [{key}]. Move it to the top of the file, above the first table.")
    return found


def coordinates(document: dict[str, Any]) -> tuple[str, ...]:
    """The names under [domain], in the order of the file, but with t last."""
    domain = table(document, "domain", required=True)
    names = sorted((name for name in domain if name != "inside"), key=lambda name: name == TIME)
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


def text(value: Any, subject: str) -> str:
    """An entry that is a string or a number, as text."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{subject} must be a number or text in quotes, not {shorten(value)}.")
    return str(value)


def formula(value: Any, subject: str, names: Names) -> Node:
    """An entry as an expression in these names, with the parameters' values in it."""
    typed = parse_expression(text(value, subject), subject, names)
    return bind(typed, {**CONSTANTS, **names.constants})


def constant(value: Any, subject: str, parameters: Mapping[str, float]) -> float:
    """An entry that is a number, or an expression in the parameters, as a finite number."""
    result = value if isinstance(value, float) else formula(value, subject, Names(parameters)).value
    if not math.isfinite(result):
        raise InputError(f"{subject} must be a finite number, not {shorten(value)}.")
    return float(result)


def interval(ends: Any, key: str, name: str, parameters: Mapping[str, float]) -> Interval:
    """The entry `name` of the table [key], as a range that is not empty."""
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"[{key}] needs {name} = [start, end], such as {name} = [0, 1].")
    subject = f"{key.capitalize()} {name}"
    low, high = (constant(end, subject, parameters) for end in ends)
    if not low < high:
        noun = "range" if key == "unknowns" else "domain"
        raise InputError(f"The {noun} is empty: {name} runs from {low:g} to {high:g}. Put the smaller end first.")
    if not 1e-30 < high - low < 1e30:
        raise InputError(f"{subject} must be between 1e-30 and 1e30 long. Change its unit.")
    return low, high
