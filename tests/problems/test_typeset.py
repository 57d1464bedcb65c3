import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.expressions import evaluate
from tests.problems.helpers import DISK, case, example, problem_on, problem_with


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u_xx + 1 + 1 - u_t + u", r"u_{xx} + 1 + 1 - u_{t} + u"),
        ("u - (u - 1)", r"u - \left(u - 1\right)"),
        ("-nu*(u + 1)^2*3", r"- \nu \,\left(u + 1\right)^{2} \cdot 3"),
        ("1/2*u(0, t)", r"\frac{u(0, t)}{2}"),
        ("1.2e-5^x", r"\left(1.2 \times 10^{-5}\right)^{x}"),
        ("sin(x)^-1", r"\sin{\left(x \right)}^{- 1}"),
        ("α*Ω", r"\alpha \,\Omega "),
        ("(u*u_x)_x", r"\left(u\,u_{x}\right)_{x}"),
        ("max(x, 0)", r"\max\left(x, 0\right)"),
        ("(x <= 1 and (t > 0 or x > t))", r"\left[x \le 1 \text{ and } \left(t > 0 \text{ or } x > t\right)\right]"),
        (
            "where(not x < t, 1, u)",
            r"\left(\begin{cases} 1 & \text{if } \text{not } x < t \\ u & \text{otherwise} \end{cases}\right)",
        ),
        ("e*exp(x)", r"e\,\operatorname{exp}{\left(x \right)}"),
        ("Tabs + href + a__b", r"\mathit{Tabs} + \mathit{href} + \mathit{a\_\_b}"),
    ],
)
def test_equations_are_typeset_as_typed(text, expected):
    problem = problem_with(f"u_t = {text}", more="[parameters]\nnu = 1\nTabs = 1\nhref = 1\na__b = 1\nα = 1\nΩ = 1")
    assert typeset.latex(problem.equations[0]).strip() == f"u_{{t}} = {expected}".strip()


def read_back(latex):
    """LaTeX in the parser's own syntax, innermost braces first."""
    text = latex.replace(r"\left|", "abs(").replace(r"\right|", ")").replace(r"\,", "*").replace(r"\cdot", "*")
    text = re.sub(r"\\left|\\right", "", text)
    rules = [
        (r"\\frac<([^<>]*)><([^<>]*)>", r"((\1)/(\2))"),
        (r"\\sin\^<([^<>]*)><([^<>]*)>", r"(sin(\2)^(\1))"),
        (r"\\(sin|sqrt)<([^<>]*)>", r"\1(\2)"),
        (r"(?<!\\sin)\^<([^<>]*)>", r"^(\1)"),
        (r"abs\(<([^<>]*)>", r"abs(\1"),
    ]
    text = text.replace("{", "<").replace("}", ">")
    for pattern, replacement in rules * text.count("<"):
        text = re.sub(pattern, replacement, text)
    return text


EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "t", "1", "2", "0.5"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["-", "sin", "sqrt", "abs"]), inner)
    ),
    max_leaves=7,
)


@settings(max_examples=150)
@given(EXPRESSIONS)
def test_typesetting_keeps_the_meaning(text):
    try:
        (typed,) = problem_with(f"u = {text}").equations
    except InputError:
        return
    (shown,) = problem_with(read_back(typeset.latex(typed))).equations
    values = {"x": np.float64(0.7), "t": np.float64(1.3), typed.terms[0]: 0}
    assert evaluate(shown.residual, values) == pytest.approx(evaluate(typed.residual, values), nan_ok=True)


def test_a_condition_is_typeset_where_it_was_read():
    assert typeset.latex(case("robin-bare-u").equations[-1]) == r"u_{x}(1, t) = - 2\,u(1, t)"


def test_regions():
    problem = problem_on(DISK, 'a = { equation = "u(s/7, 0) = 0", where = "x > 0.5" }\nb = "u(0, 0) = u(0, 1)"')
    assert [typeset.plain_region(equation) for equation in problem.equations] == [
        "x in [-1, 1], y in [-1, 1], where x^2 + y^2 < 1",
        "x = s/7, y = 0, s in [0, 6.28319], where x > 0.5",
        "x = 0, y = 0 and 1, where x^2 + y^2 < 1",
    ]
    assert typeset.region(problem.equations[1]) == r"x = \frac{s}{7},\ y = 0,\ s \in [0, 6.28319],\ x > 0.5"
    assert typeset.plain_region(example("oscillator").equations[1]) == "t = 0"
