"""Classical solutions, against formulas."""

import numpy as np
import pytest

from pacviz.problems.classical import classical_solution, guided_cases
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import exact_values, sample
from pacviz.problems.scales import choose_scaling
from tests.conftest import ROOT

LINE = "x = [0, 1]\nt = [0, 1]"
COURSES = ROOT / "benchmarks" / "problems" / "courses"


def stated(solution, domain, *equations, more=""):
    lines = "\n".join(f'e{index} = "{equation}"' for index, equation in enumerate(equations))
    head = f'solution = "{solution}"' if solution else ""
    return read_problem(f"{head}\n[domain]\n{domain}\n{more}\n[equations]\n{lines}")


SOLVED = {
    "growth from almost nothing": ("1/(1 + (1e12 - 1)*exp(-t))", "t = [0, 40]", "u_t = u*(1 - u)", "u(0) = 1e-12"),
    "a factor on the derivative": ("sqrt(1 + t)", "t = [0, 3]", "2*u*u_t = 1", "u(0) = 1"),
    "conditions at the far end": ("cos(t - 4)", "t = [0, 4]", "u_tt = -u", "u(4) = 1", "u_t(4) = 0"),
    "a thin layer": ("x - exp((x - 1)/0.001)", "x = [0, 1]", "u_x - 0.001*u_xx = 1", "u(0) = 0", "u(1) = 0"),
    "a nonlinear end": (
        "exp(-t)*cos(x)",
        LINE,
        "u_t = u_xx",
        "u(x, 0) = cos(x)",
        "u_x(0, t) = 0",
        "u_x(1, t) + u(1, t)^3 = -exp(-t)*sin(1) + (exp(-t)*cos(1))^3",
    ),
    "an inflow": ("sin(3*(x - t))", LINE, "u_t + u_x = 0", "u(x, 0) = sin(3*x)", "u(0, t) = -sin(3*t)"),
    "joined ends": ("sin(2*pi*(x - t))", LINE, "u_t + u_x = 0", "u(x, 0) = sin(2*pi*x)", "u(0, t) = u(1, t)"),
    "second order in time": (
        "sin(pi*x)*sin(pi*t)",
        LINE,
        "u_tt = u_xx",
        "u(x, 0) = 0",
        "u_t(x, 0) = pi*sin(pi*x)",
        "u(0, t) = 0",
        "u(1, t) = 0",
    ),
    "backwards in time": (
        "exp(t - 1)*sin(x)",
        LINE,
        "u_t = -u_xx",
        "u(x, 1) = sin(x)",
        "u(0, t) = 0",
        "u(1, t) = exp(t - 1)*sin(1)",
    ),
}


@pytest.mark.parametrize("name", SOLVED)
def test_it_finds_the_solution(name):
    problem = stated(*SOLVED[name])
    points = sample(problem, 500, "test")
    exact = exact_values(problem, points)
    found = classical_solution(problem, tolerance=1e-6)
    assert found.error < 1e-6
    assert np.sqrt(np.mean((found.at(points)[0] - exact) ** 2)) < 1e-5 * exact.std()


@pytest.mark.parametrize(
    "parts",
    [
        ("t = [0, 2]", "u_t = u^2", "u(0) = 1"),  # it blows up at t = 1
        ("t = [0, 1]", "u_t^2 = u", "u(0) = 1"),
        ("t = [0, 1]", "u_tt = -u", "u(0) = 1"),
        ("x = [0, 1]\ny = [0, 1]", "u_xx + u_yy = 1", "u(0, y) = 0", "u(1, y) = 0", "u(x, 0) = 0", "u(x, 1) = 0"),
    ],
)
def test_there_is_none_rather_than_a_wrong_one(parts):
    assert classical_solution(stated("", *parts)) is None


def test_ends_that_differ_by_a_constant_are_not_joined():
    ends = ["u(0, t) = u(1, t) - 1", "u_x(0, t) = u_x(1, t)"]
    found = classical_solution(stated("", LINE, "u_t = u_xx/(2*pi)^2", "u(x, 0) = x + sin(2*pi*x)", *ends), None, 1e-4)
    assert found.at(np.array([[0.25, 0.75]]))[0, 0] == pytest.approx([0.25 + np.exp(-0.75)], abs=1e-4)


def test_ends_that_agree_only_where_both_are_1_are_not_joined():
    ends = ["u(0, t) = (u(1, t) + 1)/2", "u_x(0, t) = u_x(1, t)"]
    found = classical_solution(stated("", LINE, "u_t = u_xx + t", "u(x, 0) = 1", *ends), None, 1e-2)
    left, right = found.at(np.array([[0.0, 1.0], [1.0, 1.0]]))[0, 0]
    assert left == pytest.approx((right + 1) / 2)


HEAT_ENDS = ("u(x, 0) = sin(pi*x)", "u(0, t) = 0", "u(1, t) = 0")


@pytest.mark.parametrize(
    ("parts", "place", "value"),
    [
        (("t = [0, 48]", "u_t = 0.1 + where(abs(t - 12.1) < 0.01, 50, 0)", "u(0) = 1"), [48], 6.8),
        (("t = [0, 48]", "u_t = where(abs(t - 12.1) < 0.01, -50*u, 0)", "u(48) = 1"), [0], np.e),
        (("x = [0, 1]", "-u_xx = 2 + exp(-((x - 0.301)*5e3)^2)*5e3/sqrt(pi)", "u(0) = 0", "u(1) = 0"), [0.5], 0.4005),
        pytest.param(
            (LINE, "u_t = u_xx/pi^2 + where(abs(t - 0.5) < 0.004, 125, 0)*sin(pi*x)", *HEAT_ENDS),
            [0.5, 1],
            np.exp(-1) + np.exp(-0.5),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_it_steps_over_no_pulse(parts, place, value):
    found = classical_solution(stated("", *parts), tolerance=1e-2)
    assert found.at(np.array([place], float)).item() == pytest.approx(value, rel=1e-3)


def test_a_source_between_all_nodes_gives_no_solution():
    problem = stated("", LINE, "u_t = u_xx + where(abs(x - 0.3) < 0.002, 250, 0)", *HEAT_ENDS)
    assert classical_solution(problem, effort=0.2) is None


def test_each_case_has_its_own_unknowns():
    problem = stated("", "t = [0, 2]", "u_t = -k*u", "u(0) = a", more="[unknowns]\nk = [1, 3]\na = [1, 9]")
    cases = guided_cases(problem)
    assert len(np.unique(cases[:, 0])) > 100
    found = classical_solution(problem, cases).at(np.array([[0.5]]))[:, 0, 0]
    values = dict(zip(problem.unknowns, cases.T, strict=True))
    assert found == pytest.approx(values["a"] * np.exp(-values["k"] / 2), rel=1e-7)


def test_scales_come_from_the_solution():
    robertson, reactor = (
        choose_scaling(read_problem(problem_source(COURSES / f"{name}.toml"))) for name in ("robertson", "reactor")
    )
    assert 1e-6 < robertson.amplitudes[1] < 4e-5  # B never passes 3.7e-5
    assert max(robertson.losses.values()) < 10
    assert 10 < reactor.losses["b0"] < 1_000  # T falls by 20 kelvin
