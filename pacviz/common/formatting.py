"""Numbers as people read them. A bound is always rounded upward."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache
from typing import Any

VACUOUS = "vacuous"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_POWERS = {
    "page": lambda digits, power: (f"{digits} × " if digits != "1" else "") + f"10{power.translate(_SUPERSCRIPTS)}",
    "plain": lambda digits, power: f"{digits}e{power}",
    "latex": lambda digits, power: (rf"{digits} \times " if digits != "1" else "") + f"10^{{{power}}}",
}


def number(value: float, digits: int = 3, *, style: str = "page", up: bool = False) -> str:
    if not math.isfinite(value):
        return rf"\text{{{VACUOUS}}}" if style == "latex" else VACUOUS
    return _rounded(repr(float(value)), digits, style, up)


@lru_cache(maxsize=4096)
def _rounded(exact: str, digits: int, style: str, up: bool) -> str:
    rounded = Context(prec=digits, rounding=ROUND_CEILING if up else ROUND_HALF_EVEN).normalize(Decimal(exact))
    if rounded == 0 or -2 <= rounded.adjusted() <= 4:
        return f"{rounded:,f}".replace(",", "{,}" if style == "latex" else "," if style == "page" else "")
    mantissa, power = f"{rounded:e}".split("e")
    return _POWERS[style](mantissa, str(int(power)))


def reads_as(value: float, step: float) -> bool:
    """Whether a typed value means a slider's step, whose label has only two digits."""
    return math.isclose(value, step, rel_tol=0.06)


def bound(value: float, style: str = "page") -> str:
    return number(value, style=style, up=True)


def ratio(value: float) -> str:
    return f"{bound(value)}×" if math.isfinite(value) else VACUOUS


def plus_minus(value: float, error: float | None) -> str:
    """The error to two digits, and the value to the same place."""
    if not error:
        return f"{value:.4g}"
    place = math.floor(math.log10(error)) - 1
    if -6 <= place <= 4:
        return " ± ".join(f"{round(each, -place) + 0.0:.{max(-place, 0)}f}" for each in (value, error))
    digits = math.floor(math.log10(max(abs(value), error))) - place
    return f"{value:.{min(digits, 15)}e} ± {error:.1e}"


def percent(share: float, up: bool = False) -> str:
    if 0 < share < 1e-4:
        return "<0.01%"
    if up:
        return f"{number(100 * share, 2, up=True)}%"
    return f"{100 * share:.0f}%" if share >= 0.0995 else f"{100 * share:.2g}%"


def confidence(delta: float) -> str:
    """1 − δ as an exact percentage, so that 99.9999% is never shown as 100%."""
    if delta < 1e-9:
        return f"1 − {number(delta)}"
    return f"{(100 * (1 - Decimal(repr(delta)))).normalize():f}%"


def split_of_delta(physics_share: float) -> str:
    """With every digit, so that the two always add up."""
    physics = 100 * Decimal(repr(physics_share))
    return f"{physics.normalize():f}% of δ to the physics and {(100 - physics).normalize():f}% to the data"


def setting(delta: float, sigma: float | None, m_d: int | None, style: str = "page", spent: int = 0) -> str:
    labels = f", m_d = {m_d:,}" if m_d else ""
    labels += f" with {spent:,} labels spent in all" if spent > (m_d or 0) else ""
    noise = f", σ = {number(sigma, 2, style=style)}" if sigma else ""
    return f"δ = {number(delta, style=style)}{noise}{labels}"


def counted(count: int, one: str, many: str = "") -> str:
    """A count and the words that agree with it. `many` is needed unless it only adds an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def divide(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf


def from_json(value: Any) -> float:
    return math.inf if value == VACUOUS else float(value)


def json_safe(value: Any) -> Any:
    """JSON has no infinity, so a number too large for a float becomes "vacuous"."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_safe(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else VACUOUS
    return value
