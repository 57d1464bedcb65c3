"""Independent uniform points, from one seeded stream per purpose."""

import hashlib

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import Problem


def stream_seed(*labels: object) -> int:
    """A 63-bit seed. Different labels give independent streams."""
    return int.from_bytes(hashlib.sha256("\0".join(map(str, labels)).encode()).digest()[:8], "big") >> 1


def stream(*labels: object) -> np.random.Generator:
    return np.random.default_rng(stream_seed(*labels))


def sample(problem: Problem, count: int, *labels: object) -> Floats:
    """Rows (x, t), uniform in the box. A condition ignores the coordinate that it fixes."""
    low, high = np.array(problem.box).T
    return low + (high - low) * stream("points", *labels).random((count, 2))


def grid(problem: Problem, columns: int, rows: int) -> Floats:
    """Rows (x, t) of a regular grid, x varying fastest."""
    x, t = np.meshgrid(np.linspace(*problem.box[0], columns), np.linspace(*problem.box[1], rows))
    return np.column_stack([x.ravel(), t.ravel()])


def exact_values(problem: Problem, points: Floats) -> Floats:
    assert problem.solution is not None
    return np.zeros(len(points)) + evaluate(problem.solution, {"x": points[:, 0], "t": points[:, 1]})


def with_exact_labels(problem: Problem, points: Floats) -> Floats:
    """Rows (x, t, u)."""
    labels = exact_values(problem, points)
    if not np.isfinite(labels).all():
        x, t = points[~np.isfinite(labels)][0]
        raise InputError(f"The solution is not a finite number at x = {x:.4g}, t = {t:.4g}. Correct it or remove it.")
    return np.column_stack([points, labels])
