"""Expressions as graphs of nodes, which can be evaluated on NumPy arrays or torch tensors.

A leaf is a number, a name or a term. `u_x(1, t) + 2*k` has the term u_x at the site (1, t), and the name k. As typed,
it may also be a `Call` of a function from [functions].
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.operators import Operator


@dataclass(frozen=True)
class Expression:
    """A condition, or a place on a curve, in each form that is needed. Two are equal if they are spelt alike."""

    spelling: str  # the `canonical` one
    node: Node = field(compare=False)  # with the parameters' values in it
    typed: Node = field(compare=False)  # with their names, for typesetting
    text: str = field(compare=False)

    @classmethod
    def of(cls, node: Node, typed: Node, text: str) -> Expression:
        return cls(canonical(node), node, typed, text)


Order = tuple[int, ...]  # how many times a field is differentiated along each coordinate
Place = float | Expression | None  # a coordinate is fixed, follows variables of [along], or is free
Site = tuple[Place, ...]  # a place for each coordinate


class Term(NamedTuple):
    """A field, or one of its derivatives, at a site."""

    order: Order
    site: Site
    field: int  # its index among the problem's fields
    stem: str  # the field's name
    coordinates: tuple[str, ...]

    @property
    def letters(self) -> str:
        """The coordinates that it is differentiated along, as in "xxt"."""
        return "".join(name * count for name, count in zip(self.coordinates, self.order, strict=True))

    @property
    def name(self) -> str:
        """As it is typed, without its arguments: "u" or "u_xxt"."""
        return f"{self.stem}_{self.letters}" if self.letters else self.stem

    @property
    def is_free(self) -> bool:
        """Whether no coordinate is fixed, so that it runs over the whole domain."""
        return all(place is None for place in self.site)

    @property
    def variables(self) -> set[str]:
        """The variables that it runs along."""
        found = set()
        for name, place in zip(self.coordinates, self.site, strict=True):
            if place is None:
                found.add(name)
            elif isinstance(place, Expression):
                found.update(place.node.names)
        return found

    @property
    def call(self) -> str:
        """As it is typed with its arguments, such as u_x(1, t)."""
        pairs = zip(self.coordinates, self.site, strict=True)
        return f"{self.name}({', '.join(name if place is None else place_text(place) for name, place in pairs)})"

    def at(self, site: Site) -> Term:
        """The same derivative at another site."""
        return self._replace(site=site)


def place_text(place: float | Expression) -> str:
    """A fixed place as it could be typed, with every digit."""
    return place.text if isinstance(place, Expression) else repr(place).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class Node:
    """An operator applied to `args`, or else a leaf with a `value`. Nodes may be shared, and compare by identity."""

    operator: Operator | None
    args: tuple[Node, ...] = ()
    value: Any = None  # a leaf's float, name, `Term` or `Call`

    @property
    def constant(self) -> float | None:
        """Its value, if it is a number."""
        return self.value if isinstance(self.value, float) else None

    @property
    def term(self) -> Term | None:
        """Its value, if it is a term."""
        return self.value if isinstance(self.value, Term) else None

    @property
    def is_condition(self) -> bool:
        return self.operator is not None and self.operator.is_condition

    @property
    def terms(self) -> list[Term]:
        """The fields and derivatives in it, each once."""
        return self._leaves(Term)

    @property
    def names(self) -> list[str]:
        """The variables and parameters in it, each once."""
        return self._leaves(str)

    def _leaves(self, kind: type) -> list[Any]:
        return list(dict.fromkeys(node.value for node in self.postorder if isinstance(node.value, kind)))

    @cached_property
    def postorder(self) -> list[Node]:
        """Each node once, children first. This is a loop, since third derivatives nest too deep to recurse."""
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
        """The root's result, where `visit` makes each node's result from the node and its operands' results."""
        results: dict[Node, Any] = {}
        for node in self.postorder:
            results[node] = visit(node, [results[child] for child in node.args])
        return results[self]

    def __add__(self, other: Node) -> Node:
        return apply(ops.ADD, self, other)

    def __sub__(self, other: Node) -> Node:
        return apply(ops.SUBTRACT, self, other)

    def __mul__(self, other: Node) -> Node:
        return apply(ops.MULTIPLY, self, other)

    def __truediv__(self, other: Node) -> Node:
        return apply(ops.DIVIDE, self, other)


