"""Tables under [functions]: how they are read, interpolated and carried."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline, RectBivariateSpline, RegularGridInterpolator

from pacviz.common.errors import InputError
from pacviz.problems import tables
from pacviz.problems.checks import problem_warnings
from pacviz.problems.definedness import check_defined
from pacviz.problems.expressions import evaluate, evaluate_at
from pacviz.problems.identity import content_key
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.symbolic import total_derivative

X, T = np.array([0, 0.1, 0.35, 0.5, 0.8, 1]), np.array([0, 0.4, 1, 1.5, 2])
K = 2 + np.sin(np.add.outer(3 * X, X[:5] + T))
POINTS = np.random.default_rng(0).random((200, 2)) * [1, 2]
LINE = "x,k\n" + "".join(f"{x},{k}\n" for x, k in zip(X, K[:, 0], strict=True))
LONG = pd.DataFrame({"t": np.tile(T, 6), "k": K.ravel(), "x": np.repeat(X, 5)}).sample(frac=1, random_state=0)
WIDE = pd.DataFrame(K, pd.Index(X, name="x"), [f"t={t}" for t in T]).to_csv()


def text_with(entry="", pde="u_t = k*u_xx", more=""):
    domain = "[domain]\nx = [0, 1]\nt = [0, 2]"
    return f'{domain}\n[functions]\nk = {{ table = "k.csv"{entry} }}\n[equations]\np = "{pde}"\n{more}\n'


@pytest.fixture
def read(tmp_path):
    def with_file(content, *arguments, **options):
        (tmp_path / "k.csv").write_text(content)
        (tmp_path / "problem.toml").write_text(text_with(*arguments, **options))
        return read_problem(problem_source(tmp_path / "problem.toml"))

    return with_file


def values(problem, letters=""):
    node = problem.functions["k"].node
    for letter in letters:
        node = total_derivative(node, letter)
    return evaluate_at(node, "xt", POINTS)


@pytest.mark.parametrize("order", range(5))
def test_a_table_in_one_coordinate_is_scipys_cubic_spline(read, order):
    assert values(read(LINE), "x" * order) == pytest.approx(CubicSpline(X, K[:, 0])(POINTS[:, 0], order), abs=1e-10)


@pytest.mark.parametrize("letters", ["", "x", "t", "xt", "xxt"])
def test_a_grid_is_the_bicubic_spline(read, letters):
    expected = RectBivariateSpline(X, T, K).ev(*POINTS.T, dx=letters.count("x"), dy=letters.count("t"))
    assert values(read(LONG.to_csv(index=False)), letters) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("content", "entry"),
    [
        (LONG.to_csv(index=False, sep=";", decimal=","), ""),
        (WIDE, ""),
        (LONG.to_csv(index=False, header=False, sep=" "), ', columns = "t=1,k=2,x=3"'),
        (pd.DataFrame(K.T, T, X).to_csv(), ', orientation = "tx"'),
    ],
)
def test_order_one_is_bilinear_in_any_layout(read, content, entry):
    assert values(read(content, f", order = 1{entry}")) == pytest.approx(RegularGridInterpolator((X, T), K)(POINTS))


def test_three_coordinates_and_short_axes_reproduce_a_polynomial(tmp_path):
    x, y, t = np.meshgrid(X, [0, 1], [0, 0.5, 2], indexing="ij")
    text = text_with().replace("[functions]", "y = [0, 1]\n[functions]")
    given = {"k": {"x": x, "y": y, "t": t, "k": x**3 * y + t**2}}
    node = read_problem(tables.with_tables(text, tmp_path, given)).functions["k"].node
    assert evaluate(node, {"x": 0.3, "y": 0.6, "t": 1.1}) == pytest.approx(0.3**3 * 0.6 + 1.1**2)


@pytest.mark.parametrize(
    ("heading", "entry"),
    [("Time (h),k (W/m)", ""), ("t,temperature", ""), ("hours,k", ""), ("", ', columns = "t=1,k=2"')],
)
def test_the_headings_or_the_entry_say_which_coordinate(read, heading, entry):
    assert values(read(f"{heading}\n0,1\n2,5\n", entry)) == pytest.approx(1 + 2 * POINTS[:, 1])


@pytest.mark.parametrize(
    ("content", "entry", "message"),
    [
        ("x,k\n0,1\n0.9,2\n", "", r"x from 0 to 0.9, which does not cover the domain's \[0, 1\]"),
        ("x,k\n0,1\n0.5,2\n0.5,3\n1,1\n", "", r"x = 0.5 more than once \(lines 3, 4\)"),
        ("x,k\n0,1\n0.5,\n1,1\n", "", r"blank .* \(line 3\)"),
        ("x,k\n0,1\n0.2,1\n0.5,low\n1,1\n", "", "'low'"),
        ("x,t,k\n0,0,1\n0,2,1\n1,2,1\n", "", "gaps, such as at x = 1, t = 0"),
        ("x,t,k\n0,0,1\n1,0,1\n", "", "two different values of t"),
        ("a,b,c\n0,0,1\n1,0,1\n", "", 'as in columns="x=1,t=2,k=3"'),
        ("0,1\n1,2\n2,4\n", "", 'No column is named as x or t. .* columns="t=1,k=2"'),
        (LINE, ", order = 2", "order is 2"),
        (LINE, ", oder = 1", "'order'"),
        ("x,k\n" + "".join(f"{x},1\n" for x in np.linspace(0, 1, 35_001)), "", "70,000 numbers in all, not 70,002"),
        ("0" * 10_000_001, "", "larger than the limit of 10 MB"),
    ],
    ids=range(12),
)
def test_a_faulty_table_is_refused(read, content, entry, message):
    with pytest.raises(InputError, match=message):
        read(content, entry)


def test_a_table_has_no_value_beyond_its_ends_and_shapes_no_region(read):
    with pytest.raises(InputError, match="none beyond its ends"):
        read(LINE, pde="u_t = k(1.1)")
    with pytest.raises(InputError, match="a table beyond its ends"):
        check_defined(read(LINE, pde="u_t = k(x + 0.001)"))
    check_defined(read(LINE, pde="u_t = k(t/2)"))
    with pytest.raises(InputError, match="cannot shape a region"):
        read(LINE, more='c = { equation = "u(x, 0) = 0", where = "k > 2" }')


def test_reading_a_text_opens_no_file(tmp_path, monkeypatch):
    (tmp_path / "k.csv").write_text(LINE)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="has not been read"):
        read_problem(text_with())


def test_a_source_holds_its_tables_and_their_values_are_its_identity(read, tmp_path):
    problem = read(LINE, pde="u_t = a*k*u_xx", more="[parameters]\na = 1")
    heading, *rows = LINE.splitlines()
    reordered = read("\n".join([heading, *reversed(rows)]))
    others = [read(LINE.replace("0.35,", "0.36,")), read(LINE.replace(",2.0\n", ",2.01\n")), read(LINE, ", order = 1")]
    (tmp_path / "k.csv").unlink()
    assert reordered.identity == problem.identity
    assert all(each.identity != problem.identity and content_key(each) != content_key(problem) for each in others)
    assert (values(read_problem(could_be_unknown(problem)["a"].source)) == values(problem)).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"values": [', '"values": [1, '), ("0.35", "0.95"), ("2.0,", "NaN,"), ("}}", "}"), ('"x": [', '"q": [')],
)
def test_a_damaged_source_is_refused(read, old, new):
    with pytest.raises(InputError):
        read_problem(read(LINE).source.replace(old, new))


def test_kinks_are_treated_as_those_of_abs(read):
    assert not read(LINE, ", order = 1").with_jumps
    assert read(LINE, ", order = 1", "u_t = (k*u_x)_x").with_jumps == ["p"]
    assert not read(LINE, ", order = 1", "u_t = (k*u_x)_t").with_jumps
    assert not read(LINE, "", "u_t = (k*u)_xx").with_jumps
    assert read(LINE, "", "u_t = (k*u)_xxx").with_jumps == ["p"]
    with pytest.raises(InputError, match="differentiates a jump along x"):
        read(LINE, ", order = 1", "u_t = (k*u)_xx")


def test_a_cubic_that_swings_below_zero_and_an_unused_column_are_warned_of(read):
    step = "x,k,k error\n" + "".join(f"{x},{1 if x < 0.5 else 100},0.1\n" for x in np.linspace(0, 1, 9))
    assert "With order = 1" in " ".join(problem_warnings(read(step)))
    linear = " ".join(problem_warnings(read(step, ", order = 1")))
    assert "Not used: 'k error'" in linear and "order = 1" not in linear


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_table_is_evaluated_on_tensors_of_any_device(read):
    import torch

    problem = read(WIDE)
    node = problem.functions["k"].node
    x, t = torch.tensor(POINTS).unbind(1)
    assert evaluate(node, {"x": x, "t": t}).numpy() == pytest.approx(values(problem), rel=1e-14)
    assert evaluate(node, {"x": x.to("meta"), "t": 0.5}).device.type == "meta"
