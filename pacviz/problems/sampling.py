"""Independent uniform points, from one seeded stream per purpose."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.domain import Interval
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import Problem

_BATCH = 2**15


def stream_seed(*labels: object) -> int:
    """A 63-bit seed. Different labels give independent streams."""
    return int.from_bytes(hashlib.sha256("\0".join(map(str, labels)).encode()).digest()[:8], "big") >> 1


def stream(*labels: object) -> np.random.Generator:
    return np.random.default_rng(stream_seed(*labels))


def in_box(ranges: Sequence[Interval], count: int, rng: np.random.Generator) -> Floats:
    low, high = np.array(ranges).T
    return low + (high - low) * rng.random((count, len(low)))


def bisect(holds: Callable[[Floats], Floats], inner: Floats, outer: Floats, halvings: int) -> tuple[Floats, Floats]:
    """Pairs of rows closed in on where `holds` stops being true. It is true of `inner` and false of `outer`."""
    for _ in range(halvings):
        middle = (inner + outer) / 2
        is_inner = holds(middle)[:, None]
        inner = np.where(is_inner, middle, inner)
        outer = np.where(is_inner, outer, middle)
    return inner, outer


def _by_rejection(
    ranges: Sequence[Interval], keep: Callable[[Floats], Floats], count: int, rng: np.random.Generator
) -> Floats:
    """The first `count` draws that are kept. Reading a problem has made sure that enough are."""
    parts: list[Floats] = []
    while not parts or sum(map(len, parts)) < count:
        drawn = in_box(ranges, _BATCH if parts else count, rng)
        parts.append(drawn[keep(drawn)])
    return np.concatenate(parts)[:count]


def sample(problem: Problem, count: int, *labels: object) -> Floats:
    """Rows of coordinates, uniform in the domain."""
    domain = problem.domain
    return _by_rejection(domain.box, lambda rows: domain.contains(rows, axes=()), count, stream("points", *labels))


def sample_region(equation: Equation, count: int, *labels: object) -> Floats:
    """Rows of the domain's `variables`, uniform in the equation's region. It ignores those that it does not sample."""
    return _by_rejection(equation.domain.ranges, equation.holds_at, count, stream("points", *labels))


def grid(problem: Problem, shape: Sequence[int]) -> Floats:
    """Rows of a regular grid on the box. `shape` has the coordinates in reverse order, so the first varies fastest.

    A coordinate with one point is at its middle.
    """
    pairs = zip(problem.box[::-1], shape, strict=True)
    axes = [np.linspace(*ends, count) if count > 1 else np.mean(ends, keepdims=True) for ends, count in pairs]
    return np.column_stack([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")[::-1]])


def exact_values(problem: Problem, points: Floats) -> Floats:
    """As (field, point), with NaN for a field that the solution leaves out."""
    assert problem.solution is not None
    values = dict(zip(problem.coordinates, points.T, strict=False))
    found = np.full((len(problem.fields), len(points)), np.nan)
    for name, formula in problem.solution.items():
        found[problem.fields.index(name)] = evaluate(formula, values)
    return found


def with_exact_labels(problem: Problem, points: Floats) -> Floats:
    """Rows of the coordinates, then each field that the solution gives."""
    labels = exact_values(problem, points)[[problem.fields.index(name) for name in problem.solution or ()]].T
    if (broken := ~np.isfinite(labels).all(1)).any():
        at = ", ".join(f"{name} = {at:.4g}" for name, at in zip(problem.coordinates, points[broken][0], strict=True))
        raise InputError(f"The solution is not a finite number at {at}. Correct it or remove it.")
    return np.column_stack([points, labels])
