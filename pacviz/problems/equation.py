"""One equation: its residual, the variables that are sampled for it, and the region that they span."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import ROUNDING, Domain
from pacviz.problems.expressions import Expression, Node, Site, Term, apply, evaluate, locate, variables_in

# In the order in which training takes the equations.
ROLES = ("PDE", "ODE", "initial value", "initial speed", "boundary", "point", "observations")


@dataclass(frozen=True, eq=False)
class Equation:
    name: str
    residual: Node  # left − right, with the parameters' values in it
    sides: tuple[Node, Node]  # as typed
    domain: Domain
    text: str = ""
    where: Expression | None = None  # a condition on the sampled variables
    jumps: bool = False  # whether the residual is discontinuous somewhere in its region
    labels: tuple[str, ...] = ()  # only the data loss has them

    @cached_property
    def terms(self) -> list[Term]:
        return self.residual.leaves("term")

    @cached_property
    def free_terms(self) -> list[Term]:
        """The terms that fix no coordinate."""
        return [term for term in self.terms if term.is_free]

    @property
    def typed_terms(self) -> list[Term]:
        """The terms as they were typed, from left to right, with any that a factor of 0 drops from the residual."""
        return list(dict.fromkeys(term for side in self.sides for term in reversed(side.leaves("term"))))

    @cached_property
    def sites(self) -> list[Site]:
        return list(dict.fromkeys(term.site for term in self.terms))

    @cached_property
    def fields(self) -> set[int]:
        return {term.field for term in self.terms}

    @property
    def columns(self) -> tuple[str, ...]:
        """What the columns of its points are called in its residual. It ignores those that it does not sample."""
        domain = self.domain
        return (*domain.coordinates, *self.labels, *domain.unknowns) if self.labels else domain.variables

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """Which of the domain's `variables` span its region. An unknown is the hypothesis's, not a point's."""
        free = variables_in(self.residual) - self.domain.unknowns.keys()
        return tuple(axis for axis, name in enumerate(self.domain.variables) if name in free)

    @cached_property
    def slopes(self) -> dict[int, Node]:
        """The residual's derivative along each sampled variable."""
        from pacviz.problems.symbolic import total_derivative

        return {axis: total_derivative(self.residual, self.domain.variables[axis]) for axis in self.axes}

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
        return not self.labels and self.axes == tuple(range(len(self.domain.coordinates)))

    @property
    def at_point(self) -> bool:
        """Then nothing is sampled, and there is no sampling error."""
        return not self.axes

    @property
    def along(self) -> list[str]:
        """The variables of [along] that it runs along."""
        return [self.domain.variables[axis] for axis in self.axes if axis >= len(self.domain.coordinates)]

    @property
    def role(self) -> str:
        time, on_line = self.domain.time, len(self.domain.coordinates) == 1
        if self.labels:
            return "observations"
        if self.interior:
            return "ODE" if on_line else "PDE"
        if time is not None and self.axes == tuple(range(time)):
            return "initial speed" if any(term.order[time] for term in self.terms) else "initial value"
        return "point" if self.at_point and not on_line else "boundary"

    @property
    def cut_by(self) -> list[Expression]:
        """The conditions that cut its region out of the box of its sampled variables."""
        return [condition for condition in (None if self.along else self.domain.inside, self.where) if condition]

    def weighted_by(self, weight: Node) -> "Equation":
        """The equation with its squared residual multiplied by `weight`."""
        return replace(self, residual=self.residual * apply("sqrt", weight))

    def places(self, site: Site, points: Floats) -> Floats:
        """The coordinates at which a site lies, for each row of its `columns`."""
        values = dict(zip(self.columns, points.T, strict=False))
        return np.column_stack([np.zeros(len(points)) + at for at in locate(site, self.domain.coordinates, values)])

    def holds_at(self, points: Floats, slack: float = ROUNDING) -> Floats:
        """Which rows of its `columns` lie in its region. A fixed place may miss `inside` by `slack` of a side."""
        found = np.ones(len(points), bool)
        if self.where:
            found &= evaluate(self.where.node, dict(zip(self.columns, points.T, strict=False))) != 0
        if self.domain.inside in self.cut_by:
            for site in self.sites:
                fixed = [axis for axis, at in enumerate(site) if at is not None]
                found &= self.domain.contains(self.places(site, points), slack, axes=fixed)
        return found
