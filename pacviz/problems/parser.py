"""From text to expressions, by recursive descent. Nothing here evaluates text as Python.

From the loosest binding to the tightest: or, and, not, comparisons, + and -, * and /, signs, ^. Parameters stay names
in the result, so that it can be typeset.
"""

import itertools
import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple, NoReturn

from pacviz.problems import operators as ops
from pacviz.problems.expressions import (
    Call,
    Expression,
    Function,
    Node,
    Place,
    Site,
    Term,
    bind,
    leaf,
    number,
    with_places,
    written_length,
)
from pacviz.problems.operators import Operator
from pacviz.problems.splines import Spline
from pacviz.problems.tokens import Token, Tokens
from pacviz.problems.typing_hints import Names, about_name, about_symbol

MAX_NESTING = 20
MAX_EXPONENT = 32
MAX_ORDER = 4
MAX_WRITTEN_LENGTH = 2_000  # of one use of a function

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}


class TermWithArguments(Node):
    """A term that was typed with its arguments, so that u(x, t) can be told from a bare u."""


class _Argument(NamedTuple):
    start: Token
    node: Node
    text: str


def _highest_order(root: Node) -> int:
    def visit(node: Node, orders: list[int]) -> int:
        if node.operator is ops.BRACKET_DERIVATIVE:
            return orders[0] + len(node.args[1:])
        return sum(node.term.order) if node.term else max(orders, default=0)

    return root.fold(visit)


def _chain(operator: Operator, operands: list[Node]) -> Node:
    return reduce(lambda left, right: Node(operator, (left, right)), operands)


