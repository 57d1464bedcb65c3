"""Files that invite a wrong reading. Each gives the right rows, or a question whose advice works."""

import io
import re
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from pacviz.common.errors import InputError
from pacviz.problems.observations import ChoiceError
from tests.problems.observations.helpers import (
    ROWS,
    T,
    U,
    X,
    advice_of,
    problem_in,
    read,
    rows_of,
    saved,
    table,
    workbook,
)

POINTS = np.array(ROWS)


def comsol(*columns, delimiter=","):
    """Each column's heading has a place for t. The first is U, and the others are not."""
    headings = [heading.format(t) for heading in columns for t in T]
    body = np.column_stack([X, *(U + k for k in range(len(columns)))])
    return "\n".join(delimiter.join(map(str, row)) for row in [["% X", *headings], *body.tolist()])


def with_a_matlab_string(content):
    """MATLAB stores a string or a table as class 17, which has no shape and is not in its format's manual."""

    def element(kind, payload):
        return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    def flags(kind):
        return element(6, struct.pack("<II", kind, 0))

    handle = element(14, flags(13) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"") + element(6, bytes(4)))
    names = b"".join(element(1, name) for name in (b"note", b"MCOS", b"string"))
    return content[:128] + element(14, flags(17) + names + handle) + content[128:]


READ = {
    "two statistics": ("a.csv", comsol("u(t={}) mean", "u(t={}) std")),
    "numpy's heading": ("a.csv", table("# t x u", "{t},{x},{u}")),
    "numpy's heading with no mark": ("a.csv", table("t x u", "{t},{x},{u}")),
    "commas above spaces": ("a.txt", table("# Columns: t (s), x (m), u", "{t} {x} {u}")),
    "tecplot": ("a.dat", table('TITLE = "rod"\nVARIABLES = "t", "x", "u"\nZONE I=6', "{t} {x} {u}")),
    "gnuplot": ("a.dat", table("# 1:t 2:x 3:u", "{t} {x} {u}")),
    "full-width brackets": ("a.csv", table("x（m）,time （s）,u")),
    "kelvin": ("a.csv", table("x (m),elapsed (s),T (K)")),
    "celsius": ("a.csv", table("x,T [°C],time", "{x},{u},{t}")),
    "an error beside a temperature": ("a.csv", table("x,t,sensor_id,temp,temp err", "{x},{t},7,{u},1")),
    "a derivative beside the value": ("a.csv", table("x,t,dc/dx,c", "{x},{t},7,{u}")),
    "a sensor's reading": ("a.csv", table("x,t,Sensor reading")),
    "T beside a day": ("a.csv", table("x,day,T,u", "{x},{t},300,{u}")),
    "capitals throughout": ("a.csv", table("X,T,C")),
    "one parameter value": ("a.txt", comsol("u (1) @ t={}, D=1", delimiter="    ")),
    "the field's own name": ("a.csv", comsol("u (1) @ t={}", "v (1) @ t={}")),
    "a struct": ("a.mat", saved("mat", title="rod", data={"grid": {"x": X, "t": T}, "u": U, "note": "hi"})),
    "a matlab string": ("a.mat", with_a_matlab_string(saved("mat", x=X, t=T, u=U))),
    "a formula that is not used": ("a.xlsx", workbook(a=[["x", "t", "u", "mean"], *([*row, "=1+1"] for row in ROWS)])),
}


@pytest.mark.parametrize(("name", "content"), READ.values(), ids=READ)
def test_the_only_reading_is_taken(name, content):
    assert rows_of(read(content, name)) == ROWS


ASKED = {
    "arrays that fit no grid": ("a.mat", saved("mat", x=X, t=T, c=U, start=U[:, 0], options={"span": [0, 1]})),
    "pandas's heading": ("a.csv", pd.DataFrame(POINTS).to_csv(index=False)),
    "pandas's heading and index": ("a.csv", pd.DataFrame(POINTS).to_csv()),
    "a counter and no heading": ("a.csv", table("", "{k},{x},{t},{u}")),
    "a label and no heading": ("a.csv", table("", "probe,{x},{t},{u}")),
    "two quantities": ("a.csv", table("x,t,c,temperature", "{x},{t},300,{u}")),
    "two quantities, with time first": ("a.csv", table("t,x,a,b", "{t},{x},{u},300")),
    "T beside another time": ("a.csv", table("x,epoch,T,u", "{x},{t},300,{u}")),
    "a heading that counts from 1": ("a.csv", table("1,2,3")),
    "a sentence above the table": ("a.txt", table("# u as a function of t and x", "{x} {t} {u}")),
    "two quantities in brackets": ("a.csv", comsol("u (exact) t={}", "u (fit) t={}")),
    "a wide error": ("a.csv", comsol("u (error) t={}")),
    "a wide spread": ("a.csv", comsol("u(t={}) std")),
    "a wide derivative": ("a.csv", comsol("ux (1/m) @ t={}")),
    "parameters with units": ("a.txt", comsol("u @ t={} s; D=1 m", "u @ t={} s; D=2 m", delimiter="    ")),
    "a struct beside the arrays": ("a.mat", saved("mat", start={"u": 0 * U}, x=X, t=T, sol=U)),
    "T with no unit": ("a.csv", table("x,T,reading")),
    "two parameter values": ("a.csv", comsol("u (1) @ t={}; D=1", "u (1) @ t={}; D=2")),
    "the parameter first": ("a.txt", comsol("u (1) @ D=1, t={}", "u (1) @ D=2, t={}", delimiter="    ")),
    "two species": ("a.csv", comsol("c_A (mol) @ t={}", "c_B (mol) @ t={}")),
    "points and values": ("a.npz", saved("npz", X=POINTS[:, :2], y=POINTS[:, 2:])),
    "points in rows": ("a.mat", saved("mat", data=POINTS.T)),
}


