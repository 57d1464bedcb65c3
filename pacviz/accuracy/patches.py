"""Covering an equation's region by patches, with a proved enclosure of the residual on each.

A patch is a box, and an enclosure is a range that surely holds every value. Where arithmetic on complex discs shows
the residual to be analytic well beyond a patch, it is interpolated at Chebyshev points, and the interpolant's error is
bounded. Elsewhere real intervals enclose it, which is far cruder. Halving a patch tightens both.
"""

import numpy as np

from pacviz.accuracy import chebyshev
from pacviz.accuracy.intervals import Intervals, around
from pacviz.accuracy.residual import Residual
from pacviz.common.model import Floats

_DEGREES = (4, 8, 12, 16, 20, 24, 28, 32)
_HIGHEST_DEGREE = (4, 32, 32, 20, 12)  # by the number of variables
_SMALLEST = 2.0**-44  # of a variable's size: no patch is halved below it
_PATCH_COST = 60  # bounding a patch on discs and intervals takes about as long as this many points do
_FULL_BUDGET_WEIGHTS = 50_000  # a network with more weights gets a proportionally smaller budget
_BATCH = 2**20  # how many cells (the parts of a patch's grid) have their ranges in memory at once


def _patch_type(variables: int) -> np.dtype:
    return np.dtype([
        ("box", float, (variables, 2)),
        ("low", float), ("high", float),  # the residual lies between, on the part of the patch that is in the region
        ("square", float, 2),  # a lower and an upper bound on its square's integral over that part
        ("volume", float, 2),  # the same for that part's volume, as a share of the region's box
        ("rounding", float),  # how much of the enclosure is rounding, which no halving removes
        ("seen", float, 2),  # the lowest and the highest value that was computed in the region
        ("at", float, (2, variables)),  # where those two were seen
    ])  # fmt: skip


