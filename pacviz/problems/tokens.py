"""A text as tokens, with errors that point at one of them."""

import re
from typing import NamedTuple, NoReturn

from pacviz.common.errors import InputError

MAX_LENGTH = 1_000
NAME = r"[^\W\d²³][^\W²³]*"

_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})|(?P<symbol>\*\*|[<>]=|\S)"
)
# What arrives when an equation is pasted from a paper.
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">="}


class Token(NamedTuple):
    kind: str
    text: str
    column: int


class Tokens:
    def __init__(self, text: str, place: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"{place} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
        self.text, self.place, self.position = re.sub(r"\s", " ", text), place, 0
        self.tokens = [
            Token(match.lastgroup or "", _SPELLINGS.get(match[0], match[0]), match.start())
            for match in _TOKEN.finditer(self.text)
        ] + [Token("end", "", len(text))]

    @property
    def ahead(self) -> Token:
        return self.tokens[self.position]

    def take(self, *texts: str) -> str | None:
        if self.ahead.text not in texts:
            return None
        self.position += 1
        return self.tokens[self.position - 1].text

    def since(self, start: Token) -> str:
        """The text that has been taken, from `start` on."""
        return " ".join(self.text[start.column : self.ahead.column].split())

    def fail(self, token: Token, message: str) -> NoReturn:
        start = max(0, token.column - 50)
        excerpt = self.text[start : token.column + 25]
        pointer = " " * (token.column - start) + "^"
        raise InputError(f"{self.place}, column {token.column + 1}: {message}\n    {excerpt}\n    {pointer}")
