"""Sampling the domain's boundary, as the two ends of chords that cross the domain along one coordinate."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.expressions import evaluate_at
from pacviz.problems.sampling import bisect, in_box, stream
from pacviz.problems.symbolic import break_of

_LINES = 300
_STEPS = 256  # along each line, if `inside` may cut it
_HALVINGS = 36


@dataclass(frozen=True, eq=False)
class Chords:
    """Chords that all run along one axis."""

    axis: int
    ends: Floats  # (2, chord, coordinate), the lower end first
    normals: Floats  # outward at each end, of length 1 in the unit box

    @property
    def count(self) -> int:
        return self.ends.shape[1]

    def inward(self, share: float) -> Floats:
        """The ends, each moved in by a share of its chord, as rows: all the lower ones first."""
        moved = self.ends + share * (self.ends[::-1] - self.ends)
        return moved.reshape(-1, self.ends.shape[2])


@lru_cache(maxsize=4)
def chords_along(domain: Domain, axis: int) -> Chords:
    """Chords on random lines along an axis. A line through a hole gives a chord on each side of it."""
    count = len(domain.box)
    contains = partial(domain.contains, axes=())
    starts = in_box(domain.box, _LINES if count > 1 else 1, stream("chords", axis))
    steps = _STEPS if domain.inside else 2
    lines = np.repeat(starts[:, None], steps, axis=1)  # (line, step, coordinate)
    lines[..., axis] = np.linspace(*domain.box[axis], steps)
    inside = contains(lines.reshape(-1, count)).reshape(len(starts), steps)
    padded = np.pad(inside, ((0, 0), (1, 1)))
    ends = []
    normals = []
    for outward, next_is_inside in ((-1, padded[:, :-2]), (1, padded[:, 2:])):
        line, step = np.nonzero(inside & ~next_is_inside)
        end = lines[line, step]
        normal = np.tile(outward * np.eye(count)[axis], (len(line), 1))
        is_cut = (step + outward >= 0) & (step + outward < steps)  # by `inside`, rather than by the box
        if is_cut.any():
            end[is_cut], _ = bisect(contains, end[is_cut], lines[line[is_cut], step[is_cut] + outward], _HALVINGS)
            found = _cut_normals(domain, end[is_cut])
            normal[is_cut] = found * outward * np.sign(found[:, [axis]])
        ends.append(end)
        normals.append(normal)
    return Chords(axis, np.array(ends), np.array(normals))


def _cut_normals(domain: Domain, points: Floats) -> Floats:
    """Unit normals, up to sign: the gradient of whichever comparison in `inside` is nearest to switching."""
    assert domain.inside
    normals = np.zeros_like(points)
    nearest = np.full(len(points), np.inf)
    nudges = np.diag(1e-6 * domain.widths)
    for node in domain.inside.node.postorder:
        margin = break_of(node, "jump")
        if not (margin and node.is_condition):
            continue
        margin_at = partial(evaluate_at, margin, domain.coordinates)
        slopes = np.column_stack([margin_at(points + nudge) - margin_at(points - nudge) for nudge in nudges])
        steepness = np.linalg.norm(slopes, axis=1)
        distance = abs(margin_at(points)) / steepness
        closer = distance < nearest
        normals[closer] = (slopes / steepness[:, None])[closer]
        nearest[closer] = distance[closer]
    return normals
