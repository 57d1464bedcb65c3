"""One field along one line, for many values of a problem's unknown coefficients."""

from pacviz.common.record import Record, StoredArray


class Fan(Record):
    """The line runs along the whole of the last coordinate. Values are in the problem's units, and NaN outside it."""

    field: str
    through: tuple[float, ...]  # the other coordinates
    prior: StoredArray  # (curve, step)
    posterior: StoredArray
    observations: StoredArray  # rows of the last coordinate and the field, moved onto the line with their misfit kept
