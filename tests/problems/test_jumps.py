import pytest

from pacviz.common.errors import InputError
from tests.problems.helpers import DISK, SQUARE, problem_on, problem_with


@pytest.mark.parametrize(
    ("text", "jumps"),
    [
        ("where(x < 0.5, 1, 0)", True),
        ("1e9*u_xx + (x > t)", True),
        ("(abs(x - 0.5) < 1e-3)", True),
        ("sign(x - 0.5)", True),
        ("sign(u)", True),
        ("(u > 1000)", True),
        ("where(x < 0.5, 1, 2)*u_xx", True),
        ("(abs(x - 0.5)*u_x)_x", True),
        ("(max(u, 0))_x", True),
        ("where(x < 0.5, x, 1 - x)", False),
        ("1e3*where(x < 0.5, 1 + cos(2*pi*x), 0)", False),
        ("where(x > 0.5, sqrt(x - 0.5), 0)", False),
        ("sign(x + 1)", False),
        ("sign(u)*u^2", False),
        ("(abs(u_x)*u_x)_x", False),
        ("min(x, 1 - x) + max(u, 0) + abs(t - 0.5)", False),
    ],
)
def test_only_a_real_discontinuity_is_a_jump(text, jumps):
    assert problem_with(f"u_t = {text}").equations[0].jumps is jumps


@pytest.mark.parametrize(("where", "jumps"), [("x < 0.5", False), ("x < 0.6", True)])
def test_a_jump_counts_only_within_the_region(where, jumps):
    problem = problem_with(more=f'ic = {{ equation = "u(x, 0) = sign(x - 0.5)", where = "{where}" }}')
    assert problem.with_jumps == (["ic"] if jumps else [])


@pytest.mark.parametrize(("x", "jumps"), [("where(s < 3, -0.5, 0.5)", ["b"]), ("where(s < 3, s, 6 - s)/6", [])])
def test_a_curve_that_leaps_is_a_jump(x, jumps):
    assert problem_on(DISK, f'b = "u({x}, s/9) = 0"').with_jumps == jumps


@pytest.mark.parametrize(
    ("text", "jumps"),
    [
        ("2.1e11*u_xx + where(x < 0.5, 50, 0)", True),
        ("(1 + x)*(2.1e15*u_xx + 50*(x < 0.5))/3", True),
        ("where(0.3 < x < 0.6, 1e-20, 0)", True),
        ("1e12*where(x < 0.5, x, 1 - x) + (x < 0.5)", True),
        ("where(x < 0.5, 2.1e11, 2.1e11 + 50)*u_xx", True),
        ("where(x < 0.001, where(t < 0.001, 5, 1), 1)", True),
        ("where(u > 2e6, 1, 0)", True),
        ("where(x < 0.05 and y < 0.05 and t < 0.05, 100, 0)", True),
        ("where(x < 0.002 and y < 0.002 and t < 0.002, 100, 0)", True),
        ("where(x > 0.002 or y > 0.002 or t > 0.002, 100, 1)", True),
        ("100*(x < 0.002)*(y < 0.002)*(t < 0.002)", True),
        ("where((x - 0.5)^2 + (y - 0.5)^2 + t^2 < 1e-6, 100, 0)", True),
        ("2.1e11*u_xx + where(x < 0.5, x, 1 - x)", False),
        ("1e-10*where(x < 0.1, 1 + cos(10*pi*x), 0)", False),
        ("1e10*(x < 0.1)*(1 + cos(10*pi*x))", False),
        ("(x < 0.3)*x + (x >= 0.3)*(0.6 - x)", False),
        ("where(x < 0.5, 1, 0)*(x - 0.5)", False),
        ("where(0.3 < x < 0.6, (x - 0.3)*(0.6 - x), 0)", False),
        ("sign(x)", False),
        ("(where(t < 0.5, 1, 0)*where(x < 0.5, x^2, x - 0.25))_x*(t - 0.5)", False),
    ],
)
def test_a_jump_is_found_whatever_its_units_or_extent(text, jumps):
    problem = problem_on(SQUARE.replace("-1", "0") + "\nt = [0, 1]", pde=f"u_t = {text}")
    assert problem.equations[0].jumps is jumps


def test_a_small_jump_in_a_large_bracket_is_not_differentiated():
    with pytest.raises(InputError, match="differentiates a jump along x"):
        problem_with("(2e11*u_x + where(x < 0.5, 50, 0))_x = 0")
