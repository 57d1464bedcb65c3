import contextlib
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings, residual_of
from pacviz.problems.expressions import FUNCTIONS, bind, evaluate, total_derivative
from pacviz.problems.parser import CONSTANTS, parse_expression
from pacviz.problems.reader import BENCHMARKS, problem_source, read_problem
from pacviz.problems.sampling import sample
from pacviz.problems.scales import choose_scaling, natural_frequencies
from tests.conftest import ROOT

SOLVED = [*BENCHMARKS, *sorted((ROOT / "benchmarks" / "problems").glob("*.toml"))]


def problem_with(pde="u_t = u_xx", x="[0, 1]", top="", more=""):
    return read_problem(f'{top}\n[domain]\nx = {x}\nt = [0, 1]\n[equations]\np = """{pde}"""\n{more}')


@pytest.mark.parametrize("name", BENCHMARKS)
def test_exact_solutions_have_zero_residual(name):
    problem = read_problem(problem_source(name))
    for equation in problem.equations:
        assert np.abs(residual_of(equation, problem.solution, sample(problem, 100, 0))).max() < 1e-11


@pytest.mark.parametrize("name", [*SOLVED, *sorted((ROOT / "examples").glob("[bhk]*.toml"))], ids=str)
def test_shipped_problems_raise_no_warning(name):
    assert problem_warnings(read_problem(problem_source(name))) == []


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2", 512),
        ("-2**2", -4),
        ("2^-1", 0.5),
        ("1 - 2 - 3", -4),
        ("8/4/2", 1),
        ("2*π", 2 * math.pi),
        ("1e-3 − .5×2", -0.999),
        ("ln(e)", 1),
    ],
)
def test_expressions_follow_the_usual_precedence(text, value):
    assert bind(parse_expression(text, "it", {}), CONSTANTS).value == pytest.approx(value)


@pytest.mark.parametrize(
    "text", [*(f"{name}(0.3*x + 0.2)" for name in FUNCTIONS), "x^x", "2^x", "(1 + x)/(2 - x)^3", "-x*x"]
)
def test_derivatives_match_finite_differences(text):
    node, x = parse_expression(text, "it", {}, ("x",)), np.array([0.4, 0.9])
    expected = (evaluate(node, {"x": x + 1e-6}) - evaluate(node, {"x": x - 1e-6})) / 2e-6
    assert evaluate(total_derivative(node, 0), {"x": x}) + 0 * x == pytest.approx(expected, abs=1e-7)


def test_free_variables_say_where_an_equation_is_sampled():
    problem = problem_with(more='a = "u_t(x, 0) = 0"\nb = "u_x(1, t) + 2*u(1, t) = 1"\nc = "u(0, t) = u(1, t)"')
    assert [equation.axes for equation in problem.equations] == [(0, 1), (0,), (1,), (1,)]


@pytest.mark.parametrize(
    ("pde", "column", "message"),
    [
        ("u_t = nu*u_xx", 7, "unknown name 'nu'.*parameters"),
        ("u_t = sine(u)", 7, "Did you mean 'sin'"),
        ("u_t = 2u", 8, "products with '\\*'"),
        ("u_t = (u", 9, "closing"),
        ("u_t + u_x", 10, "= 0"),
        ("u_t == u", 6, "exactly one"),
        ("u_t = v_x", 7, "second unknown"),
        ("u_t = u_yy", 7, "third coordinate"),
        ("u_t = y", 7, "third coordinate"),
        ("u_t = u(x, t, 0)", 13, "third coordinate"),
        ("u_t = u_xxxx", 7, "order 3"),
        ("ut = u", 1, "underscore"),
        ("u_t = u(t, 0)", 9, "must be x itself"),
        ("u_t = u^9^9", 9, "exponents must lie"),
        ("u_t = u/(1 - 1)", 9, "zero"),
        ("u_t = sqrt(-1)", 7, "finite real"),
        ("u_t = __import__('os')", 7, "unknown function"),
        ("u_t = u.real", 8, "cannot stand here"),
        ("u_t = " + "(" * 50 + "u" + ")" * 50, 27, "nests"),
    ],
)
def test_a_slip_is_pointed_at(pde, column, message):
    with pytest.raises(InputError, match=message) as raised:
        problem_with(pde)
    found = int(re.match(r"Equation p, column (\d+)", str(raised.value))[1])
    assert found == column
    assert str(raised.value).splitlines()[-1].index("^") == 4 + found - 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"x": "[1, 1]"}, "domain is empty"),
        ({"x": "[0, inf]"}, "finite"),
        ({"x": "[0, 1]\ny = [0, 1]"}, "only coordinates"),
        ({"x": "[0, 2*pi]"}, "quotes"),
        ({"pde": "u_t = " + "u + " * 300 + "u"}, "limit is 1,000"),
        ({"pde": "x = t"}, "does not involve u"),
        ({"more": 'b = "u(2, t) = 0"'}, "outside the domain"),
        ({"more": 'd = "u(0, t) = 0"'}, "kept for the observations"),
        ({"more": 'solution = "x"'}, "top of the file"),
        ({"more": "[scales]\np = 0"}, "above 0"),
        ({"more": "[parameters]\nsin = 1"}, "cannot name a parameter"),
        ({"top": 'titel = "a"'}, "Did you mean 'title'"),
    ],
)
def test_a_faulty_file_names_its_fault(changes, message):
    with pytest.raises(InputError, match=message):
        problem_with(**changes)


