"""Ever better solutions of ODEs, by SciPy's integrator and its solver for boundary-value problems."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.integrate import LSODA, OdeSolution, solve_bvp
from scipy.optimize import least_squares

from pacviz.common.model import Floats
from pacviz.problems.classical.first_order import FirstOrder, slot_of
from pacviz.problems.classical.pulses import missed_pulses
from pacviz.problems.classical.solution import Solution
from pacviz.problems.expressions import evaluate

_TOLERANCES = (1e-5, 1e-7, 1e-9, 1e-11, 1e-13)
_SMALLEST_SHARE = 1e-6  # of a field's size: the tolerance stays relative down to here, as small values may grow
_FEWEST_STEPS = 64
_MOST_EVALUATIONS = 30_000  # at all tolerances together
_MESH_TOLERANCES = (1e-3, 1e-5, 1e-7, 1e-9)
_MOST_NODES = 10_000


def _integrated(
    solver_for: Callable[[float, Floats, float], LSODA], state: Floats, stops: Floats, budget: float
) -> tuple[OdeSolution | None, float]:
    """The path through all the `stops`, and the evaluations that are left of the budget.

    There is no path if the solver fails, gets stuck or needs too many.
    """
    times = [stops[0]]
    pieces = []
    for start, end in pairwise(stops):
        solver = solver_for(start, state, end)
        while solver.status == "running":
            with warnings.catch_warnings(action="ignore"):  # it warns as well as failing
                solver.step()
            is_stuck = solver.status == "running" and solver.step_size <= 1e-14 * abs(solver.t)
            if solver.status == "failed" or is_stuck or solver.nfev > budget or not np.isfinite(solver.y).all():
                return None, 0
            times.append(solver.t)
            pieces.append(solver.dense_output())
        state = solver.y
        budget -= solver.nfev
    return OdeSolution(times, pieces), budget


def initial_value_solutions(system: FirstOrder, cases: Floats, effort: float = 1) -> Iterator[Solution]:
    """Solutions at tighter and tighter tolerances. There are none if the conditions are not all at one end.

    The cases share their steps, so a difference between two of them is free of the integrator's jitter.
    """
    if not (initial := system.initial()):
        return
    start, end, first_state = initial
    (coordinate,) = system.problem.coordinates
    unknowns = dict(zip(system.problem.unknowns, cases.T, strict=True))
    shape = (len(cases), len(system.state))  # in this order, the Jacobian is banded

    def rates(time: float, flat: Floats) -> Floats:
        return system.rates(flat.reshape(shape).T, {coordinate: np.float64(time), **unknowns}).T.ravel()

    def fields_at(path: OdeSolution, points: Floats) -> Floats:
        return path(points[:, 0]).reshape(*shape, -1)[:, system.of_fields]

    state = first_state.solve({coordinate: np.float64(start), **unknowns}, len(cases)).T.ravel()
    sizes = np.full(len(state), abs(state).max() or 1.0)  # until a first solution gives each its own
    options = {"max_step": abs(end - start) / _FEWEST_STEPS, "lband": shape[1] - 1, "uband": shape[1] - 1}
    budget = _MOST_EVALUATIONS * effort
    stops = np.sort([start, end])  # a solver that must stop inside a pulse cannot step over it
    for tolerance in _TOLERANCES if np.isfinite(state).all() else ():
        floors = _SMALLEST_SHARE * sizes
        floors = np.where(state, np.clip(abs(state), _SMALLEST_SHARE * floors, floors), floors)
        solver_for = partial(LSODA, rates, rtol=tolerance, atol=tolerance * floors, **options)
        while True:
            path, budget = _integrated(solver_for, state, stops if start < end else stops[::-1], budget)
            if not path:
                return
            times = np.unique(path.ts)
            missed = missed_pulses(system.problem, 0, times, unknowns)
            if not missed.size:
                break
            stops = np.union1d(stops, missed)
        states = path(times)
        sizes = np.where(states.any(1), abs(states).max(1), sizes)
        yield Solution(partial(fields_at, path), [times], states.reshape(*shape, -1)[:, system.of_fields])


def boundary_value_solutions(system: FirstOrder, unknowns: dict[str, float], effort: float = 1) -> Iterator[Solution]:
    """Solutions on finer and finer meshes, from the straight line that best meets the conditions at the two ends."""
    (coordinate,) = system.problem.coordinates
    ends = system.problem.box[0]
    terms = [term for each in system.conditions for term in each.terms]
    if len(system.conditions) != len(system.state) or any(term.site[0] not in ends for term in terms):
        return

    def rates(places: Floats, states: Floats) -> Floats:
        return system.rates(states, {coordinate: places, **unknowns})

    def misses(*at_ends: Floats) -> Floats:
        values = {term: at_ends[ends.index(term.site[0])][system.state.index(slot_of(term))] for term in terms}
        return np.array([evaluate(each.residual, values | unknowns) for each in system.conditions])

    zeros = np.zeros(len(system.state))
    if not np.isfinite(misses(zeros, zeros)).all():
        return
    level = least_squares(lambda state: misses(state, state), zeros).x  # for an end that has no condition
    at_ends = least_squares(lambda both: misses(*both.reshape(2, -1)), np.tile(level, 2)).x.reshape(2, -1)
    mesh = np.linspace(*ends, _FEWEST_STEPS + 1)
    states = np.linspace(at_ends[0], at_ends[1], len(mesh)).T
    for tolerance in _MESH_TOLERANCES:
        found = solve_bvp(rates, misses, mesh, states, tol=tolerance, max_nodes=_MOST_NODES * effort)
        if not found.success:
            return
        missed = missed_pulses(system.problem, 0, found.x, unknowns)
        if missed.size:
            mesh = np.union1d(found.x, missed)
            states = found.sol(mesh)
            continue
        mesh, states = found.x, found.y

        def fields_at(points: Floats, spline: OdeSolution = found.sol) -> Floats:
            return spline(points[:, 0])[None, system.of_fields]

        yield Solution(fields_at, [mesh], states[None, system.of_fields])
