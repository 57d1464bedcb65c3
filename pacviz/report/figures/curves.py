"""The Solution page's pictures for one coordinate."""

from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import style
from pacviz.report.figures.fields import Fields, limits_of
from pacviz.report.figures.style import Chart, Figure, Spec, axis, dots, field_colour, figure, line, ring

_MOST_POINTS = 1_000  # more than a chart has pixels
_MOST_EXACT_DOTS = 30  # exact labels lie on the curve, and more would hide it
_SAME_AXIS = 10  # fields share a chart if each spans at least this fraction of it


def _thinned(values: Floats) -> Floats:
    return values[:: max(1, (len(values) - 1) // _MOST_POINTS)]


def curve(name: str, problem: Problem, values: Floats, colour: str, dash: str = "solid", width: float = 2.5) -> Spec:
    """A trace of values that are evenly spaced over the problem's one coordinate."""
    x = np.linspace(*problem.box[0], len(values))
    return line(name, _thinned(x), _thinned(values), colour, dash=dash, width=width)


def on_one_axis(all_values: Floats, field: int) -> list[int]:
    """The fields to draw together: all if none would then look flat, and otherwise `field` alone."""
    spans = [np.ptp(limits_of(values)) for values in all_values]
    return list(range(len(spans))) if min(spans) * _SAME_AXIS >= np.ptp(limits_of(all_values)) else [field]


def solution(fields: Fields, m_d: int) -> Chart:
    """The network's fields, with their exact solutions and the first observations."""
    problem = fields.problem
    names = problem.fields
    shown = on_one_axis(fields.all_predicted, fields.field)
    traces = [curve(names[k], problem, fields.all_predicted[k], field_colour(k), width=4) for k in shown]
    solved = [field for field in shown if fields.is_solved(field)]
    for field in solved:
        exact = curve("exact", problem, fields.all_exact[field], style.INK, dash="dot", width=2)
        traces.append(exact | {"legendgroup": "exact", "showlegend": field == solved[0]})
    reading = "The network's output over the whole domain."
    rows = fields.observations(m_d if fields.setup.observations else min(m_d, _MOST_EXACT_DOTS))
    if len(rows):
        traces.append(dots("observations", rows[:, 0], rows[:, 1], style.AMBER, size=6, hoverinfo="skip"))
        reading = f"Dots: the first {len(rows)} observations of {fields.name}."
    y = axis(", ".join(names[field] for field in shown))
    return Chart(figure("The solution", traces, axis(problem.coordinates[0]), y, height=250, showlegend=True), reading)


@lru_cache(maxsize=16)
def phase(fields: Fields) -> Chart:
    """The field against the next one, or a lone field against its own rate."""
    names = fields.problem.fields
    (coordinate,) = fields.problem.coordinates
    partner = (fields.field + 1) % len(names)

    def orbit(all_values: Floats) -> tuple[Floats, Floats]:
        values = _thinned(all_values[fields.field])
        if len(names) == 1:
            return values, np.gradient(values, _thinned(fields.steps[0]), edge_order=2)
        return values, _thinned(all_values[partner])

    x, y = orbit(fields.all_predicted)
    traces = [line("predicted", x, y, field_colour(fields.field), width=4)]
    if fields.is_solved(fields.field) and fields.is_solved(partner):
        traces.append(line("exact", *orbit(fields.all_exact), style.INK, dash="dot", width=2))
    traces.append(dots("start", x[:1], y[:1], style.INK, symbol="diamond"))
    up = f"d{fields.name}/d{coordinate}" if len(names) == 1 else names[partner]
    drawn = figure("Phase plot", traces, axis(fields.name), axis(up), height=250, showlegend=True)
    return Chart(drawn, f"The path of {fields.name} and {up} as {coordinate} grows.")


def draw(fields: Fields, title: str, values: Floats, ringed: bool) -> Figure:
    """A small chart of one quantity. If it is `ringed`, the worst place is marked."""
    traces = [curve(title, fields.problem, values, field_colour(fields.field), width=2)]
    if ringed and fields.worst:
        traces.append(ring(fields.worst.place[0], fields.worst.value))
    x = axis(fields.problem.coordinates[0])
    return figure(title, traces, x, axis("value", rangemode="tozero"), height=180, showlegend=False)
