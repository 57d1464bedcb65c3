"""Where a system has fewer conditions than it needs."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node
from pacviz.problems.posing.chords import chords_along
from pacviz.problems.posing.coverage import holding_at_ends, is_periodic
from pacviz.problems.posing.needs import missing_across, missing_along
from pacviz.problems.posing.systems import System

_WHOLE_EDGE = 0.97  # this share counts as all, since points near a corner touch the next edge's condition


@dataclass(frozen=True)
class Shortfall:
    """Conditions that are missing on one edge."""

    system: System
    axis: int  # along which they are needed
    at: float | None  # the edge's value of that coordinate, or None for a curved edge
    points: Floats  # on the edge, where they are missing
    whole: bool  # whether that is all of the edge
    missing: int
    present: list[Equation]  # the conditions that hold at the first of the points

    @property
    def ordinary(self) -> bool:
        return self.system.is_ordinary_along(self.axis)

    @property
    def periodic(self) -> bool:
        """Whether a condition that is present joins the two ends."""
        return any(is_periodic(condition, self.axis) for condition in self.present)


def shortfalls_of(system: System, conditions: Sequence[Equation], profiles: Mapping[str, Node]) -> Iterator[Shortfall]:
    """All that a system lacks, along time first: one for each straight edge, and one for all that are curved."""
    domain = system.domain
    times = [site[-1] for each in conditions for site in each.sites if isinstance(site[-1], float)]
    runs_backwards = bool(times and min(times) > np.mean(domain.box[-1]))  # from a final condition
    own = [each for each in conditions if each.fields & system.equations.keys()]
    for axis in sorted(system.axes, key=lambda axis: axis != domain.time):
        chords = chords_along(domain, axis)
        if not chords.count:
            continue
        is_ordinary = system.is_ordinary_along(axis)
        if is_ordinary:
            missing = missing_along(system, chords, own, runs_backwards)
        else:
            missing = missing_across(system, chords, own, runs_backwards, profiles)
        holding = holding_at_ends(own, chords, anywhere=is_ordinary)
        is_straight = abs(chords.normals[..., axis]) > 1 - 1e-9
        edges = np.where(is_straight, np.round(chords.ends[..., axis] / domain.widths[axis], 7), np.inf)
        for edge in np.unique(edges[missing > 0]):
            lacking = (missing > 0) & (edges == edge)
            if lacking.sum() == 1 and chords.count > 1:  # one point may have fallen on a corner
                continue
            end, chord = np.argwhere(lacking)[0]
            yield Shortfall(
                system=system,
                axis=axis,
                at=chords.ends[end, chord, axis] if is_straight[end, chord] else None,
                points=chords.ends[lacking],
                whole=bool(lacking[edges == edge].mean() > _WHOLE_EDGE),
                missing=int(missing[end, chord]),
                present=list(itertools.compress(own, holding[:, end, chord])),
            )
