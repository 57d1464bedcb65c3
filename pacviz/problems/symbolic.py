"""Derivatives and LaTeX from sympy, which is given trees and never text. Import this late: sympy takes 0.5 s."""

from collections.abc import Callable
from functools import cache, partial

import sympy

from pacviz.problems.expressions import AXES, ONE, OPERATORS, ZERO, Node, Term, substitute
from pacviz.problems.parser import parse_expression

_NAMES = ("f", "a", "da", "b", "db")  # a result, then each operand with its derivative
_add, _mul, _pow = (partial(kind, evaluate=False) for kind in (sympy.Add, sympy.Mul, sympy.Pow))


@cache
def _rule(op: str, arity: int) -> Node:
    """The differential of f = op(a, b), in terms of f where it can be, which is cheaper and overflows later."""
    f, a, da, b, db = sympy.symbols(_NAMES, real=True)
    result = (OPERATORS.get(op) or getattr(sympy, "Abs" if op == "abs" else op))(*(a, b)[:arity])
    slope = (result.diff(a) * da + result.diff(b) * db).replace(sympy.DiracDelta, lambda _: 0)
    # A power stays b·a^(b − 1), since b·f/a is NaN at a = 0.
    slope = sympy.powsimp(slope) if op == "^" else sympy.factor_terms(slope.subs(result, f))
    return parse_expression(str(slope.xreplace({result: f})), f"The derivative of {op}", dict.fromkeys(_NAMES, 1.0))


def _differentiate(root: Node, of_leaf: Callable[[Node], Node]) -> Node:
    """One operation at a time, sharing subexpressions. On a whole tree, sympy's third derivative can take minutes."""

    def visit(node: Node, slopes: list[Node]) -> Node:
        if not slopes:
            return of_leaf(node)
        if all(slope.value == 0 for slope in slopes):
            return ZERO
        named = {"f": node, "a": node.args[0], "da": slopes[0], "b": node.args[-1], "db": slopes[-1]}
        return substitute(_rule(node.op, len(slopes)), lambda leaf: named.get(leaf.value, leaf))

    return root.fold(visit)


def total_derivative(root: Node, axis: int) -> Node:
    """d/dx or d/dt of the whole expression. Terms fixed along that axis, and labels, are constants."""

    def of_leaf(leaf: Node) -> Node:
        if leaf.op == "term" and leaf.value.site[axis] is None:
            in_x, in_t = leaf.value.order
            return Node("term", value=Term((in_x + (axis == 0), in_t + (axis == 1)), leaf.value.site))
        return ONE if leaf.op == "name" and leaf.value == AXES[axis] else ZERO

    return _differentiate(root, of_leaf)


def partial_derivative(root: Node, term: Term) -> Node:
    return _differentiate(root, lambda leaf: ONE if leaf.op == "term" and leaf.value == term else ZERO)


def _as_typed(node: Node, args: list[sympy.Expr]) -> sympy.Expr:
    """Unevaluated, with sums and products flat, since the printer recurses."""
    a, b = args[0], args[-1]
    match node.op:
        case "+" | "-":
            return _add(*sympy.Add.make_args(a), *sympy.Add.make_args(b if node.op == "+" else _mul(-1, b)))
        case "neg":
            return _mul(-1, a)
        case "/" if node.args[0].value == 1:
            return _pow(b, -1)
        case "*" | "/":
            return _mul(*sympy.Mul.make_args(a), b if node.op == "*" else _pow(b, -1))
        case "^":  # sin^{-1} would read as the arcsine
            return _pow(sympy.UnevaluatedExpr(a) if a.is_Function and not b.is_Symbol else a, b)
        case "sqrt" | "abs":
            return (sympy.sqrt if node.op == "sqrt" else sympy.Abs)(a, evaluate=False)
    return sympy.Function(node.op)(a)  # sympy's own exp prints as e, which may name a parameter


def latex(root: Node, spell: Callable[[Node], str]) -> str:
    """`spell` gives each leaf's LaTeX. Numbers too become symbols, so that sympy computes nothing."""
    typed = root.fold(lambda node, args: _as_typed(node, args) if args else sympy.Symbol(spell(node)))
    names = {symbol: symbol.name for symbol in typed.atoms(sympy.Symbol)}
    return sympy.latex(typed, order="none", mul_symbol=r"\,", symbol_names=names)