@pytest.mark.parametrize(("name", "content"), ASKED.values(), ids=ASKED)
def test_following_the_advice_gives_the_right_rows(name, content):
    assert rows_of(read(content, name, columns=advice_of(read, content, name))) == ROWS


def test_a_quantity_is_chosen_without_its_unit():
    assert rows_of(read(comsol("u (K) @ t={}; D=1", "u (K) @ t={}; D=2"), columns="u=u@D=1")) == ROWS


def test_a_question_shows_how_each_column_starts():
    with pytest.raises(ChoiceError, match=r"1 unnamed \(0.25, 0.25, …\), 2 unnamed \(0.0, 0.125, …\)"):
        read(table(""))


@pytest.mark.parametrize("columns", ["x=1,t=2,u=3", "x=0,t=1,u=2", "x=#1,t=#2,u=#3"])
def test_a_column_is_chosen_by_its_place_or_by_the_number_that_names_it(columns):
    assert rows_of(read(table("0,1,2"), columns=columns)) == ROWS


def test_numbers_that_may_be_headings_or_places_are_asked_about():
    content = table("0,1,2,3", "{x},{t},{u},7")
    with pytest.raises(ChoiceError, match="a heading or a place"):
        read(content, columns="x=1,t=2,u=3")
    assert rows_of(read(content, columns="x=#1,t=#2,u=#3")) == ROWS


def test_an_unrelated_matrix_counts_as_one_array():
    content = saved("npz", M=np.ones((4, 7)), **dict(zip("abc", POINTS.T, strict=True)))
    assert rows_of(read(content, "a.npz", columns="x=2,t=3,u=4")) == ROWS


def test_matrices_of_one_length_are_split_beside_other_arrays():
    content = saved("npz", X=POINTS[:, :2], Y=POINTS[:, 1:], a=np.ones(4), b=np.ones(5))
    assert rows_of(read(content, "a.npz", columns="x=X:1,t=X:2,u=Y:2")) == ROWS


def test_an_example_gives_no_column_to_a_field_that_was_not_measured():
    with pytest.raises(ChoiceError, match=r"--columns x=1,t=2,u=3\.$"):
        read(table("pos_a,t,u,rho", "{x},{t},{u},7"), problem=problem_in("xt", ["u", "p"]))


def test_a_question_shows_exponents():
    with pytest.raises(ChoiceError, match=r"3 unnamed \(1.50000000e\+00"):
        read(table("", "{x},{t},{u:.18e}"))


def test_a_row_of_whole_numbers_is_not_taken_for_a_heading():
    assert len(read("0,1,2\n3,4,5\n", columns="x=1,t=2,u=3").rows) == 2


@pytest.mark.parametrize("heading", ["du/dx", "dT/dt", "∂u/∂x", "d2u/dx2", "dudx", "T_x", "u'", "abs error", "grad u"])
def test_a_derivative_or_an_error_is_not_the_field(heading):
    with pytest.raises(ChoiceError, match="No column is named as u"):
        read(table(f"x,t,{heading}"))


ERRORS = [
    *("u (error)", "u [std]", "u (std. dev.)", "u (K, uncertainty)", "u / residual", "U (Abs Error)", "temp (SD)"),
    *("u_stdev", "uerr", "stderr", "u (1σ)", "sigma_u", "σ(u)", "u (±)", "u (K) (noise)", "Δu", "du", "u_unc"),
    *("u (variance)", "error (u)", "u (RMSE)", "u, s.e."),
]


