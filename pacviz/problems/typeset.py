"""Equations as LaTeX, in the order in which they were typed, and their regions as LaTeX or plain text."""

import re
import unicodedata
from collections.abc import Callable

from pacviz.common.formatting import Style, number
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Node
from pacviz.problems.problem import Problem

_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|upsilon|phi|chi|psi|"
    "omega|Gamma|Delta|Theta|Lambda|Xi|Pi|Sigma|Upsilon|Phi|Psi|Omega"
)


def _spelt_out(letter: str) -> str:
    """α as alpha, and Ω as Omega."""
    described = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "").replace("LAMDA", "LAMBDA").split()
    if described[:1] != ["GREEK"]:
        return letter
    return described[-1].capitalize() if "CAPITAL" in described else described[-1].lower()


def symbol(name: str) -> str:
    """A name holds only letters, digits and '_', none of which can start a command."""
    if _GREEK.fullmatch(word := _spelt_out(name) if len(name) == 1 else name):
        return rf"\{word} "
    if match := re.fullmatch(r"([^\W\d_]+)_?(\d+)|([^\W_]+)_([^\W_]+)", name):
        head, tail = filter(None, match.groups())
        return rf"{symbol(head)}_{{\mathrm{{{tail}}}}}"
    return name if len(name) == 1 and name != "_" else r"\mathit{" + name.replace("_", r"\_") + "}"


def greek(name: str) -> str:
    """kappa as κ, for plain text. Any other name is left as it is."""
    if not _GREEK.fullmatch(name):
        return name
    case = "CAPITAL" if name[0].isupper() else "SMALL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


def _number(value: float, style: Style = "latex") -> str:
    return number(value + 0.0, 6 if abs(value) < 1e5 else 13, style=style)  # a time stamp needs all its digits


def _place(at: float | Expression) -> str:
    return _expression(at.typed) if isinstance(at, Expression) else _number(at)


def _leaf(node: Node) -> str:
    if node.op != "term":
        return _number(node.value) if node.op == "number" else symbol(node.value)
    term = node.value
    text = symbol(term.stem)
    if term.letters:
        text = (f"{{{text}}}" if "_" in text else text) + f"_{{{''.join(map(symbol, term.letters))}}}"
    if all(at is None for at in term.site):
        return text
    pairs = zip(term.coordinates, term.site, strict=True)
    return f"{text}({', '.join(symbol(name) if at is None else _place(at) for name, at in pairs)})"


def _expression(node: Node, as_condition: bool = False) -> str:
    from pacviz.problems import notation

    return notation.latex(node, _leaf, as_condition)


def latex(equation: Equation) -> str:
    return " = ".join(map(_expression, equation.sides))


def _spans(
    equation: Equation, name: Callable[[str], str], place: Callable[[float | Expression], str], within: str, also: str
) -> list[str]:
    """Each variable's range, or the places at which it is fixed."""
    domain, spans = equation.domain, []
    for axis, (variable, (low, high)) in enumerate(zip(domain.variables, domain.ranges, strict=True)):
        if axis in equation.axes:
            spans.append(f"{name(variable)} {within} [{place(low)}, {place(high)}]")
        elif variable in domain.coordinates:
            # A residual lists its terms from right to left.
            places = dict.fromkeys(place(at) for site in equation.sites[::-1] if (at := site[axis]) is not None)
            spans.append(f"{name(variable)} = {also.join(places)}")
    return spans


def region(problem: Problem, equation: Equation) -> str:
    """As LaTeX."""
    conditions = [_expression(condition.typed, as_condition=True) for condition in equation.cut_by]
    return r",\ ".join(_spans(equation, symbol, _place, r"\in", r" \text{ and } ") + conditions)


def unknowns(problem: Problem) -> str:
    """Their ranges, as LaTeX."""
    ranges = problem.unknowns.items()
    return r",\ ".join(rf"{symbol(name)} \in [{_number(low)}, {_number(high)}]" for name, (low, high) in ranges)


def plain_region(equation: Equation) -> str:
    def place(at: float | Expression) -> str:
        return at.text if isinstance(at, Expression) else _number(at, "plain")

    spans, conditions = ", ".join(_spans(equation, str, place, "in", " and ")), [c.text for c in equation.cut_by]
    if len(conditions) > 1:
        conditions = [f"({text})" for text in conditions]
    return f"{spans}, where {' and '.join(conditions)}" if conditions else spans
