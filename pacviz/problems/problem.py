"""A problem: a domain, some fields, and one loss per equation."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Annotated, Any, Literal

from pydantic import Field

from pacviz.common.model import Floats, Model
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import ROLES, Equation
from pacviz.problems.expressions import Node, Term, apply, bind, canonical, number

DATA = "d"
DEFAULT_FIELDS = ("u",)
Activation = Literal["sine", "tanh"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Hints(Model):
    """The optional [training] table. Whatever it leaves out is chosen automatically."""

    activation: Activation | None = None
    frequencies: list[tuple[Positive, ...]] = Field(default=[], max_length=8)  # by racing start and coordinate
    depth: int | None = Field(default=None, ge=1, le=6)
    weights: dict[str, Positive | str] = {}  # on the squared residual: a number, or an expression in the coordinates
    steps: dict[str, Annotated[int, Field(ge=1, le=1_000_000)]] = {}  # by preset


def _ends(intervals: Sequence[Interval]) -> list[str]:
    return [f"{end:.14g}" for interval in intervals for end in interval]


@dataclass(frozen=True, eq=False)
class Problem:
    title: str
    source: str
    domain: Domain
    fields: tuple[str, ...]
    parameters: Mapping[str, float]  # one that is also unknown reaches the solution alone
    equations: tuple[Equation, ...]  # in the order of the file
    solution: Mapping[str, Node] | None  # in the order of `fields`, though some may be missing
    noise: float  # the standard deviation added to labels that come from the solution
    dimensionless: bool  # `scales = 1`: nothing is rescaled
    scales: Mapping[str, float]
    hints: Hints
    emphasis: Mapping[str, Node]  # the weights that are expressions

    @property
    def coordinates(self) -> tuple[str, ...]:
        """In the order of `box`, and of the first columns of any points."""
        return self.domain.coordinates

    @property
    def box(self) -> tuple[Interval, ...]:
        return self.domain.box

    @property
    def columns(self) -> tuple[str, ...]:
        """Of an equation's points: the coordinates, the variables of [along], and the unknowns."""
        return self.domain.variables

    @property
    def unknowns(self) -> Mapping[str, Interval]:
        return self.domain.unknowns

    def knowing(self, values: Mapping[str, float]) -> "Problem":
        """The problem with these values for all its unknowns."""
        if not self.unknowns:
            return self
        domain = replace(self.domain, unknowns={})
        equations = tuple(replace(e, residual=bind(e.residual, values), domain=domain) for e in self.equations)
        return replace(self, domain=domain, equations=equations)

    def outside(self, axis: int, values: Floats) -> Floats:
        return self.domain.outside(axis, values)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that a prior may know: no title, and above all no solution. Defaults are left out, as in stored keys."""
        inside = self.domain.inside
        optional = {
            "coordinates": self.coordinates != ("x", "t") and self.coordinates,
            "fields": self.fields != DEFAULT_FIELDS and self.fields,
            "inside": inside and inside.spelling,
            "along": [[name, *_ends([ends])] for name, ends in self.domain.along.items()],
            "unknowns": [[name, *_ends([ends])] for name, ends in self.unknowns.items()],
        }
        equations = [[e.name, canonical(e.residual), *([e.where.spelling] if e.where else [])] for e in self.equations]
        return {
            "box": _ends(self.box),
            "equations": equations,
            "scales": 1 if self.dimensionless else dict(self.scales),
            **{key: value for key, value in optional.items() if value},
        }

    @property
    def identity_in_any_order(self) -> dict[str, Any]:
        return self.identity | {"equations": sorted(self.identity["equations"])}

    @cached_property
    def solution_spelling(self) -> str | None:
        if not self.solution:
            return None
        named = len(self.fields) > 1
        parts = [(f"{name}=" if named else "") + canonical(node) for name, node in self.solution.items()]
        return ";".join(parts) + (f" noise {self.noise:.14g}" if self.noise else "")

    @cached_property
    def hints_spelling(self) -> dict[str, Any]:
        hints = self.hints.model_dump(include={"activation", "frequencies", "depth", "weights"})
        hints["weights"] |= {name: canonical(weight) for name, weight in self.emphasis.items()}
        return hints

    def data_loss(self, measured: Sequence[str], amplitudes: Sequence[float]) -> Equation:
        """Network − label, on rows of the coordinates and then the `measured` fields.

        In a system each error is over its field's amplitude, and the residual is the length of the vector of those.
        A label of NaN was not measured, and adds nothing to it.
        """
        count, labels, errors = len(self.coordinates), tuple(f"label {name}" for name in measured), []
        for name, label in zip(measured, labels, strict=True):
            term = Term((0,) * count, (None,) * count, self.fields.index(name), name, self.coordinates)
            value = Node("name", value=label)
            error = Node("term", value=term) - value
            if len(measured) > 1:
                is_measured = apply("<=", value, value)  # false only for NaN
                error = apply("where", is_measured, error, number(0))
            errors.append(error / number(amplitudes[term.field]) if len(self.fields) > 1 else error)
        residual = errors[0]
        if len(errors) > 1:  # the tiny summand keeps the root's derivative finite where all errors vanish
            residual = apply("sqrt", reduce(operator.add, (error * error for error in errors), number(1e-300)))
        return Equation(DATA, residual, (residual, number(0)), self.domain, labels=labels)

    @cached_property
    def losses(self) -> dict[str, Equation]:
        """The equations by name, and last a data loss to describe. The one to measure is `Split.equation`'s."""
        data = self.data_loss(self.fields, [1.0] * len(self.fields))
        return {equation.name: equation for equation in (*self.equations, data)}

    @cached_property
    def by_role(self) -> tuple[Equation, ...]:
        """The equations in an order that the file's does not change. Use it wherever order could move a result."""
        return tuple(sorted(self.equations, key=lambda equation: (ROLES.index(equation.role), equation.name)))

    @cached_property
    def training_order(self) -> list[str]:
        return [*(equation.name for equation in self.by_role), DATA]

    @cached_property
    def at_points(self) -> frozenset[str]:
        """The conditions that hold at one point."""
        return frozenset(equation.name for equation in self.equations if equation.at_point)

    @cached_property
    def with_jumps(self) -> list[str]:
        return [equation.name for equation in self.by_role if equation.jumps]

    @cached_property
    def stand_in(self) -> str:
        """The loss whose constants `d` takes when they are borrowed: the initial value, or the nearest thing."""
        return min((e for e in self.by_role if not e.at_point), key=lambda equation: equation.interior).name