@pytest.mark.parametrize("heading", ERRORS)
def test_an_error_in_the_place_of_a_unit_is_not_the_field(heading):
    content = table(f'x,t,"{heading}"')
    with pytest.raises(ChoiceError, match="An error or a derivative"):
        read(content)
    assert rows_of(read(content, columns="u=3")) == ROWS
    assert rows_of(read(table(f'x,t,"{heading}",u (K)', "{x},{t},7,{u}"))) == ROWS


def test_an_error_is_no_coordinate_and_no_field_of_a_system():
    content = table("x (err),x (m),t,u (std),v", "7,{x},{t},7,{u}")
    assert read(content, problem=problem_in("xt", "uv")).columns == {"x": "x (m)", "t": "t", "v": "v"}


@pytest.mark.parametrize("heading", ["u (K ± 0.1)", "u (exact)", "sigma", "pressure", "terrain", "setting", "u (Ci)"])
def test_a_heading_that_only_resembles_an_error_is_read(heading):
    assert rows_of(read(table(f"x,t,{heading}"))) == ROWS


def test_a_field_may_be_called_an_error():
    assert rows_of(read(table("x,t,err (m)"), problem=problem_in("xt", ["err"]))) == ROWS


def test_a_counter_is_a_coordinate_only_once_it_is_named():
    matrix = pd.DataFrame(np.full((4, 3), 0.5)).to_csv()
    with pytest.raises(ChoiceError, match="Column 1 only counts the rows"):
        read(matrix, orientation="xt")
    assert "taken as values of t" in read(f"x{matrix}").warnings[0]


def test_each_species_of_a_system_is_read_by_its_name():
    content, problem = comsol("c_B (mol) @ t={}", "c_A (mol) @ t={}"), problem_in("xt", ["c_A", "c_B"])
    assert rows_of(read(content, problem=problem)) == [[x, t, u + 1, u] for x, t, u in ROWS]


@pytest.mark.parametrize("cell", ["NaN", "#DIV/0!", "about 3"])
def test_a_faulty_first_row_is_not_taken_for_the_heading(cell):
    reading = read(f"Year,Count\n1,{cell}\n2,5\n3,6\n", problem=problem_in("t", "P"), drop_bad_rows=True)
    assert (reading.columns, reading.rows.tolist()) == ({"t": "Year", "P": "Count"}, [[2, 5], [3, 6]])


def calculated(content, result):
    """The workbook with `result` stored for each formula."""
    source, buffer = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>%d</v>" % result, source.read(name)))
    return buffer.getvalue()


FORMULAS = workbook(a=[["x", "t", "u"], *([x, t, "=3+4"] for x, t, _ in ROWS)])


def test_a_formula_that_was_calculated_gives_its_result():
    assert read(calculated(FORMULAS, 7), "a.xlsx").rows[:, 2].tolist() == [7] * 6


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", FORMULAS, "never calculated"),
        ("a.xlsx", calculated(FORMULAS, 0), "never calculated"),
        ("a.xlsx", workbook(a=[["x", "t", "u"], *[[1, "=1", "=2"]] * 3]), "never calculated"),
        ("a.mat", saved("mat", u=U), r"only 'u', and needs"),
        ("a.mat", with_a_matlab_string(saved("mat")), "a table or string.*writetable"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "v7.3"),
        ("a.txt", "# Created by Octave 9\n# name: x\n# type: matrix\n1 2 3\n4 5 6\n", "Octave"),
        ("a.csv", table("x,t,u", "{x},{t},1.7e308"), "too large to be squared"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_gives_the_true_cause(name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def warnings_for(change):
    rows = np.random.default_rng(0).uniform(0.1, 1, (200, 3))
    change(rows)
    return " ".join(read(pd.DataFrame(rows, columns=list("xtu")).to_csv(index=False)).warnings)


@pytest.mark.parametrize("fill", [-9999, 999.9, 9.969209968386869e36])
def test_a_fill_value_is_named(fill):
    assert f"u is {fill:g} in 3 of 200 rows" in warnings_for(lambda rows: rows[:3, 2].fill(fill))


def test_padding_is_named():
    assert "40 rows are zero in every column" in warnings_for(lambda rows: rows[-40:].fill(0))
    assert "with t above" in warnings_for(lambda rows: np.putmask(rows[:, 2], rows[:, 1] > 0.7, 0))


def test_true_zeros_and_a_true_999_are_not_named():
    def on_the_edge(rows):
        rows[:50, 0], rows[:50, 2] = 1, 0

    def kelvin(rows):
        rows[:, 2] = np.linspace(300, 999, 200)

    def front(rows):
        rows[:, 2] = np.maximum(0, 0.3 + 0.3 * rows[:, 1] - rows[:, 0])

    assert warnings_for(on_the_edge) == warnings_for(front) == warnings_for(kelvin) == ""
