"""Sampling the domain's boundary, as the two ends of chords that cross it along one coordinate."""

from dataclasses import dataclass

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.expressions import Node, evaluate
from pacviz.problems.operations import COMPARISONS
from pacviz.problems.sampling import in_box, stream

_LINES, _STEPS, _HALVINGS = 300, 256, 36


@dataclass(frozen=True)
class Chords:
    axis: int
    ends: Floats  # (2, chord, coordinate), the lower end first
    normals: Floats  # outward at each end, of length 1 in the unit box


def _last_inside(domain: Domain, inner: Floats, outer: Floats) -> Floats:
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        inside = domain.contains(middle, axes=())[:, None]
        inner, outer = np.where(inside, middle, inner), np.where(inside, outer, middle)
    return inner


def _cut_normals(domain: Domain, points: Floats) -> Floats:
    """Up to sign: the gradient of whichever comparison in `inside` is nearest to switching."""
    assert domain.inside
    normals, nearest = np.zeros_like(points), np.full(len(points), np.inf)

    def gap(node: Node, rows: Floats) -> Floats:
        values = dict(zip(domain.coordinates, rows.T, strict=True))
        return np.zeros(len(rows)) + evaluate(node.args[0] - node.args[1], values)

    for node in (node for node in domain.inside.node.postorder if node.op in COMPARISONS):
        steps = np.diag(1e-6 * np.ptp(domain.box, axis=1))
        slopes = np.column_stack([gap(node, points + step) - gap(node, points - step) for step in steps])
        size = np.linalg.norm(slopes, axis=1)
        closer = (distance := abs(gap(node, points)) / size) < nearest
        normals[closer], nearest[closer] = (slopes / size[:, None])[closer], distance[closer]
    return normals


def chords_along(domain: Domain, axis: int) -> Chords:
    """A line through a hole gives a chord on each side of it."""
    starts = in_box(domain.box, _LINES if len(domain.box) > 1 else 1, stream("chords", axis))
    steps = _STEPS if domain.inside else 2
    lines = np.repeat(starts[:, None], steps, axis=1)
    lines[..., axis] = np.linspace(*domain.box[axis], steps)
    inside = domain.contains(lines.reshape(-1, len(domain.box)), axes=()).reshape(len(starts), steps)
    changes = np.diff(np.pad(inside, ((0, 0), (1, 1))).astype(int))
    ends, normals = [], []
    for sign in (-1, 1):
        line, step = np.nonzero(changes == -sign)
        step = step - (sign > 0)
        end, normal = lines[line, step], np.tile(sign * np.eye(len(domain.box))[axis], (len(line), 1))
        if (cut := (step + sign >= 0) & (step + sign < steps)).any():
            end[cut] = _last_inside(domain, end[cut], lines[line[cut], step[cut] + sign])
            found = _cut_normals(domain, end[cut])
            normal[cut] = found * sign * np.sign(found[:, [axis]])
        ends.append(end)
        normals.append(normal)
    return Chords(axis, np.array(ends), np.array(normals))
