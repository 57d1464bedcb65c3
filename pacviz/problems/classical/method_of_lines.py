"""Ever better solutions of PDEs in time and one coordinate of space, by finite differences and SciPy's integrator."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.integrate import Radau
from scipy.interpolate import NdBSpline, make_interp_spline

from pacviz.common.model import Floats
from pacviz.problems.classical.first_order import FirstOrder, slot_of
from pacviz.problems.classical.pulses import missed_pulses
from pacviz.problems.classical.solution import Solution
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Site, Term, evaluate

_GRIDS = [(32 * 2**level, 1e-3 / 6**level) for level in range(8)]  # cells in space, and the tolerance in time
_MARKS = 5  # to a cell
_MOST_TIMES = 512  # at which a solution is kept
_DEGREE = 7  # of the spline through those values
_LINES_ACROSS = 128  # along which pulses are sought
_STIFFNESS = 1e10  # the rate at which a boundary condition is restored, times the whole time
_BUDGET = 4e7  # of `_work`, on all grids together


def _stencil(offsets: Floats, order: int) -> list[float]:
    """The weights that differentiate the polynomial through whole-numbered `offsets`, at 0."""
    weights = []
    for offset in offsets:
        others = offsets[offsets != offset]
        weights.append(math.factorial(order) * np.poly(others)[-1 - order] / np.prod(offset - others))
    return weights


def _marks(cells: int, is_ring: bool) -> Floats:
    """Where the nodes are, in fifths of a cell.

    One more node, a fifth of a cell from each end, keeps one-sided differences stable (Hagstrom and Hagstrom, 2007).
    """
    even = _MARKS * np.arange(cells + 1)
    return even if is_ring else np.union1d(even, [1, even[-1] - 1])


def _differences(marks: Floats, order: int, is_ring: bool) -> sparse.csr_array:
    """The matrix of a derivative along the marks: of eighth order, and one-sided near ends that are not joined."""
    nodes = len(marks) - is_ring
    if not order:
        return sparse.eye_array(nodes, format="csr")
    reach = 3 + (order + 1) // 2
    rows = np.arange(nodes)[:, None]
    columns = (rows if is_ring else rows.clip(reach, nodes - 1 - reach)) + np.arange(-reach, reach + 1)
    offsets = _MARKS * (columns - rows) if is_ring else marks[columns] - marks[rows]
    patterns, of_row = np.unique(offsets, axis=0, return_inverse=True)
    entries = np.array([_stencil(pattern.astype(float), order) for pattern in patterns])[of_row.ravel()]
    places = (np.repeat(rows, columns.shape[1]), columns.ravel() % nodes)
    return sparse.csr_array((entries.ravel(), places), shape=(nodes, nodes))


def _joins_the_ends(condition: Equation) -> bool:
    """Whether it says just that one derivative is the same at two places."""
    if len(condition.terms) != 2:
        return False
    first, second = condition.terms
    if first.at(second.site) != second or condition.residual.names:
        return False
    values = np.array([0.0, 1.0, -math.pi])  # one would not do: a = (b + 1)/2 also holds where both are 1
    return not np.any(evaluate(condition.residual, {first: values, second: values}))


class _Grid:
    """The PDEs at a line of nodes, as ODEs in a state of (slot, node).

    Each boundary condition takes over a node next to its end, which it pulls at once to where the condition holds.
    """

    def __init__(self, system: FirstOrder, sides: list[Equation], unknowns: dict[str, float], cells: int) -> None:
        self.system = system
        self.ends = system.problem.box[0]
        self.is_ring = bool(sides) and all(map(_joins_the_ends, sides))
        self.sides = [] if self.is_ring else sides
        self.marks = _marks(cells, self.is_ring)
        self.line = np.interp(self.marks, self.marks[[0, -1]], self.ends)
        self.nodes = len(self.line) - self.is_ring
        self.variables = {system.problem.coordinates[0]: self.line[: self.nodes], **unknowns}
        terms = [*system.lower_terms, *(term for side in self.sides for term in side.terms)]
        self.readers = {term: self._reader(term) for term in terms}
        self.taken: list[int] = []  # by each of the sides, as places in the flat state
        taken_at: Counter[Site] = Counter()
        for side in self.sides:
            # A condition that links the two ends takes a node at the one that has lost fewer.
            term = max(side.terms, key=lambda term: (term.order[0], -taken_at[term.site]))
            taken_at[term.site] += 1
            first = system.state.index(slot_of(term)) * self.nodes
            inwards = range(first, first + self.nodes)[:: 1 if term.site[0] == self.ends[0] else -1]
            self.taken.append(next(place for place in inwards if place not in self.taken))
        self.pull = np.zeros((0, 0))

    def _reader(self, term: Term) -> sparse.csr_array:
        """The matrix that takes the flat state to a term's values."""
        marks_per_unit = self.marks[-1] / np.ptp(self.ends)
        matrix = _differences(self.marks, term.order[0], self.is_ring) * marks_per_unit ** term.order[0]
        if term.site[0] is not None:
            matrix = matrix[[0 if term.site[0] == self.ends[0] else -1]]
        slot = np.eye(len(self.system.state))[[self.system.state.index(slot_of(term))]]
        return sparse.kron(sparse.csr_array(slot), matrix, "csr")

    def _values(self, time: float, flat: Floats) -> dict[Any, Any]:
        terms = {term: reader @ flat for term, reader in self.readers.items()}
        return {**self.variables, self.system.problem.coordinates[1]: np.float64(time), **terms}

    def _slopes(self, equation: Equation, values: dict[Any, Any], factor: Floats | float = 1.0) -> sparse.csr_array:
        """The derivative of `factor` · residual along the flat state."""
        rows = self.nodes if equation.interior else 1
        found = sparse.csr_array((rows, len(self.system.state) * self.nodes))
        for term, slope in equation.partials.items():
            if term in self.readers:
                found += sparse.diags_array(np.zeros(rows) + factor * evaluate(slope, values)) @ self.readers[term]
        return found

    def rates(self, time: float, flat: Floats) -> Floats:
        values = self._values(time, flat)
        found = self.system.rates(flat.reshape(-1, self.nodes), values).ravel()
        found[self.taken] = self.pull @ np.ravel([evaluate(side.residual, values) for side in self.sides])
        return found

    def jacobian(self, time: float, flat: Floats) -> sparse.csc_array:
        system = self.system
        values = dict.fromkeys(system.terms, np.float64(0)) | self._values(time, flat)
        blocks = [sparse.eye_array(self.nodes, len(flat), k=row * self.nodes) for row in range(len(system.state))]
        for factors in system.highest.inverse(values, self.nodes):
            blocks.append(
                sum(self._slopes(each, values, -factor) for each, factor in zip(system.equations, factors, strict=True))
            )
        inside = sparse.vstack([blocks[row] for row in system.of_rates], "csr")
        pulled = [sparse.csr_array(self.pull) @ self._side_slopes(values)] if self.sides else []
        rows = np.arange(len(flat))
        rows[self.taken] = len(flat) + np.arange(len(self.taken))
        return sparse.vstack([inside, *pulled], "csr")[rows].tocsc()

    def _side_slopes(self, values: dict[Any, Any]) -> sparse.csr_array:
        return sparse.vstack([self._slopes(side, values) for side in self.sides], "csr")

    def solver(self, size: float, tolerance: float) -> Radau:
        """An integrator at the start. `size` is the state's largest magnitude, or 0 if that is not known yet."""
        initial = self.system.initial()
        assert initial
        start, end, first_state = initial
        flat = first_state.solve({**self.variables, self.system.problem.coordinates[1]: start}, self.nodes).ravel()
        if self.sides:
            on_taken = self._side_slopes(self._values(start, flat))[:, self.taken].toarray()
            self.pull = -_STIFFNESS / (end - start) * np.linalg.inv(on_taken)
        # Steps shrink with the tolerance even where it allows long ones, or two grids would share their error in time.
        steps = {"first_step": 1e-6 * abs(end - start), "max_step": 0.3 * tolerance**0.25 * abs(end - start)}
        floor = 1e-2 * tolerance * (size or abs(flat).max() or 1)
        return Radau(self.rates, start, flat, end, jac=self.jacobian, rtol=tolerance, atol=floor, **steps)


