import numpy as np
import pytest

from pacviz.common.errors import InputError
from pacviz.problems.regions import is_convex
from pacviz.problems.sampling import sample_region
from tests.problems.helpers import DISK, SQUARE, example, problem_on


@pytest.mark.parametrize(
    ("domain", "condition", "message"),
    [
        (f'{SQUARE}\ninside = "x > 2"', "", r"equation p is empty: \(x > 2\)"),
        (f'{SQUARE}\ninside = "x^2 + y^2 < 1e-4"', "", "equation p is tiny.*box closer"),
        (SQUARE, 'b = { equation = "u(1, y) = 0", where = "y > 1" }', "equation b is empty"),
        (SQUARE, 'b = { equation = "u(1, y) = 0", where = "y > 0.9995" }', "equation b is tiny"),
        (DISK, 'b = "u(1, y) = 0"', r"\[along\]"),
        (DISK, 'b = "u(1, 1) = 0"', "point outside"),
        (DISK, 'b = "u(2*cos(s), sin(s)) = 0"', "outside the domain"),
    ],
)
def test_a_region_that_cannot_be_sampled_is_refused(domain, condition, message):
    with pytest.raises(InputError, match=message):
        problem_on(domain, condition)


@pytest.mark.parametrize("inside", ["x < 0 or y < 0", "not (x >= 0 and y >= 0)", "x < 0.3 - 3*0.1 or y < 0"])
def test_inside_includes_its_edge_and_cuts_faces(inside):
    conditions = 'a = { equation = "u(0, y) = 0", where = "y > 0" }\nb = "u(1, y) = 0"'
    _, riser, right = problem_on(f'{SQUARE}\ninside = "{inside}"', conditions).equations
    for equation, (low, high) in ((riser, (0, 1)), (right, (-1, 0))):
        y = sample_region(equation, 2_000, 0)[:, 1]
        assert (y.min(), y.max()) == pytest.approx((low, high), abs=0.01)


def test_a_curve_is_cut_by_where_but_not_by_inside():
    problem = problem_on(DISK.replace("< 1", "< 0.5"), 'b = { equation = "u(cos(s), sin(s)) = 0", where = "y > 0" }')
    s = sample_region(problem.equations[1], 2_000, 0)[:, 2]
    assert (s.min(), s.max()) == pytest.approx((0, np.pi), abs=0.02)


def test_convexity():
    assert all(map(is_convex, example("poisson-disk").equations))
    assert [name for name, loss in example("poisson-l-shape").losses.items() if not is_convex(loss)] == ["p", "d"]
    assert not is_convex(problem_on(SQUARE, 'b = { equation = "u(1, y) = 0", where = "y^2 > 0.01" }').equations[1])


@pytest.mark.parametrize(
    ("inside", "share"),
    [
        ("(x > 0)*(y > 0) < 1", 0.75),
        ("not (x > 0)*(y > 0) >= 1", 0.75),
        ("where(x^2 + y^2 < 0.25, 0, 1) > 0", 1 - np.pi / 16),
        ("max(abs(x) - 0.3, 0)^2 + max(abs(y) - 0.3, 0)^2 > 0", 0.91),
        ("not (abs(y) < sqrt(0.25 - x^2))", 1 - np.pi / 16),
    ],
)
def test_sides_that_tie_or_are_undefined_over_an_area_are_not_an_edge(inside, share):
    domain = problem_on(f'{SQUARE}\ninside = "{inside}"').domain
    points = np.random.default_rng(0).uniform(-1, 1, (50_000, 2))
    assert domain.contains(points).mean() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("inside", ["x > 0 and y > 0 and x + y < 1", "(x > 0)*(y > 0)*(x + y <= 1.5) > 0"])
def test_inside_includes_its_corners(inside):
    domain = problem_on(f'{SQUARE}\ninside = "{inside}"').domain
    assert domain.contains(np.array([[0.0, 0], [1, 0], [0, 1], [-0.5, 0]])).tolist() == [True, True, True, False]
