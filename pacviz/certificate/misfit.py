"""Saying that observations and equations disagree, and what might be wrong."""

import math
from collections.abc import Iterator

from pacviz.common.formatting import number
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.problem import Problem
from pacviz.records.error_estimate import ErrorEstimate
from pacviz.records.misfit import Misfit, Misfits
from pacviz.records.weights import Status

_ZERO_CELSIUS = 273.15  # in kelvin
_MARGIN = 3  # times the network's estimated error, which a misfit must exceed to be blamed on anything else


def _near(value: float, target: float) -> bool:
    return math.isclose(value, target, rel_tol=0.03)


def _mistake_in_units(misfit: Misfit) -> str | None:
    """A sentence on a common mistake that would give these very numbers."""
    size = abs(misfit.factor)
    if misfit.pattern == "offset" and _near(misfit.offset, _ZERO_CELSIUS):
        return "Are they in kelvin, and the equations in °C?"
    if misfit.pattern == "offset" and _near(misfit.offset, -_ZERO_CELSIUS):
        return "Are they in °C, and the equations in kelvin?"
    if misfit.pattern == "both" and (_near(size, 9 / 5) or _near(size, 5 / 9)):
        return "Is one of the two in °F?"
    if _near(misfit.factor, -1):
        return "Does one of the two have the opposite sign?"
    power_of_ten = round(math.log10(size)) if size else 0
    if power_of_ten and _near(size, 10.0**power_of_ten):
        return "Their units may have another prefix than the equations'."
    return None


def _advice(misfit: Misfit, problem: Problem, own_network: bool) -> str:
    text = {
        "offset": "Check their zero, and the level that the conditions set.",
        "structure": "A coefficient, a term or a condition may be wrong, or the network not yet accurate.",
    }.get(misfit.pattern, "Check their units, and the sizes in the conditions and sources.")
    candidates = {} if own_network else could_be_unknown(problem)  # a user's network cannot vary with an unknown
    if candidates:
        example = next(iter(candidates.values())).entry
        text += f" To let the observations choose {' or '.join(candidates)}, put it under [unknowns], as in {example}."
    return text


def _difference(misfit: Misfit) -> str:
    """A clause that follows "The observations"."""
    offset = number(abs(misfit.offset), 4)
    if misfit.pattern == "offset":
        return f"lie about {offset} {'above' if misfit.offset > 0 else 'below'} its solution"
    if misfit.pattern == "structure":
        size = number(misfit.size, 2)
        return f"differ from its solution by {size}, in a pattern; noise explains only about {number(misfit.noise, 2)}"
    times = f"are about {number(misfit.factor)} times its solution"
    if misfit.pattern == "factor":
        return times
    return f"{times}, {'plus' if misfit.offset > 0 else 'minus'} {offset}"


def beyond_the_network(misfits: Misfits | None, status: Status, estimate: ErrorEstimate | None) -> Misfits | None:
    """The misfits, without any pattern that the network's own error could explain. That is no fault of the data."""
    if not misfits:
        return None
    errors = estimate.fields if estimate and estimate.verdict != "unknown" else {}

    def judged(name: str, misfit: Misfit) -> Misfit:
        is_beyond = misfit.size > _MARGIN * errors[name].estimate if name in errors else status == "converged"
        return misfit if is_beyond else misfit.replace(pattern="none")

    return misfits.replace(fields={name: judged(name, misfit) for name, misfit in misfits.fields.items()})


def suggests_a_coefficient(misfits: Misfits | None) -> bool:
    """Whether any field disagrees in a way that no mistake in its units explains."""
    if not misfits:
        return False
    return any(misfit.pattern != "none" and not _mistake_in_units(misfit) for misfit in misfits.fields.values())


def misfit_warnings(problem: Problem, misfits: Misfits | None, own_network: bool = False) -> Iterator[str]:
    """A warning for each field whose observations disagree with the network, and for each that has outliers."""
    if not misfits:
        return
    for name, misfit in misfits.fields.items():
        if misfit.pattern != "none":
            cause = _mistake_in_units(misfit) or _advice(misfit, problem, own_network)
            yield f"The observations and the problem disagree: those of {name} {_difference(misfit)}. {cause}"
        if misfit.furthest is not None:
            yield (
                f"Some observations of {name} lie far from all the others, such as {misfit.furthest:g}. If that marks "
                "a missing value, take those rows out."
            )
