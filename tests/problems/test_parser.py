import contextlib
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings
from pacviz.problems.definedness import check_defined
from pacviz.problems.expressions import bind, canonical
from pacviz.problems.parser import CONSTANTS, parse_expression
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.scales import choose_scaling
from pacviz.problems.typing_hints import Names
from tests.problems.helpers import problem_with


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
        ("min(3, 1, 2) + max(-1, -2)", 0),
        ("where(1 < 2 and not 2 ≤ 1, 5, 6)", 5),
        ("1 < 2 or 1 > 2 and 2 < 1", 1),
        ("3*(0 < 2 < 1) + (2 >= 2)", 1),
        ("sech(1) + sech(1000)", 1 / math.cosh(1)),
        ("erf(0.5) + 2*erfc(0.5)", 1 + math.erfc(0.5)),
    ],
)
def test_expressions_follow_the_usual_precedence(text, value):
    assert bind(parse_expression(text, "it", Names({})), CONSTANTS).value == pytest.approx(value)


@pytest.mark.parametrize(
    ("pde", "column", "message"),
    [
        ("u_t = nu*u_xx", 7, "unknown name 'nu'.*parameters"),
        ("u_t = sine(u)", 7, "Did you mean 'sin'"),
        ("u_t = 2u", 8, "products with '\\*'"),
        ("u_t = (u", 9, "closing"),
        ("u_t + u_x", 10, "= 0"),
        ("u_t == u", 6, "exactly one"),
        ("u_t = v_x", 7, "list all fields"),
        ("u_t = u(x, t - 1)", 12, "Delays"),
        ("u_t = u_yy", 7, "along the coordinates x, t"),
        ("u_t = y", 7, "unknown name 'y'.*Known here: x, t, u"),
        ("u_t = u(x, t, 0)", 7, "one argument for each coordinate"),
        ("u_t = u_xxxxx", 7, "order 5"),
        ("u_t = ((u_xx)_x)_xx", 17, "order 5"),
        ("u_t = (u(1, t))_x", 16, "fixed along"),
        ("u_t = (u)_y", 10, "along x, t"),
        ("u_t = ∇²u", 7, "each derivative out, as in u_t or u_xx"),
        ("u_t = where(x, 1, 2)", 13, "must be a comparison"),
        ("u_t = (x < 1 and t)", 18, "must be a comparison"),
        ("u_t = min(x)", 7, "two or more"),
        ("u_t = integral(u, x)", 7, "Integral terms"),
        ("u_t = ∫u", 7, "Integral terms"),
        ("u_t = interp(x)", 7, "[functions]"),
        ("ut = u", 1, "derivatives as u_t"),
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


PIECES = ["u", "u_x", "u_xxt", "x", "t", "0", "2", "1e308", ".5", "pi", "**", " and ", " not ", ")_x"]
PIECES += ["sin(", "log(", "sqrt(", "u(", "where(", "min(", *"<(),+-*/^é²' "]


@pytest.mark.slow
@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=20))
def test_any_text_is_either_a_problem_or_an_input_error(text):
    with contextlib.suppress(InputError):
        problem = problem_with(f"u_t = {text}")
        assert "=" in typeset.latex(problem.equations[0])
        assert all(0 < scale < math.inf for scale in choose_scaling(problem).losses.values())
        assert isinstance(problem_warnings(problem), list)
        check_defined(problem)


def test_the_canonical_spelling_is_the_one_that_stored_keys_and_seeds_hash():
    reaction = read_problem(problem_source("reaction"))
    assert dict(reaction.identity["equations"]) == {
        "p": "-(u_t@['', ''],*(*(5,u@['', '']),-(1,u@['', ''])))",
        "ic": "-(u@['', '0'],exp(/(neg(^(-(x,3.1415926535898),2)),1.2337005501362)))",
        "b": "-(u@['0', ''],u@['6.2831853071796', ''])",
    }
    solution = "/(1,+(1,*(-(exp(/(^(-(x,3.1415926535898),2),1.2337005501362)),1),exp(*(-5,t)))))"
    assert reaction.solution_spelling == solution
    (folded,) = problem_with("0 = -u_xt/3 + 1*abs(u)^1 + 0*x - 1e-20*ln(t)").equations
    assert canonical(folded.residual) == "-(0,-(+(/(neg(u_xt@['', '']),3),abs(u@['', ''])),*(1e-20,log(t))))"
