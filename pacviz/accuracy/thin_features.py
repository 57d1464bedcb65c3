"""Finding thin features in an equation's given functions, such as a short pulse, which every sample would miss.

Intervals show in which boxes a function may take values far beyond those that a sample found. Only those boxes are
halved, so the search costs little in any number of variables. It proves nothing: it only proposes places to look at.
"""

import math

import numpy as np

from pacviz.accuracy.intervals import IntervalArithmetic, Intervals
from pacviz.accuracy.region import Region
from pacviz.common.model import Floats
from pacviz.problems import operators as ops
from pacviz.problems.expressions import Node, evaluate_at, number, substitute

_BOXES = 64
_HALVINGS = 40  # of each variable
_MOST_FUNCTIONS = 40
_NEGLIGIBLE = 1e-30  # as in a pulse's tails, which are 0 at every sampled point


def _given_functions(residual: Node) -> list[Node]:
    """The parts of the residual that involve no field, and that can be sharp: all but sums and products.

    Last is the whole of it, with a number for each term, since two steps that are not thin can add up to a thin pulse.
    """
    gentle = (None, ops.ADD, ops.SUBTRACT, ops.NEGATE, ops.MULTIPLY)
    parts = [node for node in residual.postorder if node.operator not in gentle and not node.terms]
    stand_ins = {term: number(math.log(k + 2)) for k, term in enumerate(residual.terms)}  # unlike, so none cancel
    return [*parts, substitute(residual, lambda node: stand_ins.get(node.value, node))] if parts else []


def _search(region: Region, function: Node, sample: Floats) -> list[Floats]:
    """Points at which the function is further outside the sample's range than that range is wide."""
    names = region.names
    seen = evaluate_at(function, names, sample)
    middle = (seen.max() + seen.min()) / 2
    allowed = 1.5 * np.ptp(seen) + 1e-9 * abs(middle) + _NEGLIGIBLE
    axes = [axis for axis, name in enumerate(names) if name in function.names]
    boxes = region.box[None]
    found = []
    for axis in axes * _HALVINGS:
        first, second = boxes.copy(), boxes.copy()
        first[:, axis, 1] = second[:, axis, 0] = boxes[:, axis].mean(-1)
        boxes = np.concatenate([first, second])
        leaves = {name: Intervals(*boxes[:, k].T[..., None, None]) for k, name in enumerate(names)}
        low, high = IntervalArithmetic().evaluate(function, leaves)
        may_stray = ~(np.maximum(high - middle, middle - low).ravel() <= allowed) & region.meets(boxes)[1]
        boxes = boxes[may_stray]
        if not len(boxes):
            break
        distances = np.nan_to_num(abs(evaluate_at(function, names, boxes.mean(-1)) - middle))
        best = np.argsort(-distances, kind="stable")[:_BOXES]
        boxes = boxes[best]
        found.append(boxes[distances[best] > allowed].mean(-1))
    return found


def suspects(region: Region, sample: Floats) -> Floats:
    """Points of the region, as rows of the sampled variables, at which a given function does what `sample` missed."""
    functions = _given_functions(region.equation.residual)[-_MOST_FUNCTIONS:]
    points = np.concatenate([sample[:0], *(each for part in functions for each in _search(region, part, sample))])
    return points[region.holds_at(points)]
