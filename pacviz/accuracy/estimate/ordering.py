"""Which coefficients of the splines are solved for, in an order that keeps the normal equations in a narrow band."""

from math import prod
from typing import NamedTuple

import numpy as np

from pacviz.accuracy.estimate.splines import Splines
from pacviz.common.model import Floats
from pacviz.problems.problem import Problem


class Layers(NamedTuple):
    """A way to number the basis functions: one layer after another along an axis."""

    bandwidth: int
    axis: int
    is_folded: bool  # in half, so that its ends are neighbours, as a periodic condition needs


def best_layers(problem: Problem, splines: Splines) -> Layers:
    """The numbering with the narrowest band."""
    options = []
    for axis, (count, degree) in enumerate(zip(splines.shape, splines.degrees, strict=True)):
        is_folded = any(len({site[axis] for site in equation.sites}) > 1 for equation in problem.equations)
        layers_in_band = min(count, (degree + 1) * (2 if is_folded else 1))
        per_layer = len(problem.fields) * prod(splines.shape) // count
        options.append(Layers(layers_in_band * per_layer, axis, is_folded))
    return min(options)


def unknowns(problem: Problem, splines: Splines, points: Floats) -> Floats:
    """Flat indices into the coefficients, which are (field, function).

    A function that is zero at all these points of the domain is left out, since it could meet a condition for free.
    """
    cells = np.zeros([len(edges) - 1 for edges in splines.edges], bool)
    cells[tuple(splines.cells(points))] = True
    is_seen = np.zeros(splines.shape, bool)
    for offsets in np.ndindex(*np.add(splines.degrees, 1)):
        is_seen[tuple(slice(offset, offset + count) for offset, count in zip(offsets, cells.shape, strict=True))] |= (
            cells
        )
    layers = best_layers(problem, splines)
    functions = np.moveaxis(np.arange(is_seen.size).reshape(splines.shape), layers.axis, 0)
    if layers.is_folded:
        steps = np.arange(len(functions))
        functions = functions[np.argsort(np.minimum(steps, steps[::-1]), kind="stable")]
    seen = functions[is_seen.ravel()[functions]]
    return (seen[:, None] + is_seen.size * np.arange(len(problem.fields))).ravel()
