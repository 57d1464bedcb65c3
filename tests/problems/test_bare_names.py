import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pacviz.common.errors import InputError
from pacviz.problems import typeset
from pacviz.problems.checks import problem_warnings
from pacviz.problems.expressions import canonical
from pacviz.problems.identity import content_key
from pacviz.problems.reader import read_problem
from tests.problems.helpers import DISK, SQUARE, case, problem_on, problem_with

TWO = 'fields = ["u", "v"]'


def spelling(problem):
    return canonical(problem.equations[-1].residual)


def roles(problem):
    return [equation.role for equation in problem.equations]


def test_a_bare_coordinate_is_read_at_the_edge():
    problem = case("bare-coordinate")
    assert typeset.plain_region(problem.equations[-1]) == "x = 0, t in [0, 1]"
    assert spelling(problem) == spelling(problem_with(more='b = "u(0, t) = sin(0 - t)"'))
    assert problem_warnings(problem) == []


def test_a_bare_field_is_read_at_the_edge():
    problem = case("robin-bare-u")
    assert spelling(problem) == spelling(problem_with(more='b = "u_x(1, t) = -2*u(1, t)"'))
    assert problem_warnings(problem) == []


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("u(1, y) = x + y", "u(1, y) = 1 + y"),
        ("u_x = u(0.5, y)", "u_x(0.5, y) = u(0.5, y)"),
        ("(u^2)_x = u_y(0.5, y)", "u(0.5, y)*2*u_x(0.5, y) = u_y(0.5, y)"),
        ("x*u_x(cos(s), sin(s)) = u", "cos(s)*u_x(cos(s), sin(s)) = u(cos(s), sin(s))"),
        ("u_x(1, y) = u - u(1, y)^4", "u_x(1, y) = u(1, y) - u(1, y)^4"),
        ("u_x(1, y) = x + 0*u", "u_x(1, y) = 1"),
        ("u(0, y) = where(x > 0, sin(x)/x, 1)", "u(0, y) = 1"),
    ],
)
def test_a_short_condition_means_the_full_one(short, full):
    domain = DISK.replace("< 1", "< 2")
    assert spelling(problem_on(domain, f'b = "{short}"')) == spelling(problem_on(domain, f'b = "{full}"'))


@pytest.mark.parametrize(
    ("pde", "other", "role"),
    [
        ("u_t = u_xx + u(1, t)", "u_x(1, t) = -2*u", "boundary"),
        ("u_t = u_xx + u(1, t) - u(0, t)", "u(x, 0) = t", "initial value"),
        ("u_t + u_x = -u*u(1, t)", "u(0, t) = 1", "boundary"),
        ("u_tt = u_xx + u(0, t)", "u_t + u_x(1, t) = 0", "boundary"),
        ("u_t = u_xx", "u_x(1, t) = -2*u(x, t)", "PDE"),
        ("u_t = u_xx", "u(x, t) = u(x, 0)", "PDE"),
    ],
)
def test_a_nonlocal_equation_stays_inside(pde, other, role):
    assert roles(problem_with(pde, more=f'b = "{other}"')) == ["PDE", role]


def test_an_ode_may_mention_its_initial_value():
    assert roles(problem_on("t = [0, 1]", 'a = "u(0) = 1"', "u_t = 2*u(0) - u")) == ["ODE", "initial value"]
    assert roles(problem_on("t = [0, 1]", 'q = "v_t = u(0)*v"', "u_t = -u", TWO)) == ["ODE", "ODE"]


def test_a_robin_condition_never_stands_in_for_a_forgotten_equation():
    with pytest.raises(InputError, match=r"write u_x\(1, t\)"):
        problem_with("u(1, t) = -2*u_x", more='ic = "u(x, 0) = 1"')


def test_each_field_of_a_system_may_have_a_nonlocal_equation():
    problem = problem_with("u_t = -u + v(0, t)", top=TWO, more='q = "v_t = v_xx + u + u(1, t)"\nb = "v_x(1, t) = u"')
    assert roles(problem) == ["PDE", "PDE", "boundary"]


def test_an_equation_in_two_pieces_may_have_a_short_condition():
    pieces = [f'{{ equation = "u_y = {k}*u_xx", where = "x {side} 0" }}' for k, side in ((1, "<"), (2, ">"))]
    source = '[domain]\n{}\n[equations]\na = {}\nb = {}\nc = "u_x(1, y) = -u"'.format(SQUARE, *pieces)
    assert roles(read_problem(source)) == ["PDE", "PDE", "boundary"]


