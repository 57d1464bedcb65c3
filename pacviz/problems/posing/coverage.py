"""Which conditions hold at given places on the boundary."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Site

NEAR = 1e-3  # in the unit box
_GUESSES, _STARTS, _NEWTON_STEPS = 1_000, 4, 6


def _nearest_on_curve(condition: Equation, site: Site, rows: Floats) -> Floats:
    """Rows with the variables of [along] that bring the site closest. Several for each, since a curve has seams."""
    domain, count = condition.domain, len(site)
    along, curved = [axis for axis in condition.axes if axis >= count], [isinstance(at, Expression) for at in site]
    (low, high), widths = np.array(domain.ranges)[along].T, np.ptp(domain.box, axis=1)

    def place(trials: Floats) -> Floats:
        return np.nan_to_num(condition.places(site, trials) / widths, nan=1e9, posinf=1e9, neginf=1e9)[:, curved]

    grid = np.meshgrid(*np.linspace(low, high, round(_GUESSES ** (1 / len(along)))).T)
    guesses = np.repeat(rows[:1], grid[0].size, axis=0)
    guesses[:, along] = np.column_stack([axis.ravel() for axis in grid])
    targets, tried = (rows[:, :count] / widths)[:, curved], place(guesses)
    distances = sum((a[:, None] - b) ** 2 for a, b in zip(targets.T, tried.T, strict=True))
    best = np.argpartition(distances, _STARTS, axis=1)[:, :_STARTS].ravel()
    rows, targets = np.repeat(rows, _STARTS, axis=0), np.repeat(targets, _STARTS, axis=0)
    rows[:, along] = guesses[best][:, along]
    nudges = 1e-6 * np.diag(np.ptp(domain.ranges, axis=1))[along]
    for _ in range(_NEWTON_STEPS):
        here = place(rows)
        slopes = np.stack([place(rows + nudge) - here for nudge in nudges], axis=1) / 1e-6
        square = slopes @ slopes.swapaxes(1, 2)
        damping = (1e-9 * np.trace(square, axis1=1, axis2=2) + 1e-12)[:, None, None] * np.eye(len(along))
        step = np.linalg.solve(square + damping, slopes @ (targets - here)[..., None])[..., 0]
        rows[:, along] = np.clip(rows[:, along] + step * (high - low), low, high)
    return rows


def touches(condition: Equation, points: Floats, anywhere_along: int | None = None) -> Floats:
    """At which rows of coordinates it takes a term. With `anywhere_along`, that coordinate may have any fixed value."""
    domain, found = condition.domain, np.zeros(len(points), bool)
    count, widths = len(domain.box), np.ptp(domain.box, axis=1)
    compared = [axis for axis in range(count) if axis != anywhere_along]
    for site in condition.sites:
        if anywhere_along is not None and site[anywhere_along] is None:
            continue
        rows = np.pad(points, ((0, 0), (0, len(domain.along))))
        if len(rows) and any(isinstance(at, Expression) for at in site):
            rows = _nearest_on_curve(condition, site, rows)
        near = (abs(condition.places(site, rows) - rows[:, :count]) < NEAR * widths)[:, compared].all(1)
        found |= (near & condition.holds_at(rows)).reshape(len(points), -1).any(1)
    return found


def is_periodic(condition: Equation, axis: int) -> bool:
    """Whether it links the box's two faces across this axis."""
    places = [at for site in condition.sites if isinstance(at := site[axis], float)]
    return bool(places) and bool(np.ptp(places) > (1 - NEAR) * np.ptp(condition.domain.box[axis]))


def independent(conditions: Sequence[Equation], holding: Floats) -> Floats:
    """How many hold at each place, given (condition, place). Those on the same terms count once for each term."""
    counts: Counter[frozenset[object]] = Counter()
    for condition, row in zip(conditions, holding, strict=True):
        counts[frozenset(condition.terms)] += row.astype(int)
    return sum((np.minimum(count, len(terms)) for terms, count in counts.items()), np.zeros(holding.shape[1], int))
