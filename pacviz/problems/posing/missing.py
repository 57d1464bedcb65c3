"""Warnings about equations and conditions that seem to be missing."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, evaluate
from pacviz.problems.posing import advice
from pacviz.problems.posing.shortfalls import Gap, Survey
from pacviz.problems.posing.systems import Pairing, bare_terms, own_equations, subsystems
from pacviz.problems.problem import Problem
from pacviz.problems.sampling import sample, sample_region, stream

_POINTS = 1_000


def _pieces(problem: Problem, governing: Sequence[Equation]) -> Iterator[tuple[list[Equation], Floats]]:
    """The equations that hold together on each part of the domain, with points of that part."""
    points = sample(problem, _POINTS, "pieces")
    holding = np.array([equation.holds_at(points) for equation in governing])
    for pattern in np.unique(holding, axis=1).T:
        yield list(itertools.compress(governing, pattern)), points[(pattern == holding.T).all(1)]


def _gaps(survey: Survey, pairings: Sequence[Pairing]) -> Iterator[Gap]:
    """What a part of a system lacks, the whole lacks too, and is not said again."""
    said: set[tuple[object, int]] = set()
    for system in (system for pairing in pairings for system in subsystems(pairing)):
        for gap in survey.gaps(system):
            place = gap.at is not None and (gap.axis, gap.ordinary or gap.at)
            if not any((place, field) in said for field in system.equations):
                said |= {(place, field) for field, _ in advice.missing_terms(gap)}
                yield gap


def _fixes_level(equation: Equation, field: int) -> bool:
    """Whether its residual changes when a constant is added to the field."""
    plain = [term for term in equation.terms if term.field == field and not any(term.order)]
    if not plain:
        return False
    values: dict[Any, Any] = dict(zip(equation.columns, sample_region(equation, 16, "level").T, strict=True))
    values |= {term: stream("level", k).random(16) for k, term in enumerate(equation.terms)}
    slopes = [evaluate(equation.partials[term], values) for term in plain]
    return len(plain) == 1 or not np.all(abs(sum(slopes)) <= 1e-9 * sum(map(abs, slopes)))


def _level_warning(problem: Problem, field: int, names: Iterator[str]) -> str | None:
    time, name = problem.domain.time, problem.fields[field]
    terms = [term for equation in problem.equations for term in equation.terms if term.field == field]
    # A field with no time derivative, such as a pressure, has a level to fix at every time.
    each_time = time is not None and not any(term.order[time] for term in terms)
    lasting = [e for e in problem.equations if not each_time or time in e.axes or e.along]
    if any(_fixes_level(equation, field) for equation in lasting):
        return None
    middle, points = np.mean(problem.box, axis=1)[None], sample(problem, 1, "level")
    point = (middle if problem.domain.contains(middle)[0] else points)[0]
    places = ("t" if each_time and axis == time else advice.spelt(problem, axis, at) for axis, at in enumerate(point))
    return (
        f"Nothing fixes the level of {name}: any {'function of t' if each_time else 'constant'} can be added to it. "
        f'Add, for example, {next(names)} = "{name}({", ".join(places)}) = 0".'
    )


@np.errstate(all="ignore")
def missing_warnings(problem: Problem, start: Mapping[str, Node]) -> list[str]:
    """`start` has the initial values that are given outright, by field."""
    governing = [equation for equation in problem.by_role if equation.interior and bare_terms(equation)]
    names = (name for k in itertools.count(1) if (name := f"c{k}") not in problem.losses)
    count, warnings, pairings, paired = len(problem.fields), [], [], set[int]()
    for equations, points in _pieces(problem, governing) if governing else ():
        pairing = own_equations(equations)
        paired |= pairing.keys()
        if not equations:
            part = advice.extent(problem, points)
            warnings.append(f"No equation holds on part of the domain ({part}). Add one, or widen a `where`.")
        elif len(equations) == len(pairing) == count:  # with more equations than fields, counting says nothing
            pairings.append(pairing)
    if unpaired := [name for field, name in enumerate(problem.fields) if field not in paired]:
        return [
            *warnings,
            f"An equation for {' and '.join(unpaired)} seems to be missing: each field needs one of its own inside the "
            "domain. Without it, a small bound may be on the wrong solution.",
        ]
    # Values that are set on a strip along an edge serve as a condition.
    conditions = [e for e in problem.by_role if e not in governing or (e.where and not any(t.letters for t in e.terms))]
    gaps = list(_gaps(Survey(problem.domain, conditions, start), pairings))
    warnings += [advice.sentence(problem, gap, names) for gap in gaps]
    settled = sorted(set(range(count)).difference(*(gap.system.equations for gap in gaps)))
    return warnings + [text for field in settled if (text := _level_warning(problem, field, names))]
