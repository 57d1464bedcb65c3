"""Choosing the theorem that fits a problem, and verifying all that it asks of a network."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pacviz.accuracy.arithmetic import formula
from pacviz.accuracy.circuit import Circuit, Formula
from pacviz.accuracy.enclosing import BUDGET, enclose, prove_positive
from pacviz.accuracy.proof.algebra import NoProofError, has_break, minus, times
from pacviz.accuracy.proof.comparison import Comparison
from pacviz.accuracy.proof.features import as_circuit, graded_basis
from pacviz.accuracy.proof.shapes import TOLERANCE, ranges
from pacviz.accuracy.proof.waves import wave_constants
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import leaf
from pacviz.problems.problem import Problem
from pacviz.problems.scales import Scaling
from pacviz.records.error_bound import ErrorBound

if TYPE_CHECKING:
    from pacviz.accuracy.proof.search import Search

_CELLS = {1: (48, 160), 2: (12, 20), 3: (2, 4)}  # a side, for each try at barriers, by the number of coordinates
_REPAIRS = 3
_ROUNDED_UP = 1 + 1e-9  # for the few sums and products of proved numbers
_CLASSICAL = (
    "The problem has a classical solution: one that is continuous, and has the equations' derivatives continuously "
    "wherever its value is not prescribed."
)
_ON_THE_BOUNDARY = (
    f"The conditions are proved to pass within {TOLERANCE:g} of the box's side of every point of the boundary, and are "
    "taken to hold exactly on it."
)


def _theorem(problem: Problem) -> Comparison | dict[Equation, float]:
    """What is left to verify, or else the wave equation's constants. Raises `NoProofError` if no theorem fits."""
    pde, *others = (equation for equation in problem.by_role if equation.interior)
    if len(problem.fields) > 1:
        raise NoProofError("There is no proof for a system of several fields.")
    if others or pde.where or pde.terms != pde.free_terms:
        raise NoProofError("A proof needs one equation on the whole domain, with all its terms at the same point.")
    if max(sum(term.order) for term in pde.terms) not in (1, 2):
        raise NoProofError("There is a proof only for differential equations of first or second order.")
    if len(problem.coordinates) not in _CELLS:
        raise NoProofError(f"A proof in more than {max(_CELLS)} coordinates would take too long.")
    has_inertia = any(term.letters == "tt" for term in pde.terms)
    if has_inertia and any(equation.role == "initial speed" for equation in problem.equations):
        return wave_constants(problem, pde)
    if problem.with_jumps:
        raise NoProofError(
            f"Equation {problem.with_jumps[0]} jumps, so there is no classical solution to compare with."
        )
    return Comparison(problem, pde)


def why_no_proof(problem: Problem) -> str | None:
    """Why the equations' form rules out a proof, whatever the network. None does not promise that one will be found."""
    try:
        _theorem(problem)
    except NoProofError as error:
        return str(error)
    return None


def prove_error(
    problem: Problem, scaling: Scaling, network: Circuit, budget: float, subject: Circuit | None = None
) -> ErrorBound:
    """A proved bound on the error of `network`, or on that of `subject` by way of it.

    Args:
        problem: It has no unknowns.
        network: It is smooth.
        budget: Of work, for each enclosure.
        subject: Any network that can be enclosed, even one with kinks.
    """
    try:
        theorem = _theorem(problem)
        formulas = [formula(step.text) for step in network.steps if isinstance(step, Formula)]
        if has_break("kink", formulas) or has_break("jump", formulas):
            raise NoProofError("A proof needs a smooth network, since residuals do not show what happens at a kink.")
        field = _field(problem)
        if isinstance(theorem, Comparison):
            worst, rms = _between_barriers(theorem, field, scaling, network, budget)
            assumptions = [_CLASSICAL, *([_ON_THE_BOUNDARY] if theorem.shape else [])]
            assumptions += _unused(each for each in theorem.conditions if each.name not in theorem.used)
        else:
            worst = math.inf
            rms = sum(constant * _sizes(equation, network, budget)[1] for equation, constant in theorem.items())
            assumptions = _unused(each for each in problem.by_role if each not in theorem)
        if subject:
            further = _sizes(field, subject.plus(network, -1), budget)
            worst, rms = worst + further[0], rms + further[1]
    except NoProofError as error:
        return ErrorBound(why_not=str(error))
    return ErrorBound(
        worst=worst * _ROUNDED_UP if math.isfinite(worst) else None,
        rms=min(rms, worst) * _ROUNDED_UP,
        assumptions=tuple(assumptions),
    )