class Cover:
    """Patches that hold all of an equation's region. `spent` counts the work so far, in evaluations at a point."""

    def __init__(self, residual: Residual, budget: float) -> None:
        self.residual = residual
        self.region = residual.region
        self.variables = len(self.region.names)
        self.budget = budget / max(1, residual.circuit.weights / _FULL_BUDGET_WEIGHTS)
        self.spent = 0
        self.typical_cost = _PATCH_COST + (_HIGHEST_DEGREE[self.variables] / 2) ** self.variables
        boxes = residual.pieces.cut_at_knots(self.region.box, most=self.budget / (2 * self.typical_cost))
        self.patches = self._enclosed(boxes, 0.0)

    def can_halve(self) -> Floats:
        """For each patch and variable, whether floating point has room for two halves."""
        return np.ptp(self.patches["box"], axis=-1) > _SMALLEST * abs(self.region.box).max(-1, initial=0)

    def refine(self, looseness: Floats, tolerance: float) -> bool:
        """Halves the patches whose looseness is over 1, the loosest first. Returns False if it can do no more.

        Args:
            looseness: For each patch, how loose its enclosure is over what the caller accepts. NaN counts as loosest.
            tolerance: The error that an interpolant may have.
        """
        can_halve = self.can_halve()
        (chosen,) = np.nonzero(~(looseness <= 1) & can_halve.any(1))
        if not len(chosen) or self.spent >= self.budget:
            return False
        affordable = 1 + int((self.budget - self.spent) / (4 * self.typical_cost))
        chosen = chosen[np.argsort(-np.nan_to_num(looseness[chosen], nan=np.inf), kind="stable")[:affordable]]
        boxes = self.patches["box"][chosen]
        rows = np.arange(len(boxes))
        axes = self._axes_to_halve(boxes, can_halve[chosen])
        first, second = boxes.copy(), boxes.copy()
        first[rows, axes, 1] = second[rows, axes, 0] = boxes[rows, axes].mean(-1)
        halves = self._enclosed(np.concatenate([first, second]), tolerance)
        self.patches = np.concatenate([np.delete(self.patches, chosen), halves])
        return True

    def _axes_to_halve(self, boxes: Floats, allowed: Floats) -> Floats:
        """The variable along which the enclosure is widest, on lines through the centre. Any choice is sound."""
        if self.variables == 1:
            return np.zeros(len(boxes), int)
        stretches = chebyshev.STRETCH * np.eye(self.variables)
        scores = np.column_stack([self.residual.swing(boxes, stretch, roughly=True) for stretch in stretches])
        has_switch = self.residual.by_intervals(boxes)[:, 2] > 0  # a kink or a jump may cross the box
        if has_switch.any():  # no halving makes these analytic, so intervals must do
            for axis, is_free in enumerate(np.eye(self.variables, dtype=bool)):
                lines = np.where(is_free[:, None], boxes[has_switch], boxes[has_switch].mean(-1, keepdims=True))
                low, high, _ = self.residual.by_intervals(lines).T
                scores[has_switch, axis] = high - low
        scores = np.where(allowed, np.nan_to_num(scores, nan=np.inf, posinf=np.inf), -1)
        sides = np.ptp(boxes, axis=-1) / np.ptp(self.region.box, axis=-1)
        return np.argmax(sides * (scores == scores.max(1, keepdims=True)), axis=1)

    def _enclosed(self, boxes: Floats, tolerance: float) -> Floats:
        """New patches for those of the boxes that may meet the region."""
        residual = self.residual
        is_within, may_meet = self.region.meets(boxes)
        patches = np.zeros(may_meet.sum(), _patch_type(self.variables))
        if not len(patches):
            return patches
        patches["box"] = boxes = boxes[may_meet]
        is_within = is_within[may_meet]
        self.spent += _PATCH_COST * len(boxes)

        enclosure = Intervals(*residual.by_intervals(boxes)[:, :2].T)
        patches["low"], patches["high"] = np.where(np.isnan(enclosure.magnitude), [[-np.inf], [np.inf]], enclosure)
        patches["volume"] = self._volumes(boxes)[:, None] * np.column_stack([is_within, np.ones(len(boxes))])
        sizes = Intervals(patches["low"], patches["high"])
        patches["square"] = patches["volume"] * np.column_stack([sizes.mignitude, sizes.magnitude]) ** 2
        centres = boxes.mean(-1)
        at_centres = residual.at(centres)
        self._note_values(patches, centres[:, None], at_centres[:, None])
        if not self.variables:
            patches["rounding"] = patches["high"] - patches["low"]
            return patches

        swings = np.zeros((len(boxes), self.variables))  # the residual's variation on discs; NaN if not analytic
        for axis, stretch in enumerate(1 + (chebyshev.STRETCH - 1) * np.eye(self.variables)):
            if (is_analytic := np.isfinite(swings).all(1)).any():
                swings[is_analytic, axis] = residual.swing(boxes[is_analytic], stretch)
        allowed = np.fmax(tolerance, 1e-3 * abs(at_centres))
        waiting = np.ones(len(boxes), bool)  # each patch takes the lowest degree that is accurate enough, if any
        for degree in _DEGREES[: _DEGREES.index(_HIGHEST_DEGREE[self.variables]) + 1]:
            errors = chebyshev.interpolation_error(swings, degree)
            (ready,) = np.nonzero(waiting & (errors <= allowed))
            waiting[ready] = False
            size = max(_BATCH // chebyshev.cell_count(self.variables), 1)
            for some in (ready[start : start + size] for start in range(0, len(ready), size)):
                patches[some] = self._interpolated(patches[some], is_within[some], degree, errors[some])
        return patches

    def _volumes(self, boxes: Floats) -> Floats:
        return (np.ptp(boxes, axis=-1) / np.ptp(self.region.box, axis=-1)).prod(1)

    def _note_values(self, patches: Floats, points: Floats, values: Floats) -> None:
        """Notes each patch's extremes among values at (patch, point), leaving out points beyond the region."""
        in_region = self.region.holds_at(points.reshape(values.size, self.variables)).reshape(values.shape)
        counts = in_region & ~np.isnan(values)
        each = np.arange(len(patches))
        for end, sign in enumerate((-1, 1)):
            signed = np.where(counts, sign * values, -np.inf)
            best = signed.argmax(1)
            patches["seen"][:, end] = sign * signed[each, best]
            patches["at"][:, end] = points[each, best]

    def _interpolated(self, patches: Floats, is_within: Floats, degree: int, errors: Floats) -> Floats:
        """The patches, with their enclosures tightened by interpolants whose errors are at most these."""
        boxes = patches["box"]
        values, rounding = self.residual.at_nodes(boxes, degree)
        self.spent += values.size
        self._note_values(patches, chebyshev.points_in(boxes, degree), values)
        rounding = rounding * chebyshev.lebesgue_constant(degree) ** self.variables
        errors = errors + rounding + chebyshev.OWN_ROUNDING * abs(values).max(1)
        interpolants = chebyshev.Interpolants(boxes, values, degree)
        low, high = interpolants.cell_ranges()
        cells = Intervals(low - errors[:, None], high + errors[:, None])
        root = interpolants.root_mean_square()
        square = np.column_stack([np.maximum(root - errors, 0), root + errors]) ** 2
        volume = np.ones((len(boxes), 2))
        may_meet = np.ones(low.shape, bool)

        if (is_cut := ~is_within).any():  # by the region's edge, so only some of their cells count
            places, shares = chebyshev.cells_of(boxes[is_cut])
            within, meeting = (each.reshape(places.shape[:2]) for each in self.region.meets(np.concatenate(places)))
            may_meet[is_cut] = meeting
            volume[is_cut] = np.column_stack([within @ shares, meeting @ shares])
            # A mean square is the squared mean plus the variance, which is at most half the range, squared.
            means = around(interpolants.cell_means(), errors[:, None])
            most = means.magnitude**2 + ((cells.high - cells.low) / 2) ** 2
            square[is_cut, 0] = (within * means.mignitude[is_cut] ** 2) @ shares
            square[is_cut, 1] = np.minimum(square[is_cut, 1], (meeting * most[is_cut]) @ shares)

        # Each enclosure is sound, so the tighter is kept. fmax and fmin pass over one that came out as NaN.
        volumes = self._volumes(boxes)[:, None]
        patches["low"] = np.fmax(patches["low"], np.where(may_meet, cells.low, np.inf).min(1))
        patches["high"] = np.fmin(patches["high"], np.where(may_meet, cells.high, -np.inf).max(1))
        patches["square"][:, 0] = np.fmax(patches["square"], volumes * square)[:, 0]
        patches["square"][:, 1] = np.fmin(patches["square"], volumes * square)[:, 1]
        patches["volume"] = volumes * volume
        patches["rounding"] = np.nan_to_num(rounding, posinf=0)
        return patches
