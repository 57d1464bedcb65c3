"""Warnings about rows that could be read, but may not be what a bound takes them for."""

import numpy as np

from pacviz.common.formatting import counted
from pacviz.common.model import Floats
from pacviz.problems.observations.choices import Roles

_FEW_SENSORS, _LONG_RUN = 30, 20
# What instruments and data formats write for a missing value. The last is netCDF's.
_FILL_VALUES = (
    99,
    99.9,
    99.99,
    999,
    999.25,
    999.9,
    9999,
    9999.9,
    99999,
    999999,
    32767,
    32768,
    65535,
    1e20,
    1e30,
    9.96921e36,
)


def _fill_values(name: str, values: Floats) -> list[str]:
    """One is named only if it lies further from the rest than they spread."""
    for extreme in (values.min(), values.max()):
        if np.isclose(abs(extreme), _FILL_VALUES, rtol=1e-6, atol=0).any():
            rest = values[values != extreme]
            if rest.size and abs(rest - extreme).min() > np.ptp(rest):
                those = "that row" if values.size - rest.size == 1 else "those rows"
                return [
                    f"{name} is {extreme:g} in {values.size - rest.size:,} of {values.size:,} rows, far from all the "
                    f"rest. If that marks a missing value, remove {those}."
                ]
    return []


def _padding(name: str, values: Floats, points: Floats, roles: Roles) -> list[str]:
    """As in an array that was made too long and never filled. Zeros along one edge are a boundary condition."""
    advice = "If these zeros only pad the data, remove those rows."
    if (zero := values == 0).sum() < _LONG_RUN or zero.all():
        return []
    if (empty := (zero & ~points.any(1)).sum()) >= _LONG_RUN and empty > zero.sum() / 2:
        return [f"{empty:,} rows are zero in every column. {advice}"]
    for axis, places in zip(roles.coordinates, points.T, strict=True):
        beyond = places[places > (last := places[~zero].max())]
        front = axis != "t" and (zero & (places > places.min()) & (places < last)).any()  # padding has a straight edge
        if beyond.size >= _LONG_RUN and np.ptp(beyond) and not front:
            return [f"{name} is exactly 0 in all {beyond.size:,} rows with {axis} above {last:g}. {advice}"]
    return []


def _dependence(rows: Floats, roles: Roles) -> list[str]:
    import pandas as pd

    space, fields = [name for name in roles.coordinates if name != "t"], ", ".join(roles.fields)
    points = pd.DataFrame(rows[:, : len(roles.coordinates)], columns=roles.coordinates, copy=False)
    if space and "t" in points and len(points[:1000][space].drop_duplicates()) <= _FEW_SENSORS:
        positions = len(points[space].drop_duplicates())
        if positions <= _FEW_SENSORS and len(rows) >= 5 * positions and points["t"].nunique() > positions:
            return [
                f"The rows come from only {counted(positions, 'position')}, like sensors' time series. Bounds treat "
                f"rows as independent draws, which these are not, and say nothing of {fields} between the sensors."
            ]
    # Points that differ along one slanted line differ, and that settles most files far sooner.
    most = rows[: len(rows) * 11 // 20 + 1, : len(roles.coordinates)]
    slanted = most[:, 0].copy()
    for column in most.T[1:]:
        slanted *= np.e
        slanted += column
    slanted.sort()
    if np.count_nonzero(slanted[1:] != slanted[:-1]) + 1 <= len(rows) / 2 and points.duplicated().mean() >= 0.5:
        return ["Most points appear more than once. Copies of a row are not independent draws."]
    return []


def doubts(rows: Floats, fields: list[str], roles: Roles) -> list[str]:
    found, count = [], len(roles.coordinates)
    for name, values in zip(fields, rows.T[count:], strict=True):
        found += _fill_values(name, values) + _padding(name, values, rows[:, :count], roles)
    return found + _dependence(rows, roles)
