import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems.observations import ChoiceError, Choices, choices, read_file, text
from pacviz.problems.reader import problem_source, read_problem
from tests.problems.observations.helpers import ROWS, WIDE, T, U, X, problem_in, read, rows_of, saved, table, workbook

SAME = {
    "clean": table(),
    "any order and case": table("U,X,T", "{u},{x},{t}"),
    "tabs": table().replace(",", "\t"),
    "spaces": table("  x (m)   t (s)   u (K)", "  {x}   {t}  {u}"),
    "semicolons and decimal commas": table().replace(",", ";").replace(".", ","),
    "spaces and decimal commas": table().replace(",", " ").replace(".", ","),
    "quoted decimal commas": table('"x","t","u"', '"{x}"|"{t}"|"{u}"').replace(".", ",").replace("|", ","),
    "thousands": table().replace("1234.5", '"1,234.5"'),
    "byte-order mark": table().encode("utf-8-sig"),
    "utf-16": table().encode("utf-16"),
    "windows-1252": table("x,t,u (°C)").encode("cp1252"),
    "windows-1251": table("x,t,температура").encode("cp1251"),
    "a quote left open": table("x,t,u,note", '{x},{t},{u},"see {k}'),
    "quotes that pair across lines": table("x,t,u,note", '{x},{t},{u},"'),
    "a comment among the rows": table().replace("\n0.5,0.0", "\n# 1,2,3\n0.5,0.0"),
    "spaces between thousands": table().replace(",", ";").replace(".", ",").replace("1234", "1 234"),
    "full-width digits": table("x,t,u\nm,s,K").replace("1234", "１２３４"),
    "crlf": table().replace("\n", "\r\n"),
    "title": "Run 7, rod 2, 2024\n\n# a comment, 1, 2, 3\n" + table(),
    "header in a comment": "# " + table(),
    "blank rows": table().replace("\n", "\n,,\n\n"),
    "index column": table(",x,t,u", "{k},{x},{t},{u}"),
    "row names from R": table("x t u", '"{k}" {x} {t} {u}'),
    "text column": table("x,t,sensor,u", "{x},{t},probe {k},{u}"),
    "tabs, and labels that end in a number": "Rod 7 run 2\n" + table("x\tt\tu\tnote", "{x}\t{t}\t{u}\tprobe {k}"),
    "units": table("Position [m],Time (s),Temperature / K"),
    "a row of units": table("x,t,u\nm,s,K"),
    "a row of dashes for units": table("x,t,u\n-,-,-"),
    "a row of units, some of them dashes": table("x,t,u\nm,s,-"),
    "dashes under a heading with one known name": table("x,t,pressure\n[-],[-],[-]"),
    "an empty column": table("x,,t,u", "{x},,{t},{u}"),
    "an empty column with a name": table("x,t,temperature,value", "{x},{t},{u},"),
    "a note beside one row": table().replace("\n", ",,\n").replace("1.5,,", "1.5,,checked"),
    "a last line that sums up": table() + "mean,,206.8\n",
    "capital T as temperature": table("x,t,T"),
    "numbers above the header": "101 11\n" + table("x / m   t / s   u / K", "{x} {t} {u}"),
    "units as suffixes": table("x_m,time_s,temp_K"),
    "u by elimination": table("index,x,t,pressure", "{k},{x},{t},{u}"),
    "trailing delimiter": table().replace("\n", ",\n"),
    "unicode minus and Fortran": table().replace("-2.25", "−2.25").replace("5e-07", "5D-07"),
    "wide": "x,0,0.125,1\n" + WIDE,
    "wide with labels": ",t=0,t = 0.125 s,u(t=1)\n" + WIDE,
    "wide with decimal commas": ("x,0,0.125,1\n" + WIDE).replace(",", ";").replace(".", ","),
    "wide by position": "time,0.25,0.5\n0,1.5,4\n0.125,-2.25,5e-7\n1,3,1234.5\n",
    "comsol": "% Model: a.mph\n% Nodes: 2\n% X   u (1) @ t=0   u (1) @ t=0.125 u (1) @ t=1\n"
    + WIDE.replace(",", "   "),
    "comsol csv": "% Model,a.mph\n% Nodes,2\n% X,u (1) @ t=0,u (1) @ t=0.125,u (1) @ t=1\n" + WIDE,
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert rows_of(read(content)) == ROWS


@pytest.mark.parametrize("kind", ["npz", "mat"])
@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X, "t": T, "u": U},
        {"x": X[:, None], "tt": T, "uu": U.T},
        {"X": X, "t": T, "usol": U + 0j, "nu": 0.1},
        dict(zip("xt", np.meshgrid(X, T), strict=True)) | {"u": U.T},
        dict(zip("xtu", np.array(ROWS).T, strict=True)),
    ],
)
def test_grids_read_in_either_orientation(kind, arrays):
    assert rows_of(read(saved(kind, **arrays), f"a.{kind}")) == ROWS


