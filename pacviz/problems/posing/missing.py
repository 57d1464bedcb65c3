"""Warnings about equations and conditions that seem to be missing."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node
from pacviz.problems.posing import advice
from pacviz.problems.posing.shortfalls import Shortfall, shortfalls_of
from pacviz.problems.posing.systems import System, own_equations, subsystems
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region, stream

_POINTS = 1_000
_LEVEL_POINTS = 16


@np.errstate(all="ignore")
def missing_warnings(problem: Problem, profiles: Mapping[str, Node]) -> list[str]:
    """A sentence for each missing equation or condition. `profiles` are the explicit initial values, by field."""
    governing = [equation for equation in problem.by_role if equation.interior and equation.free_terms]
    warnings = []
    systems: list[System] = []
    paired: set[int] = set()
    for equations, points in _pieces(problem, governing):
        pairing = own_equations(equations)
        paired |= pairing.keys()
        if not equations:
            part = advice.extent(problem, points)
            warnings.append(f"No equation holds on part of the domain ({part}). Add one, or widen a `where`.")
        elif len(equations) == len(pairing) == len(problem.fields):  # with more equations, counting says nothing
            systems += subsystems(pairing)
    unpaired = [name for field, name in enumerate(problem.fields) if field not in paired]
    if unpaired:
        return [
            *warnings,
            f"An equation for {' and '.join(unpaired)} seems to be missing: each field needs one of its own inside the "
            "domain. Without it, a small bound may be on the wrong solution.",
        ]

    conditions = [each for each in problem.by_role if each not in governing or _sets_values_on_a_strip(each)]
    shortfalls = list(_each_once(each for system in systems for each in shortfalls_of(system, conditions, profiles)))
    unused_names = (f"c{count}" for count in itertools.count(1) if f"c{count}" not in problem.losses)
    warnings += [advice.sentence(problem, shortfall, unused_names) for shortfall in shortfalls]
    already_named = {field for shortfall in shortfalls for field in shortfall.system.equations}
    for field in range(len(problem.fields)):
        if field not in already_named:
            warnings += _level_warnings(problem, field, unused_names)
    return warnings


def _sets_values_on_a_strip(equation: Equation) -> bool:
    """Such an equation serves as a condition on any edge that the strip runs along."""
    return bool(equation.where) and not any(term.letters for term in equation.terms)


def _pieces(problem: Problem, governing: Sequence[Equation]) -> Iterator[tuple[list[Equation], Floats]]:
    """The equations that hold together on each part of the domain, with points of that part."""
    if not governing:
        return
    points = sample(problem, _POINTS, "pieces")
    holding = np.column_stack([equation.holds_at(points) for equation in governing])
    for pattern in np.unique(holding, axis=0):
        yield list(itertools.compress(governing, pattern)), points[(holding == pattern).all(1)]


def _each_once(shortfalls: Iterable[Shortfall]) -> Iterator[Shortfall]:
    """What a part of a system lacks, the whole lacks too."""
    reported: set[tuple[object, int]] = set()
    for shortfall in shortfalls:
        place: object = (shortfall.axis, "anywhere" if shortfall.ordinary else shortfall.at)
        if shortfall.at is None:
            place = "curved"
        if not any((place, field) in reported for field in shortfall.system.equations):
            reported |= {(place, field) for field, _ in advice.missing_terms(shortfall)}
            yield shortfall


def _fixes_level(equation: Equation, field: int) -> bool:
    """Whether its residual changes when a constant is added to the field."""
    undifferentiated = [term for term in equation.terms if term.field == field and not any(term.order)]
    if len(undifferentiated) < 2:
        return bool(undifferentiated)
    points = sample_region(equation, _LEVEL_POINTS, "level")
    values = {term: stream("level", index).random(_LEVEL_POINTS) for index, term in enumerate(equation.terms)}
    slopes = np.array([equation.evaluate(equation.partials[term], points, values) for term in undifferentiated])
    return not np.all(abs(slopes.sum(0)) <= 1e-9 * abs(slopes).sum(0))


def _level_warnings(problem: Problem, field: int, unused_names: Iterator[str]) -> list[str]:
    time = problem.domain.time
    terms = [term for equation in problem.equations for term in equation.terms if term.field == field]
    # A field with no time derivative, such as a pressure, has a level to fix at every time.
    at_every_time = time is not None and not any(term.order[time] for term in terms)
    candidates = [each for each in problem.equations if not at_every_time or time in each.axes or each.along]
    if any(_fixes_level(equation, field) for equation in candidates):
        return []
    point = np.mean(problem.box, axis=1)
    if not problem.domain.contains(point[None])[0]:
        (point,) = sample(problem, 1, "level")
    places = [advice.spelt(problem, axis, value) for axis, value in enumerate(point)]
    if at_every_time:
        places[-1] = "t"
    name = problem.fields[field]
    addend = "function of t" if at_every_time else "constant"
    return [
        f"Nothing fixes the level of {name}: any {addend} can be added to it. "
        f'Add, for example, {next(unused_names)} = "{name}({", ".join(places)}) = 0".'
    ]
