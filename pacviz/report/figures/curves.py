"""The Solution page's pictures for one coordinate."""

from functools import cached_property

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import style
from pacviz.report.figures.fields import Fields, limits_of
from pacviz.report.figures.style import Figure, Spec, axis, dots, field_colour, figure, line, ring

_MOST_POINTS = 1_000  # more than a chart has pixels
_MOST_EXACT_DOTS = 30  # exact labels lie on the curve, and more would hide it
_SAME_AXIS = 10  # fields share a chart if each spans at least this fraction of it


def _stride(values: Floats) -> int:
    return max(1, (len(values) - 1) // _MOST_POINTS)


def curve(name: str, problem: Problem, values: Floats, colour: str, dash: str = "solid", width: float = 2.5) -> Spec:
    """A trace of values that are evenly spaced over the problem's one coordinate."""
    stride = _stride(values)
    x = np.linspace(*problem.box[0], len(values))
    return line(name, x[::stride], values[::stride], colour, dash=dash, width=width)


def on_one_axis(all_values: Floats, field: int) -> list[int]:
    """The fields to draw together: all if none would then look flat, and otherwise `field` alone."""
    spans = [np.ptp(limits_of(values)) for values in all_values]
    return list(range(len(spans))) if min(spans) * _SAME_AXIS >= np.ptp(limits_of(all_values)) else [field]


class Curves:
    """The figures of one field. Those that no slider changes are made once."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.problem = fields.problem
        self.colour = field_colour(fields.field)
        self.x = axis(self.problem.coordinates[0])

    def observations(self, m_d: int) -> Floats:
        return self.fields.observations(m_d if self.fields.setup.observations else min(m_d, _MOST_EXACT_DOTS))

    def solution(self, m_d: int) -> Figure:
        fields = self.fields
        names = self.problem.fields
        shown = on_one_axis(fields.all_predicted, fields.field)
        traces = []
        for field in shown:
            label = names[field] if len(names) > 1 else "predicted"
            traces.append(curve(label, self.problem, fields.all_predicted[field], field_colour(field), width=4))
        solved = [field for field in shown if fields.is_solved(field)]
        for field in solved:
            exact = curve("exact", self.problem, fields.all_exact[field], style.INK, dash="dot", width=2)
            traces.append(exact | {"legendgroup": "exact", "showlegend": field == solved[0]})
        rows = self.observations(m_d)
        if len(rows):
            size = 7 if len(rows) < 150 else 5
            traces.append(dots("observations", rows[:, 0], rows[:, 1], style.AMBER, size=size, hoverinfo="skip"))
        y = axis(", ".join(names[field] for field in shown))
        return figure("The solution", traces, self.x, y, height=250, showlegend=True)

    @cached_property
    def partner(self) -> int | None:
        """The field on the phase plot's other axis. A lone field has its rate there."""
        count = len(self.problem.fields)
        return (self.fields.field + 1) % count if count > 1 else None

    def _orbit(self, all_values: Floats) -> tuple[Floats, Floats]:
        stride = _stride(all_values[0])
        values = all_values[self.fields.field, ::stride]
        if self.partner is None:
            return values, np.gradient(values, self.fields.steps[0][::stride], edge_order=2)
        return values, all_values[self.partner, ::stride]

    @cached_property
    def phase(self) -> Figure:
        """The field against its `partner`, or against its own rate."""
        fields = self.fields
        x, y = self._orbit(fields.all_predicted)
        traces = [line("predicted", x, y, self.colour, width=4)]
        if fields.exact is not None and (self.partner is None or fields.is_solved(self.partner)):
            traces.append(line("exact", *self._orbit(fields.all_exact), style.INK, dash="dot", width=2))
        traces.append(dots("start", x[:1], y[:1], style.INK, symbol="diamond"))
        rate = f"d{fields.name}/d{self.problem.coordinates[0]}"
        up = rate if self.partner is None else self.problem.fields[self.partner]
        return figure("Phase plot", traces, axis(fields.name), axis(up), height=250, showlegend=True)

    def _plain(self, title: str, label: str, values: Floats, marked: bool = False) -> Figure:
        traces = [curve(label, self.problem, values, self.colour, width=2)]
        worst = self.fields.worst
        if marked and worst:
            traces.append(ring(worst.place[0], worst.value))
        return figure(title, traces, self.x, axis(label, rangemode="tozero"), height=180, showlegend=False)

    @cached_property
    def error(self) -> Figure | None:
        error = self.fields.error
        return None if error is None else self._plain(f"Error in {self.fields.name}", "error", error, marked=True)

    @cached_property
    def residual(self) -> Figure:
        fields = self.fields
        title = f"Residual of {fields.equation.name}"
        return self._plain(title, "residual", fields.residual, marked=fields.error is None)

    def spread(self, sigma: float) -> Figure:
        return self._plain("Posterior spread", "s.d.", self.fields.spread(sigma))
