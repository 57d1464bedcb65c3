"""Equations as LaTeX, in the order in which they were typed, and their regions as LaTeX or plain text."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from pacviz.common.formatting import Style, number
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Call, Expression, Function, Node, Term, leaf
from pacviz.problems.operators import NORMAL_DERIVATIVE
from pacviz.problems.problem import Problem

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
_WITH_SUBSCRIPT = re.compile(r"([^\W\d_]+)_?(\d+)|([^\W_]+)_([^\W_]+)")  # k1, k_1 or c_A


def greek(name: str) -> str:
    """The Greek letter that a name spells, such as κ for kappa. Any other name is left as it is."""
    return _GREEK.get(name, name)


def _symbol(name: str) -> str:
    """A name as LaTeX. It holds only letters, digits and '_', none of which can start a command."""
    for word, letter in _GREEK.items():
        if unicodedata.normalize("NFKC", name) in (word, letter):  # which makes a letter of ϕ, or of the micro sign
            return rf"\{word} "
    if match := _WITH_SUBSCRIPT.fullmatch(name):
        head, tail = filter(None, match.groups())
        return rf"{_symbol(head)}_{{\mathrm{{{tail}}}}}"
    if len(name) == 1 and name != "_":
        return name
    return r"\mathit{" + name.replace("_", r"\_") + "}"


def _number(value: float, style: Style = "latex") -> str:
    digits = 6 if abs(value) < 1e5 else 13  # a time stamp needs all its digits
    return number(value + 0.0, digits, style=style)


def _place(place: float | Expression) -> str:
    return _typeset(place.typed).latex if isinstance(place, Expression) else _number(place)


def _term(term: Term, letters: str) -> str:
    text = _symbol(term.stem)
    if letters:
        base = f"{{{text}}}" if "_" in text else text  # LaTeX refuses two subscripts
        text = f"{base}_{{{''.join(map(_symbol, letters))}}}"
    if term.is_free:
        return text
    pairs = zip(term.coordinates, term.site, strict=True)
    return f"{text}({', '.join(_symbol(name) if place is None else _place(place) for name, place in pairs)})"


def _call(name: str, arguments: Sequence[Node]) -> str:
    places = ", ".join(_typeset(argument).latex for argument in arguments)
    return rf"{_symbol(name)}\left({places}\right)" if places else _symbol(name)


def _typeset(root: Node) -> Any:
    """The expression as a `notation.Typeset`. Numbers go in as their LaTeX, so that sympy computes nothing."""
    from pacviz.problems import notation

    def visit(node: Node, args: list[notation.Typeset]) -> notation.Typeset:
        if node.operator is NORMAL_DERIVATIVE:
            return notation.verbatim(_term(node.args[0].value, "n"))
        if isinstance(node.value, Call):
            return notation.verbatim(_call(node.value.name, node.value.arguments))
        if node.operator and node.operator.typeset:
            return node.operator.typeset(notation, *args)
        if node.operator:
            return notation.function(node.operator.name, *args)
        if node.term:
            return notation.verbatim(_term(node.term, node.term.letters))
        return notation.verbatim(_symbol(node.value) if node.constant is None else _number(node.value))

    return root.fold(visit)


def latex(equation: Equation) -> str:
    """An equation as LaTeX, with any bare field at the place where it was read."""
    return " = ".join(_typeset(side).latex for side in equation.sides)


def definition(function: Function) -> str:
    """A formula of [functions] as LaTeX."""
    assert function.typed
    return f"{_call(function.name, list(map(leaf, function.arguments)))} = {_typeset(function.typed).latex}"


def _spans(
    equation: Equation,
    spell_name: Callable[[str], str],
    spell_place: Callable[[float | Expression], str],
    word_in: str,
    word_and: str,
) -> list[str]:
    """For each variable, its range or the places at which it is fixed."""
    domain = equation.domain
    sites = equation.sites[::-1]  # a residual lists its terms from right to left
    spans = []
    for axis, variable in enumerate(domain.variables):
        if axis in equation.axes:
            low, high = domain.ranges[axis]
            spans.append(f"{spell_name(variable)} {word_in} [{spell_place(low)}, {spell_place(high)}]")
        elif variable in domain.coordinates:
            places = [site[axis] for site in sites]
            spelt = dict.fromkeys(spell_place(place) for place in places if place is not None)
            spans.append(f"{spell_name(variable)} = {word_and.join(spelt)}")
    return spans


def region(equation: Equation) -> str:
    """Where an equation holds, as LaTeX."""
    spans = _spans(equation, _symbol, _place, r"\in", r" \text{ and } ")
    conditions = [_typeset(condition.typed).condition for condition in equation.cut_by]
    return r",\ ".join(spans + conditions)


def plain_region(equation: Equation) -> str:
    """Where an equation holds, as plain text such as "x = 0, t in [0, 1]"."""

    def spell_place(place: float | Expression) -> str:
        return place.text if isinstance(place, Expression) else _number(place, "plain")

    spans = ", ".join(_spans(equation, str, spell_place, "in", " and "))
    conditions = [condition.text for condition in equation.cut_by]
    if len(conditions) > 1:
        conditions = [f"({text})" for text in conditions]
    return f"{spans}, where {' and '.join(conditions)}" if conditions else spans


def unknowns(problem: Problem) -> str:
    """The ranges of a problem's unknowns, as LaTeX."""
    ranges = problem.unknowns.items()
    return r",\ ".join(rf"{_symbol(name)} \in [{_number(low)}, {_number(high)}]" for name, (low, high) in ranges)
