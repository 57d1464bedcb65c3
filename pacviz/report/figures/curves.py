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
    """`values` are evenly spaced over the problem's one coordinate."""
    stride, x = _stride(values), np.linspace(*problem.box[0], len(values))
    return line(name, x[::stride], values[::stride], colour, dash=dash, width=width)


def on_one_axis(all_values: Floats, field: int) -> list[int]:
    """All the fields if none would then look flat, and otherwise `field` alone."""
    spans = [np.ptp(limits_of(values)) for values in all_values]
    return list(range(len(spans))) if min(spans) * _SAME_AXIS >= np.ptp(limits_of(all_values)) else [field]


class Curves:
    def __init__(self, fields: Fields) -> None:
        self.fields, self.problem, self.colour = fields, fields.problem, field_colour(fields.field)
        self.x = axis(self.problem.coordinates[0])

    def observations(self, m_d: int) -> Floats:
        return self.fields.observations(m_d if self.fields.setup.observations else min(m_d, _MOST_EXACT_DOTS))

    def solution(self, m_d: int) -> Figure:
        fields, names, shown = (
            self.fields,
            self.problem.fields,
            on_one_axis(self.fields.all_predicted, self.fields.field),
        )
        traces = [
            curve(names[k] if len(names) > 1 else "predicted", self.problem, values, field_colour(k), width=4)
            for k, values in zip(shown, fields.all_predicted[shown], strict=True)
        ]
        for number, k in enumerate(filter(fields.is_solved, shown)):
            exact = curve("exact", self.problem, fields.all_exact[k], style.INK, "dot", 2)
            traces.append(exact | {"legendgroup": "exact", "showlegend": not number})
        if len(rows := self.observations(m_d)):
            size = 7 if len(rows) < 150 else 5
            traces.append(dots("observations", rows[:, 0], rows[:, 1], style.AMBER, size=size, hoverinfo="skip"))
        y = axis(", ".join(names[k] for k in shown))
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
        fields, (x, y) = self.fields, self._orbit(self.fields.all_predicted)
        traces = [line("predicted", x, y, self.colour, width=4)]
        if fields.exact is not None and (self.partner is None or fields.is_solved(self.partner)):
            traces.append(line("exact", *self._orbit(fields.all_exact), style.INK, dash="dot", width=2))
        traces.append(dots("start", x[:1], y[:1], style.INK, symbol="diamond"))
        rate = f"d{fields.name}/d{self.problem.coordinates[0]}"
        up = rate if self.partner is None else self.problem.fields[self.partner]
        return figure("Phase plot", traces, axis(fields.name), axis(up), height=250, showlegend=True)

    def _plain(self, title: str, label: str, values: Floats, marked: bool = False) -> Figure:
        traces, worst = [curve(label, self.problem, values, self.colour, width=2)], self.fields.worst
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
        return self._plain(f"Residual of {fields.equation.name}", "residual", fields.residual, fields.error is None)

    def spread(self, sigma: float) -> Figure:
        return self._plain("Posterior spread", "s.d.", self.fields.spread(sigma))
