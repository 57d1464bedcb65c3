"""Saying that observations and equations disagree, and what might be wrong."""

import math
from collections.abc import Iterator

from pacviz.common.formatting import number
from pacviz.problems.parameter_to_unknown import could_be_unknown
from pacviz.problems.problem import Problem
from pacviz.records.misfit import Misfit, Misfits

_ICE = 273.15


def _near(value: float, target: float) -> bool:
    return math.isclose(value, target, rel_tol=0.03)


def _slip(misfit: Misfit) -> str | None:
    """A mistake in the units that would give these very numbers."""
    size = abs(misfit.factor)
    if misfit.pattern == "offset" and _near(abs(misfit.offset), _ICE):
        theirs, ours = ("kelvin", "°C") if misfit.offset > 0 else ("°C", "kelvin")
        return f"Are they in {theirs}, and the equations in {ours}?"
    if misfit.pattern == "both" and (_near(size, 9 / 5) or _near(size, 5 / 9)):
        return "Is one of the two in °F?"
    if _near(misfit.factor, -1):
        return "Does one of the two have the opposite sign?"
    if size and (power := round(math.log10(size))) and _near(size, 10.0**power):
        return "Their units may have another prefix than the equations'."
    return None


def _advice(misfit: Misfit, problem: Problem, own_network: bool) -> str:
    text = {
        "offset": "Check their zero, and the level that the conditions set.",
        "structure": "A coefficient, a term or a condition may be wrong, or the network not yet accurate.",
    }.get(misfit.pattern, "Check their units, and the sizes in the conditions and sources.")
    if not own_network and (freed := could_be_unknown(problem)):  # a user's network cannot vary with an unknown
        example = next(iter(freed.values())).entry
        text += f" To let the observations choose {' or '.join(freed)}, put it under [unknowns], as in {example}."
    return text


def _pattern(misfit: Misfit) -> str:
    offset, factor, rises = number(abs(misfit.offset), 4), number(misfit.factor), misfit.offset > 0
    size, noise = number(misfit.size, 2), number(misfit.noise, 2)
    return {
        "offset": f"lie about {offset} {'above' if rises else 'below'} its solution",
        "factor": f"are about {factor} times its solution",
        "both": f"are about {factor} times its solution, {'plus' if rises else 'minus'} {offset}",
        "structure": f"differ from its solution by {size}, in a pattern; noise explains only about {noise}",
    }[misfit.pattern]


def suggests_a_coefficient(misfits: Misfits | None) -> bool:
    return any(each.pattern != "none" and not _slip(each) for each in (misfits.fields.values() if misfits else ()))


def misfit_warnings(problem: Problem, misfits: Misfits | None, own_network: bool = False) -> Iterator[str]:
    for name, misfit in misfits.fields.items() if misfits else ():
        if misfit.pattern != "none":
            cause = _slip(misfit) or _advice(misfit, problem, own_network)
            yield f"The observations and the problem disagree: those of {name} {_pattern(misfit)}. {cause}"
        if misfit.furthest is not None:
            yield (
                f"Some observations of {name} lie far from all the others, such as {misfit.furthest:g}. If that marks "
                "a missing value, take those rows out."
            )
