"""How many conditions a system needs at the ends of each chord."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, Term, evaluate_at
from pacviz.problems.posing.chords import Chords
from pacviz.problems.posing.systems import System


class Need(NamedTuple):
    """The conditions that each chord needs."""

    total: Floats  # (chord,)
    at_ends: Floats  # (2, chord): so many of them must be at that end
    inflow: bool = False  # whether it was found from the characteristics


def ordinary_need(system: System, chords: Chords) -> Need:
    """The need along time, or along an ODE's coordinate: one condition for each order, anywhere.

    A singular end excuses none along time, and never the last one, since every solution of t*u_t = u is smooth.
    """
    degree = system.degree_along(chords.axis)
    excused = _singular_ends(system, chords) & (chords.axis != system.domain.time)
    total = np.maximum(_less_excused(degree, excused), min(degree, 1))
    return Need(total, np.zeros(excused.shape, int))


def edge_needs(
    system: System, chords: Chords, governed: Floats, profiles: Mapping[str, Node], time_direction: int
) -> list[Need]:
    """The needs across a PDE's domain. Meeting any one of them will do.

    Args:
        governed: Which ends lie in the system's region, as (2, chord).
        profiles: The initial values that are given outright, by field.
        time_direction: 1, or −1 if time runs backwards, or 0 if the system does not evolve.
    """
    axis = chords.axis
    evolves = bool(time_direction)
    orders = [term.order for _, term in system.terms if term.order[axis] or (evolves and term.order[-1])]
    is_first_order = all(sum(order) == 1 for order in orders)
    if is_first_order and (evolves or len(system.equations) == 1):
        speeds = _outward_speeds(system, chords, profiles, evolves)
        if speeds is not None:
            directions = [time_direction] if evolves else [1, -1]
            entering = [(direction * speeds < 0).sum(2) * governed for direction in directions]
            return [Need(at_ends.sum(0), at_ends, inflow=True) for at_ends in entering]

    def certain_order(equation: Equation, term: Term) -> int:
        """A term such as u*u_x needs a condition only where the solution flows in."""
        return 0 if term.order[axis] % 2 and equation.partials[term].terms else term.order[axis]

    excused = _singular_ends(system, chords) | ~governed
    at_each_end = system.degree(lambda _, term: term.order[axis] // 2)
    # With no t, this coordinate may be the time under another name, and have all its conditions at one end.
    needs_each_end = evolves | excused.any(0)
    return [Need(_less_excused(system.degree(certain_order), excused), at_each_end * (needs_each_end & ~excused))]


def _less_excused(degree: int, excused: Floats) -> Floats:
    """The conditions that are left for each chord, when each excused end takes the larger half away."""
    return degree - excused.sum(0) * math.ceil(degree / 2)


def _singular_ends(system: System, chords: Chords) -> Floats:
    """The ends where a highest derivative drops out or a coefficient blows up. There smoothness is a condition."""
    axis = chords.axis
    found = np.zeros(chords.ends.shape[:2], bool)

    def coefficient_size(equation: Equation, term: Term, share: float) -> Floats:
        points = chords.inward(share)
        arbitrary = {each: np.full(len(points), 0.37 + 0.011 * index) for index, each in enumerate(equation.terms)}
        return abs(equation.evaluate(equation.partials[term], points, arbitrary)).reshape(found.shape)

    for equation, term in system.terms:
        highest = max(other.order[axis] for owner, other in system.terms if owner is equation)
        if not highest:
            continue
        near = coefficient_size(equation, term, 1e-9)
        further = coefficient_size(equation, term, 1e-5)
        found |= near > 10 * further
        if term.order[axis] == highest:
            found |= 10 * near < further
    return found


def _outward_speeds(system: System, chords: Chords, profiles: Mapping[str, Node], evolves: bool) -> Floats | None:
    """The characteristics' outward speeds as (2, chord, field), or None if they are not all real and known.

    A speed that depends on the fields is taken at their initial `profiles`.
    """
    domain = system.domain
    fields = list(system.equations)
    equations = list(system.equations.values())
    points = chords.ends.reshape(-1, len(domain.box))
    normals = chords.normals.reshape(points.shape)

    def initial_value(term: Term) -> Floats:
        if term.stem in profiles and not any(term.order):
            return evaluate_at(profiles[term.stem], domain.coordinates, points)
        return np.full(len(points), np.nan)

    # The system is Σ matrices[axis] · ∂fields/∂axis = …, at each point of the unit box.
    matrices = np.zeros((len(domain.box), len(points), len(fields), len(fields)))
    for equation, term in system.terms:
        if sum(term.order) == 1:
            axis = term.order.index(1)
            values = {each: initial_value(each) for each in equation.terms}
            coefficient = equation.evaluate(equation.partials[term], points, values)
            matrices[axis, :, equations.index(equation), fields.index(term.field)] = coefficient / domain.widths[axis]
    if evolves:
        if not (abs(np.linalg.det(matrices[-1])) > 0).all():
            return None
        matrices = np.linalg.solve(matrices[-1], matrices)
    if not (np.isfinite(matrices).all() and np.isfinite(normals).all()):
        return None
    speeds = np.linalg.eigvals(np.einsum("pa,apij->pij", normals, matrices))
    rounding = 1e-6 * abs(np.linalg.eigvals(matrices)).max()
    if (abs(speeds.imag) > rounding).any():
        return None
    return np.where(abs(speeds) > rounding, speeds.real, 0).reshape(2, -1, len(fields))
