"""A shortfall of conditions in words, with the lines to add to the problem file."""

import itertools
from collections.abc import Iterator

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.posing.coverage import count_independent
from pacviz.problems.posing.shortfalls import Shortfall
from pacviz.problems.problem import Problem


def sentence(problem: Problem, shortfall: Shortfall, unused_names: Iterator[str]) -> str:
    """The warning for a shortfall. The lines that it suggests take their names from `unused_names`."""
    terms = missing_terms(shortfall)
    fields = " and ".join(dict.fromkeys(problem.fields[field] for field, _ in terms))
    if shortfall.missing == 1:
        opening = f"A condition on {fields} seems to be missing"
    else:
        opening = f"{shortfall.missing} conditions on {fields} seem to be missing"
    if shortfall.at is None:
        first_field, _ = terms[0]
        places = ", ".join("t" if axis == problem.domain.time else "…" for axis in range(len(problem.box)))
        line = f'{next(unused_names)} = "{problem.fields[first_field]}({places}) = …"'
        return (
            f"{opening} on a curved or slanted edge, such as at {_point(problem, shortfall.points[0])}. Run along it "
            f"with a variable under [along], and add {line}."
        )
    coordinate = problem.coordinates[shortfall.axis]
    part = "" if shortfall.whole else f" ({extent(problem, shortfall.points, but=shortfall.axis)})"
    if shortfall.ordinary:
        detail = f"{part}: {_count_of_orders(problem, shortfall)}"
    elif shortfall.periodic:
        detail = f"{part}: ends that are joined in {coordinate} need a condition for each order of derivative"
    else:
        place = f"the edge {coordinate} = {spelt(problem, shortfall.axis, shortfall.at)}"
        detail = f" on {place}" if shortfall.whole else f" on part of {place}{part}"
    lines = " and ".join(f"{next(unused_names)} = {_entry(problem, shortfall, *term)}" for term in terms)
    return f"{opening}{detail}. A small bound may then be on the wrong solution. Add, for example, {lines}."


def missing_terms(shortfall: Shortfall) -> list[tuple[int, int]]:
    """A (field, order) for each missing condition: the lowest free derivative of the field that is owed the most."""
    axis = shortfall.axis
    given = [max(condition.terms, key=lambda term: term.order[axis]) for condition in shortfall.present]
    given_here = given
    if shortfall.ordinary and not shortfall.periodic:
        given_here = [term for term in given if term.site[axis] == shortfall.at]
    taken = {(term.field, term.order[axis]) for term in given_here}
    # One edge has half of the conditions across the domain, so each of them settles two orders.
    orders_settled = 1 if shortfall.ordinary or shortfall.periodic else 2
    owed = {
        field: shortfall.system.order_of(field, axis) - orders_settled * sum(term.field == field for term in given)
        for field in shortfall.system.equations
    }
    chosen = []
    for _ in range(shortfall.missing):
        field = max(owed, key=owed.__getitem__)
        order = next(order for order in itertools.count() if (field, order) not in taken)
        owed[field] -= orders_settled
        taken.add((field, order))
        chosen.append((field, order))
    return chosen


def _count_of_orders(problem: Problem, shortfall: Shortfall) -> str:
    """Why an ODE, or a system along time, needs more conditions."""
    order = shortfall.system.degree_along(shortfall.axis)
    subject = "equation is" if len(shortfall.system.equations) == 1 else "equations are together"
    coordinate = problem.coordinates[shortfall.axis]
    given = count_independent(shortfall.present, np.ones(len(shortfall.present)))
    text = f"the {subject} of order {order} in {coordinate}, with {given or 'none'} given"
    if shortfall.axis == problem.domain.time and shortfall.missing == 1 and not shortfall.periodic:
        ((field, derivative),) = missing_terms(shortfall)
        if derivative < 2:
            text += f", so {problem.fields[field]} needs an initial {'speed' if derivative else 'value'}"
    return text


def _entry(problem: Problem, shortfall: Shortfall, field: int, order: int) -> str:
    """The TOML value of a condition on one derivative, with … for what only the user knows."""
    assert shortfall.at is not None
    axis = shortfall.axis
    name = f"{problem.fields[field]}_{problem.coordinates[axis] * order}" if order else problem.fields[field]

    def call(place: float) -> str:
        arguments = list(problem.coordinates)
        arguments[axis] = spelt(problem, axis, place)
        return f"{name}({', '.join(arguments)})"

    low, high = problem.box[axis]
    text = f"{call(low)} = {call(high)}" if shortfall.periodic else f"{call(shortfall.at)} = …"
    if shortfall.whole and (shortfall.at in (low, high) or len(problem.box) == 1):
        return f'"{text}"'
    return f'{{ equation = "{text}", where = "…" }}'


def spelt(problem: Problem, axis: int, value: float) -> str:
    """A value of one coordinate, without the rounding that bisection leaves."""
    decimals = 8 - int(np.log10(problem.domain.widths[axis]))
    return f"{round(float(value), decimals) + 0.0:.7g}"


def extent(problem: Problem, points: Floats, but: int | None = None) -> str:
    """Roughly where some points lie. It leaves out the axis `but`, and any that they span."""
    parts = []
    for axis, width in enumerate(problem.domain.widths):
        decimals = 2 - int(np.ceil(np.log10(width)))
        first = round(float(points[:, axis].min()), decimals) + 0.0
        last = round(float(points[:, axis].max()), decimals) + 0.0
        if axis != but and last - first < 0.9 * width:
            parts.append(f"{problem.coordinates[axis]} from about {first:g} to {last:g}")
    return " and ".join(parts) or f"such as at {_point(problem, points[0])}"


def _point(problem: Problem, point: Floats) -> str:
    return ", ".join(f"{name} = {value:.3g}" for name, value in zip(problem.coordinates, point, strict=True))
