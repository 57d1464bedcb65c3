"""A TOML document's entries as tables, text and numbers, with errors that name the entry."""

import math
import re
import tomllib
from collections.abc import Mapping
from typing import Any

from pacviz.common.errors import InputError, shorten
from pacviz.problems.domain import Interval
from pacviz.problems.expressions import Node, bind
from pacviz.problems.parser import CONSTANTS, parse_expression

TOML_STRING = "|".join([r'"""(?:\\[\s\S]|[^\\])*?"{3,5}', r"'''[\s\S]*?'{3,5}", r'"(?:\\.|[^"\\\n])*"', r"'[^'\n]*'"])
# Strings and comments are matched first, so that nothing in them is changed.
_NOT_TOML = re.compile(
    rf"{TOML_STRING}|#[^\n]*"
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
    """The entries of a TOML text, which may have Greek keys, no-break spaces and a Markdown fence around it.

    Args:
        what: Names the text in errors, as in "The problem file".
    """
    try:
        return tomllib.loads(_NOT_TOML.sub(_as_toml, source))
    except RecursionError:
        raise InputError(f"{what} nests too deeply.") from None
    except ValueError as error:
        hint = 'Put text and expressions in straight quotes, as in x = [0, "2*pi"], and write decimals with a point.'
        if "```" in source:
            hint = f"Remove any words outside its Markdown fence (```). {hint}"
        raise InputError(f"{what} is not valid TOML: {error}. {hint}") from None


def table(document: dict[str, Any], key: str, required: bool = False) -> dict[str, Any]:
    found = document.get(key, {})
    if not isinstance(found, dict):
        raise InputError(f"{key} must be a table: a line [{key}] with its entries below.")
    if required and not found:
        raise InputError(f"The problem file needs a [{key}] table with at least one entry.")
    for name, value in found.items():
        if name in ("solution", "title") or (name == "fields" and isinstance(value, list)):
            raise InputError(f"{name} stands under [{key}]. Move it to the top of the file, above the first table.")
    return found


def text(value: Any, place: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{place} must be a number or text in quotes, not {shorten(value)}.")
    return str(value)


def formula(value: Any, place: str, parameters: Mapping[str, float], variables: tuple[str, ...] = ()) -> Node:
    """With the parameters' values in it."""
    return bind(parse_expression(text(value, place), place, parameters, variables), {**CONSTANTS, **parameters})


def constant(value: Any, place: str, parameters: Mapping[str, float]) -> float:
    result = value if isinstance(value, float) else formula(value, place, parameters).value
    if not math.isfinite(result):
        raise InputError(f"{place} must be a finite number, not {shorten(value)}.")
    return float(result)


def interval(ends: Any, key: str, name: str, parameters: Mapping[str, float]) -> Interval:
    """The entry `name` of the table `key`."""
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"[{key}] needs {name} = [start, end], such as {name} = [0, 1].")
    place, empty = f"{key.capitalize()} {name}", "range" if key == "unknowns" else "domain"
    low, high = (constant(end, place, parameters) for end in ends)
    if not low < high:
        raise InputError(f"The {empty} is empty: {name} runs from {low:g} to {high:g}. Put the smaller end first.")
    if not 1e-30 < high - low < 1e30:
        raise InputError(f"{place} must be between 1e-30 and 1e30 long. Change its unit.")
    return low, high
