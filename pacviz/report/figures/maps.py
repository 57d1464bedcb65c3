"""The Solution page's pictures for two or more coordinates.

The first two are drawn. With more, a figure has a frame for each value of the last, which the browser plays. With
four, the third is held at one slice.
"""

import math
from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.report.figures import style
from pacviz.report.figures.fields import Fields, limits_of, place_text
from pacviz.report.figures.planes import heatmap, map_height, signed_limits
from pacviz.report.figures.style import Figure, Spec, axis, dots, figure, line, packed, ring, rule


def _between(values: Floats, share: float) -> Floats:
    """The values at a share of the way along their first axis. The spread's grid is coarser than the slices."""
    at = round(share * (len(values) - 1), 9)
    return values[math.floor(at)] * (1 - at % 1) + values[math.ceil(at)] * (at % 1)


class Maps:
    """The figures of one field. Those that no slider changes are made once.

    Args:
        depth: With four coordinates, the grid's index of the slice at which the third is held.
    """

    def __init__(self, fields: Fields, depth: int = 0) -> None:
        self.fields = fields
        self.problem = fields.problem
        self.depth = depth
        self.dimensions = len(self.problem.coordinates)
        self.height = map_height(self.problem)
        self.slices: list[tuple[int, ...]] = [()]  # each plane's index into the grid
        if self.dimensions > 2:
            held = (depth,) if self.dimensions == 4 else ()
            self.slices = [(frame, *held) for frame in range(len(fields.predicted))]

    def _planes(self, values: Floats) -> list[Floats]:
        planes = []
        for index in self.slices:
            plane = values
            for k, count in zip(index, self.fields.predicted.shape, strict=False):
                plane = _between(plane, k / (count - 1))
            planes.append(plane)
        return planes

    def _map(
        self,
        title: str,
        values: Floats,
        limits: tuple[float, float] | None = None,
        marks: list[Spec] | None = None,
        shapes: list[Spec] | None = None,
    ) -> Figure:
        """A map with one colour scale for all its planes.

        Args:
            limits: The ends of that scale. Without them it is centred on 0.
            marks: A trace to draw over each plane.
        """
        planes = self._planes(values)
        scale = limits or signed_limits(values)
        marks = marks or []
        if self.dimensions == 4:
            title = f"{title} at {place_text(self.problem, 2, self.fields.steps[2][self.depth])}"
        first = planes[0]
        drawn = heatmap(title, self.problem, first, scale, signed=not limits, overlay=marks[:1], shapes=shapes or [])
        if self.dimensions > 2:
            drawn["frames"] = [
                {"data": [{"type": "heatmap", "z": packed(plane)}, *marks[k : k + 1]]} for k, plane in enumerate(planes)
            ]
        return drawn

    def _named(self, title: str) -> str:
        return f"{title} {self.fields.name}" if len(self.problem.fields) > 1 else title

    def _rings(self) -> list[Spec] | None:
        """A ring at the worst place for each plane, which is faint on all planes but its own."""
        worst = self.fields.worst
        if not worst:
            return None
        return [ring(*worst.place[:2]) | {"opacity": 1 if worst.cell[:-2] == at else 0.45} for at in self.slices]

    def _dots(self, m_d: int) -> list[Spec]:
        """For each plane, the observations that are nearer to it than to any other."""
        rows = self.fields.observations(m_d)
        size = 3.5 if self.dimensions == 2 else 5
        if len(rows) < 50:
            size = 8
        further = range(self.dimensions - 1, 1, -1)
        nearest = [np.abs(rows[:, [k]] - self.fields.steps[k]).argmin(1) for k in further]
        marks = []
        for index in self.slices:
            here = np.ones(len(rows), bool)
            for found, k in zip(nearest, index, strict=True):
                here &= found == k
            seen = dots("observations", rows[here, 0], rows[here, 1], "white", size=size, hoverinfo="skip")
            seen["marker"]["line"] = {"color": "black", "width": 0.5}
            marks.append(seen)
        return marks

    @cached_property
    def exact(self) -> Figure | None:
        exact = self.fields.exact
        return None if exact is None else self._map(self._named("Exact"), exact, self.fields.limits)

    def predicted(self, m_d: int, row: int) -> Figure:
        """The network's field with the observations. With two coordinates, a dashed line marks the grid's `row`."""
        fields = self.fields
        shapes = [rule("y", fields.steps[1][row], colour="white", dash="dash")] if self.dimensions == 2 else []
        return self._map(self._named("Predicted"), fields.predicted, fields.limits, self._dots(m_d), shapes)

    @cached_property
    def error(self) -> Figure | None:
        error = self.fields.error
        title = f"Error in {self.fields.name}" if len(self.problem.fields) > 1 else "Error"
        return None if error is None else self._map(title, error, marks=self._rings())

    @cached_property
    def residual(self) -> Figure:
        fields = self.fields
        title = f"Residual of {fields.equation.name}" if len(fields.equations) > 1 else "PDE residual"
        return self._map(title, fields.residual, marks=self._rings() if fields.error is None else None)

    def spread(self, sigma: float) -> Figure:
        spread = self.fields.spread(sigma)
        return self._map("Posterior spread", spread, (0, limits_of(spread)[1] or 1.0))

    def section(self, row: int) -> Figure:
        """The field along the first of two coordinates, in one row of the grid."""
        fields = self.fields
        x = fields.steps[0]
        traces = [line("predicted", x, fields.predicted[row], style.BLUE, width=4)]
        if fields.exact is not None:
            traces.append(line("exact", x, fields.exact[row], style.INK, dash="dot", width=2))
        title = f"At {place_text(self.problem, 1, fields.steps[1][row])}"
        y = axis(fields.name, autorangeoptions={"include": list(fields.limits)})
        return figure(title, traces, axis(self.problem.coordinates[0]), y, height=self.height, showlegend=True)

    @cached_property
    def history(self) -> Figure:
        """The worst error or residual at each value of the last coordinate, with a dot on the frame that is shown."""
        fields = self.fields
        steps = fields.steps[-1]
        name = self.problem.coordinates[-1]
        sizes = np.fmax.reduce(fields.misfit.reshape(len(steps), -1), axis=1).astype(float)
        what = "residual" if fields.error is None else "error"
        now = [dots("shown", [at], [size], style.BLUE, hoverinfo="skip") for at, size in zip(steps, sizes, strict=True)]
        traces = [line(f"worst {what}", steps, sizes, style.BLUE), now[0]]
        if fields.worst:
            traces.append(ring(fields.worst.place[-1], abs(fields.worst.value)))
        y = axis(f"|{what}|", rangemode="tozero")
        drawn = figure(f"The worst {what} at each {name}", traces, axis(name), y, height=self.height, showlegend=False)
        return drawn | {"frames": [{"data": [{"type": "scatter"}, dot]} for dot in now]}