class Function(NamedTuple):
    """An entry of [functions]."""

    name: str
    node: Node  # with the functions that it uses written out, and parameters by name
    coordinates: tuple[str, ...]  # all of the problem's
    text: str  # its formula, or what its table holds
    typed: Node | None = None  # its formula, for typesetting
    warnings: tuple[str, ...] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The coordinates that it depends on."""
        return tuple(name for name in self.coordinates if name in self.node.names)

    @property
    def call(self) -> str:
        """As it is typed with its arguments, such as k(x)."""
        return f"{self.name}({', '.join(self.arguments)})" if self.arguments else self.name


class Call(NamedTuple):
    """One use of a function. It is typeset by its name, and `bind` puts `node` in its place."""

    name: str
    arguments: tuple[Node, ...]  # as typed, so none if it stands bare
    node: Node


def leaf(value: str | Term | Call) -> Node:
    return Node(None, value=value)


def number(value: float) -> Node:
    return Node(None, value=float(value))


ZERO = number(0)
ONE = number(1)


def apply(operator: Operator, *args: Node) -> Node:
    """The operator applied to `args`, with constants worked out and zeros and ones dropped. Stored keys rest on how."""
    constants = [arg.constant for arg in args]
    if None not in constants:
        with np.errstate(all="ignore"):
            return number(operator.evaluate(*map(np.float64, constants)))
    match operator, constants:
        case (ops.ADD | ops.SUBTRACT, [_, 0]) | (ops.MULTIPLY | ops.DIVIDE | ops.POWER, [_, 1]):
            return args[0]
        case (ops.ADD, [0, _]) | (ops.MULTIPLY, [1, _]):
            return args[1]
        case (ops.MULTIPLY | ops.DIVIDE, [0, _]) | (ops.MULTIPLY, [_, 0]):
            return ZERO
        case (ops.POWER, [_, 0]):
            return ONE
        case (ops.WHERE, [float(condition), _, _]):
            return args[1] if condition else args[2]
        case (ops.WHERE, [_, 0, 0]):
            return ZERO
    return Node(operator, args)


def substitute(root: Node, replace: Callable[[Node], Node]) -> Node:
    """The expression with `replace` applied to each leaf, and simplified."""
    return root.fold(lambda node, args: apply(node.operator, *args) if node.operator else replace(node))


def bind(root: Node, values: Mapping[str, float]) -> Node:
    """The expression with numbers in place of these names, and with its calls written out."""

    def bound(node: Node) -> Node:
        if isinstance(node.value, Call):
            return bind(node.value.node, values)
        return number(values[node.value]) if node.value in values else node

    return substitute(root, bound)


def with_places(root: Node, places: Mapping[str, Node]) -> Node | None:
    """The expression with these in place of its coordinates, or None if it then has no finite value."""
    return root.fold(lambda node, args: _apply_if_defined(node, args) if args else places.get(node.value, node))


def _apply_if_defined(node: Node, args: list[Node | None]) -> Node | None:
    """`apply`, or None where there is no finite value. A factor of 0 would otherwise hide that, as in x*(y/x)."""
    assert node.operator
    if node.operator is ops.WHERE and args[0] and args[0].constant is not None:
        return args[1] if args[0].constant else args[2]  # the other branch need have no value
    defined = [arg for arg in args if arg]
    if len(defined) < len(args) or (node.operator is ops.DIVIDE and defined[1].constant == 0):
        return None
    result = apply(node.operator, *defined)
    return result if math.isfinite(result.constant or 0) else None


def written_length(root: Node) -> int:
    """How many nodes it has when shared ones are written out each time, as its spelling does."""
    return root.fold(lambda _, counts: 1 + sum(counts))


def evaluate(root: Node, values: Mapping[Any, Any]) -> Any:
    """Its value, where `values` maps each name and term to an array or tensor. A constant gives a float."""

    def visit(node: Node, args: list[Any]) -> Any:
        if node.operator:
            return node.operator.evaluate(*args)
        return node.value if isinstance(node.value, float) else values[node.value]

    with np.errstate(all="ignore"):
        return root.fold(visit)


def evaluate_at(root: Node, columns: Sequence[Any], points: Floats, terms: Mapping[Term, Any] | None = None) -> Floats:
    """The expression's value at each row of `points`, whose columns are named `columns`, given any terms' values."""
    values = dict(zip(columns, points.T, strict=False))
    return np.zeros(len(points)) + evaluate(root, {**values, **(terms or {})})


def locate(site: Site, coordinates: Sequence[str], values: Mapping[str, Any]) -> list[Any]:
    """Each coordinate of a site, as an array or a float, given the sampled variables' `values`."""
    return [evaluate(place, values) for place in places_of(site, coordinates)]


def places_of(site: Site, coordinates: Sequence[str]) -> list[Node]:
    """Each coordinate of a site, as an expression in the sampled variables."""
    return [
        leaf(name) if place is None else place.node if isinstance(place, Expression) else number(place)
        for name, place in zip(coordinates, site, strict=True)
    ]


def variables_in(root: Node) -> set[str]:
    """The names that an expression depends on, directly or through its terms' sites."""
    return set(root.names).union(*(term.variables for term in root.terms))


def canonical(root: Node) -> str:
    """A spelling that ignores spaces and brackets, which stored keys hash. 14 digits hide the rounding of platforms."""

    def spelt(place: Place) -> str:
        if place is None:
            return ""
        return place.spelling if isinstance(place, Expression) else f"{place:.14g}"

    def visit(node: Node, args: list[str]) -> str:
        if node.operator:
            return f"{node.operator.name}({','.join(args)})"
        if node.term:
            return f"{node.term.name}@{[spelt(place) for place in node.term.site]}"
        return node.value if node.constant is None else f"{node.value:.14g}"

    return root.fold(visit)
