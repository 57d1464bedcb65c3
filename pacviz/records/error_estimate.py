"""An estimate of how far a network is from the solution of its equations."""

import zlib
from typing import Literal, Self

import numpy as np

from pacviz.common.model import Floats, Model
from pacviz.common.record import Record, StoredArray

Verdict = Literal["accurate", "inaccurate", "unknown"]
ACCURATE = 0.01  # the largest root-mean-square error that is called accurate, over the field's variation
_STEPS = (127, 63, 31, 15, 7)  # on each side of zero in a map: the first that fits in _MOST_BYTES
_MOST_BYTES = 28_000
_OUTSIDE = -128


class FieldError(Model):
    """One field's estimated error, in its own units."""

    estimate: float  # the root mean square
    worst: float  # the largest absolute value
    at: dict[str, float]  # the coordinates of the worst


class ErrorMap(Model):
    """Each field's error on a grid, to the precision of a picture: one byte a point, and then compressed."""

    shape: tuple[int, ...]  # as `sampling.grid` takes it
    units: tuple[float, ...]  # the size of a step, for each field
    packed: StoredArray  # the differences between neighbours, which compress better than the values

    @classmethod
    def of(cls, errors: Floats) -> Self:
        """The map of errors given as (field, *shape), with NaN outside the domain."""
        rows = errors.reshape(len(errors), -1)
        peaks = np.nan_to_num(abs(rows)).max(1)
        for count in _STEPS:
            units = np.where(peaks, peaks, 1) / count
            steps = np.nan_to_num(np.rint(rows / units[:, None]), nan=_OUTSIDE).astype(np.int8)
            packed = zlib.compress(np.diff(steps.ravel(), prepend=np.int8(0)).tobytes(), 9)
            if len(packed) <= _MOST_BYTES:
                break
        return cls(shape=errors.shape[1:], units=tuple(units), packed=np.frombuffer(packed, np.uint8))

    def values(self) -> Floats:
        """The errors as (field, *shape), with NaN outside the domain."""
        count = len(self.units) * int(np.prod(self.shape))
        differences = np.frombuffer(zlib.decompressobj().decompress(self.packed.tobytes(), count), np.int8)
        steps = differences.cumsum(dtype=np.int8).reshape(len(self.units), -1)
        rows = np.where(steps == _OUTSIDE, np.nan, steps * np.array(self.units)[:, None])
        return rows.reshape(-1, *self.shape)


class ErrorEstimate(Record):
    """The network minus the solution, estimated from the equations alone. With an unknown verdict it has no figures."""

    verdict: Verdict
    cause: str | None = None  # what a reader should know beside the verdict, in whole sentences
    relative: float | None = None  # the worst field's root-mean-square error, over its standard deviation
    fields: dict[str, FieldError] = {}
    map: ErrorMap | None = None
    risks: dict[str, float] = {}  # each equation's mean squared residual at the estimate's points
