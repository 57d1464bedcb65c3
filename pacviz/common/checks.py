"""Checks of arguments and of pydantic fields, whose messages name the setting and what is allowed."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BeforeValidator

from pacviz.common.errors import InputError, shorten, unknown


def plain(value: Any) -> Any:
    """The value with Python's own numbers, lists and dicts in place of NumPy's, torch's and other containers."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else value


def require(name: str, value: object, kinds: Any, allowed: str) -> None:
    """Raise `InputError` unless the argument called `name` is of one of these types, which `allowed` describes."""
    if not isinstance(value, kinds):
        raise InputError(f"{name} must be {allowed}, not {shorten(value)}.")


def number(name: str, allowed: str, holds: Callable[[float], bool], *, whole: bool = False) -> BeforeValidator:
    """A validator for a finite number that passes `holds`, which `allowed` describes for the error."""

    def check(value: Any) -> float:
        try:
            result = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            result = math.nan
        if not (math.isfinite(result) and holds(result)) or (whole and not result.is_integer()):
            raise InputError(f"{name} must be {allowed}, not {shorten(value)}.")
        return int(result) if whole else result

    return BeforeValidator(check)


def whole_number(name: str, low: int, high: int) -> BeforeValidator:
    """A validator for a whole number from `low` to `high`."""
    return number(name, f"a whole number from {low:,} to {high:,}", lambda value: low <= value <= high, whole=True)


def one_of(kind: str, allowed: Iterable[str]) -> BeforeValidator:
    """A validator for one of some names. `kind` says what they are names of."""

    def check(value: Any) -> Any:
        if not isinstance(value, str) or value not in list(allowed):
            raise unknown(kind, value, allowed)
        return value

    return BeforeValidator(check)
