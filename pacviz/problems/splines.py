"""A table's interpolant as an operator, with one operand for each of the table's coordinates.

The knots cut the table's box into *cells*, and on each the interpolant is one polynomial in the offsets from the cell's
lowest corner. The function that every bound and proof speaks of is the one with exactly these coefficients.
"""

import hashlib
import math
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any, Self

import numpy as np
from array_api_compat import device

from pacviz.common.model import Floats
from pacviz.problems.operators import Operator, as_arrays, namespace

_MARGIN = 2e-4  # of its length, by which a table may be read beyond its ends, so that 6.283 still reaches 2π


def horner(coefficients: Any, offsets: Sequence[Any]) -> Any:
    """A polynomial's value. `coefficients` starts with an axis for each offset, along which the powers rise."""
    for offset in offsets:
        value, *lower_powers = list(coefficients)[::-1]
        for coefficient in lower_powers:
            value = value * offset + coefficient
        coefficients = value
    return coefficients


class Spline(Operator):
    """A piecewise polynomial on a grid. It has no value beyond the grid's ends.

    Attributes:
        knots: Each axis's, in ascending order.
        coefficients: As (power along each axis…, cell along each axis…).
        orders: For each axis, which derivative is the first to jump at a knot.
    """

    def __init__(self, name: str, knots: Sequence[Floats], coefficients: Floats, orders: tuple[int, ...]) -> None:
        super().__init__(name, self._evaluate, derivative="")
        self.knots = knots
        self.coefficients = coefficients
        self.orders = orders
        self.ends = [(each[0] - _MARGIN * np.ptp(each), each[-1] + _MARGIN * np.ptp(each)) for each in knots]
        self.along = cache(self._along)
        self._on_device = cache(self._arrays)

    @classmethod
    def through(cls, knots: Sequence[Floats], values: Floats, order: int) -> Self:
        """The linear or the not-a-knot cubic interpolant of values on a grid. Its name, which keys hash, is theirs."""
        from scipy.interpolate import make_interp_spline

        coefficients = values
        for axis, places in reversed(list(enumerate(knots))):
            degree = min(order, len(places) - 1)
            spline = make_interp_spline(places, coefficients, degree, axis=axis - len(knots))
            powers = [spline(places[:-1], power) / math.factorial(power) for power in range(degree + 1)]
            coefficients = np.stack(powers)
        content = b"".join(each.astype("<f8").tobytes() for each in (*knots, values))
        name = f"table{order}{values.shape}{hashlib.sha256(content).hexdigest()[:24]}"
        return cls(name, knots, coefficients, (order,) * len(knots))

    def _along(self, axis: int) -> "Spline":
        """Its derivative along one axis."""
        derivative = np.polynomial.polynomial.polyder(self.coefficients, axis=axis)
        orders = tuple(order - (index == axis) for index, order in enumerate(self.orders))
        return Spline(f"{self.name}_{axis}", self.knots, derivative, orders)

    def jumps_along(self, axis: int) -> bool:
        return self.orders[axis] == 0 and len(self.knots[axis]) > 2

    def cells(self, places: Sequence[Floats], side: Any = "right") -> Floats:
        """The cell of each place, as (axis, …). A place at a knot gets the cell on this `side` of it."""
        pairs = zip(self.knots, places, strict=True)
        return np.array([np.searchsorted(knots[1:-1], place, side) for knots, place in pairs])

    def covers(self, places: Sequence[Any]) -> Any:
        """Which places it has a value at."""
        pairs = zip(self.ends, places, strict=True)
        return reduce(lambda a, b: a & b, ((place >= low) & (place <= high) for (low, high), place in pairs))

    def lowest_halfway(self) -> float:
        """Its lowest value at the centre of a cell."""
        halves = np.meshgrid(*(np.diff(knots) / 2 for knots in self.knots), indexing="ij", sparse=True)
        return float(horner(self.coefficients, halves).min())

    def _arrays(self, xp: Any, where: Any) -> list[Any]:
        return [xp.asarray(each, device=where) for each in (self.coefficients, *self.knots)]

    def _evaluate(self, *operands: Any) -> Any:
        xp = namespace(*operands)
        places = [each + 0.0 for each in as_arrays(*operands)]  # torch searches only contiguous tensors
        coefficients, *axes = [self.coefficients, *self.knots] if xp is np else self._on_device(xp, device(places[0]))
        cells = [xp.searchsorted(knots[1:-1], place, side="right") for knots, place in zip(axes, places, strict=True)]
        offsets = [place - knots[cell] for knots, place, cell in zip(axes, places, cells, strict=True)]
        return xp.where(self.covers(places), horner(coefficients[(..., *cells)], offsets), math.nan)[()]
