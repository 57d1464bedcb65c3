import math
import subprocess
import sys

import numpy as np
import pytest
import torch

from pacviz.problems import typeset
from pacviz.problems.checks import residual_of
from pacviz.problems.expressions import bind, evaluate
from pacviz.problems.operators import CHOICES, COMPARISONS, FUNCTIONS
from pacviz.problems.parser import parse_expression
from pacviz.problems.symbolic import break_of, total_derivative
from pacviz.problems.typing_hints import Names
from tests.problems.helpers import ROOT, case, problem_with


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(0.3*x + 0.2)" for name in FUNCTIONS),
        "x^x",
        "2^x",
        "(1 + x)/(2 - x)^3",
        "-x*x",
        "min(x, 1 - x^2)",
        "max(x, 1 - x^2)",
        "where(x < 0.5, x^2, sin(x))",
        "x*(x > 0.5)",
    ],
)
def test_derivatives_match_finite_differences(text):
    node, x = parse_expression(text, "it", Names({}, ("x",))), np.array([0.4, 0.9])
    expected = (evaluate(node, {"x": x + 1e-6}) - evaluate(node, {"x": x - 1e-6})) / 2e-6
    assert evaluate(total_derivative(node, "x"), {"x": x}) + 0 * x == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}(x - 1)" for name in FUNCTIONS),
        *(f"{name}(x, 2 - x)" for name in CHOICES if name != "where"),
        *(f"x {name} 2 - x" for name in COMPARISONS),
        "1/(x - 1)",
        "(x - 1)^1.5",
        "(x - 1)^3",
    ],
)
def test_the_table_says_where_each_operator_is_not_smooth(text):
    node, x = parse_expression(text, "it", Names({}, ("x",))), np.linspace(0, 3, 3_000)
    values = evaluate(node, {"x": x})
    is_rough = ~(abs(np.diff(values, 2)) < 1e-4)
    margins = [break_of(node, kind) for kind in ("jump", "kink", "pole", "edge")]
    crossings = [k for margin in margins if margin for k in np.flatnonzero(np.diff(evaluate(margin, {"x": x}) > 0))]
    assert bool(crossings) == is_rough.any()
    assert is_rough[crossings].all()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_gives_the_same_on_arrays_and_tensors(name):
    x = np.array([0.3, 1.2])
    assert FUNCTIONS[name].evaluate(torch.tensor(x)).numpy() == pytest.approx(FUNCTIONS[name].evaluate(x), rel=1e-14)


@pytest.mark.parametrize(
    ("text", "order", "x", "expected"),
    [
        ("0.12345678901234568*x", 1, 1, 0.12345678901234568),
        ("x^2", 1, 0, 0),
        ("x^2", 3, 0, 0),
        ("x^3", 1, -2, 12),
        ("abs(x)", 1, -2, -1),
        ("abs(x)", 2, 0, 0),
        ("x^0.5", 1, -1, math.nan),
        ("(-2)^x", 1, 2, math.nan),
        ("(-2)^t + x", 1, 2, 1),
        ("1/(1 + exp(x))", 3, 400, pytest.approx(-math.exp(-400), rel=1e-12, abs=0)),
    ],
)
def test_derivatives_at_awkward_points(text, order, x, expected):
    node = bind(parse_expression(text, "it", Names({}, ("x", "t"))), {})
    for _ in range(order):
        node = total_derivative(node, "x")
    found = evaluate(node, {"x": np.float64(x), "t": np.float64(0.5)})
    assert np.isnan(found) if expected is math.nan else found == expected


def test_the_longest_expression_can_be_differentiated_three_times():
    solution = "*".join(["x"] * 450)
    problem = problem_with("u_t = u_xxx", top=f'solution = "{solution}"')
    assert residual_of(problem.equations[0], problem.solution, np.ones((1, 2))) == pytest.approx(-450 * 449 * 448)


@pytest.mark.parametrize("text", ["x" + "/x*t" * 240, "t - x/abs(" * 19 + "x" + ")^x" * 19], ids=["long", "deep"])
def test_the_largest_expressions_are_differentiated_and_typeset(text):
    problem = problem_with(f"u_xxx = {text}", top=f'solution = "{text}"')
    assert np.isfinite(residual_of(problem.equations[0], problem.solution, np.array([[0.9, 1.1]])))
    assert typeset.latex(problem.equations[0]).startswith("u_{xxx} = ")


def test_only_typesetting_needs_sympy():
    script = """
import sys
from pacviz.problems import checks, identity, reader, typeset
for name in ("wave", "examples/poisson-disk.toml", "examples/poisson-l-shape.toml", "examples/black-scholes.toml"):
    problem = reader.read_problem(reader.problem_source(name))
    problem.identity, problem.stand_in, identity.content_key(problem), typeset.plain_region(problem.equations[1])
    checks.problem_warnings(problem)
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_brackets_derivative_is_worked_out():
    points, formulas = np.array([[0.3, 0.6]]), {"u": parse_expression("x^2*t", "it", Names({}, ("x", "t")))}
    u, u_x, u_xx, u_t = 0.054, 0.36, 1.2, 0.09
    assert residual_of(case("flux-form").equations[0], formulas, points) == pytest.approx(u_t - u_x**2 - (1 + u) * u_xx)


@pytest.mark.parametrize("array", [np.array, lambda x: torch.tensor(x, dtype=torch.float64)], ids=["numpy", "torch"])
@pytest.mark.parametrize(
    "text",
    [
        "sqrt(max(0.25 - x^2, 0))",
        "max(0.25 - x^2, 0)^0.5",
        "sqrt(0.25 - min(x^2, 0.25))",
        "sqrt(where(x < 0.5, 0.25 - x^2, 0))",
        "sqrt((x < 0.5)*(0.25 - x^2))",
    ],
)
def test_a_root_of_a_flat_zero_is_flat(text, array):
    node = bind(parse_expression(text, "it", Names({}, ("x",))), {})
    for expected in ([0, -0.75, 0], [-2, -0.25 / 0.4**3, 0]):
        node = total_derivative(node, "x")
        assert evaluate(node, {"x": array([0, 0.3, 0.8])}).tolist() == pytest.approx(expected)


def test_a_flat_root_leaves_weight_gradients_finite():
    node = total_derivative(parse_expression("w*sqrt(max(0.25 - x^2, 0))", "it", Names({}, ("x", "w"))), "x")
    w = torch.ones(2, dtype=torch.float64, requires_grad=True)
    evaluate(node, {"x": torch.tensor([0.3, 0.8], dtype=torch.float64), "w": w}).sum().backward()
    assert w.grad.tolist() == pytest.approx([-0.75, 0])
