import pytest

from pacviz.common.errors import InputError
from pacviz.problems.checks import problem_warnings
from pacviz.problems.expressions import canonical
from tests.problems.helpers import DISK, SQUARE, case, problem_on, problem_with

TWO = 'fields = ["u", "v"]'


def spelling(problem):
    return canonical(problem.equations[-1].residual)


def test_a_bare_term_is_read_at_the_edge():
    assert spelling(case("robin-bare-u")) == spelling(problem_with(more='b = "u_x(1, t) = -2*u(1, t)"'))


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("u(1, y) = x + y", "u(1, y) = 1 + y"),
        ("u_x = u(0.5, y)", "u_x(0.5, y) = u(0.5, y)"),
        ("(u^2)_x = u(0.5, y)", "u(0.5, y)*2*u_x(0.5, y) = u(0.5, y)"),
        ("x*u_x(cos(s), sin(s)) = u", "cos(s)*u_x(cos(s), sin(s)) = u(cos(s), sin(s))"),
    ],
)
def test_a_short_condition_means_the_full_one(short, full):
    domain = DISK.replace("< 1", "< 2")
    assert spelling(problem_on(domain, f'b = "{short}"')) == spelling(problem_on(domain, f'b = "{full}"'))


def test_a_nonlocal_equation_stays_inside_while_a_condition_moves():
    problem = problem_with("u_t = u_xx + u(1, t)", more='b = "u_x(1, t) = -2*u"')
    assert [equation.role for equation in problem.equations] == ["PDE", "boundary"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [("u(0, y) - u(1, y) = u_x", r"as in u_x\([01], y\)"), ("u(0, y) = u(1, y) + x", "free x")],
)
def test_with_several_places_it_is_refused(condition, message):
    with pytest.raises(InputError, match=message):
        problem_on(SQUARE, f'b = "{condition}"')


def test_a_bare_coordinate_stays_free_for_u_in_x_and_t_and_is_warned_of():
    problem = problem_with(more='b = "u(0, t) = x"')
    assert (problem.equations[1].axes, spelling(problem)) == ((0, 1), "-(u@['0', ''],x)")
    assert "Equation b fixes x in u but leaves it free" in " ".join(problem_warnings(problem))
    assert problem_with(more='b = "u_x(1, t) = x*u"').equations[1].role == "boundary"


def roles(problem):
    return [equation.role for equation in problem.equations]


def said(problem):
    return " ".join(problem_warnings(problem))


@pytest.mark.parametrize(
    ("pde", "other", "role"),
    [
        ("u_t + u_x = -u*u(1, t)", "u(0, t) = 0.1*u_x + 1", "boundary"),
        ("u_tt = u_xx + u(0, t)", "u_t + u_x(1, t) = 0", "boundary"),
        ("u_t = u_xx + u(0, t)", "u_t = u_xx", "PDE"),
        ("u_t = u_xx + u(0, t)", "u_tt = u_xxxx", "PDE"),
        ("u_t = u(0, t)", "u_xx = 0", "PDE"),
        ("u_x = u(0, t)", "u(x, 0) = 1", "initial value"),
    ],
)
def test_an_equation_stays_inside_whatever_is_beside_it(pde, other, role):
    problem = problem_with(pde, more=f'b = "{other}"')
    assert roles(problem) == ["PDE", role]
    assert "Equation p is imposed on the whole domain" in said(problem)


def test_a_condition_does_not_stand_in_for_a_forgotten_equation():
    for condition in ("v_x(1, t) = -2*v", "v(1, t) = -2*v_x"):
        problem = problem_with(top=TWO, more=f'b = "{condition}"')
        assert roles(problem) == ["PDE", "boundary"]
        assert "An equation for v seems to be missing" in said(problem)


def test_an_equation_in_two_pieces_does_not_displace_another():
    pieces = [f'{{ equation = "u_t = {k}*u_xx", where = "x {side} 0.5" }}' for k, side in ((1, "<"), (2, ">"))]
    problem = problem_with("v_t = v_xx + u(1, t)", top=TWO, more="a = {}\nb = {}".format(*pieces))
    assert roles(problem) == ["PDE"] * 3


@pytest.mark.parametrize("text", ["u(x, t) = u(x, 0)", "u = u(x, 0)"])
def test_a_term_is_not_moved_onto_itself(text):
    assert spelling(problem_with(more=f'b = "{text}"')) == "-(u@['', ''],u@['', '0'])"


def test_written_arguments_are_kept_without_a_warning():
    problem = problem_with(more='b = "u_x(1, t) = -2*u(x, t)"')
    assert roles(problem) == ["PDE", "PDE"]
    assert "Equation b" not in said(problem)


def test_each_reading_is_told_with_the_other_spelling():
    (moved,) = (text for text in problem_warnings(case("robin-bare-u")) if "bare" in text)
    assert moved.startswith("Equation right is read as a condition, with its bare u taken as u(1, t).")
    assert "write u(x, t)" in moved
    assert "write u_t(0, t)" in said(problem_with("u_t = u_xx + u(0, t)"))


@pytest.mark.parametrize("text", ["u(0, t) - u(1, t) = u_x", "u_x(0, t) = u/x", "x*u_x(0, t) = x*u"])
def test_for_u_in_x_and_t_what_cannot_be_moved_is_kept_and_warned_of(text):
    problem = problem_with(more=f'b = "{text}"')
    assert roles(problem) == ["PDE", "PDE"]
    assert "Equation b is imposed on the whole domain" in said(problem)


@pytest.mark.parametrize(
    "text",
    ["u(0, y) = y*sin(x)/x", "u(0, y) = x*log(x)", "u_x(0, y)/x = 0", "u(0, y) = x*(y/x)", "u_x(0, y) = u/x"],
)
def test_a_formula_with_no_value_at_its_edge_is_refused(text):
    with pytest.raises(InputError, match=r"Equation b .* at x = 0\. Write its limit"):
        problem_on(SQUARE, f'b = "{text}"')


def test_a_branch_that_is_not_taken_at_the_edge_may_have_no_value():
    guarded = problem_on(SQUARE, 'b = "u(0, y) = where(x > 0, sin(x)/x, 1)"')
    assert spelling(guarded) == spelling(problem_on(SQUARE, 'b = "u(0, y) = 1"'))
