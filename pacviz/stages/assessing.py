"""The stages that say how wrong a network is. They work on the CPU, in double precision, on every machine."""

import math
from collections.abc import Mapping

from pacviz.accuracy.circuit import NoCircuitError
from pacviz.accuracy.region import place_in_words
from pacviz.accuracy.residuals import SPIKE, bound_residual, with_values
from pacviz.networks.kinds import circuit_of, jets_of
from pacviz.problems.scales import Scaling
from pacviz.records.error_bound import ErrorBound
from pacviz.records.error_estimate import ACCURATE, ErrorEstimate
from pacviz.records.residuals import NOT_ASKED, ProvedResidual, Residuals
from pacviz.stages.accuracy_requests import EncloseResiduals, EstimateError, ProveError
from pacviz.stages.context import Context
from pacviz.stages.progress import Progress

_MISSED = 3  # times the root-mean-square residual that an estimate saw


def enclose_residuals(request: EncloseResiduals, context: Context) -> Residuals:
    network = (request.prior, request.problem, request.coefficients)
    try:
        circuit = circuit_of(*network) if request.budget else NOT_ASKED
    except NoCircuitError as error:
        circuit = str(error)
    jets = jets_of(*network)
    equations = with_values(request.problem, request.coefficients).equations
    found = {}
    for done, equation in enumerate(equations):
        context.report(Progress(stage="Bounding the residuals", done=done, total=len(equations)))
        found[equation.name] = bound_residual(equation, jets, circuit, request.budget)
    return Residuals(equations=found)


def _unless_it_missed_a_spike(
    estimate: ErrorEstimate, residuals: Mapping[str, ProvedResidual], scaling: Scaling
) -> ErrorEstimate:
    """An estimate sees the residuals only at its own points. It is withdrawn if what it missed could matter."""
    if estimate.verdict != "accurate":
        return estimate
    for name, residual in residuals.items():
        seen = math.sqrt(estimate.risks[name])
        there = math.sqrt(residual.risk[0]) if residual.risk else 0.0
        # Without a tight proof, a spike's width is unknown, and so its height must stand in.
        if residual.why_not and residual.worst_seen > SPIKE * seen:
            there = residual.worst_seen
        # The residual that was seen is amplified less than a spike would be, if it oscillates. So its scale counts too.
        is_amplified = there * (estimate.relative or 0) >= ACCURATE * seen
        is_large = there >= ACCURATE * math.sqrt(scaling.losses[name])
        if there > _MISSED * seen and (is_amplified or is_large):
            cause = (
                f"Equation {name} has a feature near {place_in_words(residual.at)} that is too thin for the estimate."
            )
            return ErrorEstimate(verdict="unknown", cause=cause)
    return estimate


def estimate(request: EstimateError, context: Context) -> ErrorEstimate:
    context.report(Progress(stage="Estimating the solution's error"))
    from pacviz.accuracy.estimate import estimate_error  # only now, since it loads much of SciPy

    problem, values = request.problem, request.coefficients
    network = jets_of(request.prior, problem, values)
    subject = jets_of(request.subject, problem, values) if request.subject else None
    found = estimate_error(with_values(problem, values), request.prior.scaling, network, request.shape, subject)
    return _unless_it_missed_a_spike(found, request.residuals.equations, request.prior.scaling)


def prove(request: ProveError, context: Context) -> ErrorBound:
    context.report(Progress(stage="Proving a bound on the solution's error"))
    from pacviz.accuracy.proof import prove_error  # as above

    problem, values = request.problem, request.coefficients
    try:
        network = circuit_of(request.prior, problem, values)
        subject = circuit_of(request.subject, problem, values) if request.subject else None
    except NoCircuitError as error:
        return ErrorBound(why_not=str(error))
    return prove_error(with_values(problem, values), request.prior.scaling, network, request.budget, subject)
