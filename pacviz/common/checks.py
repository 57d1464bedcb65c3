"""Validators for pydantic fields, whose messages name the setting and what is allowed."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BeforeValidator

from pacviz.common.errors import InputError, shorten, unknown


def number(name: str, allowed: str, holds: Callable[[float], bool], *, whole: bool = False) -> BeforeValidator:
    """NaN fails every comparison, and so the check."""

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
    return number(name, f"a whole number from {low:,} to {high:,}", lambda value: low <= value <= high, whole=True)


def one_of(kind: str, allowed: Iterable[str]) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value not in list(allowed):
            raise unknown(kind, value, allowed)
        return value

    return BeforeValidator(check)
