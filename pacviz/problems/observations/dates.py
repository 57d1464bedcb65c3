"""Dates, times of day and durations as t, which is the time since an origin, in a unit that the user gives."""

import re

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten, unknown
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import CLOCK, DATE, is_blank, is_moment
from pacviz.problems.observations.choices import DATE_READINGS, NOT_DATES, SECONDS_IN, ChoiceError, as_option
from pacviz.problems.observations.conversion import split
from pacviz.problems.observations.table import Column

_SHORT_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)(?:[-/.](\d\d(?:\d\d)?)?)?((?:[ T].*)?)")  # its order is not evident
_COMMON_YEAR = 2001  # for dates that have none, until the origin gives one


def _all_match(pattern: str, column: Column) -> bool:
    return bool(column.first_values) and all(re.fullmatch(pattern, cell) for cell in column.first_values)


def _is_clock(column: Column) -> bool:
    return column.is_text and _all_match(rf"(?:\d+ days? )?{CLOCK}", column)


def date_beside(column: Column, others: list[Column]) -> Column | None:
    """The column of dates that goes with one of times of day, as loggers write them."""
    dates = (other for other in others if other.is_text and _all_match(DATE, other))
    return next(dates, None) if _is_clock(column) else None


def _looks_like_day_and_month(column: Column) -> bool:
    """Whether its numbers are all like 01.03. Under the heading "date", 1.3 is enough."""
    if column.name.lower().startswith(("date", "datum")):
        return _all_match(r"\d\d?\.\d\d?", column)
    return column.is_text and _all_match(r"[0-3]\d\.(?:0[1-9]|1[0-2])", column)


def _text(column: Column) -> pd.Series:
    spell = "{:.2f}".format if column.cells.dtype.kind == "f" else str  # pandas has read 01.10 as 1.1
    return pd.Series([spell(cell) for cell in column.cells], dtype=object)


def _durations(text: pd.Series, reading: str | None) -> pd.Series:
    """Times of day as durations since midnight. `reading` says whether 12:30 lacks its seconds or its hours."""
    whole = text.str.replace(r"^(\d+:\d\d(?:[.,]\d+)?)$", r"\1:00" if reading == "hm" else r"0:\1", regex=True)
    return pd.to_timedelta(whole.str.replace(",", ".").where(whole.str.contains(r":[\d.,]+$")), errors="coerce")


def _timestamps(text: pd.Series, order: str | None, year: int) -> pd.Series:
    """Dates in UTC. Those with no zone are taken to be in it, and those with no year to be in `year`."""

    def year_first(cell: str) -> str | None:
        match = _SHORT_DATE.fullmatch(cell)
        if not order:
            return cell if is_moment(cell) and not (match or re.fullmatch(CLOCK, cell)) else None
        if not match:
            return None
        parts = dict(zip(order, match.groups(), strict=False))
        written = parts["y"] or str(year)
        if len(written) <= 2:
            written = str(int(written) + (1900 if int(written) > 68 else 2000))  # as POSIX has it
        return f"{written}-{parts['m']:0>2}-{parts['d'] or 0:0>2}{match[4]}"

    return pd.to_datetime(text.map(year_first), format="mixed", utc=True, errors="coerce")


def _moments(column: Column, reading: str | None, year: int = _COMMON_YEAR) -> pd.Series:
    if column.cells.dtype.kind == "m":
        return pd.Series(column.cells)
    if column.cells.dtype.kind == "M":
        return pd.to_datetime(pd.Series(column.cells), utc=True)
    return _durations(_text(column), reading) if _is_clock(column) else _timestamps(_text(column), reading, year)


def _readings(column: Column) -> list[str]:
    """The answers to `dates=` under which the most cells can be read. A spelling such as 2021-03-01 needs none."""
    first = column.first_values[0]
    if _is_clock(column):
        return ["hm", "ms"] if re.fullmatch(r"\d+:\d\d", first) else []
    if not _SHORT_DATE.fullmatch(first):
        return []
    orders = ["dmy"] if "." in first[:3] else ["dmy", "mdy", "ymd"]  # nobody writes the month first with points
    distinct = pd.Series(_text(column).unique())
    counts = {order: _timestamps(distinct, order, _COMMON_YEAR).count() for order in orders}
    best = [order for order in orders if counts[order] == max(counts.values())]
    return [*best, NOT_DATES] if _looks_like_day_and_month(column) else best


