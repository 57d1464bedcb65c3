"""Which equation governs which field, and the order of the system that they form."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term

Pairing = dict[int, Equation]  # by field


def bare_terms(equation: Equation) -> list[Term]:
    return [term for term in equation.terms if all(at is None for at in term.site)]


def best_pairing(equations: Sequence[Equation], worth: Callable[[Equation, Term], float]) -> tuple[float, Pairing]:
    """As many fields as can be, each with its own equation, and of those pairings the one that is worth most."""
    best: dict[frozenset[int], tuple[float, Pairing]] = {frozenset(): (0, {})}
    for equation in equations:
        options = [(term.field, worth(equation, term)) for term in bare_terms(equation)]
        for taken, (total, pairing) in list(best.items()):
            for field, gain in options:
                if field not in taken and total + gain > best.get(taken | {field}, (-1,))[0]:
                    best[taken | {field}] = total + gain, pairing | {field: equation}
    return max(best.values(), key=lambda found: (len(found[1]), found[0]))


def own_equations(equations: Sequence[Equation]) -> Pairing:
    """An equation goes to the field that it advances in time, or else to the one that it differentiates most."""
    return best_pairing(equations, lambda e, term: sum(term.order) + 10 * term.letters.count("t"))[1]


@dataclass(frozen=True)
class System:
    """Some fields with an equation each. Any other field in those equations is taken as known."""

    equations: Mapping[int, Equation]

    @property
    def terms(self) -> list[tuple[Equation, Term]]:
        return [(e, term) for e in self.equations.values() for term in bare_terms(e) if term.field in self.equations]

    def order_of(self, field: int, axis: int) -> int:
        return max(term.order[axis] for _, term in self.terms if term.field == field)

    def degree(self, order: Callable[[Equation, Term], int]) -> int:
        """That of the determinant of its symbol, barring cancellation. So a pressure adds no condition of its own."""
        total = best_pairing(
            list(self.equations.values()), lambda e, term: order(e, term) if term.field in self.equations else -1e3
        )[0]
        return int(total)

    def degree_along(self, axis: int) -> int:
        return self.degree(lambda _, term: term.order[axis])


def subsystems(pairing: Pairing) -> Iterator[System]:
    """Each field with all that depend on it, smallest first, and the whole. Only conditions on those can settle it."""
    groups = {frozenset(pairing)}
    for field in pairing:
        group = {field}
        for _ in pairing:
            group |= {other for other, equation in pairing.items() if equation.fields & group}
        groups.add(frozenset(group))
    for each in sorted(groups, key=lambda fields: (len(fields), sorted(fields))):
        yield System({field: pairing[field] for field in sorted(each)})
