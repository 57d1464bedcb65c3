"""What a problem's domain and equations mean, as a hash. Ledgers keep it, so no release may change what it computes.

Each residual is evaluated at fixed values of its variables and terms, and the results are hashed. Where that confuses
two problems, they share one count of attempts, which errs on the safe side.
"""

import hashlib
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Expression, Node, Term, evaluate
from pacviz.problems.problem import Problem

_PROBES = 256


def content_key(problem: Problem) -> str:
    """A hash that stays however anything is named, or the equations are ordered, repeated, rearranged or multiplied."""
    ranges = dict(zip(problem.domain.variables, problem.domain.ranges, strict=True))
    letters = dict.fromkeys(ranges, "along") | dict(zip(problem.coordinates, "xyzw", strict=False)) | {"t": "t"}
    variables = {name: low + (high - low) * _uniform(letters[name]) for name, (low, high) in ranges.items()}
    # An unknown's range is left out, so that narrowing it does not reset the count of attempts.
    variables |= dict.fromkeys(problem.unknowns, 1 + _uniform("unknown"))
    used = {*problem.coordinates, *(name for equation in problem.equations for name in equation.along)}
    lines = set()
    for name in used:
        low, high = ranges[name]
        lines.add(f"{letters[name]} {low + 0.0:.14g} {high + 0.0:.14g}")  # adding 0.0 turns −0 into 0
    for equation in problem.equations:
        lines.add(_fingerprint(equation, variables, letters) + _region(equation, variables))
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:32]


def _uniform(label: str) -> Floats:
    """Values in [0, 1) from a hash, since NumPy's generators may change between its versions."""
    return np.frombuffer(hashlib.shake_256(label.encode()).digest(4 * _PROBES), ">u4") / 2**32


def _region(equation: Equation, variables: dict[str, Floats]) -> str:
    """Which of the fixed points lie in the region."""
    held = equation.holds_at(np.column_stack(list(variables.values())))
    return "" if held.all() else f" on {np.packbits(held).tobytes().hex()}"


def _label(term: Term, variables: dict[str, Floats], letters: dict[str, str]) -> str:
    """A term's spelling in standard letters. All fields are called u."""
    standard = term._replace(stem="u", coordinates=tuple(letters[name] for name in term.coordinates))
    label = standard.name
    for name, place in zip(standard.coordinates, term.site, strict=True):
        if isinstance(place, Expression):
            label += f" {name}=" + ",".join(f"{value + 0.0:.7e}" for value in evaluate(place.node, variables)[:8])
        elif place is not None:
            label += f" {name}={place + 0.0:.14g}"
    return label


def _summands(node: Node, args: list[list[Node]]) -> list[Node]:
    """For `fold`: a node as a sum. A product is multiplied out if one of its factors is a single summand."""
    match node.operator, args:
        case ops.ADD, [left, right]:
            return left + right
        case ops.SUBTRACT, [left, right]:
            return left + [ZERO - part for part in right]
        case ops.NEGATE, [parts]:
            return [ZERO - part for part in parts]
        case ops.MULTIPLY, [left, right] if 1 in (len(left), len(right)):
            return [a * b for a in left for b in right]
        case ops.DIVIDE, [left, [divisor]]:
            return [part / divisor for part in left]
    return [node]


@np.errstate(all="ignore")
def _fingerprint(equation: Equation, variables: dict[str, Floats], letters: dict[str, str]) -> str:
    """The residual at fixed values, up to a factor. Summands in different terms stay apart, so none hides another."""
    labels = {term: _label(term, variables, letters) for term in equation.terms}
    magnitudes = 2 ** (np.arange(_PROBES) % 16)
    values: dict[Any, Floats] = {term: (2 * _uniform(label) - 1) * magnitudes for term, label in labels.items()}
    values |= variables
    groups: dict[str, list[Floats]] = {}
    for summand in equation.residual.fold(_summands):
        involved = ",".join(sorted(labels[term] for term in summand.terms))
        groups.setdefault(involved, []).append(np.zeros(_PROBES) + evaluate(summand, values))
    sums = np.array([sum(groups[name]) for name in sorted(groups)])
    gross = np.array([sum(map(abs, groups[name])) for name in sorted(groups)])
    sums[abs(sums) < 1e-12 * gross] = 0  # what cancels leaves no rounding behind
    sums = sums[sums.any(axis=1)].ravel()
    sizes = np.sort(abs(sums[~np.isnan(sums)]))
    median = sizes[len(sizes) // 2] if len(sizes) else 1
    ratios = np.clip(sums / median, -1e100, 1e100)
    ratios[abs(ratios) < 1e-100] = 0  # where a value overflows or underflows depends on the factor
    return min(" ".join(f"{sign * ratio + 0.0:.7e}" for ratio in ratios) for sign in (1, -1))
