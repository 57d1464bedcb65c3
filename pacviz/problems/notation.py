"""The pieces of notation that the table of operators typesets with. Import this late: sympy takes 0.5 s.

sympy's printer is given unevaluated trees and never text. Whatever it would print otherwise than it was typed goes in
as a symbol whose name is its LaTeX.
"""

from collections.abc import Sequence
from typing import NamedTuple

import sympy


class Typeset(NamedTuple):
    """A part of an expression, ready to print."""

    tree: sympy.Expr
    condition: str = ""  # a condition's LaTeX, without the square brackets that it has as a value
    joined_by: str = ""  # "and" or "or", if the condition is a chain of those

    @property
    def latex(self) -> str:
        names = {symbol: symbol.name for symbol in self.tree.atoms(sympy.Symbol)}
        return sympy.latex(self.tree, order="none", mul_symbol=r"\,", symbol_names=names)


def verbatim(latex: str) -> Typeset:
    return Typeset(sympy.Symbol(latex))


def function(name: str, a: Typeset) -> Typeset:
    """name(a). sympy's own exp would print as e, which may name a parameter."""
    return Typeset(sympy.Function(name)(a.tree))


def add(a: Typeset, b: Typeset) -> Typeset:
    """Sums and products are kept flat, since the printer recurses."""
    return Typeset(sympy.Add(*sympy.Add.make_args(a.tree), *sympy.Add.make_args(b.tree), evaluate=False))


def negate(a: Typeset) -> Typeset:
    return Typeset(sympy.Mul(-1, a.tree, evaluate=False))


def multiply(a: Typeset, b: Typeset) -> Typeset:
    return Typeset(sympy.Mul(*sympy.Mul.make_args(a.tree), b.tree, evaluate=False))


def divide(a: Typeset, b: Typeset) -> Typeset:
    inverse = Typeset(sympy.Pow(b.tree, -1, evaluate=False))
    return inverse if a == verbatim("1") else multiply(a, inverse)


def power(a: Typeset, b: Typeset) -> Typeset:
    may_read_as_inverse = a.tree.is_Function and not b.tree.is_Symbol  # as sin^{-1} would
    base = sympy.UnevaluatedExpr(a.tree) if may_read_as_inverse else a.tree
    return Typeset(sympy.Pow(base, b.tree, evaluate=False))


def root(a: Typeset) -> Typeset:
    return Typeset(sympy.sqrt(a.tree, evaluate=False))


def absolute(a: Typeset) -> Typeset:
    return Typeset(sympy.Abs(a.tree, evaluate=False))


def call(command: str, a: Typeset, b: Typeset) -> Typeset:
    return verbatim(rf"\{command}\left({a.latex}, {b.latex}\right)")


def subscripted(a: Typeset, coordinates: Sequence[Typeset]) -> Typeset:
    return verbatim(rf"\left({a.latex}\right)_{{{''.join(each.latex for each in coordinates)}}}")


def cases(test: Typeset, if_true: Typeset, if_false: Typeset) -> Typeset:
    rows = rf"{if_true.latex} & \text{{if }} {test.condition} \\ {if_false.latex} & \text{{otherwise}}"
    return verbatim(rf"\left(\begin{{cases}} {rows} \end{{cases}}\right)")


def _condition(latex: str, joined_by: str = "") -> Typeset:
    return Typeset(sympy.Symbol(rf"\left[{latex}\right]"), latex, joined_by)


def _operand_of(word: str, a: Typeset) -> str:
    """A condition's LaTeX, in brackets if it is joined by another word."""
    return a.condition if a.joined_by in ("", word) else rf"\left({a.condition}\right)"


def relation(a: Typeset, sign: str, b: Typeset) -> Typeset:
    return _condition(f"{a.latex} {sign} {b.latex}")


def joined(a: Typeset, word: str, b: Typeset) -> Typeset:
    return _condition(rf"{_operand_of(word, a)} \text{{ {word} }} {_operand_of(word, b)}", word)


def denied(a: Typeset) -> Typeset:
    return _condition(rf"\text{{not }} {_operand_of('not', a)}")