def test_a_workbook_reads_and_asks_which_sheet():
    sheet = [["A title"], [], [None, "x", "t", "u"], *([None, *row] for row in ROWS)]
    assert rows_of(read(workbook(notes=[["hello"]], data=sheet), "a.xlsx")) == ROWS
    with pytest.raises(ChoiceError, match="Several sheets"):
        read(workbook(one=sheet[:-1], two=sheet), "a.xlsx")
    assert rows_of(read(workbook(one=sheet[:-1], two=sheet), "a.xlsx", columns="sheet=two")) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "message", "answer"),
    [
        ("a.csv", table("", "{t},{x},{u}"), "No column is named as x", {"columns": "x=2,t=1,u=3"}),
        ("a.csv", table("x,t,a,b", "{x},{t},0,{u}"), "More than one column could be u", {"columns": "u=b"}),
        ("a.csv", table("x,t,u,u", "{x},{t},0,{u}"), "More than one column could be u", {"columns": "u=4"}),
        ("a.csv", table("x,t,T,humidity", "{x},{t},{u},1"), "More than one", {"columns": "u=T"}),
        ("a.csv", table("x,t,u_x"), "No column is named as u", {"columns": "u=u_x"}),
        ("a.csv", table() + "#NAME?,0.5,1\n", "line 8", {"drop_bad_rows": True}),
        ("a.csv", table("x t u err", "{x} {t} {u} 1") + "0.5 0.5 1\n", "line 8", {"drop_bad_rows": True}),
        ("a.csv", ",0,0.125,1\n" + WIDE, "times or positions", {"orientation": "xt"}),
        ("a.csv", table() + "0.5,,1\n", r"1 of 7 .* missing .*line 8", {"drop_bad_rows": True}),
        ("a.csv", table("x,t,u\n0.5,oops,1"), r"line 2.*'oops'", {"drop_bad_rows": True}),
        ("a.csv", table() + "0,5,0.5,1\n", "line 8", {"drop_bad_rows": True}),
        ("a.csv", table() + "0.5,0.5,1,,1\n", "line 8", {"drop_bad_rows": True}),
        ("a.csv", "# a\n\n" + table() + "\n# b\nend\n0.5,,1\n", "line 13", {"drop_bad_rows": True}),
        ("a.csv", table() + "0.5,0.5,1+2j\n", "complex", {"drop_bad_rows": True}),
        ("a.csv", table() + "0.5,1.5,0\n", r"t outside the domain \[0, 1\] \(line 8\)", {"drop_bad_rows": True}),
        ("a.npz", saved("npz", x=X, t=T, u=U + 1j), "complex", {"columns": "u=real(u)"}),
    ],
)
def test_what_is_ambiguous_is_asked_and_never_guessed(name, content, message, answer):
    wave = read_problem(problem_source("wave"))
    with pytest.raises(ChoiceError, match=message):
        read(content, name, wave)
    reading = read(content, name, wave, **answer)
    assert rows_of(reading) == ROWS
    assert any(each.startswith("Left out") for each in reading.warnings) == ("drop_bad_rows" in answer)


