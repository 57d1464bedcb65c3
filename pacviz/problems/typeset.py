"""Equations as LaTeX, in the order in which they were typed."""

import re

from pacviz.common.formatting import number
from pacviz.problems.expressions import AXES, Node
from pacviz.problems.problem import Equation, Problem

_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
)
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def symbol(name: str) -> str:
    """A parameter's name holds only letters, digits and '_', none of which can start a command."""
    if _GREEK.fullmatch(name):
        return rf"\{name} "
    if match := re.fullmatch(r"([^\W\d_]+)_?(\d+)|([^\W_]+)_([^\W_]+)", name):
        head, tail = filter(None, match.groups())
        return rf"{symbol(head)}_{{\mathrm{{{tail}}}}}"
    return name if len(name) == 1 and name != "_" else r"\mathit{" + name.replace("_", r"\_") + "}"


def _number(value: float) -> str:
    return number(value, 6 if abs(value) < 1e5 else 13, style="latex")  # a time stamp needs all its digits


def _visit(node: Node, args: list[tuple[str, int]]) -> tuple[str, int]:
    """The text, and how tightly it binds."""

    def wrapped(index: int, at_least: int) -> str:
        text, binding = args[index]
        return text if binding >= at_least else rf"\left({text}\right)"

    match node.op:
        case "number":
            return (text := _number(node.value)), _PRODUCT if "^" in text else _ATOM
        case "name":
            return symbol(node.value), _ATOM
        case "term":
            text = "u" if node.value.name == "u" else f"u_{{{node.value.name[2:]}}}"
            places = [axis if at is None else _number(at) for axis, at in zip(AXES, node.value.site, strict=True)]
            return (text if places == list(AXES) else f"{text}({', '.join(places)})"), _ATOM
        case "+" | "-":
            return f"{args[0][0]} {node.op} {wrapped(1, _PRODUCT)}", _SUM
        case "neg":
            return f"-{wrapped(0, _PRODUCT)}", _SUM
        case "*":
            left, right = wrapped(0, _SUM if node.args[0].op in ("neg", "*") else _PRODUCT), wrapped(1, _PRODUCT)
            return left + (r" \cdot " if right[0].isdigit() else r"\,") + right, _SUM if left[0] == "-" else _PRODUCT
        case "/":
            return rf"\frac{{{args[0][0]}}}{{{args[1][0]}}}", _POWER
        case "^":
            return f"{{{wrapped(0, _ATOM)}}}^{{{args[1][0]}}}", _POWER
        case "sqrt":
            return rf"\sqrt{{{args[0][0]}}}", _POWER
        case "abs":
            return rf"\left|{args[0][0]}\right|", _ATOM
    return rf"\operatorname{{{node.op}}}\!\left({args[0][0]}\right)", _POWER


def latex(equation: Equation) -> str:
    return " = ".join(side.fold(_visit)[0] for side in equation.sides)


def region(problem: Problem, equation: Equation) -> str:
    return r",\ ".join(
        rf"{AXES[axis]} \in [{_number(problem.box[axis][0])}, {_number(problem.box[axis][1])}]"
        for axis in equation.axes
    )
