"""One field along one line, for many values of a problem's unknown coefficients."""

from pacviz.common.record import Record, StoredArray


class Fan(Record):
    """Curves of one field along the last coordinate, in the problem's units, with NaN outside the domain."""

    field: str
    through: tuple[float, ...]  # the other coordinates, which are the same all along the line
    prior: StoredArray  # (curve, step)
    posterior: StoredArray  # (curve, step)
    observations: StoredArray  # rows of the last coordinate and the field, moved onto the line with their misfit kept
