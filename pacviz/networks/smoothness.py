"""Whether a network's derivatives, taken point by point, mean what an equation needs them to.

Autograd gives a ReLU network u_xx = 0 wherever it is asked, although u_x jumps. The jumps are what is looked for here.
"""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

from pacviz.common.model import Floats
from pacviz.networks.device import to_numpy
from pacviz.networks.jets import plan_for, shifted
from pacviz.networks.network import Network
from pacviz.problems.expressions import Order
from pacviz.problems.sampling import sample

_LINES, _CELLS, _FOLLOWED = 6, 96, 24
_HALVINGS = 28  # down to a 10⁻¹⁰ of the side, where a smooth function has no defect left
_JUMP = 1e-6  # of a derivative's range
_WRONG = 1e-3
_SIMPSON = np.array([1, 4, 1]) / 6


def _least_jump(values: Floats) -> float:
    """An offset, as in a pressure, must hide nothing but its own rounding."""
    finite = values[np.isfinite(values)]
    return float(_JUMP * np.ptp(finite) + 1e-11 * abs(finite).max()) if finite.size else 0.0


class Inspector:
    def __init__(self, network: Network, weights: Tensor) -> None:
        self.network, self.weights, self.problem = network, weights, network.problem

    def _with_slope(self, field: int, order: Order, axis: int | None) -> Callable[[Floats], Floats]:
        """From points to two rows: a derivative of the field, and its own derivative along any axis given."""
        network, steeper = self.network, order if axis is None else shifted(order, axis, 1)
        plan, sites = plan_for(frozenset({steeper})), [(None,) * len(order)]

        def evaluate(points: Floats) -> Floats:
            jets = (network.input_jet(plan, sites, part) for part in network.tensor(points).split(256))
            found = torch.cat([network.forward(self.weights, plan, jet)[0, :, 0, :, field] for jet in jets], dim=1)
            return to_numpy(found[[plan.index[order], plan.index[steeper]]])

        return evaluate

    @np.errstate(all="ignore")
    def jumps(self, field: int, order: Order, axis: int) -> bool:
        """Along lines, a rise must be the integral of the slope. The worst cells are halved again and again."""
        evaluate, (low, high) = self._with_slope(field, order, axis), self.problem.box[axis]
        starts = np.repeat(sample(self.problem, _LINES, "lines", axis), _CELLS, axis=0)
        # Inside the box, since an edge may have a kink that no equation crosses, and off any round number.
        width = (high - low) / (_CELLS + 0.01)
        starts[:, axis] = low + width * (np.tile(np.arange(_CELLS), _LINES) + 0.00371)
        step = np.eye(len(order))[axis]

        def defects(cells: Floats) -> tuple[Floats, Floats]:
            points = np.concatenate([cells + share * width * step for share in (0, 0.5, 1)])
            (first, _, last), slopes = evaluate(points).reshape(2, 3, -1)
            left_over = abs(last - first - width * _SIMPSON @ slopes)
            left_over -= 1e-15 * (abs(first) + abs(cells[:, axis] * slopes[0]))  # rounding, large at a steep front
            return np.nan_to_num(left_over, nan=0, posinf=0), first

        found, values = defects(starts)
        inside = self.problem.domain.contains(starts) | self.problem.domain.contains(starts + width * step)
        least = _least_jump(values[inside])
        cells = starts[np.argsort(found * inside)[-_FOLLOWED:]]
        for _ in range(_HALVINGS):
            if found.max() <= least:
                return False
            width /= 2
            halves = np.concatenate([cells, cells + width * step])
            both = defects(halves)[0].reshape(2, -1)
            cells, found = halves.reshape(2, len(cells), -1)[both.argmax(0), np.arange(len(cells))], both.max(0)
        return bool(((found > least) & self.problem.domain.contains(cells)).any())

    @np.errstate(all="ignore")
    def stands_apart(self, field: int, order: Order, places: Floats) -> bool:
        """Whether a derivative at these places differs from its limit from inside, which is what a condition means."""
        evaluate, towards = self._with_slope(field, order, None), sample(self.problem, len(places), "towards") - places
        points = np.concatenate([places + share * towards for share in (0, 1e-10, 1e-6, 1)])
        there, near, far, elsewhere = evaluate(points)[0].reshape(4, -1)
        gap, least = abs(near - there), _least_jump(np.concatenate([there, elsewhere]))
        # Even a root's gap closes on the way in.
        lasting = (gap > least) & (gap > abs(far - there) / 2)
        return bool((lasting & self.problem.domain.contains(places + 1e-4 * towards, axes=())).any())

    @np.errstate(all="ignore")
    def slope_is_wrong(self, field: int, order: Order, axis: int) -> bool:
        """Against central differences. Some of torch's operators give a higher derivative wrongly, and say nothing."""
        evaluate, points = self._with_slope(field, order, axis), sample(self.problem, 32, "slopes")
        step = 1e-6 * np.ptp(self.problem.box[axis]) * np.eye(len(order))[axis]
        (behind, _, ahead), slopes = evaluate(np.concatenate([points - step, points, points + step])).reshape(2, 3, -1)
        width = ((points + step) - (points - step))[:, axis]  # as it was rounded
        off = abs(ahead - behind - width * (_SIMPSON @ slopes))
        return bool(
            np.nanmedian(off)
            > np.nanmedian(_WRONG * abs(ahead - behind) + 1e-11 * abs(ahead)) + 1e-13 * np.nanmax(abs(ahead))
        )


def steps_up_to(orders: Iterable[Order]) -> list[tuple[Order, int]]:
    """Each (order, axis) from which one more derivative along the axis is still among those that lead to `orders`."""
    plan = plan_for(frozenset(orders))
    return [
        (order, axis) for order in plan.orders for axis in range(len(order)) if shifted(order, axis, 1) in plan.index
    ]