def _work(solver: Radau) -> float:
    """About the tenths of a microsecond that it has taken. They are counted, so that every machine stops alike."""
    return solver.nfev * (1_000 + solver.n) + solver.nlu * (3_000 + 25 * solver.n) + solver.njev * 40_000


def _as_solution(line: Floats, times: Floats, table: Floats) -> Solution:
    """The spline through a table of (field, node, time)."""
    rising = times.argsort()
    times, table = times[rising], table[..., rising]
    in_time = make_interp_spline(times, table.T, _DEGREE)
    in_both = make_interp_spline(line, in_time.c.swapaxes(0, 1), _DEGREE)
    spline = NdBSpline((in_both.t, in_time.t), in_both.c, _DEGREE)
    return Solution(lambda points: spline(points[:, :2]).T[None], [line, times], table[None])


def evolution_solutions(system: FirstOrder, unknowns: dict[str, float], effort: float = 1) -> Iterator[Solution]:
    """Solutions on finer and finer grids. There are none unless the conditions are at one time and the two ends."""
    if not (initial := system.initial()):
        return
    start, end, first_state = initial
    sides = [each for each in system.conditions if each not in first_state.equations]
    if any(site[0] not in system.problem.box[0] for side in sides for site in side.sites):
        return

    def misses_a_pulse(axis: int, nodes: Floats) -> bool:
        problem = system.problem
        across = {problem.coordinates[1 - axis]: np.linspace(*problem.box[1 - axis], _LINES_ACROSS)}
        return missed_pulses(problem, axis, nodes, unknowns | across).size > 0

    budget = _BUDGET * effort
    size = 0.0
    for cells, tolerance in _GRIDS:
        grid = _Grid(system, sides, unknowns, cells)
        if misses_a_pulse(0, grid.line):
            continue
        solver = grid.solver(size, tolerance)
        # More times are kept near the start, where rough initial values change fastest.
        times = start + (end - start) * np.linspace(0, 1, min(2 * cells, _MOST_TIMES) + 1) ** 2
        times[-1] = end
        states = [solver.y]
        steps = [start]
        while solver.status == "running" and _work(solver) < budget:
            solver.step()
            steps.append(solver.t)
            while len(states) < len(times) and (solver.t - times[len(states)]) * solver.direction >= 0:
                states.append(solver.dense_output()(times[len(states)]))
        budget -= _work(solver)
        if solver.status == "running":
            return
        if solver.status == "failed" or misses_a_pulse(1, np.sort(steps)):  # a grid that is too coarse may blow up
            continue
        table = np.array(states).T.reshape(len(system.state), grid.nodes, -1)[system.of_fields]
        table = table[:, np.arange(len(grid.line)) % grid.nodes]
        size = abs(table).max()
        yield _as_solution(grid.line, times, table)
