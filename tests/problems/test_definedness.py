import re

import pytest

import pacviz
from pacviz.common.errors import InputError
from pacviz.problems.definedness import check_defined
from pacviz.problems.reader import problem_source, read_problem
from pacviz.runs import tasks
from pacviz.runs.startup import open_workspace
from tests.helpers import TINY_SETTINGS, listed, write_rows
from tests.problems.helpers import CASES, DISK, SHIPPED, SQUARE, case, problem_on, problem_with

TRIANGLE = 'x = [0, 2]\ny = [0, 2]\ninside = "x + y < 1"'
BOX = "x = [0, 1]\ny = [0, 1]\nz = [0, 1]\nt = [0, 1]"


def test_the_refusal_names_the_equation_and_a_point_where_it_fails():
    with pytest.raises(InputError, match="Equation p is undefined on part of its region") as raised:
        check_defined(case("sliver-rod"))
    assert 0.9995 < float(re.search(r"t = ([\d.]+\d|1)", str(raised.value))[1]) <= 1


@pytest.mark.parametrize(
    "forcing",
    [
        "sqrt(1 - 1e-12 - t)",
        "log(t - 1e-12)",
        "(1 - 1e-9 - x)^1.5*u",
        "1e-30*sqrt(1e-20*(1 - 1e-9 - t))",
        "sqrt(t*(1 - 1e-9 - t))",  # the operand is also 0 on the other edge
        "sqrt(2 - 1e-9 - x - t)",  # a corner
        "sqrt((x - 0.3)^2 + (t - 0.6)^2 - 1e-14)",  # a pocket inside
        "sqrt((x - 0.3)^2 + 1 - 1e-9 - t)",  # a pocket on an edge
        "where(x > 0.5, sqrt(x - 0.5 - 1e-9), 0)",  # a guard that falls short
        "(x > 0.5)*sqrt(x - 0.5)",
        "u/max(0.99999 - t, 0)",
        "log(max(0.99999 - t, 0))",
        "exp(709.79*t)",
        "tanh(u + sqrt(1 - 1e-9 - t))",
    ],
)
def test_a_thin_undefined_part_is_found(forcing):
    with pytest.raises(InputError, match="Equation p is undefined"):
        check_defined(problem_with(f"u_t = u_xx + {forcing}"))


@pytest.mark.parametrize(
    ("domain", "line"),
    [
        (DISK, 'b = "u_x = sqrt(1 - 1e-11 - x^2 - y^2)"'),
        (DISK, 'b = "u(cos(s), sin(s)) = sqrt(x + 1 - 1e-11)"'),
        (DISK, 'b = "u(sqrt(s - 1e-9)/3, 0) = 0"'),
        (TRIANGLE, 'b = "u_x = sqrt(1 - 1e-9 - x)"'),
        (TRIANGLE, 'b = "u(0, y) = sqrt(1 - 1e-10 - y)"'),
        (SQUARE, 'b = { equation = "u(1, y) = log(y - 1e-10)", where = "y > 0" }'),
        (BOX, 'b = "u_t = sqrt(4 - 1e-9 - x - y - z - t)"'),
        (SQUARE, 'b = "u(1, y) = sqrt(k - 1e-9)"\n[unknowns]\nk = [0, 2]'),
    ],
)
def test_it_is_found_on_any_shape(domain, line):
    with pytest.raises(InputError, match="Equation b is undefined"):
        check_defined(problem_on(domain, line))


@pytest.mark.parametrize(
    "forcing",
    [
        "u_x/x + u/x^2 + u/x^16",
        "log(x) + log(1 - t) + x*log(x) + x^x",
        "sin(x)/x + (x - sin(x))/(1 - cos(x))",
        "1/(x - 0.5) + log(abs(t - 0.5))",
        "exp(-1/x)/sqrt(t)",
        "sqrt(0.3 - 0.1*(3*t))",  # negative at t = 1, by rounding alone
        "sqrt(x^2 - 0.2*x + 0.01)",
        "sqrt(x^2 - 2*x*t + t^2) + sqrt(x^2 + 1 - 2*x*cos(t))",
        "(x - 0.5)^where(t > 0.5, 2, 3)/x",
        "x*t/(1 - cos(x*t))",
        "sqrt(-sin(pi*(1 + x)))",
        "where(x > 0.5, sqrt(x - 0.5), 0) + sqrt(max(t - 0.5, 0))",
        "sqrt(u - 300) + log(u - x) + 1/(u - 0.5) + exp(1e4*u)",
        "u/cosh(2000*x) + (x - 0.5)^3",
    ],
)
def test_what_fails_only_on_an_edge_or_for_some_fields_is_accepted(forcing):
    assert check_defined(problem_with(f"u_t = u_xx + {forcing}")) is None


@pytest.mark.parametrize(
    ("domain", "line"),
    [
        (DISK, 'b = "u_x = sqrt(1 - x^2 - y^2) + log(x^2 + y^2)"'),
        (TRIANGLE, 'b = "u(0, y) = sqrt(1 - y)"'),
        (SQUARE, 'b = { equation = "u(1, y) = log(y)", where = "y > 0" }'),
        ("x = [1e9, 1000000001]\ny = [0, 1]", 'b = "u_x = sqrt(100000000.1 - 0.1*x)"'),
    ],
)
def test_what_is_undefined_only_outside_the_region_is_accepted(domain, line):
    assert check_defined(problem_on(domain, line)) is None


@pytest.mark.parametrize("name", SHIPPED, ids=str)
def test_shipped_problems_are_accepted(name):
    assert check_defined(read_problem(problem_source(name)), labels_from_solution=True) is None


def test_a_solution_must_be_defined_only_if_it_makes_the_labels():
    problem = problem_with(top='solution = "sqrt(1 - 1e-9 - t)"')
    check_defined(problem)
    with pytest.raises(InputError, match="The solution is undefined"):
        check_defined(problem, labels_from_solution=True)


def certify_sliver(**options):
    return pacviz.certify(CASES / "sliver-rod.toml", settings=TINY_SETTINGS, **options)


def test_nothing_is_trained_or_stored_for_such_a_problem():
    before = listed()
    with pytest.raises(InputError, match="Equation p is undefined"):
        certify_sliver(fresh=True, progress=lambda progress: pytest.fail(f"{progress.stage} began"))
    assert listed() == before


@pytest.mark.slow
@pytest.mark.trains
def test_a_stored_run_of_such_a_problem_opens_but_spends_nothing(monkeypatch, tmp_path):
    source = case("sliver-rod").source.replace("0.9995", "0.9999999")
    (tmp_path / "rod.toml").write_text(source, encoding="utf-8")
    write_rows(tmp_path / "rod.csv", 1_200)
    with monkeypatch.context() as unchecked:
        unchecked.setattr(tasks, "check_defined", lambda *_, **__: None)
        stored = pacviz.certify(tmp_path / "rod.toml", observations=tmp_path / "rod.csv", settings=TINY_SETTINGS)
    assert pacviz.certify(run=stored["run"])["bounds"] == stored["bounds"]
    with pytest.raises(InputError, match="Equation p is undefined"):
        pacviz.certify(run=stored["run"], fresh=True)
    assert not any(run.attempts for run in open_workspace().library.everything())
