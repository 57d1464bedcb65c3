"""The first screen's four pictures. They are small, and say in plain words what their own pages say in symbols."""

import math
from functools import lru_cache

import numpy as np

from pacviz.certificate import largest_gradients
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.records import Records
from pacviz.certificate.result import Result
from pacviz.common import formatting as fmt
from pacviz.common.model import Floats
from pacviz.problems.typeset import greek
from pacviz.report.figures import bounds, curves, planes, probes, style
from pacviz.report.figures.fields import Fields, place_text
from pacviz.report.figures.style import Chart, Figure, Spec, axis, dots, figure

_UPPER_HEIGHT = 195
_LOWER_HEIGHT = 175
# The names are an axis's labels, since those can change during a drag without the chart being drawn anew.
_ABOVE_THE_BARS = {
    "side": "right",
    "anchor": "free",
    "position": 0,
    "automargin": False,
    "ticklabelshift": 15,
    "ticklabelstandoff": 0,
    "tickfont": {"size": 13},
}


@lru_cache(maxsize=64)
def solution(fields: Fields, m_d: int, total: int, title: str) -> Chart:
    """The field with some of the `total` observations. Beyond two coordinates, it is the slice through the middle."""
    problem = fields.problem
    if len(problem.coordinates) == 1:
        drawn = curves.solution(fields, m_d).figure
        drawn["layout"] |= {"height": _UPPER_HEIGHT, "meta": {"title": title}}
        shown = sum(len(trace["x"]) for trace in drawn["data"] if trace["name"] == "observations")
        reading = ""
    else:
        middle = tuple(count // 2 for count in fields.predicted.shape[:-2])
        rows = fields.observations(m_d)
        seen = dots(
            "observations", rows[:, 0], rows[:, 1], "white", size=5 if len(rows) <= 100 else 3.5, hoverinfo="skip"
        )
        seen["marker"]["line"] = {"color": "black", "width": 0.5}
        drawn = planes.heatmap(title, problem, fields.predicted[middle], overlay=[seen], height=_UPPER_HEIGHT)
        drawn["layout"]["xaxis"].pop("constraintoward", None)  # so that a map that is to scale is centred
        drawn["data"][0]["colorbar"] = style.COLOUR_BAR | {"title": {"text": fields.name, "font": {"size": 14}}}
        shown = len(rows)
        places = [place_text(problem, k, fields.steps[k][step]) for k, step in enumerate(reversed(middle), start=2)]
        reading = f"At {', '.join(places)}. " if places else ""
    if not shown:
        return Chart(drawn, f"{reading}There are no observations.")
    count = f"{shown} of {total:,}" if shown < total else str(shown)
    slices = ", from every slice" if len(problem.coordinates) > 2 else ""
    return Chart(drawn, f"{reading}Dots: {count} observations{slices}.")


def _name(certificate: Certificate, result: Result) -> str:
    """A bound's name above its bar, with the few words that matter most about it."""
    if result.exceeded:
        remark = "its assumed limit was exceeded"
    elif result.why_nothing:
        remark = "too loose here to promise anything"
    elif result is certificate.headline and result.noisy and result.evidence.fit:
        remark = f"the promise above, over noise and likely {fmt.listed(map(greek, certificate.problem.unknowns))}"
    elif result is certificate.headline:
        remark = "the promise above, with weight noise" if result.noisy else "the promise above"
    elif result.bound.constant:
        remark = "relies on the two pictures below"
    else:
        remark = "with weight noise" if result.noisy else "with no weight noise"
    return f"<b>{result.bound.label}</b>: {remark}"


def three_bounds(certificate: Certificate, pinned: Certificate | None = None) -> Figure:
    """Three bounds, each as the measured risk plus a price, beside its test risk and any `pinned` value.

    The names stand above the bars, which leaves a phone its whole width for them.
    """
    results = [certificate.results[bound.name] for bound in bounds.leading(certificate, 3)]
    rows = range(len(results))
    common: Spec = {"meta": bounds.row_names(results), "hovertemplate": "%{x:.3g}"}
    measured = np.array([result.empirical_risk for result in results])
    ends = np.array([result.value for result in results])
    test_risks = [result.test_risk for result in results]
    colours = [style.bound_colour(result.bound) for result in results]
    bar = {"type": "bar", "orientation": "h", "y": list(rows), "width": 0.3, **common}
    traces = [
        bar | {"name": "measured", "x": style.values(measured), "marker": {"color": style.GREY}},
        bar | {"name": "price of certainty", "x": style.values(ends - measured), "marker": {"color": colours}},
        dots("test risk", test_risks, rows, style.INK, symbol="diamond", size=9, **common),
        style.right_axis_trace(),
    ]
    if pinned:
        before = [pinned.results.get(result.bound.name) for result in results]
        values = [each.value if each else math.nan for each in before]
        traces.append(dots("pinned", values, np.add(rows, 0.25), style.GREY, symbol="triangle-up", **common))
    numbers = [fmt.bound(result.value) for result in results]
    names = [_name(certificate, result) for result in results]
    left, right = style.text_columns(names, numbers, rows, bottom=len(results) - 0.65, standoff=4)
    top = {"range": [len(results) - 0.65, -0.6]}
    return figure(
        "Three ways to bound the risk",
        traces,
        axis("risk", log=True, nticks=5, showgrid=False, ticks="outside"),
        left | top | _ABOVE_THE_BARS,
        yaxis2=right | top,
        height=_UPPER_HEIGHT,
        barmode="stack",
        shapes=[style.room_for("x", max(min(*measured, *test_risks), 1e-300) / 2)],
        showlegend=False,
    )


def _first_equation(certificate: Certificate) -> str:
    """The loss that the lower two pictures are of. Their own pages have the others."""
    return next(equation.name for equation in certificate.problem.equations if equation.interior)


def _radius_axis() -> Spec:
    return axis("radius: how far the weights are moved", log=True, nticks=5)


def _noise_rule(certificate: Certificate, radii: Floats) -> Spec:
    """The radius of the weight noise, with a label on the side that has more room."""
    radius = probes.draw_radius(certificate)
    rule = style.rule("x", radius, " the noise's reach ", colour=style.INK, dash="dash")
    rule["label"]["xanchor"] = "right" if radius > math.sqrt(radii.min() * radii.max()) else "left"
    return rule


def gradients(certificate: Certificate, records: Records) -> Chart:
    """The largest squared gradient against the radius, with the weight noise's radius and the clipping threshold."""
    shown = probes.LossConstants(certificate, _first_equation(certificate))
    found = largest_gradients.probed(records)
    largest = found.largest[shown.index]
    side = "start" if shown.threshold > np.median(largest) else "end"  # clear of a curve that rises to the right
    clipping = style.rule("y", shown.threshold, " clipped here", colour=style.INK, side=side)
    drawn = figure(
        "Gradients against the radius",
        [style.line(shown.loss, found.radii, largest, shown.colour)],
        _radius_axis(),
        axis("gradient²", log=True, nticks=5),
        height=_LOWER_HEIGHT,
        shapes=[_noise_rule(certificate, found.radii), clipping, style.room_for("x", found.radii.min() / 2)],
        showlegend=False,
    )
    is_system = sum(equation.interior for equation in certificate.problem.equations) > 1
    return Chart(drawn, f"How steep the {'first ' if is_system else ''}equation's misfit gets.")


def poincare(certificate: Certificate, records: Records) -> Chart:
    """The Constants page's chart of the Poincaré ratios, with words for its symbols."""
    drawn = probes.LossConstants(certificate, _first_equation(certificate)).poincare(records)
    constant, _, *room = drawn["layout"]["shapes"]
    constant["label"]["text"] = " assumed limit"
    radii = np.concatenate([trace["x"] for trace in drawn["data"]])
    ratios = np.concatenate([trace["y"] for trace in drawn["data"]])
    if limit := constant["y0"]:  # The labels need a share of the axis above it.
        room.append(style.room_for("y", limit * (limit / ratios[ratios > 0].min(initial=limit / 10)) ** 0.4))
    drawn["layout"] |= {
        "height": _LOWER_HEIGHT,
        "meta": {"title": "Poincaré ratios"},
        "xaxis": _radius_axis(),
        "yaxis": axis("variance ÷ gradient²", log=True, nticks=5),
        "shapes": [constant, _noise_rule(certificate, radii), *room],
        "showlegend": False,
    }
    return Chart(drawn, "Each dot is a moved network. Near ones (filled) set the limit.")
