"""Named formulas, and the outward normal derivative."""

import numpy as np
import pytest

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings, residual_of
from pacviz.problems.expressions import evaluate_at
from pacviz.problems.identity import content_key
from pacviz.problems.parser import parse_expression
from pacviz.problems.reader import read_problem
from pacviz.problems.sampling import sample_region
from pacviz.problems.typing_hints import Names
from tests.problems.helpers import DISK, SQUARE, problem_on, problem_with

FUNCTIONS = '[functions]\nboth = "f*g"\nf = "a*sin(x)"\ng = "exp(-t)"\n[parameters]\na = 2'


@pytest.mark.parametrize(
    ("named", "written_out"),
    [
        ("u(x, 0) = both", "u(x, 0) = 2*sin(x)"),
        ("u(x, 0) = both(x, 1)", "u(x, 0) = 2*sin(x)*exp(-1)"),
        ("u(1, t) = f", "u(1, t) = 2*sin(1)"),
        ("u(1, t) = f(0.5, t) + g(2*t)", "u(1, t) = 2*sin(0.5) + exp(-(2*t))"),
        ("u(x, 0) = both(t, x + 1)", "u(x, 0) = 0"),
        ("u_x(1, t) = -g*u", "u_x(1, t) = -exp(-t)*u(1, t)"),
        ("u(x, 0) = (f)_x + f(x)_xx", "u(x, 0) = (2*sin(x))_x + (2*sin(x))_xx"),
    ],
)
def test_a_function_means_its_formula_bare_or_at_a_place(named, written_out):
    one, other = problem_with(more=f'c = "{named}"\n{FUNCTIONS}'), problem_with(more=f'c = "{written_out}"')
    assert one.identity == other.identity and content_key(one) == content_key(other)


def test_a_solution_sees_an_unknowns_true_value_through_a_function_and_the_equation_does_not():
    more = '[functions]\nrate = "k*t"\n[unknowns]\nk = [0, 3]\n[parameters]\nk = 2'
    problem = problem_with("u_t = rate", top='solution = "rate*t/2"', more=more)
    assert "k" in problem.equations[0].residual.names
    assert evaluate_at(problem.solution["u"], "xt", np.array([[0.0, 3.0]])) == 9


def test_a_formula_may_shape_the_domain_and_its_curves():
    domain = f'{SQUARE}\ninside = "y < wall"\n[along]\ns = [-1, 1]\n[functions]\nwall = "sin(x)/2"'
    top = problem_on(domain, 'top = { equation = "u(s, wall(s)) = 0", where = "wall > 0" }').equations[1]
    points = sample_region(top, 50, "test")
    x, y = top.places(top.sites[0], points).T
    assert np.allclose(y, np.sin(x) / 2) and (x > 0).all()


@pytest.mark.parametrize(
    ("pde", "more", "message"),
    [
        ("u_t = f", '[functions]\nf = "g"\ng = "h + 1"\nh = "f"', "itself, and f uses g uses h uses f"),
        ("u_t = 1", '[functions]\nf = "f"', "f uses f"),
        ("u_t = 1", '[functions]\nf = "u"', "Function f, column 1: unknown name 'u'"),
        ("u_t = 1", '[functions]\nx = "t"', "already a coordinate"),
        ("u_t = 1", '[functions]\nsin = "t"', "already a function"),
        ("u_t = 1", "[functions]\nf = [1, 2]", "must be a number or text"),
        ("u_t = f(u)", FUNCTIONS, r"write f\(x\)"),
        ("u_t = both(x)", FUNCTIONS, r"write both\(x, t\)"),
        ("u_t = f_x", FUNCTIONS, r"write \(f\)_x"),
        ("u_t = f(0, t)", '[functions]\nf = "x*(t/x)"', "no finite value there"),
        ("u_t = f(f(f(f(f(f(x))))))", '[functions]\nf = "x*x + x*x"', "too long"),
        ("u_t = f59", '[functions]\nf0 = "x"\n' + "".join(f'f{k + 1} = "f{k}*f{k}"\n' for k in range(59)), "too long"),
        ("u_t = f", '[parameters]\nf = "8 + sin(t)"', r"under \[functions\]"),
        ("u_t = f(t)", "", r"under \[functions\]"),
    ],
)
def test_a_faulty_function_is_refused(pde, more, message):
    with pytest.raises(InputError, match=message):
        problem_with(pde, more=more)


def test_the_advice_on_a_parameter_that_varies_works():
    text = 'fields = ["T"]\n[domain]\nt = [0, 24]\n[parameters]\nT_out = "8 + t"\n[equations]\na = "T_t = T_out - T"'
    with pytest.raises(InputError, match=r"T_out must be one number. A formula .* under \[functions\]"):
        read_problem(text)
    assert read_problem(text.replace("parameters", "functions")).identity == (
        read_problem(text.replace('"8 + t"', "0").replace("= T_out", "= 8 + t")).identity
    )


def test_functions_and_normal_derivatives_are_typeset_by_name():
    problem = problem_with(more=f'c = "u_n(1, t) = g + f(a)"\n{FUNCTIONS}')
    assert typeset.latex(problem.equations[1]) == r"u_{n}(1, t) = g + f\left(a\right)"
    assert typeset.definition(problem.functions["both"]) == r"\mathit{both}\left(x, t\right) = f\,g"


