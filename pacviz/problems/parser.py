"""Text to expression graphs, by recursive descent. Nothing here evaluates text as Python."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from pacviz.common.errors import InputError, suggestion
from pacviz.problems.expressions import AXES, FUNCTIONS, Node, Site, Term, bind, number

MAX_LENGTH = 1_000
MAX_NESTING = 20
MAX_EXPONENT = 32
MAX_ORDER = 3

CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
ALIASES = {"ln": "log", "arctan": "atan"}
NAME = r"[^\W\d²³][^\W²³]*"

_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})|(?P<symbol>\*\*|\S)"
)
# What arrives when an equation is pasted from a paper.
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*"}
_HINTS = {
    "[": "Use round brackets.",
    "{": "Use round brackets, and write derivatives as u_xx.",
    "'": "Write derivatives as u_x or u_t.",
    "∂": "Write derivatives as u_x or u_t.",
    "²": "Write ^2.",
    "³": "Write ^3.",
    ",": "Write decimals with a point.",
    ".": "Write functions by their bare name, such as sin(x).",
    "=": "An equation has exactly one '=', and an expression has none.",
    ")": "It closes no '('.",
}


class _Token(NamedTuple):
    kind: str
    text: str
    column: int


class _Parser:
    def __init__(self, text: str, place: str, constants: Mapping[str, float], variables: tuple[str, ...]) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"{place} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
        self.text = re.sub(r"\s", " ", text)
        self.place, self.variables = place, variables
        self.constants = {**CONSTANTS, **constants}
        self.tokens = [
            _Token(match.lastgroup or "", _SPELLINGS.get(match[0], match[0]), match.start())
            for match in _TOKEN.finditer(self.text)
        ] + [_Token("end", "", len(text))]
        self.position = self.nesting = 0

    def fail(self, token: _Token, message: str) -> NoReturn:
        start = max(0, token.column - 50)
        excerpt = self.text[start : token.column + 25]
        pointer = " " * (token.column - start) + "^"
        raise InputError(f"{self.place}, column {token.column + 1}: {message}\n    {excerpt}\n    {pointer}")

    @property
    def ahead(self) -> _Token:
        return self.tokens[self.position]

    def take(self, *symbols: str) -> str | None:
        if self.ahead.kind == "symbol" and self.ahead.text in symbols:
            self.position += 1
            return self.tokens[self.position - 1].text
        return None

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.ahead
        if token.kind == "end":
            self.fail(token, f"the text ends where {wanted} should be.")
        if token.kind != "symbol" or token.text == "(":
            self.fail(token, f"an operator is missing before {token.text!r}. Write products with '*'.")
        self.fail(token, f"{token.text!r} cannot stand here. {_HINTS.get(token.text, f'Expected {wanted}.')}")

    def expect(self, symbol: str, wanted: str) -> None:
        if not self.take(symbol):
            self.unexpected(wanted)

    def finish(self) -> None:
        if self.ahead.kind != "end":
            self.unexpected("an operator")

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

    def constant(self, node: Node) -> float | None:
        bound = bind(node, self.constants)
        return bound.value if bound.op == "number" else None

    def atom(self) -> Node:
        if self.take("("):
            return self.bracketed()
        token = self.ahead
        if token.kind not in ("number", "name"):
            self.unexpected("a number, a name or '('")
        self.position += 1
        return number(float(token.text)) if token.kind == "number" else self.named(token)

    def bracketed(self) -> Node:
        node = self.sum()
        self.expect(")", "a closing ')'")
        return node

    def named(self, token: _Token) -> Node:
        name = ALIASES.get(token.text, token.text)
        if name in self.constants or (name in AXES and name in self.variables):
            return Node("name", value=name)
        if name in FUNCTIONS:
            if not self.take("("):
                self.fail(token, f"a function needs brackets: write {token.text}(x).")
            return Node(name, (self.bracketed(),))
        if "u" in self.variables and (name == "u" or name.startswith("u_")):
            return self.term(token)
        return self.fail(token, self.why_unknown(name))

    def why_unknown(self, name: str) -> str:
        called = self.ahead.text == "("
        if name in (*AXES, "u") or name.startswith("u_"):
            return f"{name!r} cannot appear here. Use only {', '.join((*self.variables, 'numbers'))} and parameters."
        if re.fullmatch(r"u[xt]+|du|d[xt]", name):
            return "write derivatives with an underscore, such as u_t or u_xx."
        if re.fullmatch(r"\w+_[xt]+", name) or (called and name in ("v", "w", "p", "T", "c", "U")):
            return f"{name!r} looks like a second unknown. There is one unknown, and it is called u."
        if name in ("y", "z"):
            return f"{name!r} looks like a third coordinate. The only coordinates are x and t."
        if called:
            return f"unknown function {name!r}.{suggestion(name, FUNCTIONS)} Allowed: {', '.join(FUNCTIONS)}."
        hint = suggestion(name, [*self.constants, *self.variables])
        return f"unknown name {name!r}.{hint} If it is a parameter, give its value under [parameters]."

    def term(self, token: _Token) -> Node:
        letters = token.text[2:]
        if set(letters) & {"y", "z"}:
            self.fail(token, f"{token.text!r} uses a third coordinate. The only coordinates are x and t.")
        if token.text != "u" and not re.fullmatch("[xt]+", letters):
            self.fail(token, f"{token.text!r} is not a derivative such as u_x or u_xt, nor a parameter.")
        if len(letters) > MAX_ORDER:
            self.fail(token, f"derivatives go up to order {MAX_ORDER}, and this has order {len(letters)}.")
        site: Site = (None, None)
        if self.take("("):
            at_x = self.coordinate("x")
            if not self.take(","):
                self.fail(self.ahead, "u takes two arguments, as in u(x, 0) or u(1, t).")
            site = (at_x, self.coordinate("t"))
            if self.ahead.text == ",":
                self.fail(self.ahead, "a third coordinate is not supported. Write u(x, t).")
            self.expect(")", "a closing ')'")
        return Node("term", value=Term((letters.count("x"), letters.count("t")), site))

    def coordinate(self, axis: str) -> float | None:
        start, node = self.ahead, self.sum()
        if node.op == "name" and node.value == axis:
            return None
        value = self.constant(node)
        if value is None:
            self.fail(start, f"this argument must be {axis} itself or a constant, as in u(x, 0) or u(1, t).")
        return value


def parse_expression(text: str, place: str, constants: Mapping[str, float], variables: tuple[str, ...] = ()) -> Node:
    """`place` names the text in messages. Parameters stay names in the result, for typesetting."""
    parser = _Parser(text, place, constants, variables)
    node = parser.sum()
    parser.finish()
    return node


def parse_equation(text: str, place: str, constants: Mapping[str, float]) -> tuple[Node, Node]:
    parser = _Parser(text, place, constants, (*AXES, "u"))
    left = parser.sum()
    parser.expect("=", "'= …' (such as '= 0')")
    right = parser.sum()
    parser.finish()
    return left, right
