"""Whether an expression really jumps. where(x < 1, x, 2 - x) has a comparison, but is continuous."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.expressions import Node, evaluate, variables_in
from pacviz.problems.operations import COMPARISONS
from pacviz.problems.sampling import stream

_POINTS, _PAIRS = 50_000, 512
_HALVINGS = 30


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


def has_jump(
    root: Node, domain: Domain, holds_at: Callable[[Floats], Floats] | None = None, across: str | None = None
) -> bool:
    """Bisects to where each comparison or sign switches, and sees whether the gap in value closes.

    Only points that pass `holds_at` count, and only switches that depend on the variable `across`.
    """
    switches = [node for node in root.postorder if node.op == "sign" or node.op in COMPARISONS]
    switches = [node for node in switches if across is None or across in variables_in(node)]
    if not switches:
        return False
    keys: list[Any] = [*domain.variables, *root.leaves("term")]

    def value(node: Node, rows: Floats) -> Floats:
        return np.zeros(len(rows)) + evaluate(node, dict(zip(keys, rows.T, strict=True)))

    def counts(rows: Floats) -> Floats:
        return holds_at(rows[:, : len(domain.variables)]) if holds_at else np.ones(len(rows), bool)

    def jumps_at(switch: Node) -> bool:
        def is_on(rows: Floats) -> Floats:
            return value(switch, rows) > 0

        state = is_on(trials)
        if state.all() or not state.any():
            return False
        near = _narrowed(is_on, *(stream("pairs").choice(trials[side], _PAIRS) for side in (state, ~state)))
        on, off = _narrowed(is_on, *near)
        wider, gap = (abs(value(root, a) - value(root, b)) for a, b in (near, (on, off)))
        above_rounding = gap > 1e-9 * (abs(value(root, on)) + typical)
        # A quarter, since a sign is 0 at the switch itself, which halves its gap.
        return bool((above_rounding & (gap > wider / 4) & counts(on) & counts(off)).any())

    trials = _trial_rows(domain, len(keys) - len(domain.variables))
    trials = trials[counts(trials)]
    with np.errstate(all="ignore"):
        typical = np.median(np.nan_to_num(abs(value(root, trials[:_PAIRS]))))
        return any(map(jumps_at, switches))