def test_a_square_grid_needs_its_orientation():
    content = saved("npz", x=X, t=T[:2], u=U[:, :2])
    with pytest.raises(ChoiceError, match="square"):
        read(content, "a.npz")
    assert [read(content, "a.npz", orientation=each).rows[1, 2] for each in ("xt", "tx")] == [-2.25, 4]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "No rows of numbers"),
        ("a.csv", "x,u(t=0),x,u(t=1)\n1,5,2,6\n3,7,4,8\n", "different columns of 'x'"),
        ("a.xlsx", workbook(a=[["x", "t", "u"]]), "No sheet holds rows of numbers"),
        ("a.csv", "x,0 s,30 s,1 min\n" + WIDE, "one unit"),
        ("a.csv", "x,t=0,t=1/2,t=1\n" + WIDE, "plain numbers"),
        ("a.csv", "x,u\n1,2\n3,4\n", "only 'x', 'u', and needs x, t, u"),
        ("a.csv", "x,t,u\n1,1-Mar,5%\n2,2-Mar,6%\n", "no unit or % sign, and dates in full"),
        ("a.csv", "x;t;u\n1;2;1,5\n2;3;5.5\n", "mixes"),
        ("a.csv", "x,t,u\n1,2,True\n3,4,False\n", "reads 'True'"),
        ("a.csv", "x;0,5;1,5\n1;2.5;3\n2;4;5\n", "mixes"),
        ("a.xlsx", workbook(a=[["x", "t", "u"], [1, 1, 1], [2, 2, True], [3, 3, 3]]), r"line 3.*'True'"),
        ("a.csv", "x,t,u\n1,2024-01-02,3\n", "date"),
        ("a.npz", saved("npz", x=X, t=T, u=np.array([{}])), "never unpickled"),
        ("a.npz", b"\x80\x04N.", "not a readable"),
        ("a.mat", b"nonsense", "not a readable"),
        ("a.xlsx", b"nonsense", "not a readable"),
        ("a.mat", saved("mat", x=X, t=T, u=np.ones((4, 4))), "does not fit"),
    ],
)
def test_an_unusable_file_names_its_fault(name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1,2,?\n", "1 of 1 observation has a cell"),
        ("1,2,3\n1,2,?\n", r"1 of 2 observations has .*\(line 3\).*Correct it, or leave it out"),
        ("1,2,3\n1,2,?\n1,2,?\n", r"2 of 3 observations have .*\(lines 3, 4\).*Correct them"),
    ],
)
def test_words_agree_with_their_count(body, message):
    with pytest.raises(InputError, match=message):
        read(f"x,t,u\n{body}")


def test_time_stamps_keep_their_digits():
    assert read("x,t,u\n0,1700000000.001,1\n0,1700000000.002,2\n").rows[:, 1].tolist() == [
        1700000000.001,
        1700000000.002,
    ]


@pytest.mark.parametrize(("delimiter", "decimal"), [(",", "."), (" ", "."), (";", ",")])
def test_numbers_keep_every_bit(delimiter, decimal):
    random = np.random.default_rng(0)
    rows = random.normal(size=(500, 3)) * 10.0 ** random.integers(-300, 149, (500, 3))
    text = "\n".join(delimiter.join(map(repr, row)) for row in rows.tolist()).replace(".", decimal)
    assert read(text, columns="x=1,t=2,u=3").rows.tobytes() == rows.tobytes()


