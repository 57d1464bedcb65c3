"""Equations as LaTeX, in the order in which they were typed."""

import re

from pacviz.common.formatting import number
from pacviz.problems.expressions import AXES, Node
from pacviz.problems.problem import Equation, Problem

_GREEK = re.compile(
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
)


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


def _leaf(node: Node) -> str:
    if node.op != "term":
        return _number(node.value) if node.op == "number" else symbol(node.value)
    text = "u" if node.value.name == "u" else f"u_{{{node.value.name[2:]}}}"
    places = [axis if at is None else _number(at) for axis, at in zip(AXES, node.value.site, strict=True)]
    return text if places == list(AXES) else f"{text}({', '.join(places)})"


def latex(equation: Equation) -> str:
    from pacviz.problems import symbolic

    return " = ".join(symbolic.latex(side, _leaf) for side in equation.sides)


def region(problem: Problem, equation: Equation) -> str:
    return r",\ ".join(
        rf"{AXES[axis]} \in [{_number(problem.box[axis][0])}, {_number(problem.box[axis][1])}]"
        for axis in equation.axes
    )
