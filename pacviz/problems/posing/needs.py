"""How many more conditions a system needs at the ends of each chord, as an array of (end, chord)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node, Term, evaluate_at
from pacviz.problems.posing.chords import Chords
from pacviz.problems.posing.coverage import count_independent, holding_at_ends, is_periodic
from pacviz.problems.posing.systems import System


def missing_along(system: System, chords: Chords, conditions: Sequence[Equation], runs_backwards: bool) -> Floats:
    """Along time, or along an ODE's coordinate, each order needs one condition, anywhere.

    A singular end excuses none along time, and never the last one, since every solution of t*u_t = u is smooth.
    """
    axis = chords.axis
    degree = system.degree_along(axis)
    given = count_independent(conditions, holding_at_ends(conditions, chords, anywhere=True))[0]
    missing = np.zeros((2, chords.count), int)
    if axis == system.domain.time:
        # What a moving edge uncovers takes its values from that edge.
        lasts_throughout = np.ptp(chords.ends[..., axis], axis=0) > 0.999 * system.domain.widths[axis]
        missing[int(runs_backwards)] = (degree - given) * lasts_throughout
    else:
        needed = np.maximum(_less_excused(degree, _singular_ends(system, chords)), min(degree, 1))
        end_with_fewer = holding_at_ends(conditions, chords).sum(0).argmin(0)
        missing[end_with_fewer, np.arange(chords.count)] = needed - given
    return np.maximum(missing, 0)


def missing_across(
    system: System, chords: Chords, conditions: Sequence[Equation], runs_backwards: bool, profiles: Mapping[str, Node]
) -> Floats:
    """Across a PDE's domain, each order or entering characteristic needs one. `profiles` are the initial values."""
    axis = chords.axis
    evolves = system.domain.time in system.axes
    holding = holding_at_ends(conditions, chords)
    given = count_independent(conditions, holding)
    # A periodic condition is shared between the box's two faces, even if a hole lies between them.
    periodic = np.array([is_periodic(each, axis) for each in conditions], bool)[:, None, None]
    shared = count_independent(conditions, holding & periodic).sum(0) // 2
    just_inside = chords.inward(1e-6)
    governed = np.all([each.holds_at(just_inside) for each in system.equations.values()], axis=0).reshape(2, -1)

    def short_of(at_each_end: Floats, in_all: Floats) -> Floats:
        """What either end could supply is asked of the one with fewer."""
        counts = np.maximum(given, at_each_end)
        while (is_short := counts.sum(0) - shared < in_all).any():
            lower, upper = counts
            counts += np.array([lower < upper, lower >= upper]) & is_short
        return counts - given

    speeds = _outward_speeds(system, chords, profiles, evolves)
    if speeds is not None:
        time_direction = -1 if runs_backwards else 1
        directions = [time_direction] if evolves else [1, -1]  # a steady flow may be followed either way
        entering = [(direction * speeds < 0).sum(2) * governed for direction in directions]
        return min((short_of(counts, counts.sum(0)) for counts in entering), key=np.sum)

    def certain_order(equation: Equation, term: Term) -> int:
        """A term such as u*u_x needs a condition only where the solution flows in."""
        return 0 if term.order[axis] % 2 and equation.partials[term].terms else term.order[axis]

    excused = _singular_ends(system, chords) | ~governed
    half = system.degree(lambda _, term: term.order[axis] // 2)
    # With no t, this coordinate may be the time under another name, and have all its conditions at one end.
    needs_each_end = evolves | excused.any(0)
    return short_of(half * (needs_each_end & ~excused), _less_excused(system.degree(certain_order), excused))


def _less_excused(degree: int, excused: Floats) -> Floats:
    """The conditions that are left for each chord, when each excused end takes the larger half away."""
    return degree - excused.sum(0) * math.ceil(degree / 2)


def _singular_ends(system: System, chords: Chords) -> Floats:
    """The ends where a highest derivative drops out or a coefficient blows up. There smoothness is a condition."""
    axis = chords.axis
    found = np.zeros((2, chords.count), bool)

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
    """A first-order system's outward speeds as (2, chord, field), or None unless all are real and known.

    A speed that depends on the fields is taken at their initial `profiles`.
    """
    orders = [term.order for _, term in system.terms if term.order[chords.axis] or (evolves and term.order[-1])]
    if any(sum(order) > 1 for order in orders) or not (evolves or len(system.equations) == 1):
        return None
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
