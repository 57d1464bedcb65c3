"""Differential equations as a first-order system along one coordinate, which is what SciPy's solvers take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term, evaluate
from pacviz.problems.problem import Problem

Slot = tuple[int, int]  # a field, and an order of derivative along the last coordinate


def slot_of(term: Term) -> Slot:
    return term.field, term.order[-1]


class LinearSolver:
    """Solves equations for the `wanted` slots, at many places at once."""

    def __init__(self, equations: Sequence[Equation], wanted: list[Slot]) -> None:
        self.equations = equations
        self.wanted = wanted
        self._slopes = [
            (row, term, slope)
            for row, equation in enumerate(equations)
            for term, slope in equation.partials.items()
            if slot_of(term) in wanted
        ]
        self._zeros = {term: np.float64(0) for _, term, _ in self._slopes}
        self._constant_inverse: Floats | None = None

    @property
    def is_solvable(self) -> bool:
        """Whether the equations are as many as the wanted slots, linear in them, and differentiate them no further."""
        is_linear = not any(slot_of(term) in self.wanted for _, _, slope in self._slopes for term in slope.terms)
        is_pointwise = not any(any(term.order[:-1]) for term in self._zeros)
        has_all = set(map(slot_of, self._zeros)) == set(self.wanted)
        return len(self.equations) == len(self.wanted) and is_linear and is_pointwise and has_all

    def inverse(self, given: Mapping[Any, Any], places: int) -> Floats:
        """The inverse of the equations' slopes along the wanted slots, as (slot, equation, place)."""
        if self._constant_inverse is not None:
            return self._constant_inverse
        is_constant = all(slope.constant is not None for _, _, slope in self._slopes)
        matrix = np.zeros((1 if is_constant else places, len(self.wanted), len(self.wanted)))
        for row, term, slope in self._slopes:
            matrix[:, row, self.wanted.index(slot_of(term))] += evaluate(slope, given)
        inverse = np.linalg.inv(matrix).transpose(1, 2, 0)
        self._constant_inverse = inverse if is_constant else None
        return inverse

    def solve(self, given: Mapping[Any, Any], places: int) -> Floats:
        """The wanted slots as (slot, place), given the variables and all other terms."""
        values = {**given, **self._zeros}  # so that each residual is its equation's constant term
        constants = np.empty((len(self.equations), places))
        for row, equation in enumerate(self.equations):
            constants[row] = evaluate(equation.residual, values)
        return -(self.inverse(values, places) * constants).sum(1)


class FirstOrder:
    """The equations that hold inside the domain, solved for each field's highest derivative along the last coordinate.

    All lower derivatives make up the *state*.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.equations = [each for each in problem.by_role if each.interior]
        self.conditions = [each for each in problem.by_role if not each.interior]
        self.terms = list(dict.fromkeys(term for each in self.equations for term in each.terms))
        slots = list(map(slot_of, self.terms))
        fields = range(len(problem.fields))
        highest = [max((slot for slot in slots if slot[0] == field), default=(field, 0)) for field in fields]
        self.state = [(field, order) for field, top in highest for order in range(top)]
        self.of_fields = [row for row, (_, order) in enumerate(self.state) if not order]  # the rows of the state
        self.highest = LinearSolver(self.equations, highest)
        self.lower_terms = {term: self.state.index(slot_of(term)) for term in self.terms if slot_of(term) in self.state}
        # The state's rate is another row of the state, or else one of the highest derivatives.
        self.of_rates = [(self.state + highest).index((field, order + 1)) for field, order in self.state]

    @property
    def exists(self) -> bool:
        """Whether the problem can be put in this form."""
        is_cut = any(each.cut_by or each.along for each in self.problem.equations)
        is_local = all(term.is_free for term in self.terms)
        reads_state = all(slot_of(term) in self.state for each in self.conditions for term in each.terms)
        has_rates = len(self.of_fields) == len(self.problem.fields)
        return not is_cut and is_local and reads_state and has_rates and self.highest.is_solvable

    def initial(self) -> tuple[float, float, LinearSolver] | None:
        """Where to integrate from and to, and the solver for the first state, if one end has all the conditions."""
        fixed = [each for each in self.conditions if any(site[-1] is not None for site in each.sites)]
        solver = LinearSolver(fixed, self.state)
        ends = self.problem.box[-1]
        for start, end in (ends, ends[::-1]):
            site = (*[None] * (len(self.problem.box) - 1), start)
            if all(each.sites == [site] for each in fixed) and solver.is_solvable:
                return start, end, solver
        return None

    def rates(self, state: Floats, given: Mapping[Any, Any]) -> Floats:
        """The derivative of the state, both as (slot, place). `given` has the variables, and any terms in space."""
        values = {term: state[row] for term, row in self.lower_terms.items()} | dict(given)
        return np.concatenate([state, self.highest.solve(values, state.shape[1])])[self.of_rates]
