"""The Solution page's charts: which pictures suit a problem, and how to read each."""

from functools import lru_cache

import numpy as np

from pacviz.common.model import Floats
from pacviz.problems.problem import Problem
from pacviz.report.figures import curves, maps, planes
from pacviz.report.figures.fields import Fields, limits_of, place_text
from pacviz.report.figures.style import Chart, Figure, axis, field_colour, figure
from pacviz.settings import Settings


def _draw(fields: Fields, share: float, title: str, values: Floats, signed: bool, ringed: bool = False) -> Figure:
    if values.ndim == 1:
        return curves.draw(fields, title, values, ringed)
    limits = None if signed else (0, limits_of(values)[1] or 1.0)
    return maps.draw(fields, share, title, values, limits, maps.rings(fields, share) if ringed else [])


@lru_cache(maxsize=32)
def error_and_residual(fields: Fields, share: float) -> dict[str, Chart]:
    """The worst place is ringed on the error's chart, or on the residual's if the error is not known."""
    ring = "The ring is the worst" + (", faint on other slices." if fields.predicted.ndim > 2 else ".")
    title = f"Residual of {fields.equation.name}"
    residual = _draw(fields, share, title, fields.residual, signed=True, ringed=fields.error is None)
    unmet = "Where the equation is not met."
    if fields.error is None:
        return {"residual": Chart(residual, f"{unmet} {ring}")}
    if fields.estimate:
        error = _draw(fields, share, f"Estimated error in {fields.name}", fields.error, signed=True, ringed=True)
        reading = f"From the equations alone, and not a proof. {ring}"
        return {"estimated_error": Chart(error, reading), "residual": Chart(residual, unmet)}
    error = _draw(fields, share, f"Error in {fields.name}", fields.error, signed=True, ringed=True)
    return {"error": Chart(error, f"Predicted − exact. {ring}"), "residual": Chart(residual, unmet)}


@lru_cache(maxsize=128)
def _spread(fields: Fields, share: float, sigma: float) -> Chart:
    drawn = _draw(fields, share, "Posterior spread", fields.spread(sigma), signed=False)
    causes = "the posterior's unknowns and weight noise move" if fields.setup.is_family else "noise moves"
    return Chart(drawn, f"How far {causes} {fields.name}, as a standard deviation over 48 draws.")


def charts(fields: Fields, at: Settings, share: float = 0.5) -> dict[str, Chart]:
    """The charts of one field, by their keys.

    Args:
        at: Settings with the run's defaults filled in.
        share: Where the slice lies, from 0 to 1, along the second of two coordinates or the third of four.
    """
    dimensions = fields.predicted.ndim
    depth = share if dimensions == 4 else 0  # Only then does the slice change the maps that are cached.
    if dimensions == 1:
        found = {"predicted": curves.solution(fields, at.m_d), "phase": curves.phase(fields)}
    else:
        found = {"exact": maps.exact(fields, depth)} if fields.is_solved(fields.field) else {}
        found["predicted"] = maps.predicted(fields, share, at.m_d)
        found["slice"] = maps.section(fields, share) if dimensions == 2 else maps.history(fields)
    found |= error_and_residual(fields, depth)
    if not at.sigma:  # as in a quick report, which has no weight noise
        return found
    return found | {"spread": _spread(fields, depth, at.sigma)}


def preview(title: str, problem: Problem, values: Floats) -> Chart:
    """A chart of a network that is still training, from the `values` of `Progress.preview`."""
    names = problem.fields
    dimensions = len(problem.coordinates)
    if dimensions == 1:
        shown = curves.on_one_axis(values, 0)
        what = ", ".join(names[field] for field in shown)
        traces = [curves.curve(names[field], problem, values[field], field_colour(field)) for field in shown]
        drawn = figure(title, traces, axis(problem.coordinates[0]), axis(what), height=260)
    else:
        what = names[0]
        drawn = planes.heatmap(title, problem, values, height=260)
    middle = ", ".join(place_text(problem, k, float(np.mean(problem.box[k]))) for k in range(2, dimensions))
    where = f"at {middle}" if middle else "over the whole domain"
    return Chart(drawn, f"The network's {what} {where}.")
