"""Figures of the bounds: side by side, taken apart, and over the range of a control."""

import math
import statistics
import textwrap
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from pacviz.bounds.gibbs import GIBBS
from pacviz.bounds.gradient import POINCARE, SOBOLEV
from pacviz.bounds.held_out import HELD_OUT
from pacviz.bounds.protocol import Bound
from pacviz.bounds.registry import BOUNDS
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.residuals import held_out_true_risk
from pacviz.certificate.result import Result
from pacviz.certificate.what_if import Curve, WhatIf
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.common.model import Floats
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, bound_colour, dots, figure, line, room_for

_KNOB_TITLES = {
    "delta": "δ, the chance of failure",
    "sigma": "σ, the weight noise",
    "m_d": "m<sub>d</sub>, the number of observations",
    "threshold_factor": "multiplier on every threshold",
}
_KNOB_NAMES = {"delta": "δ", "sigma": "σ", "m_d": "the number of observations", "threshold_factor": "the thresholds"}
_FAR = 30  # a risk that is this many times above or below the bounds is drawn at the edge
_PROVED = "Its physics, proved"  # the row below Held-out
_HOVER = "%{x:.3g}"
_LEGEND_AT_RIGHT = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}


def leading(certificate: Certificate, count: int) -> list[Bound]:
    """The bounds for a chart that has room for only `count`: the headline, the paper's two, and then the rest."""
    offered = [BOUNDS[name] for name in certificate.results]
    in_order = dict.fromkeys([certificate.headline.bound, SOBOLEV, POINCARE, *offered])
    return [bound for bound in in_order if bound in offered][:count]


def _rows_and_headings(certificate: Certificate) -> tuple[dict[str, int], list[Spec]]:
    """Each bound's row by name, then that of any proved risk, and a heading in its own row above each group."""
    bounds = [result.bound for result in certificate.results.values()]
    if GIBBS in bounds:  # a problem with unknowns opens on it, and the sentences set it against the baseline
        bounds.sort(key=lambda bound: (bound is not GIBBS, not bound.baseline))
    rows: dict[str, int] = {}
    headings: list[Spec] = []
    for group, members in groupby(bounds, lambda bound: bound.group):
        place = {"xref": "paper", "x": 0, "xanchor": "left", "y": len(rows) + len(headings) + 0.1}
        headings.append({"text": f"<i>{group}</i>", "showarrow": False, "opacity": 0.75, **place})
        for bound in members:
            rows[bound.name] = len(rows) + len(headings)
            if bound is HELD_OUT and held_out_true_risk(certificate):
                rows[_PROVED] = len(rows) + len(headings)
    return {name: rows[name] for name in (*certificate.results, _PROVED) if name in rows}, headings


def _drawn_at(result: Result) -> float:
    """Where a bound's bar ends. One that is too large for a number gets no bar."""
    return result.value if math.isfinite(result.value) else result.test_risk


def _value_dot(result: Result, row: int) -> Spec:
    """The dot at a bound's value, which is hollow if the bound says nothing."""
    finite = math.isfinite(result.value)
    remarks = [f"{fmt.ratio(result.tightness)} its test risk", result.bound.about]
    if result.why_nothing:
        remarks += textwrap.wrap(f"It says nothing: {result.why_nothing}.", 60)
    dot = dots(
        result.flags.worded("bound"),
        [_drawn_at(result)],
        [row],
        bound_colour(result.bound),
        size=15 if finite else 0,
        symbol="circle-open" if result.why_nothing else "circle",
        showlegend=False,
        cliponaxis=False,
        meta={"rows": [result.bound.label], "x": [result.value if finite else fmt.VACUOUS]},
        hovertemplate="<br>".join(remarks) + "<extra></extra>",
    )
    dot["marker"]["line"] = {"width": 2.5 if result.why_nothing else 0}
    return dot


def row_names(results: Iterable[Result]) -> Spec:
    """A trace's `meta`, from which its exported data get the bounds' names in place of row numbers."""
    return {"rows": [result.bound.label for result in results]}


def _kept_in_sight(risks: Floats, low: float, high: float, symbol: str) -> tuple[Floats, list[str]]:
    """Where to mark each risk, and with which symbol. Far outside `low` to `high`, it is an arrow at the edge."""
    far = [risks < low / _FAR, risks > high * _FAR]
    near = risks[~np.any(far, axis=0)]
    margin = max(high / low, 1.2) ** 0.08
    places = np.select(far, [near.min(initial=low) / margin, near.max(initial=high) * margin], risks)
    return places, np.select(far, ["triangle-left-open", "triangle-right-open"], symbol).tolist()


def _proved_mark(ends: tuple[float, float], row: int, low: float, high: float) -> Spec:
    """The upper end of the proved physics risk."""
    places, (symbol,) = _kept_in_sight(np.array(ends[1:]), low, high, "square")
    hover = f"Provably between {fmt.lower_bound(ends[0])} and {fmt.bound(ends[1])}, with no cap<extra></extra>"
    mark = dots("true physics risk", places, [row], bound_colour(HELD_OUT), symbol=symbol, hovertemplate=hover)
    return mark | {"meta": {"rows": [_PROVED], "x": [ends[1]]}, "showlegend": False, "cliponaxis": False}