def _unused(conditions: Iterable[Equation]) -> list[str]:
    return [f"Condition {each.name} agrees with the others, which already fix the solution." for each in conditions]


def _field(problem: Problem) -> Equation:
    """The equation whose residual is the field itself, on the whole domain."""
    pde = next(equation for equation in problem.equations if equation.interior)
    return replace(pde, residual=leaf(pde.terms[0]._replace(order=(0,) * len(problem.coordinates))))


def _sizes(equation: Equation, circuit: Circuit, budget: float) -> tuple[float, float]:
    """Bounds on a residual's largest size, and on its root mean square."""
    found = enclose(equation, circuit, min(budget, BUDGET))
    if budget > BUDGET and not found.worst <= 2 * found.worst_seen:  # the whole budget is spent only on a loose one
        found = enclose(equation, circuit, budget)
    rms = min(math.sqrt(found.risk[1]), found.worst)
    if not math.isfinite(rms):
        raise NoProofError(f"The network could not be enclosed on the region of {equation.name}. {found.why_not}")
    return found.worst, rms


def _between_barriers(
    comparison: Comparison, field: Equation, scaling: Scaling, network: Circuit, budget: float
) -> tuple[float, float]:
    """Bounds on the worst and on the root-mean-square error."""
    if comparison.shape:
        comparison.shape.prove_covered(network, min(budget, BUDGET))
    _prove_hypotheses(comparison, network, budget)  # along the network, so as to refuse before any search
    upper, lower = _corrections(comparison, scaling, network, budget)
    for correction in (upper, lower):
        _prove_hypotheses(comparison, network.plus(correction), budget, again=True)
    joined = comparison.joined(field)
    gap = upper.plus(lower, -1)
    if not (comparison.start or prove_positive(joined, gap, budget).proved):
        raise NoProofError("The equations could not be shown to have a maximum principle, as past a resonance.")
    # The solution less the joined network lies between the joined corrections.
    worst = max(_sizes(joined, each, budget)[0] for each in (upper, lower))
    rms = (_sizes(joined, upper.plus(lower), budget)[1] + _sizes(joined, gap, budget)[1]) / 2
    if comparison.seams:
        joining = _sizes(replace(field, residual=minus(joined.residual, field.residual)), network, budget)
        return worst + joining[0], rms + joining[1]
    return worst, rms


def _prove_hypotheses(comparison: Comparison, barrier: Circuit, budget: float, again: bool = False) -> None:
    """With `again`, only those that depend on the barrier."""
    domain = comparison.domain
    for quantity, region, otherwise in comparison.hypotheses:
        if not quantity.terms and (again or ranges(quantity, domain.variables, np.array([domain.ranges])).low >= 0):
            continue
        if not prove_positive(comparison.joined(region), barrier, budget).proved:
            raise NoProofError(otherwise)


def _corrections(comparison: Comparison, scaling: Scaling, network: Circuit, budget: float) -> tuple[Circuit, Circuit]:
    """What makes the network an upper barrier, and a lower one, with each inequality proved."""
    from pacviz.accuracy.proof.search import Search  # which loads scipy, as `why_no_proof` must not

    inequalities = [comparison.joined(each) for each in comparison.inequalities]
    found: dict[int, Circuit] = {}
    for cells in _CELLS[len(comparison.domain.box)]:
        search = Search(inequalities, scaling, network, graded_basis(comparison.domain, network, cells))
        for side in (1, -1):
            correction = found.get(side) or _proved_correction(search, inequalities, side, budget)
            if not correction:
                break
            found[side] = correction
        else:
            return found[1], found[-1]
    raise NoProofError(
        "No barrier was found. The network may be too far from the solution, or the equations may amplify errors too "
        "strongly or have no maximum principle."
    )


def _proved_correction(search: "Search", inequalities: list[Equation], side: int, budget: float) -> Circuit | None:
    for _ in range(_REPAIRS):
        weights = search.correction(side)
        if weights is None:
            return None
        correction = as_circuit(search.basis, weights)
        barrier = search.network.plus(correction)
        for equation in reversed(inequalities):
            sign = prove_positive(replace(equation, residual=times(side, equation.residual)), barrier, budget)
            if sign.why_not:
                raise NoProofError(f"A barrier could not be verified on equation {equation.name}. {sign.why_not}")
            if not sign.proved:
                search.insist(equation, sign.counterexamples)
                break
        else:
            return correction
    return None