@pytest.mark.parametrize(
    ("top", "pde", "text", "condition", "everywhere"),
    [
        ("", "u_t = u_xx", "u = u(x, 0)/2 + 1", "u(x, 0)", "u(x, t)"),
        ("", "u_t = u_xx", "u(0, t) - u(1, t) = u_x", "u_x(0, t), or u_x(1, t)", "u_x(x, t)"),
        ("", "u_t + u_x = 0", "u(0, t) = 0.1*u_x + 1", "u_x(0, t)", "u_x(x, t)"),
        ("", "u_t = u_xx", "u_t = u_xx + u(0, t)", "u_t(0, t) and u_xx(0, t)", "u_t(x, t) and u_xx(x, t)"),
        (TWO, "u_t = u_xx", "v_x(1, t) = -2*v", "v(1, t)", "v(x, t)"),
        (TWO, "u_t = u_xx", "v(1, t) = -2*v_x", "v_x(1, t)", "v_x(x, t)"),
        ("", "u_t = u_xx", "u_t = u(0, t) - u", "u_t(0, t) and u(0, t)", "u_t(x, t) and u(x, t)"),
        (TWO, "u_t = u_xx", "v = u(0, t)", "v(0, t)", "v(x, t)"),
        (TWO, "v_t = v_xx + u_xx", "u_t = v(0, t)", "u_t(0, t)", "u_t(x, t)"),
    ],
)
def test_two_readings_are_refused_with_spellings_that_work(top, pde, text, condition, everywhere):
    with pytest.raises(InputError) as raised:
        problem_with(pde, top=top, more=f'b = "{text}"')
    assert f"one place, write {condition}. To impose it on the whole domain, write {everywhere}." in str(raised.value)
    for advice, is_interior in ((condition.partition(", or")[0], False), (everywhere, True)):
        followed = text
        for call in advice.split(" and "):
            followed = re.sub(rf"\b{call.partition('(')[0]}\b(?!\()", call, followed)
        assert problem_with(pde, top=top, more=f'b = "{followed}"').equations[1].interior is is_interior


def test_a_coordinate_that_is_fixed_at_several_places_is_refused():
    with pytest.raises(InputError, match="free x"):
        problem_with(more='b = "u(0, t) = u(1, t) + x"')


@pytest.mark.parametrize(
    "text",
    ["u(0, t) = t*sin(x)/x", "u(0, t) = x*log(x)", "u_x(0, t)/x = 0", "u(0, t) = x*(t/x)", "u_x(0, t) = u/x"],
)
def test_a_formula_with_no_value_at_its_edge_is_refused(text):
    with pytest.raises(InputError, match=r"Equation b .* at x = 0\. Write its limit"):
        problem_with(more=f'b = "{text}"')


# U and V stand for the fields, and X and Y for the coordinates.
TERMS = ["U", "U_X", "U_Y", "U_XX", "V", "V_Y", "(U*V)_X", "X", "Y", "1"]
TERMS += ["U(0, Y)", "U_X(1, Y)", "U(X, 0)", "V(0, Y)", "U(X, Y)"]
EQUATIONS = st.builds("{} = {} + {}".format, *[st.sampled_from(TERMS)] * 3)
NAMES = st.tuples(
    st.permutations(["u", "v", "T", "c_A", "ψ", "e"]),
    st.permutations(["x", "y", "r", "θ", "s"]),
    st.booleans(),
)


def mathematics(lines, names):
    """What a file means, in words that no name affects. None if it is refused."""
    fields, coordinates, ends_in_time = names
    renaming = {"U": fields[0], "V": fields[1], "X": coordinates[0], "Y": "t" if ends_in_time else coordinates[1]}
    has_two = any("V" in line for line in lines)
    source = f"fields = {['U', 'V'][: 1 + has_two]}\n[domain]\nX = [0, 1]\nY = [0, 2]\n[equations]\n"
    source += "\n".join(f'e{k} = "{line}"' for k, line in enumerate(lines))
    try:
        problem = read_problem(source.translate(str.maketrans(renaming)))
    except InputError:
        return None

    def unnamed(node, args):
        if args:
            return (node.operator, *args)
        if isinstance(node.value, str):
            return ("coordinate", problem.coordinates.index(node.value))
        return node.value if isinstance(node.value, float) else (node.value.field, node.value.order, node.value.site)

    return [(equation.axes, equation.residual.fold(unnamed)) for equation in problem.equations]


@settings(max_examples=200)
@given(st.sampled_from(["U_Y = U_XX", "U_Y = U_X", "U_Y = U_XX + U(0, Y)"]), st.lists(EQUATIONS, max_size=2), NAMES)
def test_renaming_a_field_or_a_coordinate_never_changes_the_mathematics(pde, others, names):
    usual = (["u", "v"], ["x", "y"], True)
    assert mathematics([pde, *others], names) == mathematics([pde, *others], usual)


def test_the_inlet_has_one_key_under_any_name():
    renamed = 'fields = ["T"]\n' + re.sub(r"\bu(?=[_(])", "T", case("bare-coordinate").source)
    assert content_key(read_problem(renamed)) == content_key(case("bare-coordinate"))
