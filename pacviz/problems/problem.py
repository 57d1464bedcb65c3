"""A problem: a domain, some fields, and one loss for each equation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field

from pacviz.common.model import Model
from pacviz.problems import operators as ops
from pacviz.problems.domain import Domain, Interval
from pacviz.problems.equation import ROLES, Equation
from pacviz.problems.expressions import ZERO, Function, Node, Term, apply, canonical, leaf, number

DATA = "d"  # the name of the data loss
DEFAULT_FIELDS = ("u",)
Activation = Literal["sine", "tanh"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Hints(Model):
    """The optional [training] table. Whatever it leaves out is chosen automatically."""

    activation: Activation | None = None
    frequencies: list[tuple[Positive, ...]] = Field(default=[], max_length=8)  # for each start, one a coordinate
    depth: int | None = Field(default=None, ge=1, le=6)
    weights: dict[str, Positive | str] = {}  # on the squared residual: a number, or an expression in the coordinates
    steps: dict[str, Annotated[int, Field(ge=1, le=1_000_000)]] = {}  # by preset


def _spelt_ends(intervals: Iterable[Interval]) -> list[str]:
    return [f"{end:.14g}" for interval in intervals for end in interval]


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a problem file states. `reader.read_problem` makes one."""

    title: str
    source: str  # the file's text, and then its tables: see `tables.py`
    domain: Domain
    fields: tuple[str, ...]
    parameters: Mapping[str, float]  # one that is also an unknown reaches the solution alone
    functions: Mapping[str, Function]  # they are written out wherever they are used
    equations: tuple[Equation, ...]  # in the order of the file
    solution: Mapping[str, Node] | None  # in the order of `fields`, though some may be missing
    noise: float  # the standard deviation added to labels that come from the solution
    dimensionless: bool  # `scales = 1`: nothing is rescaled
    scales: Mapping[str, float]  # those that the file sets, by loss
    hints: Hints
    emphasis: Mapping[str, Node]  # the hints' weights that are expressions

    @property
    def coordinates(self) -> tuple[str, ...]:
        """The coordinates' names, in the order of `box` and of the first columns of any points."""
        return self.domain.coordinates

    @property
    def box(self) -> tuple[Interval, ...]:
        """Each coordinate's range."""
        return self.domain.box

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of an equation's points: the coordinates, the variables of [along], and the unknowns."""
        return self.domain.variables

    @property
    def unknowns(self) -> Mapping[str, Interval]:
        """The range of each coefficient that is to be found from observations."""
        return self.domain.unknowns

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What stored keys hash of it: all that a prior may know, so no title and above all no solution."""
        equations = []
        for equation in self.equations:
            where = [equation.where.spelling] if equation.where else []
            equations.append([equation.name, canonical(equation.residual), *where])
        identity = {
            "box": _spelt_ends(self.box),
            "equations": equations,
            "scales": 1 if self.dimensionless else dict(self.scales),
        }
        # Whatever has its default is left out, since stored keys are older than these entries.
        if self.coordinates != ("x", "t"):
            identity["coordinates"] = self.coordinates
        if self.fields != DEFAULT_FIELDS:
            identity["fields"] = self.fields
        if self.domain.inside:
            identity["inside"] = self.domain.inside.spelling
        for key, ranges in (("along", self.domain.along), ("unknowns", self.unknowns)):
            if ranges:
                identity[key] = [[name, *_spelt_ends([ends])] for name, ends in ranges.items()]
        if self.domain.logarithmic:
            identity["logarithmic"] = sorted(self.domain.logarithmic)
        return identity

    @property
    def identity_in_any_order(self) -> dict[str, Any]:
        """Its `identity`, whatever the order of the equations in the file."""
        return self.identity | {"equations": sorted(self.identity["equations"])}

    @cached_property
    def solution_spelling(self) -> str | None:
        """What stored keys hash of the exact solution and its noise."""
        if not self.solution:
            return None
        parts = [canonical(formula) for formula in self.solution.values()]
        if len(self.fields) > 1:
            parts = [f"{name}={part}" for name, part in zip(self.solution, parts, strict=True)]
        return ";".join(parts) + (f" noise {self.noise:.14g}" if self.noise else "")

    @cached_property
    def hints_spelling(self) -> dict[str, Any]:
        """What stored keys hash of the hints. The steps are part of the recipe instead."""
        hints = self.hints.model_dump(include={"activation", "frequencies", "depth", "weights"})
        hints["weights"] |= {name: canonical(weight) for name, weight in self.emphasis.items()}
        return hints

    def data_loss(self, measured: Sequence[str], amplitudes: Sequence[float]) -> Equation:
        """The equation network = label, on rows of the coordinates and then the `measured` fields.

        In a system each error is over its field's amplitude, and the residual is the length of the vector of those.
        A label of NaN was not measured, and adds nothing to it.
        """
        labels = tuple(f"label {name}" for name in measured)
        count = len(self.coordinates)
        errors = []
        for name, label in zip(measured, map(leaf, labels), strict=True):
            field = self.fields.index(name)
            error = leaf(Term((0,) * count, (None,) * count, field, name, self.coordinates)) - label
            if len(measured) > 1:
                is_measured = apply(ops.COMPARISONS["<="], label, label)  # false only for NaN
                error = apply(ops.WHERE, is_measured, error, ZERO)
            errors.append(error / number(amplitudes[field]) if len(self.fields) > 1 else error)
        residual = errors[0]
        if len(errors) > 1:
            tiny = number(1e-300)  # keeps the root's derivative finite where all errors vanish
            residual = apply(ops.SQRT, sum((error * error for error in errors), tiny))
        return Equation(DATA, residual, (residual, ZERO), self.domain, labels=labels)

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
        """The names of the losses, `by_role`, with the data loss last."""
        return [*(equation.name for equation in self.by_role), DATA]

    @cached_property
    def at_points(self) -> frozenset[str]:
        """The names of the conditions that hold at one point."""
        return frozenset(equation.name for equation in self.equations if equation.at_point)

    @cached_property
    def with_jumps(self) -> list[str]:
        """The names of the equations whose residuals jump, and so have no gradient."""
        return [equation.name for equation in self.by_role if equation.jumps]

    @cached_property
    def stand_in(self) -> str:
        """The name of the loss that lends the data loss its constants: the first sampled condition, or else the PDE."""
        sampled = [equation for equation in self.by_role if not equation.at_point]
        conditions = [equation for equation in sampled if not equation.interior]
        return (conditions or sampled)[0].name
