"""Enclosures of residuals that hold tables."""

from pathlib import Path

import flint
import numpy as np
import pytest

from pacviz.accuracy.enclosing import enclose, prove_positive
from pacviz.accuracy.proof.shapes import ranges
from pacviz.accuracy.residual import Residual
from pacviz.problems.reader import read_problem
from pacviz.problems.splines import horner
from pacviz.problems.symbolic import total_derivative
from pacviz.problems.tables import with_tables
from tests.accuracy.helpers import of_formula, random_network


def problem_of(equation, table, order=3):
    domain = "".join(f"{name} = [0, 1]\n" for name in table if name != "k")
    text = f'[domain]\n{domain}[functions]\nk = {{ table = "k", order = {order} }}\n[equations]\np = "{equation}"'
    return read_problem(with_tables(text, Path(), {"k": table}))


def rough(*counts):
    rng = np.random.default_rng(sum(counts))
    axes = [np.r_[0, np.sort(rng.random(count - 2)), 1] for count in counts]
    return dict(zip("xy", axes, strict=False)) | {"k": rng.normal(size=counts)}


def exactly(spline, point):
    cells = spline.cells(point)
    offsets = [flint.arb(at) - knots[cell] for at, knots, cell in zip(point, spline.knots, cells, strict=True)]
    return horner(np.frompyfunc(flint.arb, 1, 1)(spline.coefficients[(..., *cells)]), offsets)


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("counts", [(9,), (7, 5)])
@pytest.mark.parametrize("differentiated", [False, True])
def test_intervals_hold_the_exact_values(order, counts, differentiated):
    names = "xy"[: len(counts)]
    node = problem_of("u = k", rough(*counts), order).functions["k"].node
    node = total_derivative(node, "x") if differentiated else node
    rng = np.random.default_rng(1)
    centres = rng.random((200, len(counts), 1))
    centres[:50, 0, 0] = rng.choice(node.operator.knots[0], 50)
    boxes = (centres + rng.choice([0, 1e-15, 1e-6, 0.02, 0.1, 0.5], centres.shape) * [-1, 1]).clip(0, 1)
    found = ranges(node, names, boxes)
    for box, low, high in zip(boxes, *found, strict=True):
        for point in (*box.T, *rng.uniform(*box.T, (8, len(counts))).clip(*box.T)):
            assert flint.arb(low) <= exactly(node.operator, point) <= flint.arb(high)
    assert np.isnan(ranges(node, names, boxes + 1.1)).all()


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize(
    ("equation", "counts"), [("(k*u_x)_x = 1", (9,)), ("u = k(x^2)", (9,)), ("u_y = k*u", (5, 4))], ids=range(3)
)
def test_a_residual_is_enclosed_soundly_and_tightly(order, equation, counts):
    stated = problem_of(equation, rough(*counts), order).equations[0]
    network = random_network(0, len(counts))
    found = enclose(stated, network)
    side = (np.arange(400 ** (3 - len(counts))) + 0.5) / 400 ** (3 - len(counts))
    values = Residual(stated, network).at(
        np.column_stack([each.ravel() for each in np.meshgrid(*[side] * len(counts))])
    )
    assert found.low <= values.min() and values.max() <= found.high and found.worst < 1.25 * found.worst_seen
    assert 0.99 * found.risk[0] < np.mean(values**2) < 1.01 * found.risk[1] < 1.1 * found.risk[0]


def test_a_box_that_crosses_a_knot_is_not_taken_for_analytic():
    stated = problem_of("u = k", {"x": [0, 0.5, 1], "k": [0, 0, 1]}, order=1).equations[0]
    boxes = np.array([[[0, 0.5]], [[0.5, 1]], [[0, 0.5 + 1e-15]]])
    assert np.isnan(Residual(stated, of_formula("a")).swing(boxes, np.array([2.0]))).tolist() == [False, False, True]


def test_one_odd_value_among_thousands_is_found():
    x = np.linspace(0, 1, 30_001)
    stated = problem_of("u + 1 = k", {"x": x, "k": 5.0 * (np.arange(len(x)) == 12_345)}, order=1).equations[0]
    assert 4 <= enclose(stated, of_formula("0*a")).worst < 5
    assert not prove_positive(stated, of_formula("0*a")).proved
