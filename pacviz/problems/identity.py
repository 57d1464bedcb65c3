"""What a problem's domain and equations mean, as a hash. Ledgers keep it, so no release may change it."""

import hashlib
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ZERO, Expression, Node, apply, evaluate
from pacviz.problems.problem import Problem

_PROBES = 256


def _uniform(label: str) -> Floats:
    """Values in [0, 1) from a hash, since NumPy's generators may change between its versions."""
    return np.frombuffer(hashlib.shake_256(label.encode()).digest(4 * _PROBES), ">u4") / 2**32


def _summands(node: Node, args: list[list[Node]]) -> list[Node]:
    match node.op, args:
        case "+", [left, right]:
            return left + right
        case "-", [left, right]:
            return left + [ZERO - part for part in right]
        case "neg", [parts]:
            return [ZERO - part for part in parts]
        case ("*" | "/", [left, [_] as right]) | ("*", [[_] as left, right]):
            return [apply(node.op, a, b) for a in left for b in right]
    return [node]


def _place(at: float | Expression, values: dict[Any, Floats]) -> str:
    if isinstance(at, Expression):
        return ",".join(f"{value + 0.0:.7e}" for value in evaluate(at.node, values)[:8])
    return f"{at + 0.0:.14g}"


def _region(equation: Equation, variables: dict[str, Floats]) -> str:
    """Which of the fixed points lie in it. Regions that differ too little to tell share a ledger, which is safe."""
    held = equation.holds_at(np.column_stack(list(variables.values())))
    return "" if held.all() else f" on {np.packbits(held).tobytes().hex()}"


def _fingerprint(equation: Equation, variables: dict[str, Floats], letters: dict[str, str]) -> str:
    """The residual at fixed values, up to a factor. Summands in different terms stay apart, so none hides another."""
    values: dict[Any, Floats] = dict(variables)
    labels = {}
    for term in equation.terms:
        # All fields are alike here. Problems that this confuses share a count, which is safe.
        plain = term._replace(stem="u", coordinates=tuple(letters[name] for name in term.coordinates))
        site = zip(plain.coordinates, term.site, strict=True)
        labels[term] = plain.name + "".join(f" {name}={_place(at, values)}" for name, at in site if at is not None)
        values[term] = (2 * _uniform(labels[term]) - 1) * 2 ** (np.arange(_PROBES) % 16)
    groups: dict[str, list[Floats]] = {}
    for part in equation.residual.fold(_summands):
        involved = ",".join(sorted(labels[term] for term in part.leaves("term")))
        groups.setdefault(involved, []).append(np.zeros(_PROBES) + evaluate(part, values))
    with np.errstate(all="ignore"):
        sums = np.array([sum(groups[name]) for name in sorted(groups)])
        gross = np.array([sum(map(abs, groups[name])) for name in sorted(groups)])
        sums[abs(sums) < 1e-12 * gross] = 0  # what cancels leaves no rounding behind
        sums = sums[sums.any(axis=1)].ravel()
        sizes = np.sort(abs(sums[~np.isnan(sums)]))
        median = sizes[len(sizes) // 2] if len(sizes) else 1
        ratios = np.clip(sums / median, -1e100, 1e100)
        ratios[abs(ratios) < 1e-100] = 0  # where a value overflows or underflows depends on the factor
    return min(" ".join(f"{sign * ratio + 0.0:.7e}" for ratio in ratios) for sign in (1, -1))


def content_key(problem: Problem) -> str:
    """The same however anything is named, and the equations are ordered, repeated, rearranged or multiplied."""
    ranges = dict(zip(problem.domain.variables, problem.domain.ranges, strict=True))
    letters = dict.fromkeys(ranges, "along") | dict(zip(problem.coordinates, "xyzw", strict=False)) | {"t": "t"}
    variables = {name: low + (high - low) * _uniform(letters[name]) for name, (low, high) in ranges.items()}
    # Whatever its range, so that narrowing one does not reset the count of attempts.
    variables |= dict.fromkeys(problem.unknowns, 1 + _uniform("unknown"))
    used = {*problem.coordinates, *(name for equation in problem.equations for name in equation.along)}
    lines = {
        f"{letters[name]} {low + 0.0:.14g} {high + 0.0:.14g}" for name, (low, high) in ranges.items() if name in used
    }
    lines |= {
        _fingerprint(equation, variables, letters) + _region(equation, variables) for equation in problem.equations
    }
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:32]
