"""Dates, times of day and durations as t."""

import datetime

import pandas as pd
import pytest

from pacviz.common.errors import InputError
from pacviz.problems.observations import ChoiceError, Choices, read_data
from tests.problems.observations.helpers import advice_of, case, problem_in, read, workbook

DECAY = problem_in("t", "u")


def dated(cells, heading="date"):
    return f"{heading};u\n" + "".join(f"{cell};{place}.5\n" for place, cell in enumerate(cells))


def times(content, columns, name="a.csv"):
    return read(content, name, DECAY, columns=columns).rows[:, 0].tolist()


@pytest.mark.parametrize("name", ["dates.csv", "dates.xlsx", "day-month.csv"])
def test_dates_are_asked_about_and_the_advice_works(name):
    columns = advice_of(case, name, "sir", "t=1,I=2", match="dates")
    assert case(name, "sir", columns).rows[:, 0].tolist() == list(range(0, 60, 2))


@pytest.mark.parametrize(
    ("cells", "columns", "expected"),
    [
        (["2024-03-01", "2024-02-28"], "unit=days", [2, 0]),
        (["2021/3/1", "2021/3/15"], "unit=week,origin=2021-02-22", [1, 3]),
        (["28.02.2021", "01.03.2021 12:00"], "unit=days", [0, 1.5]),
        (["02/28/2021", "03/01/2021"], "unit=days", [0, 1]),
        (["01/02/2021", "02/02/2021"], "unit=days,dates=dmy", [0, 1]),
        (["02/01/21", "02/02/21"], "unit=days,dates=mdy", [0, 1]),
        (["21-02-01", "21-02-03"], "unit=days,dates=ymd", [0, 2]),
        (["28 Feb 2021", "01-Mar-2021", "March 2, 2021"], "unit=days", [0, 1, 2]),
        (["2021-03-28T01:00+01:00", "2021-03-28T03:00+02:00"], "unit=hours", [0, 1]),
        (["3/13/2021 11:00 AM", "3/13/2021 1:30 PM"], "unit=hours", [0, 2.5]),
        (["28.02", "01.03"], "unit=days,dates=dmy,origin=2024-02-28", [0, 2]),
        (["01.03", "03.03"], "dates=no", [1.03, 3.03]),
        (["09:30:00", "09:31:30.6"], "unit=minutes,origin=09:30", [0, 1.51]),
        (["01:30", "02:00"], "unit=hours,dates=hm,origin=0", [1.5, 2]),
        (["01:30", "02:00"], "unit=minutes,dates=ms,origin=0", [1.5, 2]),
    ],
)
def test_each_spelling_gives_the_time_since_the_origin(cells, columns, expected):
    assert times(dated(cells), columns) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["01/02/2021", "02/02/2021"], ["dmy", "mdy"]),
        (["01:30", "02:00"], ["hm", "ms"]),
        (["01.03", "02.03"], ["dmy", "no"]),
    ],
)
def test_two_readings_are_never_settled_by_the_unit_alone(cells, options):
    with pytest.raises(ChoiceError) as asked:
        times(dated(cells, "t"), "unit=days")
    assert asked.value.names == options


def test_following_the_advice_does_not_put_midnight_before_the_evening():
    content = dated(["23:59:00", "00:01:00"], "time")
    with pytest.raises(ChoiceError, match="outside the domain"):
        times(content, advice_of(times, content, None))


def test_decimals_are_not_taken_for_dates():
    assert times(dated(["1.03", "3.03"], "t"), None) == [1.03, 3.03]


def test_a_date_and_a_time_of_day_in_two_columns_or_with_a_space_between():
    assert times("Date,Time,u\n2021-03-01,23:00,5\n2021-03-02,01:00,6\n", "unit=hours") == [0, 2]
    assert times("time u\n2021-03-01 23:00:00 5\n2021-03-02 01:00:00 6\n", "unit=hours") == [0, 2]


def test_a_sheets_times_and_durations():
    clock = workbook(a=[["t", "u"], [datetime.time(9, 0), 1], [datetime.time(10, 30), 2]])
    assert times(clock, "unit=hours,origin=9:00", "a.xlsx") == [0, 1.5]
    spans = workbook(a=[["t", "u"], [datetime.timedelta(hours=12), 1], [datetime.timedelta(hours=36), 2]])
    assert times(spans, "unit=days,origin=0", "a.xlsx") == [0.5, 1.5]


def test_dates_in_a_wide_table_and_in_each_fields_own_column():
    assert read("x,2021-03-01,2021-03-03\n1,5,6\n2,7,8\n", columns="unit=days").rows[:, 1].tolist() == [0, 2, 0, 2]
    assert read("date,1,2\n2021-03-01,5,6\n2021-03-03,7,8\n", columns="unit=days").rows[:, 1].tolist() == [0, 0, 2, 2]
    own = "date,u,date,v\n2021-03-02,5,2021-03-01,6\n2021-03-04,7,2021-03-03,8\n"
    assert read(own, problem=problem_in("t", "uv"), columns="unit=days").rows[:, 0].tolist() == [1, 3, 0, 2]


DAYS = pd.date_range("2021-03-01", periods=3)


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"date": DAYS, "u": 1.0}),
        pd.DataFrame({"t": DAYS.tz_localize("Europe/Paris"), "u": 1.0}),
        pd.DataFrame({"t": DAYS.date, "u": 1.0}),
        pd.DataFrame({"t": DAYS - DAYS[0], "u": 1.0}),
        pd.Series(1.0, DAYS, name="u"),
        {"t": DAYS.to_numpy().astype("datetime64[D]"), "u": [1, 2, 3]},
    ],
)
def test_pythons_datetimes(data):
    with pytest.raises(InputError, match='columns="unit=days'):
        read_data(data, Choices(), DECAY)
    assert read_data(data, Choices(columns={"unit": "days"}), DECAY).rows[:, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("cells", "columns", "message"),
    [
        (["11:30 AM", "1:00 PM"], "unit=hours", "Write it like"),
        (["1", "2"], "unit=days", "plain numbers"),
        (["2021-03-01", "2021-03-02"], "unit=months", "Unknown unit"),
        (["2021-03-01", "2021-03-02"], "unit=days,origin=01/03/2021", "origin must be written like"),
        (["2021-03-01", "2021-03-02", "2021-13-03"], "unit=days", r"line 4.*'2021-13-03'"),
        (["2021-03-01", "2021-03-02", "03/03/2021"], "unit=days", r"line 4.*one spelling"),
        (["2021-03-01", "2021-03-02", "3"], "unit=days", "line 4"),
    ],
)
def test_what_cannot_be_converted_names_the_cause(cells, columns, message):
    with pytest.raises(InputError, match=message):
        times(dated(cells), columns)
