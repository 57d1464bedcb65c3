"""One equation: its residual, the variables that are sampled for it, and the region that they span."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import ROUNDING, Domain
from pacviz.problems.expressions import Expression, Node, Site, Term, apply, evaluate_at, places_of, variables_in
from pacviz.problems.operators import SQRT
from pacviz.problems.symbolic import partial_derivative, total_derivative

# Training takes the equations in this order.
ROLES = ("PDE", "ODE", "initial value", "initial speed", "boundary", "point", "observations")


@dataclass(frozen=True, eq=False)
class Equation:
    """An equation of a problem, or its data loss. Its loss is the square of its residual, at points of its region."""

    name: str
    residual: Node  # left − right, with the parameters' values in it
    sides: tuple[Node, Node]  # as typed
    domain: Domain
    text: str = ""
    where: Expression | None = None  # a condition on the sampled variables
    jumps: bool = False  # whether the residual is discontinuous somewhere in its region
    labels: tuple[str, ...] = ()  # the names of the columns of measured values, which only the data loss has

    @cached_property
    def terms(self) -> list[Term]:
        """The fields and derivatives in its residual."""
        return self.residual.terms

    @cached_property
    def free_terms(self) -> list[Term]:
        """The terms that fix no coordinate."""
        return [term for term in self.terms if term.is_free]

    @property
    def typed_terms(self) -> list[Term]:
        """The terms as they were typed, from left to right, with any that a factor of 0 drops from the residual."""
        return list(dict.fromkeys(term for side in self.sides for term in reversed(side.terms)))

    @cached_property
    def sites(self) -> list[Site]:
        """The different sites of its terms."""
        return list(dict.fromkeys(term.site for term in self.terms))

    @property
    def curves(self) -> list[Node]:
        """The formulas, in variables of [along], that place its terms."""
        return [place.node for site in self.sites for place in site if isinstance(place, Expression)]

    @cached_property
    def fields(self) -> set[int]:
        """The indices of the fields that it involves."""
        return {term.field for term in self.terms}

    @property
    def columns(self) -> tuple[str, ...]:
        """What the columns of its points are called in its residual. It ignores those that it does not sample."""
        domain = self.domain
        return (*domain.coordinates, *self.labels, *domain.unknowns) if self.labels else domain.variables

    @cached_property
    def axes(self) -> tuple[int, ...]:
        """Which of the domain's `variables` span its region. An unknown does not: it belongs to the hypothesis."""
        free = variables_in(self.residual) - self.domain.unknowns.keys()
        return tuple(axis for axis, name in enumerate(self.domain.variables) if name in free)

    @cached_property
    def slopes(self) -> dict[int, Node]:
        """The residual's derivative along each of its `axes`."""
        return {axis: total_derivative(self.residual, self.domain.variables[axis]) for axis in self.axes}

    @cached_property
    def partials(self) -> dict[Term, Node]:
        """The residual's derivative with respect to each term's value."""
        return {term: partial_derivative(self.residual, term) for term in self.terms}

    @property
    def label(self) -> str:
        """Its name and role, such as "p (PDE)". It holds nothing that needs escaping."""
        return f"{self.name} ({self.role})"

    @property
    def interior(self) -> bool:
        """Whether it is an equation that runs along every coordinate, and so is no condition."""
        return not self.labels and self.axes == tuple(range(len(self.domain.coordinates)))

    @property
    def at_point(self) -> bool:
        """Whether it holds at one point. Then nothing is sampled, and there is no sampling error."""
        return not self.axes

    @property
    def along(self) -> list[str]:
        """The variables of [along] that it runs along."""
        return [self.domain.variables[axis] for axis in self.axes if axis >= len(self.domain.coordinates)]

    @property
    def role(self) -> str:
        """One of `ROLES`."""
        time = self.domain.time
        has_one_coordinate = len(self.domain.coordinates) == 1
        if self.labels:
            return "observations"
        if self.interior:
            return "ODE" if has_one_coordinate else "PDE"
        if time is not None and self.axes == tuple(range(time)):
            return "initial speed" if any(term.order[time] for term in self.terms) else "initial value"
        return "point" if self.at_point and not has_one_coordinate else "boundary"

    @property
    def cut_by(self) -> list[Expression]:
        """The conditions that cut its region out of the box of its sampled variables. `inside` cuts no curve."""
        inside = None if self.along else self.domain.inside
        return [condition for condition in (inside, self.where) if condition]

    def weighted_by(self, weight: Node) -> Self:
        """The equation with its squared residual multiplied by `weight`."""
        return replace(self, residual=self.residual * apply(SQRT, weight))

    def evaluate(self, node: Node, points: Floats, terms: Mapping[Term, Any] | None = None) -> Floats:
        """An expression, such as its residual, at each row of its `columns`, given the values of any terms."""
        return evaluate_at(node, self.columns, points, terms)

    def places(self, site: Site, points: Floats) -> Floats:
        """The coordinates at which a site lies, for each row of its `columns`."""
        return np.column_stack([self.evaluate(place, points) for place in places_of(site, self.domain.coordinates)])

    def holds_at(self, points: Floats, slack: float = ROUNDING) -> Floats:
        """Which rows of its `columns` lie in its region. A fixed place may miss `inside` by `slack` of a side."""
        found = np.ones(len(points), bool)
        if self.where:
            found &= self.evaluate(self.where.node, points) != 0
        if self.domain.inside in self.cut_by:
            for site in self.sites:
                fixed = [axis for axis, place in enumerate(site) if place is not None]
                found &= self.domain.contains(self.places(site, points), slack, axes=fixed)
        return found
