"""What must be said beside a bound's number wherever it appears: as signs in a table, and as words in a sentence."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any, NamedTuple, Self

NOTHING = "∅"
EXCEEDED = "⚠"
_WORDS = ("says nothing", "a constant was exceeded")
_MEANINGS = (
    "says nothing: it reaches a cap, or the capped risk of a network that learnt nothing",
    "rests on a constant that was exceeded when checked again",
)


class Flags(NamedTuple):
    """The two things that can be wrong with a bound's number."""

    says_nothing: bool = False
    constant_exceeded: bool = False

    @classmethod
    def of(cls, bound: Mapping[str, Any]) -> Self:
        """The flags in a bound's JSON. Format 1 stored neither field."""
        return cls(*(bool(bound.get(name)) for name in cls._fields))

    @property
    def words(self) -> list[str]:
        """A few words for each flag that is set."""
        return list(compress(_WORDS, self))

    def signed(self, number: str) -> str:
        """A number with its signs, for a table."""
        return " ".join([number, *compress((NOTHING, EXCEEDED), self)])

    def worded(self, number: str) -> str:
        """A number with its flags in brackets, for a sentence."""
        return f"{number} ({'; '.join(self.words)})" if any(self) else number


def key(shown: Iterable[Flags], signs: tuple[str, str] = (NOTHING, EXCEEDED)) -> str:
    """Sentences that explain each sign that any of these flags has."""
    used = [any(column) for column in zip(Flags(), *shown, strict=True)]
    sentences = [f"{sign} {meaning}." for sign, meaning in zip(signs, _MEANINGS, strict=True)]
    return " ".join(compress(sentences, used))
