"""Uploaded observations: rows of the coordinates and then the fields, with NaN where a field was not measured."""

from collections.abc import Sequence

import numpy as np

from pacviz.common.model import Floats


def field_rows(rows: Floats, coordinates: int, fields: Sequence[str]) -> dict[str, Floats]:
    """Each field's own rows, of the coordinates and its value. A field that no row measures is left out.

    Args:
        rows: Rows of the coordinates and then the `fields`. Any further columns are ignored.
        coordinates: How many coordinates there are.
    """
    found = {}
    for column, name in enumerate(fields, start=coordinates):
        is_measured = ~np.isnan(rows[:, column])
        if is_measured.any():
            found[name] = rows[is_measured][:, [*range(coordinates), column]]
    return found
