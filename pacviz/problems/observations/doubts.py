"""Warnings about rows that could be read, but may not be what a bound takes them for."""

import numpy as np
import pandas as pd

from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.observations.roles import Roles

_FEW_SENSORS = 30
_LONG_RUN = 20  # of zeros
# What instruments and data formats write for a missing value.
_NINES = (99, 99.9, 99.99, 999, 999.25, 999.9, 9999, 9999.9, 99999, 999999)
_FILL_VALUES = (*_NINES, 32767, 32768, 65535, 1e20, 1e30, 9.96921e36)  # the last is netCDF's


def _fill_values(name: str, values: Floats) -> list[str]:
    """A fill value is named only if it lies further from the other values than they spread."""
    for extreme in (values.min(), values.max()):
        if np.isclose(abs(extreme), _FILL_VALUES, rtol=1e-6, atol=0).any():
            rest = values[values != extreme]
            if rest.size and abs(rest - extreme).min() > np.ptp(rest):
                return [
                    f"{name} is {extreme:g} in {values.size - rest.size:,} of {values.size:,} rows, far from all the "
                    "rest. If that marks a missing value, leave the cell blank instead."
                ]
    return []


def _padding(name: str, values: Floats, points: Floats, roles: Roles) -> list[str]:
    """Zeros as in an array that was made too long and never filled. Those along one edge are a boundary condition."""
    advice = "If these zeros only pad the data, remove those rows."
    zero = values == 0
    if zero.sum() < _LONG_RUN or zero.all():
        return []
    zero_throughout = (zero & ~points.any(axis=1)).sum()
    if zero_throughout >= _LONG_RUN and zero_throughout > zero.sum() / 2:
        return [f"{zero_throughout:,} rows are zero in every column. {advice}"]
    for axis, places in zip(roles.coordinates, points.T, strict=True):
        last = places[~zero].max()
        beyond = places[places > last]
        # Padding has a straight edge, while a moving front leaves zeros before the last place too.
        is_front = axis != "t" and (zero & (places > places.min()) & (places < last)).any()
        if beyond.size >= _LONG_RUN and np.ptp(beyond) and not is_front:
            return [f"{name} is exactly 0 in all {beyond.size:,} rows with {axis} above {last:g}. {advice}"]
    return []


def _dependence(points: pd.DataFrame, roles: Roles) -> list[str]:
    space = [name for name in roles.coordinates if name != "t"]
    if space and "t" in points:
        positions = len(points[space].drop_duplicates())
        if positions <= _FEW_SENSORS and len(points) >= 5 * positions and points["t"].nunique() > positions:
            return [
                f"The rows come from only {counted(positions, 'position')}, like sensors' time series. Bounds treat "
                f"rows as independent draws, which these are not, and say nothing of {', '.join(roles.fields)} "
                "between the sensors."
            ]
    if points.duplicated().mean() >= 0.5:
        return ["Most points appear more than once. Copies of a row are not independent draws."]
    return []


def doubts(rows: Floats, fields: list[str], roles: Roles) -> list[str]:
    """Warnings of fill values, padding and dependent rows. `rows` has the coordinates and then the `fields`."""
    points = rows[:, : len(roles.coordinates)]
    found = []
    for name, values in zip(fields, rows.T[len(roles.coordinates) :], strict=True):
        measured = ~np.isnan(values)
        found += _fill_values(name, values[measured])
        found += _padding(name, values[measured], points[measured], roles)
    return found + _dependence(pd.DataFrame(points, columns=roles.coordinates), roles)
