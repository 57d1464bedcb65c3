"""Points of a problem, and its exact solution at them. Random points come from one seeded stream for each purpose."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from pacviz.common.errors import InputError
from pacviz.common.model import Floats
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import evaluate_at
from pacviz.problems.problem import Problem

_BATCH = 2**15


def stream_seed(*purpose: object) -> int:
    """A 63-bit seed that depends on the text of each part of `purpose`. Stored splits rest on it."""
    digest = hashlib.sha256("\0".join(map(str, purpose)).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


def stream(*purpose: object) -> np.random.Generator:
    """A generator that gives the same numbers for the same `purpose`, and independent ones for any other."""
    return np.random.default_rng(stream_seed(*purpose))


def in_box(ranges: Sequence[Interval], count: int, rng: np.random.Generator) -> Floats:
    """Uniform points, as rows with a column for each range."""
    low, high = np.array(ranges).T
    return low + (high - low) * rng.random((count, len(low)))


def _by_rejection(
    ranges: Sequence[Interval], keep: Callable[[Floats], Floats], count: int, rng: np.random.Generator
) -> Floats:
    """The first `count` draws that are kept. Reading a problem has made sure that enough are."""
    parts: list[Floats] = []
    while not parts or sum(map(len, parts)) < count:
        drawn = in_box(ranges, _BATCH if parts else count, rng)
        parts.append(drawn[keep(drawn)])
    return np.concatenate(parts)[:count]


def sample(problem: Problem, count: int, *purpose: object) -> Floats:
    """Rows of coordinates, uniform in the domain. `purpose` names their `stream`."""
    domain = problem.domain
    return _by_rejection(domain.box, lambda rows: domain.contains(rows, axes=()), count, stream("points", *purpose))


def sample_region(equation: Equation, count: int, *purpose: object) -> Floats:
    """Rows of the domain's `variables`, uniform in the equation's region. `purpose` names their `stream`."""
    rows = _by_rejection(equation.domain.ranges, equation.holds_at, count, stream("points", *purpose))
    return with_prior_unknowns(equation.domain, rows)


def with_prior_unknowns(domain: Domain, rows: Floats) -> Floats:
    """Rows of the `variables` that are uniform in their ranges, with the unknowns spread as their prior is."""
    low, high = domain.ends
    places, unknowns = np.hsplit(rows, [rows.shape[1] - len(low)])
    return np.hstack([places, domain.values((unknowns - low) / (high - low))]) if domain.logarithmic else rows


def grid(problem: Problem, shape: Sequence[int]) -> Floats:
    """Rows of coordinates on a regular grid over the box, with the first coordinate varying fastest.

    Args:
        shape: How many values each coordinate takes, from the last coordinate to the first. A single one is the middle.
    """
    axes = []
    for (low, high), count in zip(reversed(problem.box), shape, strict=True):
        axes.append(np.linspace(low, high, count) if count > 1 else np.array([(low + high) / 2]))
    return np.column_stack([axis.ravel() for axis in reversed(np.meshgrid(*axes, indexing="ij"))])


def bisect(holds: Callable[[Floats], Floats], inner: Floats, outer: Floats, halvings: int) -> tuple[Floats, Floats]:
    """Pairs of rows, closed in on where `holds` stops being true. It is true of `inner` and false of `outer`."""
    for _ in range(halvings):
        middle = (inner + outer) / 2
        is_inner = holds(middle)[:, None]
        inner = np.where(is_inner, middle, inner)
        outer = np.where(is_inner, outer, middle)
    return inner, outer


def exact_values(problem: Problem, points: Floats) -> Floats:
    """The exact solution at rows of coordinates, as (field, point). A field that it leaves out is NaN."""
    assert problem.solution is not None
    found = np.full((len(problem.fields), len(points)), np.nan)
    for name, formula in problem.solution.items():
        found[problem.fields.index(name)] = evaluate_at(formula, problem.coordinates, points)
    return found


def with_exact_labels(problem: Problem, points: Floats) -> Floats:
    """Rows of coordinates, each followed by the fields that the exact solution gives. Refuses NaN or infinity."""
    given = [problem.fields.index(name) for name in problem.solution or ()]
    labels = exact_values(problem, points)[given].T
    broken = points[~np.isfinite(labels).all(1)]
    if len(broken):
        at = ", ".join(f"{name} = {value:.4g}" for name, value in zip(problem.coordinates, broken[0], strict=True))
        raise InputError(f"The solution is not a finite number at {at}. Correct it or remove it.")
    return np.column_stack([points, labels])