def test_a_zero_keeps_its_sign_among_whole_numbers():
    assert read("x,t,u\n1,2,-0\n3,4,5\n").rows.tobytes() == np.array([[1, 2, -0.0], [3, 4, 5]]).tobytes()


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.214", 1.214, 1214), ("1,214", 1214, 1.214)])
def test_a_mark_that_may_divide_thousands_is_asked_about(cell, point, comma):
    content = f"x;t;u\n1;2;987\n2;3;{cell}\n"
    with pytest.raises(ChoiceError, match="decimals or thousands"):
        read(content)
    assert [read(content, columns=f"decimal={mark}").rows[1, 2] for mark in ("point", "comma")] == [point, comma]
    assert [read(f"{content}3;4;0{mark}5\n").rows[1, 2] for mark in ".,"] == [point, comma]


def test_a_point_between_commas_is_a_decimal_mark():
    assert read("x,t,u\n1,2,987\n2,3,1.214\n").rows[1, 2] == 1.214


@pytest.mark.parametrize(("columns", "message"), [("t,x,u", "as in --columns x=1,t=2,u=3"), ("decimal=dot", "point")])
def test_an_answer_that_means_nothing_shows_what_to_write(columns, message):
    with pytest.raises(InputError, match=message):
        read(table(), columns=columns)


def test_a_cell_of_a_sheet_may_start_with_a_quote():
    content = workbook(a=[["note", "x", "t", "u"], *(['"see', *row] for row in ROWS)])
    assert rows_of(read(content, "a.xlsx")) == ROWS


def test_a_row_of_numbers_above_the_heading_is_not_passed_over_in_silence():
    assert read("1,2,3\n" + table()).warnings == ["Lines that are not rows of the table were passed over: 1."]


def test_a_comma_before_an_exponent_is_a_decimal_mark():
    assert read("x;t;u\n1;2;1,234E-02\n").rows.tolist() == [[1, 2, 0.01234]]


@pytest.mark.parametrize(("delimiter", "faulty"), [(",", "1,2,3,4"), (",", "1,2,x"), (" ", "1 2 3 4"), (" ", "1 2")])
def test_a_row_whose_cells_may_have_slipped_is_not_trusted(delimiter, faulty):
    with pytest.raises(ChoiceError, match=r"1 of 7 .*\(line 9\)"):
        read((table() + "# a\n").replace(",", delimiter) + faulty)


def test_pandas_is_not_imported_until_a_file_is_read():
    code = "import sys, pacviz.problems.observations; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("kind", ["csv", "npz"])
@pytest.mark.parametrize(
    ("coordinates", "fields", "headings", "columns"),
    [
        ("t", "y", ["y", "time"], {"t": "time", "y": "y"}),
        ("xy", "uvp", ["p", "Y (m)", "x", "u", "other"], {"x": "x", "y": "Y (m)", "u": "u", "p": "p"}),
        ("xt", "Tc", ["T", "x", "t"], {"x": "x", "t": "t", "T": "T"}),
        ("xt", ["c_A", "c_B"], ["c_B [mol]", "pos", "t"], {"x": "pos", "t": "t", "c_B": "c_B [mol]"}),
        ("xyzt", "w", ["t", "z", "y", "x", "value"], {"x": "x", "y": "y", "z": "z", "t": "t", "w": "value"}),
    ],
)
def test_columns_follow_the_problems_own_names(kind, coordinates, fields, headings, columns):
    frame = pd.DataFrame(np.random.default_rng(0).random((4, len(headings))), columns=headings)
    content = frame.to_csv(index=False) if kind == "csv" else saved("npz", **frame)
    reading = read(content, f"a.{kind}", problem_in(coordinates, fields))
    assert list(reading.columns.items()) == list(columns.items())
    assert reading.rows.tolist() == frame[list(columns.values())].to_numpy().tolist()
    assert reading.summary()[coordinates[-1]]["max"] == frame[columns[coordinates[-1]]].max()
    assert reading.unused == [name for name in headings if name not in columns.values()]


