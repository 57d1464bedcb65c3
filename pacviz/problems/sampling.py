"""Independent uniform points, from one seeded stream per purpose."""

import hashlib
from collections.abc import Sequence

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


def grid(problem: Problem, shape: Sequence[int]) -> Floats:
    """Rows of a regular grid. `shape` has the coordinates in reverse order, so the first varies fastest."""
    axes = [np.linspace(*ends, count) for ends, count in zip(problem.box[::-1], shape, strict=True)]
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")[::-1]])


def exact_values(problem: Problem, points: Floats) -> Floats:
    """As (field, point)."""
    assert problem.solution is not None
    return np.zeros((1, len(points))) + evaluate(
        problem.solution, dict(zip(problem.coordinates, points.T, strict=False))
    )


def with_exact_labels(problem: Problem, points: Floats) -> Floats:
    """Rows (x, t, u)."""
    (labels,) = exact_values(problem, points)
    if not np.isfinite(labels).all():
        x, t = points[~np.isfinite(labels)][0]
        raise InputError(f"The solution is not a finite number at x = {x:.4g}, t = {t:.4g}. Correct it or remove it.")
    return np.column_stack([points, labels])
