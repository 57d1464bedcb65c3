"""Expression graphs, evaluated on NumPy arrays or torch tensors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from array_api_compat import array_namespace

AXES = ("x", "t")
Order = tuple[int, ...]  # how many times a field is differentiated along each coordinate
Site = tuple[float | None, float | None]  # each coordinate is fixed, or None where it is sampled


class Term(NamedTuple):
    """u, or one of its derivatives, at a site."""

    order: Order
    site: Site = (None, None)
    field: int = 0

    @property
    def name(self) -> str:
        letters = "x" * self.order[0] + "t" * self.order[1]
        return f"u_{letters}" if letters else "u"


@dataclass(frozen=True, eq=False)
class Node:
    """A number, a name, a term, or an operator or function applied to `args`."""

    op: str
    args: tuple[Node, ...] = ()
    value: Any = None

    @cached_property
    def postorder(self) -> list[Node]:
        """Each node once, children first. A loop, since third derivatives nest too deep to recurse."""
        seen: dict[Node, None] = {}
        stack = [self]
        while stack:
            waiting = [child for child in stack[-1].args if child not in seen]
            if waiting:
                stack.extend(waiting)
            else:
                seen[stack.pop()] = None
        return list(seen)

    def fold(self, visit: Callable[[Node, list[Any]], Any]) -> Any:
        results: dict[Node, Any] = {}
        for node in self.postorder:
            results[node] = visit(node, [results[child] for child in node.args])
        return results[self]

    def leaves(self, op: str) -> list[Any]:
        return list(dict.fromkeys(node.value for node in self.postorder if node.op == op))

    def __add__(self, other: Node) -> Node:
        return apply("+", self, other)

    def __sub__(self, other: Node) -> Node:
        return apply("-", self, other)

    def __mul__(self, other: Node) -> Node:
        return apply("*", self, other)

    def __truediv__(self, other: Node) -> Node:
        return apply("/", self, other)


def number(value: float) -> Node:
    return Node("number", value=float(value))


ZERO, ONE = number(0), number(1)

OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}
FUNCTIONS = ("sin", "cos", "tan", "exp", "log", "sqrt", "sinh", "cosh", "tanh", "atan", "abs", "sign")


def _compute(op: str, values: list[Any]) -> Any:
    if op in OPERATORS:
        return OPERATORS[op](*values)
    return getattr(array_namespace(values[0]), op)(values[0])


def apply(op: str, *args: Node) -> Node:
    """A new node, with constants folded and zeros and ones dropped."""
    values = [arg.value if arg.op == "number" else None for arg in args]
    if None not in values:
        with np.errstate(all="ignore"):
            return number(_compute(op, [np.float64(value) for value in values]))
    match op, values:
        case ("+" | "-", [_, 0]) | ("*" | "/" | "^", [_, 1]):
            return args[0]
        case ("+", [0, _]) | ("*", [1, _]):
            return args[1]
        case ("*" | "/", [0, _]) | ("*", [_, 0]):
            return ZERO
        case ("^", [_, 0]):
            return ONE
    return Node(op, args)


def substitute(root: Node, replace: Callable[[Node], Node]) -> Node:
    """The expression with `replace` applied to each leaf."""
    return root.fold(lambda node, args: apply(node.op, *args) if args else replace(node))


def bind(root: Node, values: Mapping[str, float]) -> Node:
    return substitute(
        root, lambda leaf: number(values[leaf.value]) if leaf.op == "name" and leaf.value in values else leaf
    )


def evaluate(root: Node, values: Mapping[Any, Any]) -> Any:
    """`values` maps each name and term to an array. A constant expression gives a float."""

    def visit(node: Node, args: list[Any]) -> Any:
        if args:
            return _compute(node.op, args)
        return node.value if node.op == "number" else values[node.value]

    with np.errstate(all="ignore"):
        return root.fold(visit)


def canonical(root: Node) -> str:
    """A spelling that ignores spaces and brackets, for cache keys. 14 digits hide platforms' rounding."""

    def visit(node: Node, args: list[str]) -> str:
        if node.op == "term":
            return f"{node.value.name}@{['' if at is None else f'{at:.14g}' for at in node.value.site]}"
        if args:
            return f"{node.op}({','.join(args)})"
        return f"{node.value:.14g}" if node.op == "number" else str(node.value)

    return str(root.fold(visit))