def test_one_of_several_fields_is_never_found_by_elimination():
    content, problem = "x,y,speed\n1,2,3\n4,10,6\n", problem_in("xy", "uv")
    with pytest.raises(ChoiceError, match=r"named as u or v.*x=1,y=2,u=3\."):
        read(content, problem=problem)
    with pytest.raises(ChoiceError, match=r"y outside the domain .*line 3"):
        read(content, problem=problem, columns="v=speed")
    assert read(content, problem=problem, columns="v=speed", drop_bad_rows=True).rows.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(("times", "orientation"), [(4, None), (2, "txy")])
def test_a_grid_in_three_coordinates_is_read_in_any_order(times, orientation):
    x, y, t = np.arange(2.0), np.arange(3.0), np.arange(float(times))
    u = 100 * x[:, None] + 10 * y + t[:, None, None]
    content, problem = saved("npz", x=x, y=y, t=t, u=u, v=-u), problem_in("xyt", "uv")
    if orientation:
        with pytest.raises(ChoiceError) as asked:
            read(content, "a.npz", problem)
        assert asked.value.names == ["xty", "txy"]
    rows = read(content, "a.npz", problem, orientation=orientation).rows
    assert rows.tolist() == [[a, b, c, 100 * a + 10 * b + c, -(100 * a + 10 * b + c)] for a in x for b in y for c in t]


def test_a_wide_table_serves_any_two_coordinates():
    reading = read("y,v(x=1),v(x=2)\n3,5,6\n4,7,8\n", problem=problem_in("xy", "uv"))
    assert list(reading.columns) == ["x", "y", "v"]
    assert rows_of(reading) == [[1, 3, 5], [1, 4, 7], [2, 3, 6], [2, 4, 8]]
    with pytest.raises(ChoiceError, match="which quantity is u or v"):
        read("y,1,2\n3,5,6\n4,7,8\n", problem=problem_in("xy", "uv"))
    with pytest.raises(InputError, match=r"Unknown orientation 'xt'.*xy, yx"):
        read("y,1,2\n3,5,6\n4,7,8\n", problem=problem_in("xy", "u"), orientation="xt")


def test_repeated_points_are_warned_of():
    points = "".join(f"{x},{x % 2},1\n" for x in range(40))
    assert "more than once" in read("x,t,u\n" + points * 2).warnings[0]
    assert not read("x,t,u\n" + points + points.replace(",1\n", ".5,1\n")).warnings


def test_sensor_series_are_warned_of():
    series = "x,t,u\n" + "".join(f"{x},{t},1\n" for x in (0, 1, 2) for t in range(40))
    assert "only 3 positions" in read(series).warnings[0]


def test_a_file_over_the_limit_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(text, "Sheet", lambda *_: pytest.fail("it was parsed"))
    with pytest.raises(InputError, match="limit is 2,000,000"):
        read("1,2,3\n" * (choices.MAX_ROWS + 2000))


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from([*'xtu,,;\t \n\n\n"#%=', "1", "2.5", "0,5", "t=1", "1e999", "nan", "x,t,u\n", "1,2,3\n"]),
        max_size=25,
    )
)
def test_any_text_is_either_read_or_refused(pieces):
    try:
        rows = read("".join(pieces), drop_bad_rows=True).rows
    except InputError:
        return
    assert rows.shape[1] == 3 and np.isfinite(rows).all()


@pytest.mark.parametrize(("name", "shape"), [("burgers1d.dat", (101, 11)), ("burgers_shock.mat", (256, 100))])
def test_published_files_load_as_they_are(name, shape):
    if "PACVIZ_TEST_DATA" not in os.environ:
        pytest.skip("PACVIZ_TEST_DATA does not name a folder with the published Burgers files")
    x, t, u = read_file(Path(os.environ["PACVIZ_TEST_DATA"]) / name, Choices()).rows.T
    assert (len(set(x)), len(set(t)), len(u)) == (*shape, shape[0] * shape[1])
    assert u[t == 0] == pytest.approx(-np.sin(np.pi * x[t == 0]), abs=1e-3)
