"""Fields that were measured at different places, COMSOL's exports, and columns that are not used."""

import io

import numpy as np
import pandas as pd
import pytest

from pacviz.problems.observations import ChoiceError, Choices, read_data
from tests.problems.observations.helpers import (
    CASES,
    ROWS,
    WIDE,
    advice_of,
    case,
    problem_in,
    read,
    rows_of,
    saved,
    table,
    workbook,
)

CHAIN = problem_in("t", ["parent", "m1"])
MEASURED = [[1, 90, np.nan], [2, 80, 20], [3, np.nan, 30], [4, 60, np.nan]]


def is_measured(reading):
    rows = reading.rows[np.argsort(reading.rows[:, 0])]
    return list(reading.columns) == ["t", "parent", "m1"] and rows.tobytes() == np.array(MEASURED).tobytes()


def stacked(heading, parent="parent", m1="m1"):
    return f"{heading}\n{parent},1,90\n{parent},2,80\n{m1},2,20\n{m1},3,30\n{parent},4,60\n"


def side_by_side(heading):
    return f"{heading}\n1,90,2,20\n2,80,3,30\n4,60,,\n"


LAYOUTS = {
    "blanks": "t,parent,m1\n1,90,\n2,80,20\n3,,30\n4,60,\n",
    "blanks, with a row for each value": "t,parent,m1\n1,90,\n2,80,\n2,,20\n3,,30\n4,60\n",
    "words for blanks": "t parent m1\n1 90 NA\n2 80 20\n3 - 30\n4 60 nan\n",
    "name, time and value": stacked("name,time,value"),
    "any heading above the names": stacked("compound,Time (d),conc"),
    "numbered times": side_by_side("Time (d),parent,Time 2 (d),m1"),
    "the same heading twice": side_by_side("t,parent,t,m1"),
    "days": side_by_side("day,parent,day,m1"),
    "times that bear the fields' names": "t_m1,t_parent,parent,m1\n2,1,90,20\n3,2,80,30\n,4,60,\n",
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_rows_in_a_file_a_sheet_and_a_frame(content):
    frame = pd.read_csv(io.StringIO(content), sep=None, engine="python")
    sheet = [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]
    readings = [
        read(content, problem=CHAIN),
        read(workbook(a=sheet), "a.xlsx", CHAIN),
        read_data(frame, Choices(), CHAIN),
    ]
    assert all(is_measured(reading) and not reading.warnings for reading in readings)


def test_arrays_of_different_lengths_can_have_their_own_times():
    content = saved("npz", t_parent=[1, 2, 4], parent=[90, 80, 60], t_m1=[2, 3], m1=[20, 30])
    assert is_measured(read(content, "a.npz", CHAIN))


@pytest.mark.parametrize(
    "content",
    [
        "t1,t2,parent,m1\n1,2,90,20\n2,3,80,30\n4,,60,\n",
        *(side_by_side(f"time (d),parent,{heading},m1") for heading in ("time (h)", "Zeit", "t_obs", "day", "")),
    ],
)
def test_times_that_may_not_be_a_fields_own_are_asked_about(content):
    columns = advice_of(read, content, problem=CHAIN, match="More than one column could be t")
    assert is_measured(read(content, problem=CHAIN, columns=columns))
    shared = read(content, problem=CHAIN, columns="t=1")
    assert shared.rows[:, 0].tolist() == [1, 2, 4] and len(shared.unused) == 1


def test_a_column_between_fields_that_does_not_rise_is_no_time():
    assert read("t,parent,pH,m1\n1,90,7.1,20\n2,80,6.9,30\n", problem=CHAIN).unused == ["pH"]


def test_the_advice_for_fields_under_one_heading_keeps_their_own_times():
    content = side_by_side("time,conc,time,conc")
    assert is_measured(read(content, problem=CHAIN, columns=advice_of(read, content, problem=CHAIN)))


def test_a_table_of_names_with_two_columns_of_numbers_asks_which_holds_the_values():
    content = stacked("name,time,conc").replace("\n", ",7\n").replace("conc,7", "conc,weight")
    reading = read(content, problem=CHAIN, columns=advice_of(read, content, problem=CHAIN, match="has the values"))
    assert is_measured(reading) and reading.unused == ["weight"]


def test_one_field_can_be_given_a_column_of_times():
    assert is_measured(read(side_by_side("t,parent,when,m1"), problem=CHAIN, columns="t@m1=when"))


@pytest.mark.parametrize("columns", ["t=2,parent=3", "parent=value,m1=value", "t=2,parent=3,rows=all"])
def test_choosing_the_column_of_values_does_not_make_every_row_one_field(columns):
    assert is_measured(read(stacked("name,time,value"), problem=CHAIN, columns=columns))


def test_names_that_are_not_the_fields_are_asked_about():
    content = stacked("species,t,value", "A", "B")
    columns = advice_of(read, content, problem=CHAIN, match="Which field is 'A' and 'B'")
    assert is_measured(read(content, problem=CHAIN, columns=columns))
    assert is_measured(read(content, problem=CHAIN, columns="parent=A,m1=B"))
    assert read(stacked("species,t,value", m1="m2"), problem=CHAIN).unused == ["m2"]


def test_repeated_measurements_stay_apart():
    rows = read("t,parent,m1\n1,90,\n1,91,\n1,,20\n", problem=CHAIN).rows
    assert rows.tobytes() == np.array([[1, 90, 20], [1, 91, np.nan]]).tobytes()


def test_a_field_with_no_values_was_not_measured():
    reading = read("t,parent,m1\n1,90,\n2,80,\n", problem=CHAIN)
    assert (list(reading.columns), reading.rows.tolist()) == (["t", "parent"], [[1, 90], [2, 80]])


def test_a_summary_counts_each_fields_values_and_shows_no_row():
    summary = read(LAYOUTS["blanks"], problem=CHAIN).summary()
    assert summary["m1"] == {"count": 2, "min": 20, "max": 30, "mean": 25}
    assert list(summary) == ["rows", "t", "parent", "m1", "layout", "columns", "unused", "warnings"]


def test_the_saved_cases():
    saved_rows = pd.read_csv(CASES / "own-times.csv").to_numpy()
    rows = case("own-times.csv", "chain").rows
    assert sorted(rows[~np.isnan(rows[:, 2])][:, [0, 2]].tolist()) == saved_rows[:, 2:].tolist()
    for name in ("chain-long.csv", "chain-alternate.csv"):
        assert (~np.isnan(case(name, "chain").rows[:, 1:])).sum(axis=0).tolist() == [20, 20]
    assert case("census.csv", "census").columns == {"t": "Year", "P": "Population"}
    assert advice_of(case, "t-conc.csv", "chain", match=r"Which field is 'conc'\? The") == "t=1,parent=2"


@pytest.mark.parametrize(
    ("content", "unused"),
    [
        (table("x,t,u,note,", "{x},{t},{u},a{k},{k}"), ["note", "column 5"]),
        ("x,0,0.125,1,mean\n" + WIDE.replace("\n", ",9\n"), ["mean"]),
        ("x,u t=0,u t=0.125,u t=1,v t=0\n" + WIDE.replace("\n", ",9\n"), ["v"]),
    ],
)
def test_every_column_that_is_not_used_is_named(content, unused):
    reading = read(content)
    assert (rows_of(reading), reading.unused) == (ROWS, unused)
    assert all(repr(name) in reading.warnings[0] for name in unused)


def comsol(headings, delimiter):
    """An export in two space coordinates. The column in place k holds 10 k + x + y."""
    body = [[x, y, *(10 * k + x + y for k in range(len(headings)))] for x, y in ((1, 2), (3, 2), (1, 5))]
    lines = [["% Dimension:", 2], ["% Nodes:", 3], ["% x", "y", *headings], *body]
    return "\n".join(delimiter.join(map(str, line)) for line in lines)


@pytest.mark.parametrize("delimiter", [",", "    "])
def test_comsols_steady_export(delimiter):
    content = comsol(["u @ Re=100", "v (m/s) @ Re=100"], delimiter)
    assert rows_of(read(content, problem=problem_in("xy", "uv"))) == [[1, 2, 3, 13], [1, 5, 6, 16], [3, 2, 5, 15]]
    sweep = comsol(["u (m/s) @ Re=100", "u (m/s) @ Re=200"], delimiter)
    with pytest.raises(ChoiceError, match="More than one column could be u"):
        read(sweep, problem=problem_in("xy", "u"))
    assert rows_of(read(sweep, problem=problem_in("xy", "u"), columns="u=u@Re=200"))[0] == [1, 2, 13]


@pytest.mark.parametrize("delimiter", [",", "    "])
def test_comsols_export_with_a_column_for_each_time(delimiter):
    content = comsol(["u (1) @ t=0", "v (1) @ t=0", "u (1) @ t=0.5", "v (1) @ t=0.5"], delimiter)
    places = [(x, y, t) for x, y in ((1, 2), (1, 5), (3, 2)) for t in (0, 0.5)]
    expected = [[x, y, t, 40 * t + x + y, 40 * t + x + y + 10] for x, y, t in places]
    assert rows_of(read(content, problem=problem_in("xyt", "uv"))) == expected
    assert rows_of(read(content, problem=problem_in("xyt", "u"))) == [row[:4] for row in expected]


def test_a_plane_is_not_flattened_onto_a_line_unasked():
    content = comsol(["u @ t=0", "u @ t=1"], ",")
    columns = advice_of(read, content, match="'y' is not used")
    assert rows_of(read(content, columns=columns)) == [[1, 0, 3], [1, 1, 13], [3, 0, 5], [3, 1, 15]]
    assert rows_of(read(content, columns="x=y,rows=x=1")) == [[2, 0, 3], [2, 1, 13], [5, 0, 6], [5, 1, 16]]


def test_a_derivative_is_not_a_fields_own_coordinate():
    reading = read("x,t,u,v,u_x\n1,2,3,4,5\n2,3,4,5,6\n", problem=problem_in("xt", "uv"))
    assert (reading.rows.tolist(), reading.unused) == ([[1, 2, 3, 4], [2, 3, 4, 5]], ["u_x"])


@pytest.mark.parametrize("problem", [CHAIN, problem_in("t", ["m1"])])
def test_a_second_time_is_asked_about_even_if_one_field_is_read(problem):
    with pytest.raises(ChoiceError, match="More than one column could be t"):
        read(side_by_side("t,other,t2,m1"), problem=problem)
