from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pacviz.bounds import solution_error
from pacviz.problems.checks import residual_of
from pacviz.problems.expressions import bind
from pacviz.problems.parser import CONSTANTS, parse_expression
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import exact_values, sample
from tests.conftest import reference


@pytest.mark.parametrize("case", reference("solution_error"), ids=lambda case: case["inputs"]["pde"])
def test_the_solution_error_bound_matches_the_reference(case):
    source = problem_source(case["inputs"]["pde"])
    parameters = dict.fromkeys(read_problem(source).parameters, case["inputs"]["parameter"])
    constants = solution_error.stability_of(read_problem(source, parameters)).constants
    assert constants == pytest.approx(case["expected"]["constants"], rel=1e-9)
    bound = solution_error.rms_error_bound(constants, case["inputs"]["risks"])
    assert bound**2 == pytest.approx(case["expected"]["R_d_bound"], rel=1e-9)


def bound_over_error(name, error):
    problem = read_problem(problem_source(name))
    field = {"u": problem.solution["u"] + bind(parse_expression(error, "error", {}, ("x", "t")), CONSTANTS)}
    points = sample(problem, 20_000, "manufactured")
    risks = {equation.name: np.mean(residual_of(equation, field, points) ** 2) for equation in problem.equations}
    wrong, true = exact_values(replace(problem, solution=field), points), exact_values(problem, points)
    wrong = np.clip(wrong, 0, 1) if name == "reaction" else wrong
    constants = solution_error.stability_of(problem).constants
    return solution_error.rms_error_bound(constants, risks) / np.sqrt(np.mean((wrong - true) ** 2))


@pytest.mark.parametrize("name", ["wave", "reaction", "convection"])
@given(seed=st.integers(0, 10_000))
def test_the_solution_error_bound_holds_on_manufactured_errors(name, seed):
    a, b, c, d = np.random.default_rng(seed).uniform(-6, 6, 4)
    assert bound_over_error(name, f"0.01*t^{seed % 3}*sin({a}*x + {b}*t + {c}) + 0.001*{d}*x*t") >= 1


@pytest.mark.parametrize(
    ("name", "error"),
    [("convection", "0.1*sin(pi*t/2)"), ("convection", "0.1*cos(x - 50*t)"), ("wave", "0.1*sin(pi*x)*cos(2*pi*t)")],
)
def test_the_solution_error_bound_is_attained(name, error):
    assert bound_over_error(name, error) == pytest.approx(1, abs=0.02)
