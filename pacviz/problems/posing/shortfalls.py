"""Where a system has fewer conditions than it needs."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node
from pacviz.problems.posing.chords import Chords, chords_along
from pacviz.problems.posing.coverage import count_independent, is_periodic, touches
from pacviz.problems.posing.needs import Need, edge_needs, ordinary_need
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
    ordinary: bool = False  # whether a condition anywhere along the axis would do, as for an ODE
    inflow: bool = False  # whether the characteristics enter there
    given: int = 0  # if `ordinary`, how many of those present are independent

    @property
    def periodic(self) -> bool:
        """Whether a condition that is present joins the two ends."""
        return any(is_periodic(condition, self.axis) for condition in self.present)


class Boundary:
    """A problem's conditions, laid over its boundary once for all its systems."""

    def __init__(self, domain: Domain, conditions: Sequence[Equation], profiles: Mapping[str, Node]) -> None:
        self.domain = domain
        self.conditions = conditions
        self.profiles = profiles
        self._touched: dict[tuple[int, bool], Floats] = {}

    def shortfalls(self, system: System) -> Iterator[Shortfall]:
        """All that a system lacks, along time first."""
        time = self.domain.time
        axes = [axis for axis in range(len(self.domain.box)) if any(term.order[axis] for _, term in system.terms)]
        for axis in sorted(axes, key=lambda axis: axis != time):
            if not self._chords[axis].ends.size:
                continue
            if axis == time or len(axes) == 1:
                yield from self._ordinary_shortfalls(system, axis)
            else:
                yield from self._edge_shortfalls(system, axis, self._time_direction if time in axes else 0)

    @cached_property
    def _chords(self) -> list[Chords]:
        return [chords_along(self.domain, axis) for axis in range(len(self.domain.box))]

    @cached_property
    def _time_direction(self) -> int:
        """1, or −1 if time runs back from a final condition."""
        times = [site[-1] for each in self.conditions for site in each.sites if isinstance(site[-1], float)]
        return -1 if times and min(times) > np.mean(self.domain.box[-1]) else 1

    def _holding(self, system: System, axis: int, anywhere: bool) -> tuple[list[Equation], Floats]:
        """The conditions on a system's fields, and where they hold as (condition, end, chord).

        With `anywhere`, one that is at any fixed place along a chord holds at both its ends.
        """
        ends = self._chords[axis].ends
        if (axis, anywhere) not in self._touched:
            points = ends.reshape(-1, ends.shape[2])
            rows = [touches(each, points, axis if anywhere else None) for each in self.conditions]
            self._touched[axis, anywhere] = np.array(rows, bool).reshape(len(rows), *ends.shape[:2])
        kept = [index for index, each in enumerate(self.conditions) if each.fields & system.equations.keys()]
        return [self.conditions[index] for index in kept], self._touched[axis, anywhere][kept]

    def _ordinary_shortfalls(self, system: System, axis: int) -> Iterator[Shortfall]:
        """Along time, or along an ODE's coordinate."""
        chords = self._chords[axis]
        conditions, holding = self._holding(system, axis, anywhere=True)
        given = count_independent(conditions, holding[:, 0])
        missing = ordinary_need(system, chords).total - given
        if axis == self.domain.time:  # what a moving edge uncovers takes its values from that edge
            missing *= np.ptp(chords.ends[..., axis], axis=0) > 0.999 * self.domain.widths[axis]
        lacking = missing > 0
        if not lacking.any():
            return
        chord = int(lacking.argmax())
        if axis == self.domain.time:
            end = int(self._time_direction < 0)
        else:  # the end that has fewer
            _, holding_at_ends = self._holding(system, axis, anywhere=False)
            end = int(holding_at_ends[..., chord].sum(0).argmin())
        yield Shortfall(
            system=system,
            axis=axis,
            at=chords.ends[end, chord, axis],
            points=chords.ends[end, lacking],
            whole=bool(lacking.mean() > _WHOLE_EDGE),
            missing=int(missing[chord]),
            present=list(itertools.compress(conditions, holding[:, 0, chord])),
            ordinary=True,
            given=int(given[chord]),
        )

    def _edge_shortfalls(self, system: System, axis: int, time_direction: int) -> Iterator[Shortfall]:
        """Across a PDE's domain: one for each straight edge, and one for all that are curved."""
        chords = self._chords[axis]
        conditions, holding = self._holding(system, axis, anywhere=False)
        at_ends = np.array([count_independent(conditions, holding[:, end]) for end in (0, 1)])
        # A periodic condition is shared between the box's two faces, even if a hole lies between them.
        periodic = np.array([is_periodic(each, axis) for each in conditions], bool)[:, None]
        shared = sum(count_independent(conditions, holding[:, end] & periodic) for end in (0, 1)) // 2
        total = at_ends.sum(0) - shared

        just_inside = chords.inward(1e-6)
        governed = np.all([each.holds_at(just_inside) for each in system.equations.values()], axis=0).reshape(2, -1)
        needs = edge_needs(system, chords, governed, self.profiles, time_direction)
        missing = min((_missing_at_ends(need, at_ends, total) for need in needs), key=np.sum)

        is_straight = abs(chords.normals[..., axis]) > 1 - 1e-9
        edges = np.where(is_straight, np.round(chords.ends[..., axis] / self.domain.widths[axis], 7), np.inf)
        for edge in np.unique(edges[missing > 0]):
            lacking = (missing > 0) & (edges == edge)
            if lacking.sum() < 2:  # one point may have fallen on a corner
                continue
            end, chord = np.argwhere(lacking)[0]
            yield Shortfall(
                system=system,
                axis=axis,
                at=chords.ends[end, chord, axis] if is_straight[end, chord] else None,
                points=chords.ends[lacking],
                whole=bool(lacking[edges == edge].mean() > _WHOLE_EDGE),
                missing=int(missing[end, chord]),
                present=list(itertools.compress(conditions, holding[:, end, chord])),
                inflow=needs[0].inflow,
            )


def _missing_at_ends(need: Need, at_ends: Floats, total: Floats) -> Floats:
    """How many conditions are missing, as (2, chord). What either end could supply is asked of the one with fewer."""
    missing = np.maximum(need.at_ends - at_ends, 0)
    for _ in range(int((need.total - total).max(initial=0))):
        lower, upper = at_ends + missing
        is_still_short = total + missing.sum(0) < need.total
        missing += np.array([lower < upper, lower >= upper]) & is_still_short
    return missing
