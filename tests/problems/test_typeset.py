import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.expressions import evaluate
from tests.problems.helpers import problem_with


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u_xx + 1 + 1 - u_t + u", r"u_{xx} + 1 + 1 - u_{t} + u"),
        ("u - (u - 1)", r"u - \left(u - 1\right)"),
        ("-nu*(u + 1)^2*3", r"- \nu \,\left(u + 1\right)^{2} \cdot 3"),
        ("1/2*u(0, t)", r"\frac{u(0, t)}{2}"),
        ("1.2e-5^x", r"\left(1.2 \times 10^{-5}\right)^{x}"),
        ("sin(x)^-1", r"\sin{\left(x \right)}^{- 1}"),
        ("e*exp(x)", r"e\,\operatorname{exp}{\left(x \right)}"),
        ("Tabs + href + a__b", r"\mathit{Tabs} + \mathit{href} + \mathit{a\_\_b}"),
    ],
)
def test_equations_are_typeset_as_typed(text, expected):
    problem = problem_with(f"u_t = {text}", more="[parameters]\nnu = 1\nTabs = 1\nhref = 1\na__b = 1")
    assert typeset.latex(problem.equations[0]) == f"u_{{t}} = {expected}"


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


@settings(max_examples=300)
@given(EXPRESSIONS)
def test_typesetting_keeps_the_meaning(text):
    try:
        (typed,) = problem_with(f"u = {text}").equations
    except InputError:
        return
    (shown,) = problem_with(read_back(typeset.latex(typed))).equations
    values = {"x": np.float64(0.7), "t": np.float64(1.3), typed.terms[0]: 0}
    assert evaluate(shown.residual, values) == pytest.approx(evaluate(typed.residual, values), nan_ok=True)
