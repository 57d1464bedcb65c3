import pytest

from tests.problems.helpers import DISK, problem_on, problem_with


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
