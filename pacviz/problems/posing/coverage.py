"""Which conditions hold at given places on the boundary."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Expression, Site
from pacviz.problems.posing.chords import Chords

_NEAR = 1e-3  # in the unit box
_GUESSES = 1_000  # points on a curve, of which the nearest few start Newton's method
_STARTS = 4  # more than one, since a closed curve has a seam
_NEWTON_STEPS = 6


def holding_at_ends(conditions: Sequence[Equation], chords: Chords, anywhere: bool = False) -> Floats:
    """Where they have a term, as (condition, end, chord). With `anywhere`, any fixed place along a chord counts."""
    return np.array([_touches(each, chords, anywhere) for each in conditions], bool).reshape(-1, 2, chords.count)


@lru_cache(maxsize=256)
def _touches(condition: Equation, chords: Chords, anywhere: bool) -> Floats:
    domain = condition.domain
    count = len(domain.box)
    compared = [axis for axis in range(count) if not (anywhere and axis == chords.axis)]
    points = chords.ends.reshape(-1, count)
    found = np.zeros(len(points), bool)
    for site in condition.sites:
        if anywhere and site[chords.axis] is None:
            continue
        rows = np.pad(points, ((0, 0), (0, len(domain.along))))
        if any(isinstance(place, Expression) for place in site):
            rows = _nearest_on_curve(condition, site, rows)
        distances = abs(condition.places(site, rows) - rows[:, :count])
        is_near = (distances < _NEAR * domain.widths)[:, compared].all(1)
        found |= (is_near & condition.holds_at(rows)).reshape(len(points), -1).any(1)
    return found


def _nearest_on_curve(condition: Equation, site: Site, rows: Floats) -> Floats:
    """Each row `_STARTS` times, with values of the variables of [along] that bring the site close to it."""
    domain = condition.domain
    along = [axis for axis in condition.axes if axis >= len(site)]
    is_curved = [isinstance(place, Expression) for place in site]
    low, high = np.array(domain.ranges)[along].T

    def on_curve(rows: Floats) -> Floats:
        """The site's curved coordinates in the unit box. Where it has no value, it is far away."""
        places = condition.places(site, rows) / domain.widths
        return np.nan_to_num(places, nan=1e9, posinf=1e9, neginf=1e9)[:, is_curved]

    grid = np.meshgrid(*np.linspace(low, high, round(_GUESSES ** (1 / len(along)))).T)
    guesses = np.repeat(rows[:1], grid[0].size, axis=0)
    guesses[:, along] = np.column_stack([axis.ravel() for axis in grid])
    targets = (rows[:, : len(site)] / domain.widths)[:, is_curved]
    distances = sum((a[:, None] - b) ** 2 for a, b in zip(targets.T, on_curve(guesses).T, strict=True))
    best = np.argpartition(distances, _STARTS, axis=1)[:, :_STARTS].ravel()

    rows = np.repeat(rows, _STARTS, axis=0)
    rows[:, along] = guesses[best][:, along]
    targets = np.repeat(targets, _STARTS, axis=0)
    nudges = 1e-6 * np.diag(np.ptp(domain.ranges, axis=1))[along]
    for _ in range(_NEWTON_STEPS):
        here = on_curve(rows)
        slopes = np.stack([on_curve(rows + nudge) - here for nudge in nudges], axis=2) / 1e-6
        step = (np.linalg.pinv(slopes, 1e-5) @ (targets - here)[..., None])[..., 0]
        rows[:, along] = np.clip(rows[:, along] + step * (high - low), low, high)
    return rows


def is_periodic(condition: Equation, axis: int) -> bool:
    """Whether a condition links the box's two faces across an axis."""
    places = [site[axis] for site in condition.sites]
    fixed = [place for place in places if isinstance(place, float)]
    return bool(fixed) and bool(np.ptp(fixed) > (1 - _NEAR) * condition.domain.widths[axis])


def count_independent(conditions: Sequence[Equation], holding: Floats) -> Floats:
    """How many hold at each place, given (condition, …). Those on the same terms count once for each term."""
    counts: Counter[frozenset[object]] = Counter()
    for condition, holds in zip(conditions, holding, strict=True):
        counts[frozenset(condition.terms)] += holds.astype(int)
    return sum((np.minimum(count, len(terms)) for terms, count in counts.items()), np.zeros(holding.shape[1:], int))
