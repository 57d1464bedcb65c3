"""The grids that pictures are drawn on, by number of coordinates. A shape has the coordinates in reverse order."""

from pacviz.problems.problem import Problem

_MAPS = ((10_001,), (97, 97), (25, 49, 49), (11, 17, 17, 17))
_SPREADS = ((401,), (48, 32), (13, 25, 25), (6, 9, 9, 9))  # coarser, since each point takes many weight draws
_PREVIEWS = ((400,), (48, 40), (1, 48, 40), (1, 1, 48, 40))  # through the middle of any further coordinates


def map_shape(problem: Problem) -> tuple[int, ...]:
    return _MAPS[len(problem.coordinates) - 1]


def spread_shape(problem: Problem) -> tuple[int, ...]:
    return _SPREADS[len(problem.coordinates) - 1]


def preview_shape(problem: Problem) -> tuple[int, ...]:
    return _PREVIEWS[len(problem.coordinates) - 1]
