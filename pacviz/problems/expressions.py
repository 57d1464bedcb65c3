"""Expression graphs, evaluated on NumPy arrays or torch tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pacviz.problems.operations import compute


@dataclass(frozen=True)
class Expression:
    """A condition, or a place on a curve. Two are equal if they are spelt alike."""

    spelling: str
    node: Node = field(compare=False)  # with the parameters' values in it
    typed: Node = field(compare=False)
    text: str = field(compare=False)

    @classmethod
    def of(cls, node: Node, typed: Node, text: str) -> Expression:
        return cls(canonical(node), node, typed, text)


Order = tuple[int, ...]  # how many times a field is differentiated along each coordinate
# Each coordinate is fixed, follows variables of [along], or is None where it is sampled.
Site = tuple[float | Expression | None, ...]


class Term(NamedTuple):
    """A field, or one of its derivatives, at a site."""

    order: Order
    site: Site
    field: int
    stem: str  # the field's name
    coordinates: tuple[str, ...]

    @property
    def letters(self) -> str:
        return "".join(name * count for name, count in zip(self.coordinates, self.order, strict=True))

    @property
    def name(self) -> str:
        return f"{self.stem}_{self.letters}" if any(self.order) else self.stem

    @property
    def is_free(self) -> bool:
        """Whether no coordinate is fixed, so that it runs over the whole domain."""
        return all(place is None for place in self.site)

    @property
    def call(self) -> str:
        """The term with its arguments, as in u_x(1, t)."""
        arguments = []
        for name, place in zip(self.coordinates, self.site, strict=True):
            if place is None:
                arguments.append(name)
            else:
                arguments.append(place.text if isinstance(place, Expression) else f"{place:.15g}")
        return f"{self.name}({', '.join(arguments)})"

    def at(self, site: Site) -> Term:
        """The same derivative at another site."""
        return self._replace(site=site)


@dataclass(frozen=True, eq=False)
class Node:
    """A number, a name, a term, or an operator or function applied to `args`.

    Until an equation is read in full, an operator such as "_xx" stands for the derivative of a bracket.
    """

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

    @property
    def terms(self) -> list[Term]:
        """The fields and derivatives in it, each once."""
        return self.leaves("term")

    @property
    def names(self) -> list[str]:
        """The variables and parameters in it, each once."""
        return self.leaves("name")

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


def derivative_letters(op: str) -> str:
    """The coordinates along which a bracket is differentiated; none for any other operator."""
    return op[1:] if op.startswith("_") else ""


def apply(op: str, *args: Node) -> Node:
    """A new node, with constants folded and zeros and ones dropped."""
    values = [arg.value if arg.op == "number" else None for arg in args]
    if None not in values:
        with np.errstate(all="ignore"):
            return ZERO if derivative_letters(op) else number(compute(op, [np.float64(value) for value in values]))
    match op, values:
        case ("+" | "-", [_, 0]) | ("*" | "/" | "^", [_, 1]):
            return args[0]
        case ("+", [0, _]) | ("*", [1, _]):
            return args[1]
        case ("*" | "/", [0, _]) | ("*", [_, 0]):
            return ZERO
        case ("^", [_, 0]):
            return ONE
        case ("where", [float(condition), _, _]):
            return args[1] if condition else args[2]
        case ("where", [_, 0, 0]):
            return ZERO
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
            return compute(node.op, args)
        return node.value if node.op == "number" else values[node.value]

    with np.errstate(all="ignore"):
        return root.fold(visit)


def locate(site: Site, coordinates: Sequence[str], values: Mapping[str, Any]) -> list[Any]:
    """Each coordinate of a site, as an array or a float, given the sampled variables' `values`."""
    return [
        values[name] if at is None else evaluate(at.node, values) if isinstance(at, Expression) else at
        for name, at in zip(coordinates, site, strict=True)
    ]


def variables_in(root: Node) -> set[str]:
    """The names that an expression depends on, directly or through its terms' sites."""
    names = set(root.leaves("name"))
    for term in root.leaves("term"):
        for name, at in zip(term.coordinates, term.site, strict=True):
            if at is None:
                names.add(name)
            elif isinstance(at, Expression):
                names.update(at.node.leaves("name"))
    return names


def canonical(root: Node) -> str:
    """A spelling that ignores spaces and brackets, for cache keys. 14 digits hide platforms' rounding."""

    def place(at: float | Expression | None) -> str:
        return "" if at is None else at.spelling if isinstance(at, Expression) else f"{at:.14g}"

    def visit(node: Node, args: list[str]) -> str:
        if node.op == "term":
            return f"{node.value.name}@{[place(at) for at in node.value.site]}"
        if args:
            return f"{node.op}({','.join(args)})"
        return f"{node.value:.14g}" if node.op == "number" else str(node.value)

    return str(root.fold(visit))
