"""A gap in words, with the lines to add."""

import itertools
from collections.abc import Iterator

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Term
from pacviz.problems.posing.coverage import is_periodic
from pacviz.problems.posing.shortfalls import Gap
from pacviz.problems.problem import Problem


def spelt(problem: Problem, axis: int, value: float) -> str:
    """Without the rounding that bisection leaves."""
    width = float(np.ptp(problem.box[axis]))
    return f"{round(float(value), 8 - int(np.log10(width))) + 0.0:.7g}"


def _leading(condition: Equation, axis: int) -> Term:
    return max(condition.terms, key=lambda term: term.order[axis])


def missing_terms(gap: Gap) -> list[tuple[int, int]]:
    """As (field, order): for the field that has least of its share, the lowest derivative that is not yet given."""
    axis, periodic, chosen = gap.axis, _is_periodic(gap), list[tuple[int, int]]()
    given = [_leading(condition, axis) for condition in gap.present]
    here = [term for term in given if periodic or not gap.ordinary or term.site[axis] == gap.at]
    used = {(term.field, term.order[axis]) for term in here}
    worth = 1 if gap.ordinary or periodic else 2  # an edge has half of the conditions across the domain
    owed = {
        field: gap.system.order_of(field, axis) - worth * sum(term.field == field for term in given)
        for field in gap.system.equations
    }
    for _ in range(gap.short):
        field = max(owed, key=owed.__getitem__)
        owed[field] -= worth
        chosen.append(next((field, k) for k in itertools.count() if (field, k) not in {*used, *chosen}))
    return chosen


def _is_periodic(gap: Gap) -> bool:
    return any(is_periodic(condition, gap.axis) for condition in gap.present)


def _call(problem: Problem, field: int, axis: int, order: int, at: float) -> str:
    names = problem.coordinates
    places = ", ".join(spelt(problem, axis, at) if k == axis else name for k, name in enumerate(names))
    return f"{problem.fields[field]}{'_' * bool(order)}{names[axis] * order}({places})"


def _line(problem: Problem, gap: Gap, field: int, order: int, name: str) -> str:
    assert gap.at is not None
    if _is_periodic(gap):
        text = " = ".join(_call(problem, field, gap.axis, order, end) for end in problem.box[gap.axis])
    else:
        text = f"{_call(problem, field, gap.axis, order, gap.at)} = …"
    if gap.whole and (gap.at in problem.box[gap.axis] or len(problem.box) == 1):
        return f'{name} = "{text}"'
    return f'{name} = {{ equation = "{text}", where = "…" }}'


def extent(problem: Problem, points: Floats, but: int | None = None) -> str:
    """Roughly where some points lie, leaving out the coordinates that they span."""
    parts = []
    for axis, (name, (low, high)) in enumerate(zip(problem.coordinates, problem.box, strict=True)):
        digits = 2 - int(np.ceil(np.log10(high - low)))
        first, last = (round(float(end(points[:, axis])), digits) + 0.0 for end in (np.min, np.max))
        if axis != but and last - first < 0.9 * (high - low):
            parts.append(f"{name} from about {first:g} to {last:g}")
    return " and ".join(parts) or f"such as at {_point(problem, points[0])}"


def _point(problem: Problem, point: Floats) -> str:
    return ", ".join(f"{name} = {at:.3g}" for name, at in zip(problem.coordinates, point, strict=True))


def sentence(problem: Problem, gap: Gap, names: Iterator[str]) -> str:
    """`names` are unused names for equations."""
    terms, coordinate = missing_terms(gap), problem.coordinates[gap.axis]
    fields = " and ".join(dict.fromkeys(problem.fields[field] for field, _ in terms))
    what = "A condition" if gap.short == 1 else f"{gap.short} conditions"
    lack = f"{what} on {fields} seem{'s' * (gap.short == 1)} to be missing"
    if gap.at is None:
        places = ", ".join("…" if k != problem.domain.time else "t" for k in range(len(problem.box)))
        return (
            f"{lack} on a curved or slanted edge, such as at {_point(problem, gap.points[0])}. Run along it with a "
            f'variable under [along], and add {next(names)} = "{problem.fields[terms[0][0]]}({places}) = …".'
        )
    place = f"{coordinate} = {spelt(problem, gap.axis, gap.at)}"
    part = "" if gap.whole else f" ({extent(problem, gap.points, but=gap.axis)})"
    if gap.ordinary:
        order = gap.system.degree_along(gap.axis)
        subject = "equation is" if len(gap.system.equations) == 1 else "equations are together"
        lack += f"{part}: the {subject} of order {order} in {coordinate}, with {gap.given or 'none'} given"
        if len(gap.present) > gap.given:
            lack += " (repeats count once)"
        if implied := order - gap.given - gap.short:
            lack += f" and {implied} implied by smoothness at a singular end"
        if gap.axis == problem.domain.time and gap.short == 1 and terms[0][1] < 2 and not _is_periodic(gap):
            lack += f", so {fields} needs an initial {'speed' if terms[0][1] else 'value'}"
    elif _is_periodic(gap):
        lack += f"{part}: ends that are joined in {coordinate} need a condition for each order of derivative"
    else:
        lack += f" on {'' if gap.whole else 'part of '}the {'inflow ' * gap.inflow}edge {place}{part}"
    lines = " and ".join(_line(problem, gap, *term, next(names)) for term in terms)
    return f"{lack}. A small bound may then be on the wrong solution. Add, for example, {lines}."
