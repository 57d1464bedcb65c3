"""Whether a user's network has derivatives that mean what the equations need them to.

Autograd gives a ReLU network u_xx = 0 wherever it is asked, although u_x jumps. Such jumps are looked for here.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.networks import measure
from pacviz.networks.jets import plan_for, shifted
from pacviz.networks.network import Network
from pacviz.problems.expressions import Order
from pacviz.problems.sampling import sample

_LINES = 6  # along each coordinate
_CELLS = 96  # on each line
_FOLLOWED_CELLS = 24
_HALVINGS = 28  # down to 10⁻¹⁰ of the side, where a smooth function has no defect left
_SMALLEST_JUMP = 1e-6  # of a derivative's range
_SLOPE_TOLERANCE = 1e-3
_SIMPSON = np.array([1, 4, 1]) / 6


def _smallest_jump(values: Floats) -> float:
    """An offset, as in a pressure, must hide nothing but its own rounding."""
    finite = values[np.isfinite(values)]
    return float(_SMALLEST_JUMP * np.ptp(finite) + 1e-11 * abs(finite).max()) if finite.size else 0.0


@dataclass(frozen=True)
class Derivative:
    """One derivative of one of a network's fields, such as u_x. The order may be zero."""

    network: Network
    weights: Tensor
    field: int
    order: Order

    @property
    def name(self) -> str:
        problem = self.network.problem
        letters = "".join(name * count for name, count in zip(problem.coordinates, self.order, strict=True))
        return problem.fields[self.field] + (f"_{letters}" if letters else "")

    def _evaluate(self, points: Floats, slope_axis: int | None = None) -> Floats:
        """Two rows: its values, and its slopes along the axis if one is given."""
        slope_order = self.order if slope_axis is None else shifted(self.order, slope_axis, 1)
        plan = plan_for(frozenset({slope_order}))
        jet = measure.jets(self.network, self.weights, plan, points)[0, :, self.field]
        return jet[[plan.index[self.order], plan.index[slope_order]]]

    def _defects(self, starts: Floats, width: float, axis: int) -> tuple[Floats, Floats]:
        """By how much its rise over each cell differs from the integral of its slope, and its value at each start."""
        step = np.eye(len(self.order))[axis]
        points = np.concatenate([starts + share * width * step for share in (0, 0.5, 1)])
        (first, _, last), slopes = self._evaluate(points, axis).reshape(2, 3, -1)
        defects = abs(last - first - width * _SIMPSON @ slopes)
        defects -= 1e-15 * (abs(first) + abs(starts[:, axis] * slopes[0]))  # rounding, large at a steep front
        return np.nan_to_num(defects, nan=0, posinf=0), first

    @np.errstate(all="ignore")
    def find_jump(self, axis: int) -> Floats | None:
        """A point at which it jumps along the axis, if one is found.

        Lines are cut into cells, and the cells with the largest defects are halved again and again. A jump's defect
        stays, and a smooth function's vanishes.
        """
        problem = self.network.problem
        low, high = problem.box[axis]
        step = np.eye(len(self.order))[axis]
        # The cells lie inside the box, whose edge may have a kink that no equation crosses, and off any round number.
        width = (high - low) / (_CELLS + 0.01)
        starts = np.repeat(sample(problem, _LINES, "lines", axis), _CELLS, axis=0)
        starts[:, axis] = low + width * (np.tile(np.arange(_CELLS), _LINES) + 0.00371)
        defects, values = self._defects(starts, width, axis)
        inside = problem.domain.contains(starts) | problem.domain.contains(starts + width * step)
        smallest = _smallest_jump(values[inside])
        cells = starts[np.argsort(defects * inside)[-_FOLLOWED_CELLS:]]
        for _ in range(_HALVINGS):
            if defects.max() <= smallest:
                return None
            width /= 2
            halves = np.stack([cells, cells + width * step])
            by_half = self._defects(np.concatenate(halves), width, axis)[0].reshape(2, -1)
            cells = halves[by_half.argmax(0), np.arange(len(cells))]
            defects = by_half.max(0)
        jumps = cells[(defects > smallest) & problem.domain.contains(cells)]
        return jumps[-1] if len(jumps) else None

    @np.errstate(all="ignore")
    def differs_from_limit(self, places: Floats) -> bool:
        """Whether its value at these places differs from its limit from inside, which is what a condition means."""
        problem = self.network.problem
        inwards = sample(problem, len(places), "towards") - places
        points = np.concatenate([places + share * inwards for share in (0, 1e-10, 1e-6, 1)])
        there, near, far, elsewhere = self._evaluate(points)[0].reshape(4, -1)
        gap = abs(near - there)
        is_large = gap > _smallest_jump(np.concatenate([there, elsewhere]))
        stays_open = gap > abs(far - there) / 2  # even a root's gap closes on the way in
        from_inside = problem.domain.contains(places + 1e-4 * inwards, axes=())
        return bool((is_large & stays_open & from_inside).any())

    @np.errstate(all="ignore")
    def slope_is_wrong(self, axis: int) -> bool:
        """Whether its slope disagrees with differences. Some of torch's operators give higher derivatives wrongly."""
        problem = self.network.problem
        points = sample(problem, 32, "slopes")
        step = 1e-6 * np.ptp(problem.box[axis]) * np.eye(len(self.order))[axis]
        stencil = np.concatenate([points - step, points, points + step])
        (behind, _, ahead), slopes = self._evaluate(stencil, axis).reshape(2, 3, -1)
        rounded_width = ((points + step) - (points - step))[:, axis]
        errors = abs(ahead - behind - rounded_width * (_SIMPSON @ slopes))
        allowed = _SLOPE_TOLERANCE * abs(ahead - behind) + 1e-11 * abs(ahead)
        return bool(np.nanmedian(errors) > np.nanmedian(allowed) + 1e-13 * np.nanmax(abs(ahead)))


def differentiations_for(orders: Iterable[Order]) -> list[tuple[Order, int]]:
    """Each (order, axis) such that reaching `orders` may differentiate that order once more along that axis."""
    plan = plan_for(frozenset(orders))
    return [
        (order, axis) for order in plan.orders for axis in range(len(order)) if shifted(order, axis, 1) in plan.index
    ]
