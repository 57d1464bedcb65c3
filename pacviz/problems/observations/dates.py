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
_DAY_AND_MONTH = r"[0-3]\d\.(?:0[1-9]|1[0-2])"  # which may as well be a decimal
_DURATION = rf"(?:\d+ days? )?{CLOCK}"
_COMMON_YEAR = 2001  # for dates that have none, until the origin gives one


def date_beside(column: Column, others: list[Column]) -> Column | None:
    """The column of dates that goes with one of times of day, as loggers write them."""
    dates = (other for other in others if other.is_like(DATE))
    return next(dates, None) if column.is_like(CLOCK) else None


def _durations(text: pd.Series, reading: str | None) -> pd.Series:
    """Times of day as durations since midnight. `reading` says whether 12:30 lacks its seconds or its hours."""
    whole = text.str.replace(r"^(\d+:\d\d(?:[.,]\d+)?)$", r"\1:00" if reading == "hm" else r"0:\1", regex=True)
    return pd.to_timedelta(whole.str.replace(",", ".").where(whole.str.contains(r":[\d.,]+$")), errors="coerce")


def _timestamps(text: pd.Series, order: str | None, year: int = _COMMON_YEAR) -> pd.Series:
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


def _readings(column: Column) -> list[str]:
    """The answers to `dates=` under which the most cells can be read. A spelling such as 2021-03-01 needs none."""
    first = column.first_values[0]
    if re.fullmatch(r"\d+:\d\d", first):
        return ["hm", "ms"]
    if not _SHORT_DATE.fullmatch(first):
        return []
    orders = ["dmy"] if "." in first[:3] else ["dmy", "mdy", "ymd"]  # nobody writes the month first with points
    counts = {order: _timestamps(pd.Series(pd.unique(column.cells)), order).count() for order in orders}
    best = [order for order in orders if counts[order] == max(counts.values())]
    return [*best, NOT_DATES] if column.is_like(_DAY_AND_MONTH) else best


def _spelt(moment: pd.Timestamp | pd.Timedelta) -> str:
    return str(moment).removesuffix("+00:00").removeprefix("0 days ").removesuffix(" 00:00:00")


def _origin(given: str, is_clock: bool, reading: str | None) -> pd.Timestamp | pd.Timedelta:
    text = pd.Series(["0:00" if given == "0" else given])
    origin = _durations(text, reading or "hm")[0] if is_clock else _timestamps(text, None)[0]
    if pd.isna(origin):
        example = "09:30" if is_clock else "2021-03-01"
        raise InputError(f"The origin must be written like {example}, not {shorten(given)}.")
    return origin


def holds_dates(column: Column, answers: dict[str, str]) -> bool:
    """Whether a column of t is to be read as dates or times. Numbers that may stand for dates are asked about."""
    values = column.first_values
    if answers.get("dates") == NOT_DATES or not values:
        return False
    if 2 * len(list(filter(is_moment, values))) > len(values) or column.is_like(_DAY_AND_MONTH):
        return True
    if column.name.lower().startswith(("date", "datum")):
        cause = f"{shorten(column.name)} holds numbers such as {values[0]}. Write any dates like 2021-03-01."
        advice = f"If they are plain numbers, give {as_option(answers | {'dates': NOT_DATES})}."
        raise ChoiceError(cause, advice, "dates", [NOT_DATES])
    return False


def to_times(columns: dict[str, Column], answers: dict[str, str]) -> tuple[dict[str, Floats], str]:
    """Columns of dates or times as numbers, and words for their unit and origin."""
    cells = np.concatenate([each.cells.ravel().astype(str) for each in columns.values()]).astype(object)
    column = Column(next(iter(columns.values())).name, cells)
    first = column.first_values[0]
    is_clock = column.is_like(_DURATION)
    readings = _readings(column)
    reading = answers["dates"] if answers.get("dates") in readings else next(iter(readings), None)
    origin = _origin(answers["origin"], is_clock, reading) if "origin" in answers else None
    text = pd.Series(cells)
    year = getattr(origin, "year", _COMMON_YEAR)
    moments = _durations(text, reading) if is_clock else _timestamps(text, reading, year)
    if moments.isna().all():
        raise InputError(f"{shorten(first)} cannot be read as a time. Write it like 2021-03-01 or 13:30:00.")

    # A time of day may count from midnight or from the first row, and a date with no year may pass a leap day.
    lacks_year = column.is_like(r"\d\d?[/.]\d\d?\.?(?: .*)?")
    lacks_origin = origin is None and (lacks_year or column.is_like(CLOCK))
    is_doubtful = len(readings) > 1 and answers.get("dates") != reading
    if "unit" not in answers or lacks_origin or is_doubtful:
        # From the first row's time of day, one past midnight is negative, and so falls outside the domain.
        start = moments.dropna().iloc[0] if is_clock else moments.min()
        example = {"unit": "minutes" if column.is_like(CLOCK) else "days", "origin": _spelt(start)} | answers
        cause = f"{shorten(column.name)} seems to hold dates or times, such as {first}. They become t once you give a "
        cause += "unit, and the origin at which t = 0."
        if lacks_year:
            cause += " These dates have no year, so the origin needs its year."
        advice = f"The unit is one of {', '.join(SECONDS_IN)}."
        options = readings if len(readings) > 1 else []
        if reading and options:
            example["dates"] = reading
            advice += f" Give {', or '.join(f'dates={each} for {DATE_READINGS[each]}' for each in readings)}."
        raise ChoiceError(cause, f"{advice} For example: {as_option(example)}.", "dates", options)

    unit = answers["unit"].lower().removesuffix("s") + "s"
    if unit not in SECONDS_IN:
        raise unknown("unit", answers["unit"], SECONDS_IN)
    if origin is None:
        origin = pd.Timedelta(0) if is_clock else moments.min()
    times = ((moments - origin) / pd.Timedelta(seconds=SECONDS_IN[unit])).to_numpy(float, copy=True)
    unread = np.isnan(times)
    times[unread] = [np.nan if is_blank(cell) else np.inf for cell in cells[unread]]
    return split(times, columns), f", in {unit} since {_spelt(origin)}"
