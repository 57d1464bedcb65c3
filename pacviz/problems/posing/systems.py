"""Which equation governs which field, and the order of the system that they form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pacviz.problems.domain import TIME, Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term

Pairing = dict[int, Equation]  # each field's own equation, by the field's index
Score = Callable[[Equation, Term], float]  # of pairing an equation with the field of one of its terms


def _best_pairing(equations: Sequence[Equation], score: Score) -> tuple[float, Pairing]:
    """Of the pairings that cover the most fields, the one with the highest total score, and that total."""
    best: dict[frozenset[int], tuple[float, Pairing]] = {frozenset(): (0, {})}  # by the fields that are covered
    for equation in equations:
        options = [(term.field, score(equation, term)) for term in equation.free_terms]
        for covered, (total, pairing) in list(best.items()):
            for field, gain in options:
                to_beat, _ = best.get(covered | {field}, (-1, {}))
                if field not in covered and total + gain > to_beat:
                    best[covered | {field}] = (total + gain, pairing | {field: equation})
    most_fields = max(best, key=lambda covered: (len(covered), best[covered][0]))
    return best[most_fields]


def own_equations(equations: Sequence[Equation]) -> Pairing:
    """Pairs an equation with the field that it advances in time, or else with the one that it differentiates most."""
    _, pairing = _best_pairing(equations, lambda _, term: sum(term.order) + 10 * term.letters.count(TIME))
    return pairing


@dataclass(frozen=True)
class System:
    """Some fields with an equation each. Any other field in those equations is taken as known."""

    equations: Mapping[int, Equation]  # by the field's index

    @property
    def domain(self) -> Domain:
        return next(iter(self.equations.values())).domain

    @property
    def terms(self) -> list[tuple[Equation, Term]]:
        """The free terms of its own fields, each with its equation."""
        pairs = [(equation, term) for equation in self.equations.values() for term in equation.free_terms]
        return [(equation, term) for equation, term in pairs if term.field in self.equations]

    @property
    def axes(self) -> set[int]:
        """Those along which it differentiates its fields."""
        return {axis for _, term in self.terms for axis, order in enumerate(term.order) if order}

    def is_ordinary_along(self, axis: int) -> bool:
        """Whether a condition anywhere along the axis would do, as it does in time or for an ODE."""
        return axis == self.domain.time or self.axes == {axis}

    def order_of(self, field: int, axis: int) -> int:
        return max(term.order[axis] for _, term in self.terms if term.field == field)

    def degree(self, order: Callable[[Equation, Term], int]) -> int:
        """The degree of its symbol's determinant, given each term's. So a pressure adds no condition of its own."""

        def score(equation: Equation, term: Term) -> float:
            return order(equation, term) if term.field in self.equations else -1e3

        total, _ = _best_pairing(list(self.equations.values()), score)
        return int(total)

    def degree_along(self, axis: int) -> int:
        """Its order as a system of ODEs along one axis."""
        return self.degree(lambda _, term: term.order[axis])


def subsystems(pairing: Pairing) -> Iterator[System]:
    """Each field with all that depend on it, smallest first, and the whole. Only conditions on those can settle it."""
    groups = {frozenset(pairing)}
    for field in pairing:
        group = {field}
        for _ in pairing:  # a chain of dependence takes one pass for each link
            group |= {other for other, equation in pairing.items() if equation.fields & group}
        groups.add(frozenset(group))
    for fields in sorted(groups, key=lambda fields: (len(fields), sorted(fields))):
        yield System({field: pairing[field] for field in sorted(fields)})
