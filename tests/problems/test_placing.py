import pytest

from pacviz.common.errors import InputError
from pacviz.problems.checks import problem_warnings
from pacviz.problems.expressions import canonical
from tests.problems.helpers import DISK, SQUARE, case, problem_on, problem_with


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
