"""Whether an expression really jumps. where(x < 1, x, 2 - x) has a comparison, but is continuous."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.expressions import Node, evaluate, variables_in
from pacviz.problems.operations import COMPARISONS, compute
from pacviz.problems.sampling import stream

_POINTS, _PAIRS = 50_000, 512
_HALVINGS = 30
_SWITCHES = ("sign", *COMPARISONS)
_GATES = ("and", "or", "*", "where")  # these can confine several switches to a corner that few pairs would meet


def _trial_rows(domain: Domain, terms: int) -> Floats:
    """The variables, then values for the terms. Nothing is known of those, so each row has another magnitude."""
    rng, (low, high) = stream("jumps"), np.array(domain.ranges).T
    magnitudes = 2 ** rng.uniform(-20, 20, (_POINTS, 1))
    return np.hstack([rng.uniform(low, high, (_POINTS, len(low))), magnitudes * rng.uniform(-1, 1, (_POINTS, terms))])


def _narrowed(is_on: Callable[[Floats], Floats], on: Floats, off: Floats) -> tuple[Floats, Floats]:
    for _ in range(_HALVINGS):
        middle = (on + off) / 2
        moves = is_on(middle)[:, None]
        on, off = np.where(moves, middle, on), np.where(moves, off, middle)
    return on, off


def _closest(distance: Callable[[Floats], Floats], rows: Floats, domain: Domain) -> Floats:
    """Rows from a search in ever smaller boxes for the least `distance`."""
    rng, (low, high) = stream("closest"), np.array(domain.ranges).T
    tried = [rows]
    for halvings in range(_HALVINGS):
        best = tried[-1][np.argmin(distance(tried[-1]))]
        near = np.tile(best, (_PAIRS, 1))
        near[1:, : len(low)] += (high - low) * rng.uniform(-1, 1, (_PAIRS - 1, len(low))) / 2**halvings
        tried.append(near[((low < near[:, : len(low)]) & (near[:, : len(low)] < high)).all(1)])
    return np.vstack(tried[1:])


def _values(root: Node, keys: list[Any], rows: Floats) -> dict[Node, Floats]:
    """Of every node. The last axis of `rows` runs over `keys`."""
    found: dict[Node, Floats] = {}
    for node in root.postorder:
        if node.args:
            found[node] = compute(node.op, [found[arg] for arg in node.args])
        elif node.op == "number":
            found[node] = np.full(rows.shape[:-1], node.value)
        else:
            found[node] = rows[..., keys.index(node.value)]
    return found


def _typical(values: Floats) -> float:
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if sizes.size else 0.0


def _stays_open(root: Node, on: dict[Node, Floats], off: dict[Node, Floats], typical: dict[Node, float]) -> Any:
    """Which pairs have a gap that does not close. Values are (2, pair): near the switch, then far nearer.

    Each node passes up its gap and the size that sets the gap's rounding, so a large smooth summand hides nothing.
    """

    def visit(node: Node, args: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        if not args:
            return np.zeros_like(on[node]), np.zeros_like(on[node])
        (a, b), (gap_a, size_a), (gap_b, size_b) = (node.args[0], node.args[-1]), args[0], args[-1]
        gap, size = on[node] - off[node], abs(on[node]) + abs(off[node]) + typical[node]
        if node.op in ("+", "-", "neg"):
            gap, size = compute(node.op, [each for each, _ in args]), size_a + size_b
        elif node.op == "*":
            gap = gap_a * on[b] + off[a] * gap_b
            size = np.minimum(size, size_a * (abs(on[b]) + typical[b]) + size_b * (abs(off[a]) + typical[a]))
        elif node.op == "/":
            gap, size = (gap_a - off[node] * gap_b) / on[b], (size_a + abs(off[node]) * size_b) / abs(on[b])
        elif node.op == "where":
            if all(branch.op == "number" for branch in node.args[1:]):
                size = abs(gap)  # constants that differ at all are a jump
            flips = (on[a] != 0) != (off[a] != 0)
            gap, size = np.where(flips, (gap, size), np.where(on[a] != 0, args[1], args[2]))
        elif node.op not in _SWITCHES:
            gap = np.where((gap_a != 0) | (gap_b != 0), gap, 0)
        # A quarter, since a sign is 0 at the switch itself, which halves its gap.
        is_open = (abs(gap[1]) > 1e-9 * size[1]) & (abs(gap[1]) > abs(gap[0]) / 4)
        return np.where(is_open, gap, 0), np.where(is_open, size, 0)

    return root.fold(visit)[0][1] != 0


def has_jump(
    root: Node, domain: Domain, holds_at: Callable[[Floats], Floats] | None = None, across: str | None = None
) -> bool:
    """Bisects to where each comparison or sign switches, and sees whether the gap in value closes.

    Only points that pass `holds_at` count, and only switches that depend on the variable `across`.
    A switch that the trials may have failed to reach counts as a jump.
    """
    switches = [node for node in root.postorder if node.op in _SWITCHES]
    switches = [node for node in switches if across is None or across in variables_in(node)]
    if not switches:
        return False
    keys: list[Any] = [*domain.variables, *root.leaves("term")]

    def value(node: Node, rows: Floats) -> Floats:
        return np.zeros(len(rows)) + evaluate(node, dict(zip(keys, rows.T, strict=True)))

    def counts(rows: Floats) -> Floats:
        return holds_at(rows[:, : len(domain.variables)]) if holds_at else np.ones(len(rows), bool)

    def is_on(node: Node, rows: Floats) -> Floats:
        return value(node, rows) > 0 if node.op == "sign" else value(node, rows) != 0

    def flips(node: Node, rows: Floats) -> bool:
        state = is_on(node, rows)
        return bool(state.any() and not state.all())

    def jumps_at(node: Node, rows: Floats) -> bool:
        state, test = is_on(node, rows), partial(is_on, node)
        near = _narrowed(test, *(stream("pairs").choice(rows[side], _PAIRS) for side in (state, ~state)))
        nearer = _narrowed(test, *near)
        on, off = (_values(root, keys, np.stack(ends)) for ends in zip(near, nearer, strict=True))
        switched = np.any([on[switch][1] != off[switch][1] for switch in switches], axis=0)
        return bool((_stays_open(root, on, off, typical) & switched & counts(nearer[0]) & counts(nearer[1])).any())

    def at_switch(switch: Node) -> bool:
        if flips(switch, trials):
            return jumps_at(switch, trials)
        if switch.leaves("term"):  # a field may go beyond any trial value
            return True
        margin = switch.args[0] if switch.op == "sign" else switch.args[0] - switch.args[1]

        def distance(rows: Floats) -> Floats:
            return np.where(counts(rows), np.nan_to_num(abs(value(margin, rows)), nan=np.inf), np.inf)

        rows = _closest(distance, trials, domain)
        rows = rows[counts(rows)]
        return flips(switch, rows) and jumps_at(switch, rows)

    def at_gate(gate: Node) -> bool:
        inner = set(switches).intersection(gate.postorder)
        if not inner or sum(node.op in _SWITCHES for node in gate.postorder) < 2:
            return False
        if gate.op == "where" and np.ptp(value(gate, trials)) == 0:  # one branch was never reached
            return all(flips(switch, trials) for switch in inner)
        if flips(gate, trials):
            return jumps_at(gate, trials)
        shut = gate.op == "or" or not is_on(gate, trials).any()
        return shut and all(flips(switch, trials) for switch in inner)

    trials = _trial_rows(domain, len(keys) - len(domain.variables))
    trials = trials[counts(trials)]
    with np.errstate(all="ignore"):
        typical = {node: _typical(values) for node, values in _values(root, keys, trials[:_PAIRS]).items()}
        return any(map(at_switch, switches)) or any(at_gate(node) for node in root.postorder if node.op in _GATES)
