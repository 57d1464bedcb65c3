"""Exact algebra on residuals. The nodes are built as they stand, since `apply` would round any constants."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import ONE, ZERO, Node, Term, leaf, number
from pacviz.problems.sampling import sample_region
from pacviz.problems.symbolic import break_of


class NoProofError(Exception):
    """A hypothesis that fails or cannot be verified. The message is whole sentences, for the user."""


def plus(a: Node, b: Node) -> Node:
    return Node(ops.ADD, (a, b))


def minus(a: Node, b: Node) -> Node:
    return Node(ops.SUBTRACT, (a, b))


def times(a: Node | float, b: Node) -> Node:
    return Node(ops.MULTIPLY, (a if isinstance(a, Node) else number(a), b))


def rewritten(root: Node, of_leaf: Callable[[Node], Node]) -> Node:
    return root.fold(lambda node, args: Node(node.operator, tuple(args)) if node.operator else of_leaf(node))


def coefficients(root: Node, terms: Collection[Term]) -> dict[Term, Node] | None:
    """The factor of each of these terms, or None unless the expression is affine in them all together.

    Partial derivatives would not do: they take sign(u_xx) for a constant.
    """

    def visit(node: Node, parts: list[dict[Term, Node] | None]) -> dict[Term, Node] | None:
        if all(part == {} for part in parts):
            return {node.value: ONE} if node.term in terms else {}
        match node.operator, parts:
            case ops.ADD | ops.SUBTRACT, [dict(a), dict(b)]:
                return {term: Node(node.operator, (a.get(term, ZERO), b.get(term, ZERO))) for term in a | b}
            case ops.NEGATE, [dict(a)]:
                return {term: times(-1, factor) for term, factor in a.items()}
            case ops.MULTIPLY | ops.DIVIDE, [dict(a), dict(b)] if not b:
                return {term: Node(node.operator, (factor, node.args[1])) for term, factor in a.items()}
            case ops.MULTIPLY, [dict(a), dict(b)] if not a:
                return {term: times(node.args[0], factor) for term, factor in b.items()}
        return None

    return root.fold(visit)


def has_break(kind: str, roots: Iterable[Node]) -> bool:
    """Whether any operator in them can have a "jump", or a "kink"."""
    return any(break_of(node, kind) for root in roots for node in root.postorder)


def exact_value(root: Node) -> Fraction | None:
    """The value of an expression in numbers and the four operations, or None for any other."""
    arithmetic = (ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.NEGATE)

    def visit(node: Node, args: list[Fraction | None]) -> Fraction | None:
        if not node.operator:
            return None if node.constant is None else Fraction(node.constant)
        return node.operator.evaluate(*args) if node.operator in arithmetic and None not in args else None

    return root.fold(visit)


def on_region_of(equation: Equation, quantity: Node) -> Equation:
    """An equation with this quantity as its residual, on the same region. A term times 0 keeps the region's axes."""
    return replace(equation, residual=plus(quantity, times(0, leaf(equation.terms[0]))))


def sampled(equation: Equation, quantity: Node) -> Floats:
    """A quantity at some points of the equation's region, with 1 for any term. It only guides choices."""
    points = sample_region(equation, 64, "proof")
    return equation.evaluate(quantity, points, dict.fromkeys(quantity.terms, 1.0))


def usual_sign(equation: Equation, quantity: Node) -> int:
    return -1 if np.median(sampled(equation, quantity)) < 0 else 1
