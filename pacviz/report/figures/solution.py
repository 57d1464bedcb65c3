"""The Solution page's charts: which pictures suit a problem, and how to read each."""

from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import planes
from pacviz.report.figures.curves import Curves, curve, on_one_axis
from pacviz.report.figures.fields import Fields, place_text
from pacviz.report.figures.maps import Maps
from pacviz.report.figures.style import Chart, Figure, axis, field_colour, figure
from pacviz.settings import Settings

# Each keeps the figures that no slider changes.
_curves = lru_cache(maxsize=16)(Curves)
_maps = lru_cache(maxsize=32)(Maps)
_Candidates = dict[str, tuple[Figure | None, str]]  # by key: the figure if the problem has it, and how to read it


def _ring_reading(fields: Fields) -> str:
    return "The ring is the worst" + (", faint on other slices." if fields.predicted.ndim > 2 else ".")


def _residual_reading(fields: Fields) -> str:
    return "Where the equation is not met." + (f" {_ring_reading(fields)}" if fields.error is None else "")


def _spread_reading(fields: Fields) -> str:
    if fields.setup.is_family:
        return f"How far the posterior's unknowns and weight noise move {fields.name}, over 48 draws."
    return f"How far noise moves {fields.name}, over 48 draws."


def _on_a_line(fields: Fields, at: Settings) -> _Candidates:
    curves = _curves(fields)
    problem = fields.problem
    seen = len(curves.observations(at.m_d))
    against = "its rate" if curves.partner is None else problem.fields[curves.partner]
    dots = f"Dots: the first {seen} observations of {fields.name}."
    return {
        "predicted": (curves.solution(at.m_d), dots if seen else "The network's output over the whole domain."),
        "phase": (curves.phase, f"The path of {fields.name} and {against} as {problem.coordinates[0]} grows."),
        "error": (curves.error, f"Predicted − exact. {_ring_reading(fields)}"),
        "residual": (curves.residual, _residual_reading(fields)),
        "spread": (curves.spread(at.sigma), _spread_reading(fields)),
    }


def _on_planes(fields: Fields, at: Settings, share: float) -> _Candidates:
    dimensions = fields.predicted.ndim
    row = round(share * (len(fields.steps[1]) - 1))
    depth = round(share * (len(fields.steps[2]) - 1)) if dimensions == 4 else 0
    maps = _maps(fields, depth)
    seen = len(fields.observations(at.m_d))
    if dimensions == 2:
        where = "over the whole domain"
        dots = f"Dots: the first {seen} observations."
        beside_map = (maps.section(row), "Along the dashed line on the map.")
    else:
        where = "on this slice"
        dots = "Dots: some observations near this slice."
        beside_map = (maps.history, "The dot is the slice that is shown.")
    return {
        "exact": (maps.exact, f"The true {fields.name} {where}."),
        "predicted": (maps.predicted(at.m_d, row), dots if seen else f"The network's {fields.name}."),
        "slice": beside_map,
        "error": (maps.error, f"Predicted − exact. {_ring_reading(fields)}"),
        "residual": (maps.residual, _residual_reading(fields)),
        "spread": (maps.spread(at.sigma), _spread_reading(fields)),
    }


def charts(fields: Fields, at: Settings, share: float = 0.5) -> dict[str, Chart]:
    """The charts of one field, by their keys.

    Args:
        at: Settings with the run's defaults filled in.
        share: Where the slice lies, from 0 to 1, along the second of two coordinates or the third of four.
    """
    candidates = _on_a_line(fields, at) if fields.predicted.ndim == 1 else _on_planes(fields, at, share)
    return {key: Chart(drawn, reading) for key, (drawn, reading) in candidates.items() if drawn}


def preview(title: str, problem: Problem, values: Floats) -> Chart:
    """A chart of a network that is still training, from the `values` of `Progress.preview`."""
    names = problem.fields
    dimensions = len(problem.coordinates)
    if dimensions == 1:
        shown = on_one_axis(values, 0)
        what = ", ".join(names[field] for field in shown)
        traces = [curve(names[field], problem, values[field], field_colour(field)) for field in shown]
        drawn = figure(title, traces, axis(problem.coordinates[0]), axis(what), height=260)
    else:
        what = names[0]
        drawn = planes.heatmap(title, problem, values, height=260)
    middle = ", ".join(place_text(problem, k, float(np.mean(problem.box[k]))) for k in range(2, dimensions))
    where = f"at {middle}" if middle else "over the whole domain"
    return Chart(drawn, f"The network's {what} {where}.")
