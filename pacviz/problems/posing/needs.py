"""How many conditions a system needs at the ends of each chord."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, Term, evaluate
from pacviz.problems.posing.chords import Chords
from pacviz.problems.posing.systems import System


class Need(NamedTuple):
    total: Floats  # (chord,)
    at_ends: Floats  # (2, chord): so many of them must be at that end
    inflow: bool = False  # whether it was found from the characteristics


def _coefficient(equation: Equation, term: Term, points: Floats, fields: Mapping[Term, Any] | None = None) -> Floats:
    """With `fields` for the terms' values, or else arbitrary ones."""
    values: dict[Any, Any] = dict(zip(equation.columns, points.T, strict=False))
    values |= fields or {each: np.full(len(points), 0.37 + 0.011 * k) for k, each in enumerate(equation.terms)}
    return np.zeros(len(points)) + evaluate(equation.partials[term], values)


def _singular_ends(system: System, chords: Chords) -> Floats:
    """Where a highest derivative drops out or a coefficient blows up, being smooth serves as a condition."""
    axis, found = chords.axis, np.zeros(chords.ends.shape[:2], bool)
    inward = chords.ends[::-1] - chords.ends
    near, far = ((chords.ends + share * inward).reshape(found.size, -1) for share in (1e-9, 1e-5))
    for equation, term in system.terms:
        if highest := max(other.order[axis] for e, other in system.terms if e is equation):
            close, further = (abs(_coefficient(equation, term, at)).reshape(found.shape) for at in (near, far))
            found |= (close > 10 * further) | ((term.order[axis] == highest) & (10 * close < further))
    return found


def _speeds(system: System, chords: Chords, start: Mapping[str, Node], evolves: bool) -> Floats | None:
    """The characteristics' outward speeds as (2, chord, field), or None if they are not all real and known.

    A speed that depends on the fields is taken at their initial values, `start`.
    """
    fields, domain = list(system.equations), next(iter(system.equations.values())).domain
    points, normals = (array.reshape(-1, len(domain.box)) for array in (chords.ends, chords.normals))
    places = dict(zip(domain.coordinates, points.T, strict=True))
    rates = np.zeros((len(domain.box), len(points), len(fields), len(fields)))
    for equation, term in system.terms:
        if sum(term.order) != 1:
            continue
        values = {
            each: evaluate(start[each.stem], places) if each.stem in start and not any(each.order) else np.nan
            for each in equation.terms
        }
        row, axis = list(system.equations.values()).index(equation), term.order.index(1)
        coefficient = _coefficient(equation, term, points, {k: v + np.zeros(len(points)) for k, v in values.items()})
        rates[axis, :, row, fields.index(term.field)] = coefficient / np.ptp(domain.box[axis])
    if evolves and not (abs(np.linalg.det(rates[-1])) > 0).all():
        return None
    rates = np.linalg.solve(rates[-1], rates) if evolves else rates
    if not (np.isfinite(rates).all() and np.isfinite(normals).all()):
        return None
    speeds = np.linalg.eigvals(np.einsum("pa,apij->pij", normals, rates))
    rounding = 1e-6 * abs(np.linalg.eigvals(rates)).max()
    if (abs(speeds.imag) > rounding).any():
        return None
    return np.where(abs(speeds) > rounding, speeds.real, 0).reshape(2, -1, len(fields))


def ordinary_need(system: System, chords: Chords) -> Need:
    """Along time, or along an ODE's coordinate: one condition for each order, anywhere.

    A singular end excuses none along time and never the last, since every solution of t*u_t = u is smooth.
    """
    degree, time = system.degree_along(chords.axis), next(iter(system.equations.values())).domain.time
    excused = _singular_ends(system, chords) & (chords.axis != time)
    total = np.maximum(degree - excused.sum(0) * -(-degree // 2), min(degree, 1))
    return Need(total, np.zeros(excused.shape, int))


def edge_needs(system: System, chords: Chords, governed: Floats, start: Mapping[str, Node], heading: int) -> list[Need]:
    """Across a PDE's domain. Meeting any one of these will do.

    `governed` says which ends lie in the system's region. `heading` is −1 if time runs backwards, and 0 with no time.
    """
    axis, orders = chords.axis, [term.order for _, term in system.terms]
    first_order = all(sum(order) == 1 for order in orders if order[axis] or (heading and order[-1]))
    if first_order and (heading or len(system.equations) == 1):
        speeds = _speeds(system, chords, start, bool(heading))
        if speeds is not None:
            entering = [(sign * speeds < 0).sum(2) * governed for sign in ([heading] if heading else [1, -1])]
            return [Need(each.sum(0), each, inflow=True) for each in entering]

    def certain_order(equation: Equation, term: Term) -> int:
        """A term such as u*u_x needs a condition only where the solution flows in."""
        return 0 if term.order[axis] % 2 and equation.partials[term].leaves("term") else term.order[axis]

    degree, half = system.degree(certain_order), system.degree(lambda _, term: term.order[axis] // 2)
    excused = _singular_ends(system, chords) | ~governed
    # With no t, this coordinate may be the time under another name, and have all its conditions at one end.
    both_ends = bool(heading) | excused.any(0)
    return [Need(degree - excused.sum(0) * -(-degree // 2), half * (both_ends & ~excused))]
