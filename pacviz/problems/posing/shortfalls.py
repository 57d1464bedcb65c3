"""Where a system is short of conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.domain import Domain
from pacviz.problems.equation import Equation
from pacviz.problems.expressions import Node
from pacviz.problems.posing.chords import Chords, chords_along
from pacviz.problems.posing.coverage import independent, is_periodic, touches
from pacviz.problems.posing.needs import Need, edge_needs, ordinary_need
from pacviz.problems.posing.systems import System

_ALL = 0.97  # of an edge, since points near a corner touch the next edge's condition


@dataclass(frozen=True)
class Gap:
    system: System
    axis: int
    at: float | None  # the edge's value of that coordinate; None for a curved edge
    points: Floats  # on it, where conditions are short
    whole: bool  # whether that is all of the edge
    short: int  # by so many
    present: list[Equation]  # the conditions that hold at the first of the points
    ordinary: bool = False  # whether a condition anywhere along the axis would do
    inflow: bool = False
    given: int = 0  # if `ordinary`, how many of those present are independent


def _shortfall(need: Need, at_ends: Floats, total: Floats) -> Floats:
    """As (2, chord). What either end could supply is asked of the one that has less."""
    short = np.maximum(need.at_ends - at_ends, 0)
    for _ in range(int((need.total - total).max(initial=0))):
        lower, upper = at_ends + short
        short += np.array([lower < upper, lower >= upper]) & (total + short.sum(0) < need.total)
    return short


@dataclass
class Survey:
    """A problem's conditions, laid over its boundary once for all its systems."""

    domain: Domain
    conditions: Sequence[Equation]
    start: Mapping[str, Node]  # initial values, where they are given outright

    def __post_init__(self) -> None:
        self._touched: dict[tuple[int, bool], Floats] = {}

    @cached_property
    def chords(self) -> list[Chords]:
        return [chords_along(self.domain, axis) for axis in range(len(self.domain.box))]

    @cached_property
    def heading(self) -> int:
        """−1 if time runs back from a final condition."""
        times = [site[-1] for each in self.conditions for site in each.sites if isinstance(site[-1], float)]
        return -1 if times and min(times) > np.mean(self.domain.box[-1]) else 1

    def _holding(self, system: System, axis: int, anywhere: bool) -> tuple[list[Equation], Floats]:
        """The conditions on its fields, and where they hold as (condition, end, chord)."""
        ends = self.chords[axis].ends
        if (axis, anywhere) not in self._touched:
            points = ends.reshape(-1, ends.shape[2])
            rows = [touches(each, points, axis if anywhere else None) for each in self.conditions]
            self._touched[axis, anywhere] = np.array(rows, bool).reshape(len(rows), *ends.shape[:2])
        kept = [k for k, each in enumerate(self.conditions) if each.fields & system.equations.keys()]
        return [self.conditions[k] for k in kept], self._touched[axis, anywhere][kept]

    def _ordinary(self, system: System, axis: int) -> Iterator[Gap]:
        """Along time, or along an ODE's coordinate."""
        chords, (low, high) = self.chords[axis], self.domain.box[axis]
        conditions, holding = self._holding(system, axis, anywhere=True)
        given = independent(conditions, holding[:, 0])
        short = ordinary_need(system, chords).total - given
        if axis == self.domain.time:  # what a moving edge uncovers takes its values from that edge
            short *= np.ptp(chords.ends[..., axis], axis=0) > 0.999 * (high - low)
        if (lacking := short > 0).any():
            first = int(lacking.argmax())
            present = [each for each, holds in zip(conditions, holding[:, 0, first], strict=True) if holds]
            if axis == self.domain.time:
                end = int(self.heading < 0)
            else:
                at_ends = self._holding(system, axis, anywhere=False)[1][..., first].sum(0)
                end = int(at_ends[1] < at_ends[0])
            points = chords.ends[end, lacking]
            yield Gap(
                system,
                axis,
                points[0, axis],
                points,
                bool(lacking.mean() > _ALL),
                int(short[first]),
                present,
                ordinary=True,
                given=int(given[first]),
            )

    def _on_edges(self, system: System, axis: int, heading: int) -> Iterator[Gap]:
        chords, (conditions, holding) = self.chords[axis], self._holding(system, axis, anywhere=False)
        just_inside = (chords.ends + 1e-6 * (chords.ends[::-1] - chords.ends)).reshape(-1, chords.ends.shape[2])
        governed = np.all([each.holds_at(just_inside) for each in system.equations.values()], axis=0).reshape(2, -1)
        at_ends = np.array([independent(conditions, holding[:, end]) for end in (0, 1)])
        # A periodic condition is shared between the box's two faces, even if a hole lies between them.
        periodic = np.array([is_periodic(each, axis) for each in conditions], bool)[:, None]
        total = at_ends.sum(0) - sum(independent(conditions, holding[:, end] & periodic) for end in (0, 1)) // 2
        needs = edge_needs(system, chords, governed, self.start, heading)
        short = min((_shortfall(need, at_ends, total) for need in needs), key=np.sum)
        flat = abs(chords.normals[..., axis]) > 1 - 1e-9
        levels = np.where(flat, np.round(chords.ends[..., axis] / np.ptp(self.domain.box[axis]), 7), np.inf)
        for level in np.unique(levels[short > 0]):
            lacking = (short > 0) & (levels == level)
            if lacking.sum() < 2:  # one point may have fallen on a corner
                continue
            end, chord = np.argwhere(lacking)[0]
            present = [each for each, holds in zip(conditions, holding[:, end, chord], strict=True) if holds]
            at, count = chords.ends[end, chord, axis] if flat[end, chord] else None, int(short[end, chord])
            whole = bool(lacking[levels == level].mean() > _ALL)
            yield Gap(system, axis, at, chords.ends[lacking], whole, count, present, inflow=needs[0].inflow)

    def gaps(self, system: System) -> Iterator[Gap]:
        time = self.domain.time
        axes = [axis for axis in range(len(self.domain.box)) if any(term.order[axis] for _, term in system.terms)]
        for axis in sorted(axes, key=lambda axis: axis != time):
            if not self.chords[axis].ends.size:
                continue
            if axis == time or len(axes) == 1:
                yield from self._ordinary(system, axis)
            else:
                yield from self._on_edges(system, axis, self.heading if time in axes else 0)
