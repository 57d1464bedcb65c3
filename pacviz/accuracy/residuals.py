"""Every equation's largest residual and true risk: proved where that can be done, and otherwise only looked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pacviz.accuracy.circuit import Circuit
from pacviz.accuracy.enclosing import enclose
from pacviz.accuracy.region import Region
from pacviz.accuracy.thin_features import suspects
from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Order, Term, bind
from pacviz.problems.problem import Problem
from pacviz.records.residuals import ProvedResidual

Jets = Callable[[Sequence[Order], Floats], dict[Order, Floats]]  # as `Circuit.jets`
SPIKE = 100  # times what a sample finds


def with_values(problem: Problem, coefficients: Mapping[str, float]) -> Problem:
    """The problem with its unknowns fixed at these values."""
    domain = replace(problem.domain, unknowns={})
    equations = (replace(each, residual=bind(each.residual, coefficients), domain=domain) for each in problem.equations)
    return replace(problem, domain=domain, equations=tuple(equations)) if problem.unknowns else problem


def _sizes(region: Region, network: Jets, points: Floats) -> Floats:
    """|residual| at rows of the sampled variables, with 0 where it is not finite."""
    equation = region.equation
    rows = region.columns(points)
    terms: dict[Term, Floats] = {}
    for site in equation.sites:
        here = [term for term in equation.terms if term.site == site]
        jet = network([term.order for term in here], equation.places(site, rows))
        terms |= {term: jet[term.order][term.field] for term in here}
    return np.nan_to_num(abs(equation.evaluate(equation.residual, rows, terms)), posinf=0)


@np.errstate(all="ignore")
def bound_residual(equation: Equation, network: Jets, circuit: Circuit | str, budget: float) -> ProvedResidual:
    """What can be proved of one equation's residual.

    Args:
        network: Evaluates the network at points.
        circuit: The same network, or else the reason why nothing is to be proved.
    """
    region = Region(equation)
    sample = region.sample()
    points = np.concatenate([sample, suspects(region, sample)])
    sizes = _sizes(region, network, points)
    worst_seen, at = float(sizes.max()), region.place(points[sizes.argmax()])
    worst = risk = None
    if isinstance(circuit, str):
        why_not: str | None = circuit
    else:
        found = enclose(equation, circuit, budget)
        why_not = found.why_not or (found.why_loose and f"{found.why_loose} So these bounds hold, but are loose.")
        if found.worst_seen > worst_seen:
            worst_seen, at = found.worst_seen, found.at
        if not found.why_not:
            worst, risk = found.worst, found.risk
    is_spike = worst_seen > SPIKE * sizes[: len(sample)].max() > 0
    return ProvedResidual(worst=worst, risk=risk, why_not=why_not, worst_seen=worst_seen, at=at, is_spike=is_spike)