def _constant_network_marks(certificate: Certificate, rows: list[int], low: float, high: float) -> list[Spec]:
    """The constant network's risk under each bound's cap."""
    results = certificate.results.values()
    risks = np.array([result.constant_risk for result in results])
    places, symbols = _kept_in_sight(risks, low, high, "line-ns-open")
    name = f"the constant {certificate.constant_name}, under the same cap"
    marks = dots(name, places, rows, style.INK, cliponaxis=False, showlegend=False)
    marks["marker"] |= {"symbol": symbols, "line": {"width": 1.5}}
    marks["meta"] = row_names(results) | {"x": risks.tolist()}
    marks["hovertemplate"] = [fmt.number(risk, 2) for risk in risks]
    legend_entry = dots(name, [math.nan], [math.nan], style.INK, symbol=statistics.mode(symbols))
    legend_entry["marker"]["line"] = {"width": 1.5}
    return [marks, legend_entry]


def _names_and_values(certificate: Certificate, rows: dict[str, int]) -> list[Spec]:
    """The overview's two y axes, with the headline in bold."""
    labels = []
    numbers = []
    for result in certificate.results.values():
        emphasis = "<b>{}</b>" if result is certificate.headline else "{}"
        labels.append(emphasis.format(f"{result.bound.label} †" if result.bound.constant else result.bound.label))
        numbers.append(emphasis.format(result.flags.signed(fmt.bound(result.value))))
    if _PROVED in rows and (ends := held_out_true_risk(certificate)):
        labels.append(_PROVED)
        numbers.append(fmt.bound(ends[1]))
    return style.text_columns(labels, numbers, rows.values(), bottom=max(rows.values()) + 0.7, standoff=6)


def overview(certificate: Certificate, pinned: Certificate | None = None) -> Figure:
    """A row for each bound, from its test risk to its value, with the `pinned` value marked below it."""
    results = list(certificate.results.values())
    rows, headings = _rows_and_headings(certificate)
    bound_rows = [rows[name] for name in certificate.results]
    test_risks = [result.test_risk for result in results]
    tests = dots("test risk", test_risks, bound_rows, style.INK, symbol="diamond", size=9, hovertemplate=_HOVER)
    traces = [tests | {"meta": row_names(results), "zorder": 2}]
    shapes = []
    for result, row in zip(results, bound_rows, strict=True):
        traces.append(_value_dot(result, row))
        bar: Spec = {"colour": bound_colour(result.bound), "width": 5, "opacity": 0.3 if result.why_nothing else 1}
        shapes.append(style.bar_between(result.test_risk, _drawn_at(result), row, **bar))
    drawn = test_risks + [_drawn_at(result) for result in results]
    if pinned:
        before = [each for name, each in pinned.results.items() if name in rows and math.isfinite(each.value)]
        values = [each.value for each in before]
        below = [rows[each.bound.name] + 0.3 for each in before]
        marks = dots("pinned", values, below, style.GREY, symbol="triangle-up", size=12, hovertemplate=_HOVER)
        traces.append(marks | {"meta": row_names(before)})
        drawn += values

    # A log axis needs ends that are positive, and that stay finite when they are widened.
    low = max(min(drawn), 1e-300)
    high = min(max(drawn), 1e250) or 1e-300
    traces += [*_constant_network_marks(certificate, bound_rows, low, high), style.right_axis_trace()]
    if _PROVED in rows and (ends := held_out_true_risk(certificate)):
        traces.append(_proved_mark(ends, rows[_PROVED], low, high))
    shapes.append(room_for("x", high * max(high / low, 1.2) ** 0.03))
    names, numbers = _names_and_values(certificate, rows)
    return figure(
        "Every bound, beside the risk that it bounds",
        traces,
        axis("risk", log=True, nticks=6),
        names,
        yaxis2=numbers,
        height=max(240, 80 + 21 * (len(rows) + len(headings))),
        shapes=shapes,
        annotations=headings,
        showlegend=True,
        legend=_LEGEND_AT_RIGHT,
    )


def _bars(name: str, rows: list[str], amounts: Iterable[float], colour: str, hover: str) -> Spec:
    bars = {"y": rows, "x": style.values(amounts), "marker": {"color": colour}, "hovertemplate": hover}
    return {"type": "bar", "orientation": "h", "name": name, **bars}


def _stacked(title: str, traces: list[Spec], x: Spec, height: int) -> Figure:
    legend = _LEGEND_AT_RIGHT | {"y": 1.01, "traceorder": "normal"}
    y = axis("", autorange="reversed", type="category", ticksuffix=" ", fixedrange=True, dtick=1)
    height = max(height, 90 + 20 * len(traces[0]["y"]))  # so that every row keeps its label
    return figure(title, traces, x, y, height=height, barmode="stack", legend=legend)


