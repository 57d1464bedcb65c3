"""A stored problem's text keeps the meaning that it was trained with. The residuals are those that 9d1f99d gave."""

from pathlib import Path

import pytest

from pacviz.problems.checks import problem_warnings
from pacviz.problems.expressions import canonical
from pacviz.problems.reader import problem_source, read_problem
from pacviz.runs.importer.format2_problems import upgrade_source
from tests.problems.helpers import SHIPPED

HEAT = "u_t = u_xx"
CASES = {
    "a free coordinate": (HEAT, "u(0, t) = sin(x - t)"),
    "a free coordinate, at several places": (HEAT, "u(0, t) = u(1, t) + x"),
    "a term beside itself": (HEAT, "u = u(x, 0)/2 + 1"),
    "several places": (HEAT, "u(0, t) - u(1, t) = u_x"),
    "no value at the edge": (HEAT, "u_x(0, t) = u/x"),
    "a second nonlocal equation": (HEAT, "u_t = u_xx + u(0, t)"),
    "a comparison": (HEAT, "u(0, t) = (x < 0.5) and (t < 0.5)"),
    "a slope beside transport": ("u_t + u_x = 0", "u(1/3, t) = (u^2)_x - where(x < 0.5 and not t > 0.2, u, -2)"),
    "a term both bare and fixed": (HEAT, "u_x = u(1, t) - 2*u"),
    "a factor of zero": (HEAT, "u_x(1, t) = x - h*u"),
}
RESIDUALS = {
    "a free coordinate": "-(u@['0', ''],sin(-(x,t)))",
    "a free coordinate, at several places": "-(u@['0', ''],+(u@['1', ''],x))",
    "a term beside itself": "-(u@['', ''],+(/(u@['', '0'],2),1))",
    "several places": "-(-(u@['0', ''],u@['1', '']),u_x@['', ''])",
    "no value at the edge": "-(u_x@['0', ''],/(u@['', ''],x))",
    "a second nonlocal equation": "-(u_t@['', ''],+(u_xx@['', ''],u@['0', '']))",
    "a comparison": "-(u@['0', ''],and(<(x,0.5),<(t,0.5)))",
    "a slope beside transport": (
        "-(u@['0.33333333333333', ''],-(*(*(u@['0.33333333333333', ''],2),u_x@['0.33333333333333', '']),"
        "where(and(1,not(>(t,0.2))),u@['0.33333333333333', ''],-2)))"
    ),
    "a term both bare and fixed": "-(u_x@['1', ''],-(u@['1', ''],*(2,u@['1', ''])))",
    "a factor of zero": "-(u_x@['1', ''],x)",
}


def file_with(pde, other):
    return f'[domain]\nx = [0, 1]\nt = [0, 1]\n[parameters]\nh = 1\n[equations]\np = "{pde}"  # kept\nb = "{other}"\n'


@pytest.mark.parametrize("name", CASES)
def test_the_residual_stays(name):
    upgraded = upgrade_source(file_with(*CASES[name]), {"h": 0.0})
    assert canonical(read_problem(upgraded, {"h": 0.0}).equations[1].residual) == RESIDUALS[name]
    assert f'p = "{CASES[name][0]}"  # kept' in upgraded
    assert upgrade_source(upgraded, {"h": 0.0}) == upgraded


def test_a_run_whose_inlet_covered_the_box_still_says_so():
    source = problem_source(Path(__file__).with_name("format2") / "bare-coordinate.toml")
    upgraded = upgrade_source(source, {})
    assert upgraded == source.replace('= sin(x - t)"', '= sin(x - t) + 0*u(x, t)"')
    assert "inlet is imposed for every x at once" in " ".join(problem_warnings(read_problem(upgraded)))


def test_of_two_equations_with_one_text_only_the_one_that_differs_is_rewritten():
    cut = 'c = { equation = "u(0, t) = x", where = "t > 0.5" }'
    upgraded = upgrade_source('title = "u(0, t) = x"\n' + file_with(HEAT, "u(0, t) = x") + cut, {})
    problem = read_problem(upgraded)
    assert (problem.title, [equation.axes for equation in problem.equations]) == ("u(0, t) = x", [(0, 1), (0, 1), (1,)])


def test_format_1_left_even_a_robin_condition_on_the_whole_box():
    source = file_with(HEAT, "u_x(1, t) = -2*u")
    assert upgrade_source(source, {}) == source
    assert read_problem(upgrade_source(source, {}, stored_format=1)).equations[1].interior


def test_a_text_that_needs_nothing_or_cannot_be_read_stays():
    for source in [*map(problem_source, SHIPPED), "not TOML", file_with(HEAT, "u = (")]:
        assert upgrade_source(source, {}) == source