def _spelt(moment: pd.Timestamp | pd.Timedelta) -> str:
    return str(moment).removesuffix("+00:00").removeprefix("0 days ").removesuffix(" 00:00:00")


def _origin(given: str, column: Column, reading: str | None) -> pd.Timestamp | pd.Timedelta:
    text = pd.Series(["0:00" if given == "0" else given], dtype=object)
    is_duration = _is_clock(column) or column.cells.dtype.kind == "m"
    origin = (_durations(text, reading or "hm") if is_duration else _timestamps(text, None, _COMMON_YEAR))[0]
    if pd.isna(origin):
        raise InputError(
            f"The origin must be written like {'09:30' if is_duration else '2021-03-01'}, not {shorten(given)}."
        )
    return origin


def _lacks_year(column: Column) -> bool:
    match = _SHORT_DATE.fullmatch(column.first_values[0])
    return bool(match and not match[3])


def _question(column: Column, readings: list[str], answers: dict[str, str]) -> ChoiceError:
    example = answers | {"unit": answers.get("unit", "minutes" if _is_clock(column) else "days")}
    advice = f"The unit is one of {', '.join(SECONDS_IN)}."
    if len(readings) > 1:
        advice += f" Give {', or '.join(f'dates={each} for {DATE_READINGS[each]}' for each in readings)}."
    reading = answers["dates"] if answers.get("dates") in readings else next(iter(readings), None)
    if reading:
        example["dates"] = reading
    moments = _moments(column, reading).dropna()
    # From the first row's time of day, one past midnight is negative, and so falls outside the domain.
    start = moments.iloc[0] if _is_clock(column) else moments.min()
    example.setdefault("origin", "0" if column.cells.dtype.kind == "m" else _spelt(start))
    cause = (
        f"{shorten(column.name)} seems to hold dates or times, such as {column.first_values[0]}. They become t once "
        "you give a unit, and the origin at which t = 0."
    )
    if _lacks_year(column):
        cause += " These dates have no year, so the origin needs its year."
    return ChoiceError(cause, f"{advice} For example: {as_option(example)}.", "dates", readings)


def to_times(columns: dict[str, Column], answers: dict[str, str]) -> tuple[dict[str, Floats], str]:
    """The columns of t as numbers, and words for their unit and origin. Both are empty unless they hold dates."""
    if not columns:
        return {}, ""
    cells = [each.cells.ravel() for each in columns.values()]
    if len({each.dtype.kind for each in cells}) > 1:
        cells = [each.astype(str).astype(object) for each in cells]
    column = Column(next(iter(columns.values())).name, np.concatenate(cells))
    values = column.first_values
    is_dated = (column.is_temporal and values) or 2 * sum(map(is_moment, values)) > len(values)
    if answers.get("dates") == NOT_DATES or not (is_dated or _looks_like_day_and_month(column)):
        if "unit" in answers or "origin" in answers:
            raise InputError("A unit and an origin are for dates, and t holds plain numbers. Units are not converted.")
        return {}, ""

    readings = _readings(column)
    reading = answers.get("dates", readings[0] if len(readings) == 1 else None) if readings else None
    if _moments(column, reading if reading in readings else next(iter(readings), None)).isna().all():
        raise InputError(f"{shorten(values[0])} cannot be read as a time. Write it like 2021-03-01 or 13:30:00.")
    # A time of day may count from midnight or from the first row, and a date with no year may pass a leap day.
    lacks_origin = (_is_clock(column) or _lacks_year(column)) and "origin" not in answers
    if "unit" not in answers or (readings and reading not in readings) or lacks_origin:
        raise _question(column, readings, answers)
    unit = answers["unit"].lower().removesuffix("s") + "s"
    if unit not in SECONDS_IN:
        raise unknown("unit", answers["unit"], SECONDS_IN)

    origin = _origin(answers["origin"], column, reading) if "origin" in answers else None
    moments = _moments(column, reading, getattr(origin, "year", _COMMON_YEAR))
    if origin is None:
        origin = pd.Timedelta(0) if column.cells.dtype.kind == "m" else moments.min()
    times = ((moments - origin) / pd.Timedelta(seconds=SECONDS_IN[unit])).to_numpy(float, copy=True)
    unread = np.flatnonzero(np.isnan(times))
    times[unread] = [np.nan if is_blank(str(cell)) else np.inf for cell in column.cells[unread]]
    return split(times, columns), f", in {unit} since {_spelt(origin)}"