@np.errstate(all="ignore")
def _shares(certificate: Certificate, first_part: int) -> list[Spec]:
    """The headline's parts from `first_part` on, by loss, as shares of their sum."""
    result = certificate.headline
    rows = [certificate.problem.losses[name].label for name in certificate.losses]
    parts = list(zip(result.bound.part_names, result.parts, (style.GREY, style.BLUE, style.AMBER), strict=True))
    total = np.sum(result.parts[first_part:])
    return [_bars(name, rows, part / total, colour, "%{x:.2%}") for name, part, colour in parts[first_part:]]


def decomposition(certificate: Certificate) -> Figure:
    """The headline bound, split by loss into its empirical risk and the two parts of its gap."""
    return _stacked("By loss and by part", _shares(certificate, 0), axis("share of the bound", tickformat=".0%"), 320)


def gap_shares(certificate: Certificate) -> Figure:
    """The headline's gap alone, split in the same way. Under one square root these are shares of the gap's square."""
    return _stacked("The gap alone", _shares(certificate, 1), axis("share of the gap", tickformat=".0%"), 260)


def divergence_name(result: Result) -> str:
    """What the bound pays in for moving from the prior."""
    return "χ²" if result.bound.constant == POINCARE.constant else "KL"


def prior_and_posterior(certificate: Certificate) -> Figure:
    """The headline bound at the prior and at the posterior, each split into its risk and what δ and learning add."""
    result = certificate.headline
    both = {"prior, U(π)": result.untaught, "posterior, U(ρ)": result}
    rows = [f"{name}<br>{each.flags.signed(fmt.bound(each.value))}" for name, each in both.items()]
    risks = np.array([each.empirical_risk for each in both.values()])
    prices_of_kl = np.array([each.price_of_kl for each in both.values()])
    prices_of_delta = [each.value - each.price_of_kl - each.empirical_risk for each in both.values()]
    colour = bound_colour(result.bound)
    traces = [
        _bars("empirical risk", rows, risks, style.GREY, _HOVER),
        _bars("confidence", rows, prices_of_delta, colour, _HOVER),
        _bars(divergence_name(result), rows, prices_of_kl, style.AMBER if colour == style.PINK else style.PINK, _HOVER),
    ]
    return _stacked("Before and after learning from the sample", traces, axis("risk", nticks=5), 260)


def _flag_marks(curves: list[Curve]) -> list[Spec]:
    """A cross on each step at which a bound says nothing, and a triangle where its constant was exceeded."""
    points = [point for curve in curves for point in zip(curve.steps, curve.values, curve.flags, strict=True)]
    marks = []
    for flag, symbol in {"says_nothing": "x-thin-open", "constant_exceeded": "triangle-up-open"}.items():
        if flagged := [(step, value) for step, value, flags in points if getattr(flags, flag)]:
            (name,) = Flags(**{flag: True}).words
            steps, values = zip(*flagged, strict=True)
            marks.append(dots(name, steps, values, style.INK, size=7, symbol=symbol, opacity=0.7, hoverinfo="skip"))
    return marks


def _test_risk_lines(found: WhatIf) -> list[Spec]:
    """One line for the noisy network's test risk and one for the noiseless network's, if a bound is on each."""
    lines: dict[str, Spec] = {}
    for bound, curve in found.curves.items():
        name = "test risk" if curve.noisy else "test risk, no noise"
        colour = style.INK if curve.noisy else bound_colour(bound)
        if name not in lines:
            lines[name] = line(name, curve.steps, curve.test_risks, colour, dash="dot", width=2)
    return list(lines.values())


def what_if(found: WhatIf, other: WhatIf | None = None, other_name: str = "", relative: bool = False) -> Figure:
    """Each bound over the whole range of one control, with a dot at the control's value.

    The curves of `other`, such as the pinned settings', are dashed. `relative` divides each bound by its test risk.
    """
    if relative:
        found = found.relative()
        other = other.relative() if other else None
    other_curves = other.curves if other else {}
    traces = []
    for bound, curve in found.curves.items():
        colour = bound_colour(bound)
        unlisted = {"legendgroup": bound.name, "showlegend": False}
        traces.append(line(bound.label, curve.steps, curve.values, colour, legendgroup=bound.name))
        if dashed := other_curves.get(bound):
            label = f"{bound.label}, {other_name}"
            traces.append(line(label, dashed.steps, dashed.values, colour, dash="dash", width=1.5) | unlisted)
        if found.current in curve.steps:
            now = curve.values[curve.steps.index(found.current)]
            traces.append(dots(f"{bound.label}, now", [found.current], [now], colour, hoverinfo="skip") | unlisted)
    traces += _flag_marks([*found.curves.values(), *other_curves.values()])
    traces += _test_risk_lines(found)
    x = axis(_KNOB_TITLES[found.knob], log=True, dtick=1)
    y = axis("bound ÷ test risk" if relative else "bound", log=True, nticks=6)
    title = f"What if {_KNOB_NAMES[found.knob]} were different?"
    return figure(title, traces, x, y, height=320, shapes=[style.current(found.current)], hovermode="x unified")