class _Parser(Tokens):
    """Each rule of the grammar is a method that takes its tokens and gives its node."""

    def __init__(self, text: str, subject: str, names: Names) -> None:
        super().__init__(text, subject)
        self.names = names
        self.constants = {**CONSTANTS, **names.constants}
        self.nesting = 0

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.ahead
        if token.kind == "end":
            self.fail(token, f"the text ends where {wanted} should be.")
        if token.text.startswith("_") and self.names.fields:
            self.fail(token, f"a derivative follows its bracket directly, along {', '.join(self.names.coordinates)}.")
        if token.kind != "symbol" or token.text == "(":
            self.fail(token, f"an operator is missing before {token.text!r}. Write products with '*'.")
        hint = about_symbol(token.text, self.names) or f"Expected {wanted}."
        self.fail(token, f"{token.text!r} cannot stand here. {hint}")

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.take(symbol):
            self.unexpected(wanted)

    def constant(self, node: Node) -> float | None:
        return bind(node, self.constants).constant

    def checked_condition(self, start: Token, node: Node) -> Node:
        if not node.is_condition:
            self.fail(start, "this must be a comparison, such as x < 1, or several joined by and, or, not.")
        return node

    def check_order(self, token: Token, order: int) -> None:
        if order > MAX_ORDER:
            self.fail(token, f"derivatives go up to order {MAX_ORDER}, and this has order {order}.")

    def rest(self) -> Node:
        """An expression that runs to the end of the text."""
        node = self.expression()
        if self.ahead.kind != "end":
            self.unexpected("an operator")
        return node

    def expression(self) -> Node:
        return self.joined(ops.OR, lambda: self.joined(ops.AND, self.negation))

    def joined(self, word: Operator, operand: Callable[[], Node]) -> Node:
        start = self.ahead
        node = operand()
        while self.take(word.name):
            left = self.checked_condition(start, node)
            right = self.checked_condition(self.ahead, operand())
            node = Node(word, (left, right))
        return node

    def negation(self) -> Node:
        count = 0
        while ops.NOT.name not in self.constants and self.take(ops.NOT.name):
            count += 1
        if not count:
            return self.comparison()
        node = self.checked_condition(self.ahead, self.comparison())
        return Node(ops.NOT, (node,)) if count % 2 else node

    def comparison(self) -> Node:
        """0 < x < 1 is two comparisons, joined by and."""
        sides = [self.sum()]
        comparisons = []
        while symbol := self.take(*ops.COMPARISONS):
            comparisons.append(ops.COMPARISONS[symbol])
            sides.append(self.sum())
        links = [Node(each, pair) for each, pair in zip(comparisons, itertools.pairwise(sides), strict=True)]
        return _chain(ops.AND, links) if links else sides[0]

    def sum(self) -> Node:
        node = self.product()
        while symbol := self.take("+", "-"):
            node = Node(ops.ARITHMETIC[symbol], (node, self.product()))
        return node

    def product(self) -> Node:
        node = self.signed()
        while symbol := self.take("*", "/"):
            operator = ops.ARITHMETIC[symbol]
            start = self.ahead
            factor = self.signed()
            if operator is ops.DIVIDE and self.constant(factor) == 0:
                self.fail(start, "this divides by zero.")
            node = Node(operator, (node, factor))
        return node

    def signed(self) -> Node:
        # Every recursion passes through here, so this one check bounds the stack.
        self.nesting += 1
        if self.nesting > MAX_NESTING:
            self.fail(self.ahead, f"this nests more than {MAX_NESTING} deep. Simplify it, or name a part.")
        sign = self.take("+", "-")
        node = self.signed() if sign else self.power()
        self.nesting -= 1
        return Node(ops.NEGATE, (node,)) if sign == "-" else node

    def power(self) -> Node:
        start = self.ahead
        node = self.atom()
        if self.take("^"):
            exponent_start = self.ahead
            exponent = self.signed()
            if abs(self.constant(exponent) or 0) > MAX_EXPONENT:
                self.fail(exponent_start, f"exponents must lie between -{MAX_EXPONENT} and {MAX_EXPONENT}.")
            node = Node(ops.POWER, (node, exponent))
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

    def arguments(self, rule: Callable[[], Node]) -> list[_Argument]:
        """What follows an opening bracket, parted by commas."""
        found: list[_Argument] = []
        while not found or self.take(","):
            start = self.ahead
            node = rule()
            found.append(_Argument(start, node, self.since(start)))
        self.expect(")", "a closing ')'")
        return found

    def differentiated(self, node: Node) -> Node:
        """A bracket with its suffix, as in (k*u_x)_x, if one follows."""
        token = self.ahead
        coordinates = self.names.coordinates
        letters = token.text[1:] if token.text.startswith("_") else ""
        if not letters or not set(letters) <= set(coordinates):
            return node
        self.position += 1
        for term in node.terms:
            if any(term.site[coordinates.index(letter)] is not None for letter in letters):
                self.fail(token, f"{term.name} is fixed along this coordinate. Write the bracket's derivative out.")
        node = Node(ops.BRACKET_DERIVATIVE, (node, *map(leaf, letters)))
        self.check_order(token, _highest_order(node))
        return node

    def named(self, token: Token) -> Node:
        """A call, a term or a name. A parameter may share a function's name, so only a bracket makes a call."""
        name = ops.ALIASES.get(token.text, token.text)
        if name in ops.FUNCTIONS and self.take("("):
            return self.differentiated(Node(ops.FUNCTIONS[name], (self.bracketed(),)))
        if name in ops.CHOICES and self.take("("):
            return self.differentiated(self.choice(token, ops.CHOICES[name]))
        if name in self.names.fields:
            return self.term(token, name)
        if name in self.constants or name in self.names.variables:
            return leaf(name)
        if name in self.names.functions:
            return self.call(token, self.names.functions[name])
        stem, _, letters = name.rpartition("_")
        if stem in self.names.functions and letters and set(letters) <= set(self.names.functions[stem].coordinates):
            self.fail(token, f"a function is differentiated in a bracket, in an equation: write ({stem})_{letters}.")
        if name in ops.FUNCTIONS or name in ops.CHOICES:
            self.fail(token, f"a function needs brackets: write {token.text}(…).")
        stems = [field for field in self.names.fields if name.startswith(f"{field}_")]
        if not stems:
            self.fail(token, about_name(name, self.names, called=self.ahead.text == "("))
        return self.term(token, max(stems, key=len))

    def choice(self, token: Token, operator: Operator) -> Node:
        arguments = self.arguments(self.expression)
        operands = [argument.node for argument in arguments]
        if operator is ops.WHERE:
            if len(operands) != 3:
                self.fail(token, "where takes a comparison and two values, as in where(x < 0, 1, 2).")
            self.checked_condition(arguments[0].start, operands[0])
            return Node(operator, tuple(operands))
        if len(operands) < 2:
            self.fail(token, f"{token.text} takes two or more values, as in {token.text}(x, 1 - x).")
        return _chain(operator, operands)

    def call(self, token: Token, function: Function) -> Node:
        """A function, bare or at a place. That has its own coordinates, or else all of the problem's."""
        known = {*self.constants, *self.names.variables}
        if stray := [name for name in function.node.names if name not in known]:
            self.fail(token, f"{function.name} depends on {stray[0]}, which cannot be used here.")
        arguments = tuple(each.node for each in self.arguments(self.sum)) if self.take("(") else ()
        node: Node | None = function.node
        if arguments:
            names = function.coordinates if len(arguments) == len(function.coordinates) else function.arguments
            if len(arguments) != len(names) or any(argument.terms for argument in arguments):
                self.fail(token, f"write {function.call}, or give places for its coordinates. To multiply, write '*'.")
            places = {name: bind(argument, self.constants) for name, argument in zip(names, arguments, strict=True)}
            node = with_places(bind(function.node, self.constants), places)
        if node is None:
            self.fail(token, f"{function.name} has no finite value there. A table has none beyond its ends.")
        if written_length(node) > MAX_WRITTEN_LENGTH:
            self.fail(token, f"{function.name} is too long to write out here. Simplify it.")
        return self.differentiated(leaf(Call(function.name, arguments, node)))

    def normal_derivative(self, token: Token, field: str) -> Node:
        """u_n at a site. Its normal is found once the equation's region is known."""
        coordinates = self.names.coordinates
        space = [name for name in coordinates if name != "t"]
        if not space:
            self.fail(token, f"{token.text} is a normal derivative, and this problem has no coordinate of space.")
        if not self.take("("):
            self.fail(token, f"the normal derivative needs its place on the edge: give {self.names.call(token.text)}.")
        site = self.site(token)
        orders = [tuple(int(name == axis) for name in coordinates) for axis in space]
        slopes = [leaf(Term(order, site, self.names.fields.index(field), field, coordinates)) for order in orders]
        return Node(ops.NORMAL_DERIVATIVE, tuple(slopes))

    def term(self, token: Token, field: str) -> Node:
        names = self.names
        letters = token.text[len(field) + 1 :]
        if letters == "n" and "n" not in names.coordinates:
            return self.normal_derivative(token, field)
        if token.text != field and not (letters and set(letters) <= set(names.coordinates)):
            along = ", ".join(names.coordinates)
            self.fail(token, f"{token.text!r} is neither a derivative along the coordinates {along}, nor a parameter.")
        self.check_order(token, len(letters))
        order = tuple(letters.count(name) for name in names.coordinates)
        bare = Term(order, (None,) * len(order), names.fields.index(field), field, names.coordinates)
        if self.take("("):
            return TermWithArguments(None, value=bare.at(self.site(token)))
        return leaf(bare)

    def site(self, token: Token) -> Site:
        coordinates = self.names.coordinates
        arguments = self.arguments(self.sum)
        as_product = f"To multiply, write {token.text}*({arguments[0].text})."
        if len(arguments) == 1 and arguments[0].node.terms:
            self.fail(token, f"a '*' seems to be missing. {as_product}")
        if len(arguments) != len(coordinates):
            usage = f"{token.text} takes one argument for each coordinate, as in {self.names.call(token.text)}."
            self.fail(token, f"{usage} {as_product}" if len(arguments) == 1 else usage)
        return tuple(map(self.place, coordinates, arguments))

    def place(self, coordinate: str, argument: _Argument) -> Place:
        if argument.node.value == coordinate:
            return None
        bound = bind(argument.node, self.constants)
        if bound.constant is not None:
            return bound.constant
        if bound.terms or set(bound.names) & set(self.names.coordinates):
            self.fail(
                argument.start,
                f"this argument must be {coordinate} itself, a constant, or an expression in variables of [along]. "
                f"The order is {self.names.call(self.names.fields[0])}. Delays and shifts are not supported.",
            )
        return self.geometry(argument.start, argument.node, argument.text)

    def geometry(self, start: Token, typed: Node, text: str) -> Expression:
        """An expression that says where something holds."""
        bound = bind(typed, self.constants)
        if any(isinstance(node.operator, Spline) for node in bound.postorder):
            self.fail(start, "a table cannot shape a region or a curve. Fit a formula to it.")
        return Expression.of(bound, typed, text)


class _TableParser(_Parser):
    def checked_condition(self, start: Token, node: Node) -> Node:
        return node  # in the table, a name may stand for a comparison


def parse_table_formula(text: str, names: tuple[str, ...]) -> Node:
    """A formula from the table of operators, in these names."""
    return _TableParser(text, "The table of operators", Names({}, names)).rest()


def parse_expression(text: str, subject: str, names: Names) -> Node:
    """An expression in these names. `subject` names the text in errors."""
    return _Parser(text, subject, names).rest()


def parse_condition(text: str, subject: str, names: Names) -> Expression:
    """A comparison, or several joined by and, or, not. The arguments are those of `parse_expression`."""
    parser = _Parser(text, subject, names)
    start = parser.ahead
    node = parser.checked_condition(start, parser.rest())
    return parser.geometry(start, node, parser.since(start))


def parse_equation(text: str, subject: str, names: Names) -> tuple[Node, Node]:
    """The left and right sides of an equation. `subject` names the text in errors."""
    parser = _Parser(text, subject, names)
    left = parser.expression()
    parser.expect("=", "'= …' (such as '= 0')")
    return left, parser.rest()
