"""Whether an expression really jumps. where(x < 1, x, 2 - x) has a comparison, but is continuous.

A *switch* is a node whose operator can jump, such as a comparison or a sign. Pairs of trial points on its two sides are
closed in on it by bisection, and the expression jumps if the difference between its values does not shrink with them.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.domain import Domain
from pacviz.problems.expressions import Node, evaluate_at, variables_in
from pacviz.problems.sampling import bisect, stream
from pacviz.problems.splines import Spline
from pacviz.problems.symbolic import break_of

_TRIALS = 50_000
_PAIRS = 512
_HALVINGS = 30
# These can confine several switches to a corner that few pairs meet.
_GATES = (ops.AND, ops.OR, ops.MULTIPLY, ops.WHERE)

_Values = dict[Node, Floats]


def has_jump(
    root: Node, domain: Domain, holds_at: Callable[[Floats], Floats] | None = None, across: str | None = None
) -> bool:
    """Whether an expression is discontinuous. A switch that the trials may have failed to reach counts as a jump.

    Args:
        holds_at: Says which rows of the domain's variables count. The default is all.
        across: If given, only switches that depend on this variable count.
    """
    for node in root.postorder:
        if isinstance(node.operator, Spline):  # a derivative of a table, which may step at every knot
            stepping = [place for axis, place in enumerate(node.args) if node.operator.jumps_along(axis)]
            if any(across in place.names if across else place.names for place in stepping):
                return True
    switches = [node for node in root.postorder if _is_switch(node)]
    if across is not None:
        switches = [node for node in switches if across in variables_in(node)]
    if not switches:
        return False
    with np.errstate(all="ignore"):
        search = _Search(root, domain, holds_at, switches)
        gates = [node for node in root.postorder if node.operator in _GATES]
        return any(map(search.jumps_at_switch, switches)) or any(map(search.jumps_at_gate, gates))


def _is_switch(node: Node) -> bool:
    return break_of(node, "jump") is not None


class _Search:
    """Trial rows for one expression. A row holds the domain's variables, and then a value for each term."""

    def __init__(
        self, root: Node, domain: Domain, holds_at: Callable[[Floats], Floats] | None, switches: list[Node]
    ) -> None:
        self.root = root
        self.holds_at = holds_at
        self.switches = switches
        self.columns: list[Any] = [*domain.variables, *root.terms]
        self.low, self.high = np.array(domain.ranges).T
        trials = self._trial_rows()
        self.trials = trials[self._counts(trials)]
        self.typical = {node: _typical(values) for node, values in self._node_values(self.trials[:_PAIRS]).items()}

    def jumps_at_switch(self, switch: Node) -> bool:
        if self._flips(switch, self.trials):
            return self._jumps_between(switch, self.trials)
        if switch.terms:  # a field may go beyond any trial value
            return True
        rows = self._rows_near(switch)
        return self._flips(switch, rows) and self._jumps_between(switch, rows)

    def jumps_at_gate(self, gate: Node) -> bool:
        switches = set(self.switches).intersection(gate.postorder)
        if not switches or sum(map(_is_switch, gate.postorder)) < 2:
            return False
        each_switch_flips = all(self._flips(switch, self.trials) for switch in switches)
        if gate.operator is ops.WHERE and np.ptp(self._values(gate, self.trials)) == 0:  # one branch was never reached
            return each_switch_flips
        if self._flips(gate, self.trials):
            return self._jumps_between(gate, self.trials)
        may_hide_a_corner = gate.operator is ops.OR or not self._is_on(gate, self.trials).any()
        return may_hide_a_corner and each_switch_flips

    def _trial_rows(self) -> Floats:
        """Nothing is known of the terms' values, so each row has them at another magnitude."""
        rng = stream("jumps")
        magnitudes = 2 ** rng.uniform(-20, 20, (_TRIALS, 1))
        variables = rng.uniform(self.low, self.high, (_TRIALS, len(self.low)))
        terms = magnitudes * rng.uniform(-1, 1, (_TRIALS, len(self.root.terms)))
        return np.hstack([variables, terms])

    def _counts(self, rows: Floats) -> Floats:
        return self.holds_at(rows[:, : len(self.low)]) if self.holds_at else np.ones(len(rows), bool)

    def _values(self, node: Node, rows: Floats) -> Floats:
        return evaluate_at(node, self.columns, rows)

    def _node_values(self, rows: Floats) -> _Values:
        """The values of every node. The last axis of `rows` runs over the columns."""
        found: _Values = {}
        for node in self.root.postorder:
            if node.operator:
                found[node] = node.operator.evaluate(*(found[arg] for arg in node.args))
            elif node.constant is None:
                found[node] = rows[..., self.columns.index(node.value)]
            else:
                found[node] = np.full(rows.shape[:-1], node.constant)
        return found

    def _is_on(self, node: Node, rows: Floats) -> Floats:
        values = self._values(node, rows)
        return values > 0 if _is_switch(node) else values != 0

    def _flips(self, node: Node, rows: Floats) -> bool:
        is_on = self._is_on(node, rows)
        return bool(is_on.any() and not is_on.all())

    def _rows_near(self, switch: Node) -> Floats:
        """The rows that are met in a search for a switch that no trial flips, in ever smaller boxes."""
        margin = break_of(switch, "jump")
        assert margin
        rng = stream("closest")
        count = len(self.low)
        rows = self.trials
        met = []
        for halvings in range(_HALVINGS):
            distances = np.where(self._counts(rows), np.nan_to_num(abs(self._values(margin, rows)), nan=np.inf), np.inf)
            rows = np.tile(rows[np.argmin(distances)], (_PAIRS, 1))
            rows[1:, :count] += (self.high - self.low) * rng.uniform(-1, 1, (_PAIRS - 1, count)) / 2**halvings
            rows = rows[((self.low < rows[:, :count]) & (rows[:, :count] < self.high)).all(1)]
            met.append(rows)
        rows = np.vstack(met)
        return rows[self._counts(rows)]

    def _jumps_between(self, node: Node, rows: Floats) -> bool:
        """Whether the expression jumps where a node turns on, between some of these rows."""
        is_on = partial(self._is_on, node)
        on_rows = stream("pairs").choice(rows[is_on(rows)], _PAIRS)
        off_rows = stream("pairs").choice(rows[~is_on(rows)], _PAIRS)
        near_on, near_off = bisect(is_on, on_rows, off_rows, _HALVINGS)
        nearer_on, nearer_off = bisect(is_on, near_on, near_off, _HALVINGS)
        on = self._node_values(np.stack([near_on, nearer_on]))
        off = self._node_values(np.stack([near_off, nearer_off]))
        switched = np.any([on[switch][1] != off[switch][1] for switch in self.switches], axis=0)
        step = self.root.fold(partial(_step, on, off, self.typical))
        return bool(((step.height[1] != 0) & switched & self._counts(nearer_on) & self._counts(nearer_off)).any())


