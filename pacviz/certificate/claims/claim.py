"""What a claim is."""

from dataclasses import dataclass
from typing import Any

from pacviz.certificate.result import Standing


@dataclass(frozen=True)
class Claim:
    """One number about a network, with all that a reader needs in order to trust it.

    Attributes:
        kind: The name of the module that makes it, by which an output can place it.
        quantity: What the number is of, in a few words.
        value: The number, or None where it cannot be given. The sentence then says why.
        standing: How firm it is.
        sentence: The claim in plain words. Text between ** is emphasised, so none of it may be a user's free text.
        conditions: What it rests on, in whole sentences of plain text.
    """

    kind: str
    quantity: str
    value: float | None
    standing: Standing
    sentence: str
    conditions: tuple[str, ...]

    @property
    def plain_sentence(self) -> str:
        return self.sentence.replace("**", "")

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"sentence": self.plain_sentence, "conditions": list(self.conditions)}