ANNULUS = 'x = [-2, 2]\ny = [-2, 2]\ninside = "1 < x^2 + y^2 < 4"\n[along]\ns = [0, "2*pi"]'
ELLIPSE = 'x = [-100, 100]\ny = [-1, 1]\ninside = "(x/100)^2 + y^2 < 1"\n[along]\ns = [0, "2*pi"]'
L_SHAPE = f'{SQUARE}\ninside = "x < 0 or y < 0"'
BALL = f'{SQUARE}\nz = [-1, 1]\ninside = "x^2 + y^2 + z^2 < 1"\n[along]\na = [0, "pi"]\nb = [0, "2*pi"]'
PIPE = f'{SQUARE}\nz = [0, 5]\nt = [0, 1]\ninside = "x^2 + y^2 < 1"\n[along]\ns = [0, "2*pi"]'
MELTING = 'x = [0, 2]\nt = [0, 1]\ninside = "x < 1 + t"\n[along]\ns = [0, 1]'


@pytest.mark.parametrize(
    ("domain", "condition", "where"),
    [  # Each is true of u = 2x + 3y + 5z + 7t.
        ("x = [0, 1]", "u_n(0) = -2", ""),
        ("x = [0, 1]\nt = [0, 1]", "u_n(1, t) = 2", ""),
        ("x = [0, 1]\nt = [0, 1]", "u_n(0, t) = -2 + u - 7*t", ""),
        (SQUARE, "u_n(x, -1) = -3", ""),
        (SQUARE, "u_n(1, y) + 2*u_n(-1, y) = -2", ""),
        (DISK, "u_n(cos(s), sin(s)) = 2*x + 3*y", ""),
        (DISK, "u_n(sin(s), cos(s)) = 2*x + 3*y", "y > 0"),
        (ANNULUS, "u_n(cos(s), sin(s)) = -2*x - 3*y", ""),
        (ANNULUS, "u_n(2*cos(s), 2*sin(s)) = x + 1.5*y", ""),
        (ELLIPSE, "u_n(100*cos(s), sin(s)) = (2*x/1e4 + 3*y)/sqrt((x/1e4)^2 + y^2)", ""),
        (L_SHAPE, "u_n(0, y) = 2", "y > 0"),
        (L_SHAPE, "u_n(1, y) = 2", ""),
        (BALL, "u_n(sin(a)*cos(b), sin(a)*sin(b), cos(a)) = 2*x + 3*y + 5*z", ""),
        (PIPE, "u_n(cos(s), sin(s), z, t) = 2*x + 3*y", ""),
        (PIPE, "u_n(x, y, 0, t) = -5", ""),
        (MELTING, "u_n(1 + s, s) = 2", ""),
    ],
)
def test_the_normal_points_out_of_the_domain_and_has_length_one(domain, condition, where):
    entry = f'{{ equation = "{condition}", where = "{where}" }}' if where else f'"{condition}"'
    problem = problem_on(domain, f"c = {entry}", pde="u_xx = 0")
    slopes = {"x": 2, "y": 3, "z": 5, "t": 7}
    plane = " + ".join(f"{slopes[name]}*{name}" for name in problem.coordinates)
    formulas = {"u": parse_expression(plane, "it", Names({}, problem.coordinates))}
    equation = problem.equations[1]
    assert abs(residual_of(equation, formulas, sample_region(equation, 100, "test"))).max() < 1e-12


@pytest.mark.parametrize(
    ("domain", "condition", "message"),
    [
        (SQUARE, "u_n(1, 1) = 0", r"u_n\(1, 1\), where there is no normal.* a curve"),
        (SQUARE, "u_n(x, y) = 0", "no normal"),
        ("x = [0, 1]\nt = [0, 1]", "u_n(x, 0) = 0", "no normal"),
        (SQUARE, "u_n = 0", r"needs its place on the edge: give u_n\(x, y\)"),
        (SQUARE, "u_n(0, y) = 0", "not everywhere on the domain's edge"),
        (L_SHAPE, "u_n(0, y) = 0", "keep only the edge with `where`"),
        (DISK, "u_n(cos(s)/2, sin(s)/2) = 0", "not everywhere on the domain's edge"),
        (f'{SQUARE}\ninside = "x*y > 0"', "u_n(0, y) = 0", "each side of it in turn"),
    ],
)
def test_a_place_with_no_outward_normal_is_refused(domain, condition, message):
    with pytest.raises(InputError, match=message):
        problem_on(domain, f'c = "{condition}"', pde="u_xx = 0")


def test_time_has_no_normal():
    with pytest.raises(InputError, match="no coordinate of space"):
        problem_on("t = [0, 1]", 'c = "u_n(0) = 0"', pde="u_t = u")


def test_a_coordinate_or_parameter_keeps_its_meaning():
    at_start = problem_on("n = [0, 1]", 'c = "u_n(0) = 1"', pde="u_nn = u").equations[1]
    assert at_start.partials[at_start.terms[0]].constant == 1
    assert problem_with("u_t = u_n", more="[parameters]\nu_n = 3").identity == problem_with("u_t = 3").identity


def test_a_normal_derivative_counts_as_a_condition():
    more = 'hole = "u_n(cos(s), sin(s)) = 0"\nrim = "u(2*cos(s), 2*sin(s)) = 2.5*cos(s)"'
    assert not problem_warnings(problem_on(ANNULUS, more, "u_xx + u_yy = 0", 'solution = "x + x/(x^2 + y^2)"'))
