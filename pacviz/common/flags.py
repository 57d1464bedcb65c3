"""What must be said beside a bound's number wherever it appears: as signs in a table, and as words in a sentence."""

from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Any, NamedTuple, Self

NOTHING, EXCEEDED = "∅", "⚠"
_WORDS = ("says nothing", "a constant was exceeded")
_MEANINGS = (
    "says nothing: a network that learnt nothing meets it too, under the same cap",
    "rests on a constant that was exceeded when checked again",
)


class Flags(NamedTuple):
    says_nothing: bool = False
    constant_exceeded: bool = False

    @classmethod
    def of(cls, bound: Mapping[str, Any]) -> Self:
        """From a bound's JSON. An earlier release's has neither field."""
        return cls(*(bool(bound.get(name)) for name in cls._fields))

    @property
    def words(self) -> list[str]:
        return list(compress(_WORDS, self))

    def signed(self, number: str) -> str:
        return " ".join([number, *compress((NOTHING, EXCEEDED), self)])

    def worded(self, number: str) -> str:
        return f"{number} ({'; '.join(self.words)})" if any(self) else number


def key(shown: Iterable[Flags], signs: tuple[str, str] = (NOTHING, EXCEEDED)) -> str:
    """What the signs among these mean."""
    used = map(any, zip(Flags(), *shown, strict=True))
    return " ".join(compress((f"{sign} {meaning}." for sign, meaning in zip(signs, _MEANINGS, strict=True)), used))
