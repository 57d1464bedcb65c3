"""Text to expression graphs, by recursive descent. Nothing here evaluates text as Python."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import NoReturn

from pacviz.problems.expressions import Expression, Node, Term, bind, derivative_letters, number
from pacviz.problems.operations import CHOICES, COMPARISONS, CONDITIONS, FUNCTIONS
from pacviz.problems.tokens import Token, Tokens
from pacviz.problems.typing_hints import Names, about_name, about_symbol

MAX_NESTING = 20
MAX_EXPONENT = 32
MAX_ORDER = 4

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
ALIASES = {"ln": "log", "arctan": "atan"}


class Written(Node):
    """A term that was typed with its arguments, so that u(x, t) can be told from a bare u."""


def _order(node: Node, orders: list[int]) -> int:
    """For `fold`: the highest derivative that an expression takes."""
    return sum(node.value.order) if node.op == "term" else max(orders, default=0) + len(derivative_letters(node.op))


class _Parser(Tokens):
    def __init__(self, text: str, place: str, names: Names) -> None:
        super().__init__(text, place)
        self.names, self.constants, self.nesting = names, {**CONSTANTS, **names.constants}, 0

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.ahead
        if token.kind == "end":
            self.fail(token, f"the text ends where {wanted} should be.")
        if token.text.startswith("_") and self.names.fields:
            self.fail(token, about_name(token.text, False, self.names))
        if token.kind != "symbol" or token.text == "(":
            self.fail(token, f"an operator is missing before {token.text!r}. Write products with '*'.")
        hint = about_symbol(token.text, self.names) or f"Expected {wanted}."
        self.fail(token, f"{token.text!r} cannot stand here. {hint}")

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.take(symbol):
            self.unexpected(wanted)

    def finish(self) -> None:
        if self.ahead.kind != "end":
            self.unexpected("an operator")

    def constant(self, node: Node) -> float | None:
        bound = bind(node, self.constants)
        return bound.value if bound.op == "number" else None

    def condition(self, start: Token, node: Node) -> Node:
        if node.op not in CONDITIONS:
            self.fail(start, "this must be a comparison, such as x < 1, or several joined by and, or, not.")
        return node

    def joined(self, word: str, operand: Callable[[], Node]) -> Node:
        start, node = self.ahead, operand()
        while self.take(word):
            node = Node(word, (self.condition(start, node), self.condition(self.ahead, operand())))
        return node

    def expression(self) -> Node:
        return self.joined("or", lambda: self.joined("and", self.negation))

    def negation(self) -> Node:
        count = 0
        while "not" not in self.constants and self.take("not"):
            count += 1
        node = self.condition(self.ahead, self.comparison()) if count else self.comparison()
        return Node("not", (node,)) if count % 2 else node

    def comparison(self) -> Node:
        """0 < x < 1 is two comparisons, joined by and."""
        left, links = self.sum(), []
        while op := self.take(*COMPARISONS):
            links.append(Node(op, (left, left := self.sum())))
        return reduce(lambda a, b: Node("and", (a, b)), links) if links else left

    def sum(self) -> Node:
        node = self.product()
        while op := self.take("+", "-"):
            node = Node(op, (node, self.product()))
        return node

    def product(self) -> Node:
        node = self.signed()
        while op := self.take("*", "/"):
            start, factor = self.ahead, self.signed()
            if op == "/" and self.constant(factor) == 0:
                self.fail(start, "this divides by zero.")
            node = Node(op, (node, factor))
        return node

    def signed(self) -> Node:
        # Every recursion passes through here, so this one check bounds the stack.
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(self.ahead, f"this nests more than {MAX_NESTING} deep. Simplify it, or name a part.")
        sign = self.take("+", "-")
        node = self.signed() if sign else self.power()
        self.nesting -= 1
        return Node("neg", (node,)) if sign == "-" else node

    def power(self) -> Node:
        start, node = self.ahead, self.atom()
        if self.take("^"):
            at_exponent, exponent = self.ahead, self.signed()
            if abs(self.constant(exponent) or 0) > MAX_EXPONENT:
                self.fail(at_exponent, f"exponents must lie between -{MAX_EXPONENT} and {MAX_EXPONENT}.")
            node = Node("^", (node, exponent))
        if not math.isfinite(self.constant(node) or 0):
            self.fail(start, "this is not a finite real number.")
        return node

    def atom(self) -> Node:
        if self.take("("):
            return self.differentiated(self.bracketed())
        token = self.ahead
        if token.kind not in ("number", "name"):
            self.unexpected("a number, a name or '('")
        self.position += 1
        return number(float(token.text)) if token.kind == "number" else self.named(token)

    def bracketed(self) -> Node:
        node = self.expression()
        self.expect(")", "a closing ')'")
        return node

    def differentiated(self, node: Node) -> Node:
        """With the suffix of (k*u_x)_x, if one follows."""
        token, coordinates = self.ahead, self.names.coordinates
        letters = derivative_letters(token.text)
        if not letters or not set(letters) <= set(coordinates):
            return node
        self.position += 1
        for term in node.leaves("term"):
            if any(term.site[coordinates.index(letter)] is not None for letter in letters):
                self.fail(token, f"{term.name} is fixed along this coordinate. Write the bracket's derivative out.")
        node = Node(token.text, (node,))
        self.check_order(token, node.fold(_order))
        return node

    def check_order(self, token: Token, order: int) -> None:
        if order > MAX_ORDER:
            self.fail(token, f"derivatives go up to order {MAX_ORDER}, and this has order {order}.")

    def named(self, token: Token) -> Node:
        name, names, called = ALIASES.get(token.text, token.text), self.names, self.ahead.text == "("
        is_function = name in FUNCTIONS or name in CHOICES
        if is_function and self.take("("):
            return self.differentiated(self.choice(token) if name in CHOICES else Node(name, (self.bracketed(),)))
        if name in names.fields:
            return self.term(token, name)
        if name in self.constants or name in names.variables:
            return Node("name", value=name)
        if is_function:
            self.fail(token, f"a function needs brackets: write {token.text}(…).")
        if stems := [field for field in names.fields if name.startswith(f"{field}_")]:
            return self.term(token, max(stems, key=len))
        return self.fail(token, about_name(name, called, names))

    def choice(self, token: Token) -> Node:
        start, args = self.ahead, [self.expression()]
        while self.take(","):
            args.append(self.expression())
        self.expect(")", "a closing ')'")
        if token.text == "where":
            if len(args) != 3:
                self.fail(token, "where takes a comparison and two values, as in where(x < 0, 1, 2).")
            return Node("where", (self.condition(start, args[0]), *args[1:]))
        if len(args) < 2:
            self.fail(token, f"{token.text} takes two or more values, as in {token.text}(x, 1 - x).")
        return reduce(lambda a, b: Node(token.text, (a, b)), args)

    def term(self, token: Token, field: str) -> Node:
        names, letters = self.names, token.text[len(field) + 1 :]
        strangers = [letter for letter in letters if letter not in names.coordinates]
        if strangers and set(strangers) <= set("xyzt"):
            self.fail(token, f"in {token.text!r}, {names.no_coordinate(strangers[0])}")
        if strangers or (token.text != field and not letters):
            self.fail(token, f"{token.text!r} is not a derivative such as {names.derivatives()}, nor a parameter.")
        self.check_order(token, len(letters))
        kind = Written if self.take("(") else Node
        site = self.site(token) if kind is Written else (None,) * len(names.coordinates)
        order = tuple(letters.count(name) for name in names.coordinates)
        return kind("term", value=Term(order, site, names.fields.index(field), field, names.coordinates))

    def site(self, token: Token) -> tuple[float | Expression | None, ...]:
        coordinates, arguments = self.names.coordinates, list[tuple[Token, Node, str]]()
        while not arguments or self.take(","):
            start = self.ahead
            arguments.append((start, self.sum(), self.since(start)))
        self.expect(")", "a closing ')'")
        _, first, text = arguments[0]
        as_product = f"To multiply, write {token.text}*({text})."
        if len(arguments) == 1 and first.leaves("term"):
            self.fail(token, f"a '*' seems to be missing. {as_product}")
        if len(arguments) != len(coordinates):
            usage = f"{token.text} takes one argument for each coordinate, as in {self.names.call(token.text)}."
            self.fail(token, f"{usage} {as_product}" if len(arguments) == 1 else usage)
        return tuple(self.argument(name, *each) for name, each in zip(coordinates, arguments, strict=True))

    def argument(self, coordinate: str, start: Token, node: Node, text: str) -> float | Expression | None:
        if node.op == "name" and node.value == coordinate:
            return None
        bound = bind(node, self.constants)
        if bound.op == "number":
            return bound.value
        if bound.fold(_order) or bound.leaves("term") or set(bound.leaves("name")) & set(self.names.coordinates):
            self.fail(
                start,
                f"this argument must be {coordinate} itself, a constant, or an expression in variables of [along]. "
                f"The order is {self.names.call(self.names.fields[0])}.",
            )
        return Expression.of(bound, node, text)


def parse_expression(text: str, place: str, constants: Mapping[str, float], variables: tuple[str, ...] = ()) -> Node:
    """`place` names the text in messages. Parameters stay names in the result, for typesetting."""
    parser = _Parser(text, place, Names(constants, variables))
    node = parser.expression()
    parser.finish()
    return node


def parse_condition(text: str, place: str, constants: Mapping[str, float], variables: tuple[str, ...]) -> Expression:
    parser = _Parser(text, place, Names(constants, variables))
    start, node = parser.ahead, parser.expression()
    parser.finish()
    return Expression.of(bind(parser.condition(start, node), parser.constants), node, parser.since(start))


def parse_equation(text: str, place: str, names: Names) -> tuple[Node, Node]:
    parser = _Parser(text, place, names)
    left = parser.expression()
    parser.expect("=", "'= …' (such as '= 0')")
    right = parser.expression()
    parser.finish()
    return left, right
