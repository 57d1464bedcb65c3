"""What the PINNs page and the lessons need of a toy problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from pacviz.report.figures.style import Chart


@dataclass(frozen=True)
class Example:
    """A toy problem at some position of its controls. A subclass has one field for each, named by the control's key."""

    title: ClassVar[str]
    formula: ClassVar[str]  # as LaTeX
    explanation: ClassVar[str]
    quantities: ClassVar[dict[str, Callable[[float], str]]]  # the attributes that can be quoted, and how to write each

    def quoted(self, quantity: str) -> str:
        return self.quantities[quantity](getattr(self, quantity))

    def sentence(self) -> str:
        """The result, with ** for emphasis."""
        raise NotImplementedError

    def charts(self) -> list[Chart]:
        raise NotImplementedError
