"""LaTeX from sympy's printer, which is given trees and never text. Import this late: sympy takes 0.5 s."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import sympy

from pacviz.problems.expressions import Node, derivative_letters
from pacviz.problems.operations import COMPARISONS, CONDITIONS

_add, _mul, _pow = (partial(kind, evaluate=False) for kind in (sympy.Add, sympy.Mul, sympy.Pow))
_RELATIONS = {"<=": r"\le", ">=": r"\ge"}


class _Typed(NamedTuple):
    value: sympy.Expr
    condition: str = ""  # a condition's LaTeX, without the square brackets that it has as a value


def _printed(typed: sympy.Expr) -> str:
    names = {symbol: symbol.name for symbol in typed.atoms(sympy.Symbol)}
    return sympy.latex(typed, order="none", mul_symbol=r"\,", symbol_names=names)


def _arithmetic(node: Node, a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
    """Unevaluated, with sums and products flat, since the printer recurses."""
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
        case "min" | "max":
            return sympy.Symbol(rf"\{node.op}\left({_printed(a)}, {_printed(b)}\right)")
    return sympy.Function(node.op)(a)  # sympy's own exp prints as e, which may name a parameter


def _condition(node: Node, args: list[_Typed]) -> str:
    if node.op in COMPARISONS:
        return f" {_RELATIONS.get(node.op, node.op)} ".join(_printed(arg.value) for arg in args)
    parts = [
        rf"\left({arg.condition}\right)" if child.op in ("and", "or") and child.op != node.op else arg.condition
        for child, arg in zip(node.args, args, strict=True)
    ]
    return rf"\text{{not }} {parts[0]}" if node.op == "not" else rf" \text{{ {node.op} }} ".join(parts)


def latex(root: Node, spell: Callable[[Node], str], as_condition: bool = False) -> str:
    """`spell` gives each leaf's LaTeX. Numbers too become symbols, so that sympy computes nothing."""

    def visit(node: Node, args: list[_Typed]) -> _Typed:
        if not args:
            return _Typed(sympy.Symbol(spell(node)))
        if node.op in CONDITIONS:
            text = _condition(node, args)
            return _Typed(sympy.Symbol(rf"\left[{text}\right]"), text)
        if node.op == "where":
            first, second = (_printed(arg.value) for arg in args[1:])
            cases = rf"{first} & \text{{if }} {args[0].condition} \\ {second} & \text{{otherwise}}"
            return _Typed(sympy.Symbol(rf"\left(\begin{{cases}} {cases} \end{{cases}}\right)"))
        if letters := derivative_letters(node.op):
            subscript = "".join(spell(Node("name", value=letter)) for letter in letters)
            return _Typed(sympy.Symbol(rf"\left({_printed(args[0].value)}\right)_{{{subscript}}}"))
        return _Typed(_arithmetic(node, args[0].value, args[-1].value))

    typed = root.fold(visit)
    return typed.condition if as_condition else _printed(typed.value)
