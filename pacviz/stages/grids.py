"""The grids that pictures are drawn on, by number of coordinates. A shape has the coordinates in reverse order."""

from pacviz.problems.problem import Problem

_MAPS = ((10_001,), (97, 97), (25, 49, 49), (11, 17, 17, 17))
_FAMILY_MAPS = ((2_001,), (65, 65), (13, 33, 33), (7, 13, 13, 13))  # coarser, since each m_d has its own
_SPREADS = ((401,), (48, 32), (13, 25, 25), (6, 9, 9, 9))  # coarser, since each point takes many weight draws
_PREVIEWS = ((400,), (48, 40), (1, 48, 40), (1, 1, 48, 40))  # through the middle of any further coordinates
FAN_LINES = 100  # how many lines are tried for the picture of sampled solutions


def map_shape(problem: Problem, family: bool = False) -> tuple[int, ...]:
    """The grid of the fields and residuals. A `family` is a network that takes the unknowns as inputs."""
    return (_FAMILY_MAPS if family else _MAPS)[len(problem.coordinates) - 1]


def spread_shape(problem: Problem) -> tuple[int, ...]:
    """The grid of the fields' spread under weight noise."""
    return _SPREADS[len(problem.coordinates) - 1]


def preview_shape(problem: Problem) -> tuple[int, ...]:
    """The grid of the picture that is shown while a network trains."""
    return _PREVIEWS[len(problem.coordinates) - 1]
