import re

import numpy as np
import pytest

from pacviz.problems.checks import problem_warnings, residual_of
from pacviz.problems.reader import BENCHMARKS, problem_source, read_problem
from pacviz.problems.sampling import sample, sample_region
from tests.problems.helpers import DISK, ROOT, SHIPPED, case, example, problem_on, problem_with


@pytest.mark.parametrize("name", BENCHMARKS)
def test_exact_solutions_have_zero_residual(name):
    problem = read_problem(problem_source(name))
    for equation in problem.equations:
        assert np.abs(residual_of(equation, problem.solution, sample(problem, 100, 0))).max() < 1e-11


@pytest.mark.parametrize("name", SHIPPED, ids=str)
def test_shipped_problems_raise_no_warning(name):
    assert problem_warnings(read_problem(problem_source(name))) == []


def test_a_benchmark_with_other_parameters_is_checked():
    assert "does not satisfy equation b2" in problem_warnings(read_problem(problem_source("wave"), {"beta": 4.5}))[0]


def test_a_wrong_solution_and_a_broken_corner_are_warned_of():
    problem = problem_with(
        top='solution = "x*t"', more='ic = "u(x, 0) = x"\nleft = "u(0, t) = 0"\nright = "u(1, t) = 0"'
    )
    text = " ".join(problem_warnings(problem))
    assert re.findall(r"satisfy equation (\w+)", text) == ["p", "ic", "right"]
    assert re.findall(r"Equations (\w+ and \w+) disagree by 1", text) == ["ic and right"]


@pytest.mark.parametrize(
    "name",
    ["oscillator", "beam", "poisson-disk", "helmholtz", "heat-plate", "kovasznay", "schrodinger", "black-scholes"],
)
def test_the_gallerys_solutions_satisfy_their_equations(name):
    problem = example(name)
    for equation in problem.equations:
        assert np.abs(residual_of(equation, problem.solution, sample_region(equation, 100, 0))).max() < 1e-7


def test_a_solution_is_checked_on_a_curve_and_only_for_the_fields_that_it_gives():
    top = 'fields = ["u", "v"]\nsolution = { u = "(x^2 + y^2)/4" }'
    problem = problem_on(DISK, 'q = "v_xx + v_yy = u"\nrim = "u(cos(s), sin(s)) = 0"', top=top)
    assert re.findall(r"satisfy equation (\w+): its residual reaches 0.25", " ".join(problem_warnings(problem))) == [
        "rim"
    ]


@pytest.mark.parametrize(
    ("solution", "expected"),
    [
        ("sin(pi*x)/(pi*x)*exp(-0.1*pi^2*t)", None),
        ("sin(pi*x)/(pi*x)*exp(-0.1*pi^2*t) + x", "reaches 1\\."),  # wrong in the limit
        ("sin(pi*x)/(pi*x)*exp(-0.1*pi^2*t) + sin(x)/x^2", "reaches"),  # a pole
        ("sqrt(x - 0.5)", "is not a finite number"),
    ],
)
def test_a_solution_is_taken_in_the_limit_where_it_is_zero_over_zero(solution, expected):
    source = re.sub("solution = .*", f'solution = "{solution}"', case("sphere").source)
    text = " ".join(problem_warnings(read_problem(source)))
    assert re.search(f"equation left: its residual {expected}", text) if expected else not text


def test_a_curve_that_misses_the_domain_is_named():
    def warnings(radius):
        source = problem_source(ROOT / "examples" / "poisson-disk.toml")
        assert "cos(s), sin(s)" in source
        holed = source.replace("x^2 + y^2 < 1", "0.25 < x^2 + y^2 < 1")
        return " ".join(problem_warnings(read_problem(f'{holed}hole = "u({radius}*cos(s), {radius}*sin(s)) = 0"')))

    assert "100% of the curve of equation hole lies outside" in warnings(0.25)
    assert "lies outside" not in warnings(0.5)
