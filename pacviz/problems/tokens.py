"""Splitting an expression's text into tokens, and raising errors that point at one of them."""

import re
from typing import NamedTuple, NoReturn

from pacviz.common.errors import InputError

MAX_LENGTH = 1_000
NAME = r"[^\W\d²³][^\W²³]*"

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})|(?P<name>{NAME})|(?P<symbol>\*\*|[<>]=|\S)")
# These arrive when an equation is pasted from a paper or a program.
_SPELLINGS = {"**": "^", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "≤": "<=", "≥": ">="}


class Token(NamedTuple):
    kind: str  # "number", "name", "symbol" or "end"
    text: str
    column: int


class Tokens:
    """A text's tokens, and how many of them have been taken. `subject` names the text in errors."""

    def __init__(self, text: str, subject: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"{subject} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
        self.text = re.sub(r"\s", " ", text)
        self.subject = subject
        self.position = 0
        self.tokens = [
            Token(match.lastgroup or "", _SPELLINGS.get(match[0], match[0]), match.start())
            for match in _TOKEN.finditer(self.text)
        ]
        self.tokens.append(Token("end", "", len(text)))

    @property
    def ahead(self) -> Token:
        return self.tokens[self.position]

    def take(self, *texts: str) -> str | None:
        """Takes the next token if it is one of these, and gives its text."""
        text = self.ahead.text
        if text not in texts:
            return None
        self.position += 1
        return text

    def since(self, start: Token) -> str:
        """The text that has been taken, from `start` on."""
        return " ".join(self.text[start.column : self.ahead.column].split())

    def fail(self, token: Token, message: str) -> NoReturn:
        """Raises an error that shows the text around a token, with a pointer under it."""
        start = max(0, token.column - 50)
        excerpt = self.text[start : token.column + 25]
        pointer = " " * (token.column - start) + "^"
        raise InputError(f"{self.subject}, column {token.column + 1}: {message}\n    {excerpt}\n    {pointer}")
