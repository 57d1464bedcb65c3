"""Pulses in the given functions, which a solver may step over.

It would do so at two resolutions alike, so their agreement is no safeguard.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.expressions import Node, evaluate
from pacviz.problems.problem import Problem

_MOST_PLACES = 2**15  # along the coordinate
_MOST_VALUES = 2**18  # of one function, counting those along its other variables
_LEAST_HEIGHT = 0.2  # of a pulse, as a share of its function's range


def _given_functions(problem: Problem, coordinate: str) -> Iterator[Node]:
    """The largest parts of the equations that depend on the coordinate, and on no field."""
    for equation in problem.equations:
        for node in equation.residual.postorder:
            if node.terms:
                yield from (part for part in node.args if coordinate in part.names and not part.terms)


@np.errstate(all="ignore")
def missed_pulses(problem: Problem, axis: int, nodes: Floats, others: Mapping[str, Floats | float]) -> Floats:
    """A place in each gap between the rising `nodes` where a given function strays far from its values at both ends.

    Args:
        others: Values of the problem's other variables, each a number or a row of the same length.
    """
    coordinate = problem.coordinates[axis]
    found: list[float] = []
    for function in _given_functions(problem, coordinate):
        columns = max(np.size(others.get(name, 0)) for name in function.names)
        places = np.linspace(nodes[0], nodes[-1], min(_MOST_PLACES, _MOST_VALUES // columns))[1:-1]
        at_nodes, between = (
            1.0 * evaluate(function, {**others, coordinate: line[:, None]}) for line in (nodes, places)
        )
        gaps = np.searchsorted(nodes, places)
        before, after = at_nodes[gaps - 1], at_nodes[gaps]
        heights = np.maximum(between - np.maximum(before, after), np.minimum(before, after) - between)
        least = _LEAST_HEIGHT * np.ptp(between) + 1e-12 * abs(between).max()  # rounding is no pulse
        (strays,) = np.nonzero((heights > least).any(1))
        found.extend(places[strays[np.unique(gaps[strays], return_index=True)[1]]])
    return np.array(found)