def _typical(values: Floats) -> float:
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if sizes.size else 0.0


class _Step(NamedTuple):
    """How a node changes across each pair, as (2, pair): near the switch, and then far nearer. 0 if that dies away."""

    height: Floats
    size: Floats  # of the numbers whose rounding is in the height


def _step(on: _Values, off: _Values, typical: dict[Node, float], node: Node, args: list[_Step]) -> _Step:
    """A node's step from its operands' steps. Carrying those up means that a large smooth summand hides nothing."""
    if not node.operator:
        return _Step(np.zeros_like(on[node]), np.zeros_like(on[node]))
    a, b = node.args[0], node.args[-1]
    step_a, step_b = args[0], args[-1]
    height = on[node] - off[node]
    size = abs(on[node]) + abs(off[node]) + typical[node]
    match node.operator:
        case ops.ADD | ops.SUBTRACT | ops.NEGATE:
            height = node.operator.evaluate(*(step.height for step in args))
            size = step_a.size + step_b.size
        case ops.MULTIPLY:
            height = step_a.height * on[b] + off[a] * step_b.height
            size = np.minimum(size, step_a.size * (abs(on[b]) + typical[b]) + step_b.size * (abs(off[a]) + typical[a]))
        case ops.DIVIDE:
            height = (step_a.height - off[node] * step_b.height) / on[b]
            size = (step_a.size + abs(off[node]) * step_b.size) / abs(on[b])
        case ops.WHERE:
            if all(branch.constant is not None for branch in node.args[1:]):
                size = abs(height)  # constants that differ at all are a jump
            changes_branch = (on[a] != 0) != (off[a] != 0)
            step_of_branch = np.where(on[a] != 0, args[1], args[2])
            height, size = np.where(changes_branch, (height, size), step_of_branch)
        case _ if not _is_switch(node):
            height = np.where((step_a.height != 0) | (step_b.height != 0), height, 0)
    is_above_rounding = abs(height[1]) > 1e-9 * size[1]
    lasts = abs(height[1]) > abs(height[0]) / 4  # not a half, since a sign is 0 at the switch itself
    return _Step(np.where(is_above_rounding & lasts, height, 0), np.where(is_above_rounding & lasts, size, 0))