PIECES = [
    "u",
    "u_x",
    "u_xxt",
    "x",
    "t",
    "0",
    "2",
    "1e308",
    ".5",
    "pi",
    "sin(",
    "log(",
    "sqrt(",
    "u(",
    "(",
    ")",
    ",",
    *"+-*/^",
    "**",
    "é",
    "²",
    "'",
    " ",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=20))
def test_any_text_is_either_a_problem_or_an_input_error(text):
    with contextlib.suppress(InputError):
        problem = problem_with(f"u_t = {text}")
        assert "=" in typeset.latex(problem.equations[0])
        assert all(0 < scale < math.inf for scale in choose_scaling(problem).losses.values())
        assert isinstance(problem_warnings(problem), list)


def test_the_longest_expression_can_be_differentiated_three_times():
    solution = "*".join(["x"] * 450)
    problem = problem_with("u_t = u_xxx", top=f'solution = "{solution}"')
    assert residual_of(problem.equations[0], problem.solution, np.ones((1, 2))) == pytest.approx(-450 * 449 * 448)


def test_a_wrong_solution_and_a_broken_corner_are_warned_of():
    problem = problem_with(
        top='solution = "x*t"', more='ic = "u(x, 0) = x"\nleft = "u(0, t) = 0"\nright = "u(1, t) = 0"'
    )
    text = " ".join(problem_warnings(problem))
    assert re.findall(r"satisfy equation (\w+)", text) == ["p", "ic", "right"]
    assert re.findall(r"Equations (\w+ and \w+) disagree by 1", text) == ["ic and right"]


def test_scales_follow_the_units():
    def rod(length, kelvin):
        conditions = f'ic = "u(x, 0) = {kelvin}*(20 + sin(pi*x/{length}))"\nb = "u(0, t) = 20*{kelvin}"'
        return problem_with(f"u_t = {length}^2*u_xx", f"[0, {length}]", more=conditions)

    unit, real = rod(1, 1), rod(0.04, 100)
    assert choose_scaling(real).offset == pytest.approx(100 * choose_scaling(unit).offset)
    assert choose_scaling(real).losses == pytest.approx(
        {name: 1e4 * s for name, s in choose_scaling(unit).losses.items()}
    )
    assert natural_frequencies(real) == natural_frequencies(unit)


def test_scales_can_be_set_in_the_file():
    assert choose_scaling(problem_with(more="[scales]\np = 7")).losses["p"] == 7
    assert set(choose_scaling(read_problem(problem_source("wave"))).losses.values()) == {1}


def test_typesetting_keeps_the_meaning():
    problem = problem_with("u_t - (u - 1) = -nu*(u + 1)^2*3", more="[parameters]\nnu = 1")
    assert (
        typeset.latex(problem.equations[0]) == r"u_{t} - \left(u - 1\right) = -\nu \,{\left(u + 1\right)}^{2} \cdot 3"
    )
