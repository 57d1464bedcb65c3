"""A problem: a box in (x, t), and one loss per equation."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from pacviz.common.model import Floats, Model
from pacviz.problems.expressions import AXES, Node, Term, canonical

DATA = "d"
Activation = Literal["sine", "tanh"]
Interval = tuple[float, float]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


@dataclass(frozen=True, eq=False)
class Equation:
    name: str
    residual: Node  # left − right, with the parameters' values in it
    sides: tuple[Node, Node]  # as typed
    text: str = ""

    @cached_property
    def terms(self) -> list[Term]:
        return self.residual.leaves("term")

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """The coordinates that are sampled."""
        names = self.residual.leaves("name")
        return tuple(
            axis for axis in (0, 1) if AXES[axis] in names or any(term.site[axis] is None for term in self.terms)
        )

    @cached_property
    def slopes(self) -> dict[int, Node]:
        """The residual's derivative along each sampled coordinate."""
        from pacviz.problems.symbolic import total_derivative

        return {axis: total_derivative(self.residual, axis) for axis in self.axes}

    @cached_property
    def partials(self) -> dict[Term, Node]:
        from pacviz.problems.symbolic import partial_derivative

        return {term: partial_derivative(self.residual, term) for term in self.terms}

    @property
    def label(self) -> str:
        """A name holds only letters, digits, '_' and '-', so this is safe in a chart."""
        return f"{self.name} ({self.role})"

    @property
    def interior(self) -> bool:
        return self.role == "PDE"

    @property
    def role(self) -> str:
        if self.name == DATA:
            return "observations"
        if self.axes == (0, 1):
            return "PDE"
        if self.axes == (1,):
            return "boundary"
        return "initial speed" if any(term.order[1] for term in self.terms) else "initial value"


_FIELD, _LABEL = Node("term", value=Term((0, 0))), Node("name", value="label")
DATA_EQUATION = Equation(DATA, _FIELD - _LABEL, (_FIELD, _LABEL))


class Hints(Model):
    """The optional [training] table. Whatever it leaves out is chosen automatically."""

    activation: Activation | None = None
    frequencies: list[tuple[Positive, Positive]] = Field(default=[], max_length=8)  # in x and t, for each racing start
    depth: int | None = Field(default=None, ge=1, le=6)
    weights: dict[str, Positive | str] = {}  # on the squared residual: a number, or an expression in x and t
    steps: dict[str, Annotated[int, Field(ge=1, le=1_000_000)]] = {}  # by preset


@dataclass(frozen=True, eq=False)
class Problem:
    title: str
    source: str
    box: tuple[Interval, Interval]
    parameters: Mapping[str, float]
    equations: tuple[Equation, ...]
    solution: Node | None
    dimensionless: bool  # `scales = 1`: nothing is rescaled
    scales: Mapping[str, float]
    hints: Hints
    emphasis: Mapping[str, Node]  # the weights that are expressions
    coordinates: tuple[str, ...] = AXES  # in the order of `box`, and of the columns of points
    fields: tuple[str, ...] = ("u",)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that a prior may know: no title, and above all no solution."""
        return {
            "box": [f"{end:.14g}" for interval in self.box for end in interval],
            "equations": [[equation.name, canonical(equation.residual)] for equation in self.equations],
            "scales": 1 if self.dimensionless else dict(self.scales),
        }

    @cached_property
    def solution_spelling(self) -> str | None:
        return canonical(self.solution) if self.solution else None

    @cached_property
    def hints_spelling(self) -> dict[str, Any]:
        hints = self.hints.model_dump(include={"activation", "frequencies", "depth", "weights"})
        hints["weights"] |= {name: canonical(weight) for name, weight in self.emphasis.items()}
        return hints

    @cached_property
    def losses(self) -> dict[str, Equation]:
        """The equations by name, and then the data loss."""
        return {equation.name: equation for equation in (*self.equations, DATA_EQUATION)}

    @property
    def columns(self) -> tuple[str, ...]:
        """What the columns of a loss's points are called in its residual. Only the data loss has labels."""
        return (*self.coordinates, "label")

    def outside(self, axis: int, values: Floats) -> Floats:
        """With a little slack, so that 6.2832 still counts as 2π."""
        low, high = self.box[axis]
        return abs(values - (low + high) / 2) > 0.5001 * (high - low)

    @cached_property
    def stand_in(self) -> str:
        """The loss whose constants `d` takes when they are borrowed: the initial value, or the nearest thing."""
        return min(self.equations, key=lambda e: (e.role != "initial value", e.interior)).name
