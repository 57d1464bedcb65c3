"""Derivatives from sympy, which is given trees and never text. Import this late: sympy takes 0.5 s."""

from collections.abc import Callable
from functools import cache

import sympy

from pacviz.problems.expressions import ONE, ZERO, Expression, Node, Term, apply, bind, substitute
from pacviz.problems.operations import CHOICES, CONDITIONS, OPERATORS
from pacviz.problems.parser import CONSTANTS, parse_expression

_NAMES = ("f", "a", "da", "b", "db")  # a result, then each operand with its derivative


@cache
def _rule(op: str, arity: int) -> Node:
    """The differential of f = op(a, b), in terms of f where it can be, which is cheaper and overflows later."""
    f, a, da, b, db = sympy.symbols(_NAMES, real=True)
    result = (OPERATORS.get(op) or getattr(sympy, "Abs" if op == "abs" else op))(*(a, b)[:arity])
    slope = (result.diff(a) * da + result.diff(b) * db).replace(sympy.DiracDelta, lambda _: 0)
    # A power stays b·a^(b − 1), since b·f/a is NaN at a = 0.
    slope = sympy.powsimp(slope) if op == "^" else sympy.factor_terms(slope.subs(result, f))
    rule = parse_expression(str(slope.xreplace({result: f})), f"The derivative of {op}", dict.fromkeys(_NAMES, 1.0))
    return bind(rule, CONSTANTS)


def _is_root_of_pieces(node: Node) -> bool:
    """Whether it may be infinitely steep at 0, with an operand that may be 0 over a whole stretch."""
    power = node.args[-1]
    steep = node.op == "sqrt" or (node.op == "^" and (power.op != "number" or 0 < power.value < 1))
    return steep and any(part.op in (*CHOICES, *CONDITIONS) for part in node.args[0].postorder)


def _differentiate(root: Node, of_leaf: Callable[[Node], Node]) -> Node:
    """One operation at a time, sharing subexpressions. On a whole tree, sympy's third derivative can take minutes."""

    def visit(node: Node, slopes: list[Node]) -> Node:
        if not slopes:
            return of_leaf(node)
        if node.op in CONDITIONS or all(slope.value == 0 for slope in slopes):
            return ZERO
        if node.op == "where":
            return apply("where", node.args[0], *slopes[1:])
        if node.op in ("min", "max"):
            return apply("where", apply("<" if node.op == "min" else ">", *node.args), *slopes)
        named = {"f": node, "a": node.args[0], "da": slopes[0], "b": node.args[-1], "db": slopes[-1]}
        slope = substitute(_rule(node.op, len(slopes)), lambda leaf: named.get(leaf.value, leaf))
        if _is_root_of_pieces(node):
            # 0·∞ is 0 on a flat zero. Testing the inner slope alone would lose the curvature at a peak.
            return apply("where", apply("abs", node.args[0]) + apply("abs", slopes[0]), slope, ZERO)
        return slope

    return root.fold(visit)


def total_derivative(root: Node, variable: str) -> Node:
    """Along a coordinate or a variable of [along]. A term changes as its site moves, and labels are constants."""

    def of_term(term: Term) -> Node:
        slope = ZERO
        for axis, (name, at) in enumerate(zip(term.coordinates, term.site, strict=True)):
            if isinstance(at, Expression):
                speed = total_derivative(at.node, variable)
            else:
                speed = ONE if at is None and name == variable else ZERO
            order = tuple(count + (k == axis) for k, count in enumerate(term.order))
            slope += speed * Node("term", value=term._replace(order=order))
        return slope

    def of_leaf(leaf: Node) -> Node:
        if leaf.op == "term":
            return of_term(leaf.value)
        return ONE if leaf.op == "name" and leaf.value == variable else ZERO

    return _differentiate(root, of_leaf)


def partial_derivative(root: Node, term: Term) -> Node:
    return _differentiate(root, lambda leaf: ONE if leaf.op == "term" and leaf.value == term else ZERO)
