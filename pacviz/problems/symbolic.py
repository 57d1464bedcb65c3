"""Applying the formulas of the table of operators to expressions: their derivatives, and where they are not smooth."""

from collections.abc import Callable, Sequence
from functools import cache

from pacviz.problems import operators as ops
from pacviz.problems.expressions import ONE, ZERO, Expression, Node, Term, apply, bind, leaf, substitute
from pacviz.problems.parser import CONSTANTS, parse_table_formula
from pacviz.problems.splines import Spline

_OPERANDS = ("a", "b", "c")
_SLOPES = ("da", "db", "dc")


@cache
def _parsed(formula: str) -> Node:
    return bind(parse_table_formula(formula, ("f", *_OPERANDS, *_SLOPES)), CONSTANTS)


def _filled_in(formula: str, node: Node, slopes: Sequence[Node] = ()) -> Node:
    """A formula of the table, for this node's operands and their derivatives."""
    parts = {"f": node} | dict(zip(_OPERANDS, node.args, strict=False)) | dict(zip(_SLOPES, slopes, strict=False))
    return substitute(_parsed(formula), lambda part: parts.get(part.value, part))


def break_of(node: Node, kind: str) -> Node | None:
    """The expression at whose zeros a node's own operator has this kind of `Break`, or None if it has none."""
    not_smooth = node.operator.not_smooth if node.operator else None
    if not_smooth is None or not_smooth.kind != kind:
        return None
    if node.operator is ops.POWER:
        exponent = node.args[1].constant
        if exponent is not None and exponent.is_integer():
            return None
    return _filled_in(not_smooth.at_zero_of, node)


def _is_root_of_pieces(node: Node) -> bool:
    """Whether it may be infinitely steep at 0, with an operand that may be 0 over a whole stretch."""
    exponent = node.args[-1].constant
    is_root = node.operator is ops.SQRT or (node.operator is ops.POWER and (exponent is None or 0 < exponent < 1))
    return is_root and any(
        part.is_condition or part.operator in ops.CHOICES.values() for part in node.args[0].postorder
    )


def _differentiate(root: Node, of_leaf: Callable[[Node], Node]) -> Node:
    """The chain rule, one operator at a time. That shares subexpressions, which keeps third derivatives small."""

    def visit(node: Node, slopes: list[Node]) -> Node:
        if not node.operator:
            return of_leaf(node)
        if all(slope.constant == 0 for slope in slopes):
            return ZERO
        if isinstance(node.operator, Spline):
            along = node.operator.along
            return sum((slope * apply(along(axis), *node.args) for axis, slope in enumerate(slopes)), ZERO)
        slope = _filled_in(node.operator.derivative, node, slopes)
        if _is_root_of_pieces(node):
            # On a flat zero, 0·∞ must give 0. Testing the inner slope alone would lose the curvature at a peak.
            is_not_flat_zero = apply(ops.ABS, node.args[0]) + apply(ops.ABS, slopes[0])
            return apply(ops.WHERE, is_not_flat_zero, slope, ZERO)
        return slope

    return root.fold(visit)


def total_derivative(root: Node, variable: str) -> Node:
    """The derivative along a coordinate, a variable of [along] or an unknown. A term changes as its site moves."""

    def of_term(term: Term) -> Node:
        slope = ZERO
        for axis, place in enumerate(term.site):
            if isinstance(place, Expression):
                speed = total_derivative(place.node, variable)
            else:
                speed = ONE if place is None and term.coordinates[axis] == variable else ZERO
            order = list(term.order)
            order[axis] += 1
            slope += speed * leaf(term._replace(order=tuple(order)))
        return slope

    def of_leaf(node: Node) -> Node:
        if node.term:
            return of_term(node.term)
        return ONE if node.value == variable else ZERO

    return _differentiate(root, of_leaf)


def partial_derivative(root: Node, term: Term) -> Node:
    """The derivative with respect to one term's value, with all other terms held fixed."""
    return _differentiate(root, lambda node: ONE if node.term == term else ZERO)
