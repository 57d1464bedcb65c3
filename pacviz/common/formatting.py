"""Numbers as people read them. A bound is always rounded upward."""

import math
import re
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import lru_cache
from typing import Any, Literal

Style = Literal["page", "plain", "latex"]  # 1.5 × 10⁻⁷, 1.5e-7 and 1.5 \times 10^{-7}
VACUOUS = "vacuous"  # stands for a number that is too large for a float
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_THOUSANDS = {"page": ",", "plain": "", "latex": "{,}"}
_WRITTEN_OUT = range(-2, 5)  # the powers of ten that need no exponent


def _with_exponent(digits: str, power: int, style: Style) -> str:
    if style == "plain":
        return f"{digits}e{power}"
    ten = f"10^{{{power}}}" if style == "latex" else f"10{str(power).translate(_SUPERSCRIPTS)}"
    times = r"\times" if style == "latex" else "×"
    return ten if digits == "1" else f"{digits} {times} {ten}"


@lru_cache(maxsize=4096)
def _rounded(exact: str, digits: int, style: Style, rounding: str) -> str:
    rounded = Context(prec=digits, rounding=rounding).normalize(Decimal(exact))
    if rounded == 0 or rounded.adjusted() in _WRITTEN_OUT:
        return f"{rounded:,f}".replace(",", _THOUSANDS[style])
    mantissa, power = f"{rounded:e}".split("e")
    return _with_exponent(mantissa, int(power), style)


def number(value: float, digits: int = 3, *, style: Style = "page", up: bool = False) -> str:
    """A number to so many significant digits, rounded to the nearest or else `up`."""
    if not math.isfinite(value):
        return rf"\text{{{VACUOUS}}}" if style == "latex" else VACUOUS
    return _rounded(repr(float(value)), digits, style, ROUND_CEILING if up else ROUND_HALF_EVEN)


def bound(value: float, style: Style = "page") -> str:
    """An upper bound, rounded upward so that it is still one."""
    return number(value, style=style, up=True)


def lower_bound(value: float, style: Style = "page") -> str:
    """A finite lower bound, rounded downward so that it is still one."""
    return _rounded(repr(float(value)), 3, style, ROUND_FLOOR)


def ratio(value: float) -> str:
    """A multiple such as 1.3×, rounded upward."""
    return f"{bound(value)}×" if math.isfinite(value) else VACUOUS


def exponents_for_page(text: str) -> str:
    """The text with each number such as 1.20e-05 written as the pages write it, and all its digits kept."""

    def rewrite(match: re.Match[str]) -> str:
        power = int(match[2])
        return (
            f"{Decimal(match[0]):f}" if power in _WRITTEN_OUT else f"{match[1]} × {_with_exponent('1', power, 'page')}"
        )

    return re.sub(r"\b(\d(?:\.\d+)?)e([-+]\d+)", rewrite, text)


def _to_the_errors_place(value: float, error: float) -> str:
    place = math.floor(math.log10(error)) - 1
    if -6 <= place <= 4:
        # Adding zero turns -0.0 into 0.0.
        return " ± ".join(f"{round(each, -place) + 0.0:.{max(-place, 0)}f}" for each in (value, error))
    digits = math.floor(math.log10(max(abs(value), error))) - place
    return f"{value:.{min(digits, 15)}e} ± {error:.1e}"


def plus_minus(value: float, error: float | None, style: Style = "page") -> str:
    """The error to two digits, and the value to the same decimal place. With no error, four digits of the value."""
    text = _to_the_errors_place(value, error) if error else f"{value:.4g}"
    return text if style == "plain" else exponents_for_page(text)


def reads_as(value: float, step: float) -> bool:
    """Whether a typed value means a slider's step, whose label has only two digits."""
    return math.isclose(value, step, rel_tol=0.06)


def percent(share: float, up: bool = False) -> str:
    """A share as a percentage, to about two digits."""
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
    """How the pooled bound shares δ out. It keeps every digit, so that the two shares always add up."""
    physics = 100 * Decimal(repr(physics_share))
    return f"{physics.normalize():f}% of δ to the physics and {(100 - physics).normalize():f}% to the data"


def setting(delta: float, sigma: float | None, m_d: int | None, style: Style = "page", spent: int = 0) -> str:
    """δ, σ and m_d in a line, with the labels `spent` in all if those are more than m_d."""
    text = f"δ = {number(delta, style=style)}"
    if sigma:
        text += f", σ = {number(sigma, 2, style=style)}"
    if m_d:
        text += f", m_d = {m_d:,}"
    if spent > (m_d or 0):
        text += f" with {spent:,} labels spent in all"
    return text


def counted(count: int, one: str, many: str = "") -> str:
    """A count and the words that agree with it. `many` is needed unless it only adds an s."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(items: Iterable[str]) -> str:
    """One or more items as in a sentence: "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def divide(top: float, bottom: float) -> float:
    """The quotient, which is infinite if `bottom` is zero."""
    return top / bottom if bottom else math.inf


def from_json(value: Any) -> float:
    """A number that `json_safe` wrote."""
    return math.inf if value == VACUOUS else float(value)


def json_safe(value: Any) -> Any:
    """The same lists and mappings, with "vacuous" for each number that is not finite, since JSON has none."""
    if isinstance(value, dict):
        return {key: json_safe(item) for key, item in value.items()}
    if isinstance(value, list):
        return [json_safe(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else VACUOUS
    return value
