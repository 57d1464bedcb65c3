"""The bounds side by side, taken apart, and over the range of a control."""

import math
import statistics
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from pacviz.bounds.gibbs import GIBBS
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.result import Result
from pacviz.certificate.what_if import Curve, WhatIf
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.report.figures import style
from pacviz.report.figures.style import Figure, Spec, axis, bound_colour, dots, figure, line, room_for

KNOB_TITLES = {
    "delta": "δ, the chance of failure",
    "sigma": "σ, the weight noise",
    "m_d": "m<sub>d</sub>, the number of observations",
    "threshold_factor": "multiplier on every threshold",
}
_KNOB_NAMES = {"delta": "δ", "sigma": "σ", "m_d": "the number of observations", "threshold_factor": "the thresholds"}
_SAME_AXIS = 30  # a constant network further than this many times from the bounds is drawn at the edge
_wrapped = lru_cache(maxsize=1024)(textwrap.wrap)


def _heading(text: str, row: float) -> Spec:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "y": row}
    return {"text": f"<i>{text}</i>", "showarrow": False, "opacity": 0.75, **place}


def _rows(certificate: Certificate) -> tuple[dict[str, int], list[Spec]]:
    """Each bound's row, and a heading in a row of its own above each group."""
    rows: dict[str, int] = {}
    headings: list[Spec] = []
    bounds = [result.bound for result in certificate.results.values()]
    if GIBBS in bounds:  # a problem with unknowns opens on it, and the sentences set it against the baseline
        bounds.sort(key=lambda bound: (bound is not GIBBS, not bound.baseline))
    for group, members in groupby(bounds, lambda bound: bound.group):
        headings.append(_heading(group, len(rows) + len(headings) + 0.1))
        for bound in members:
            rows[bound.name] = len(rows) + len(headings)
    return {name: rows[name] for name in certificate.results}, headings


def _value_marks(result: Result, row: int) -> tuple[Spec, Spec]:
    """A bar from the test risk to the bound, and a dot at its end."""
    colour, finite = bound_colour(result.bound), math.isfinite(result.value)
    end = result.value if finite else result.test_risk
    bar = {"type": "line", "layer": "below", "x0": result.test_risk, "x1": end, "y0": row, "y1": row}
    look = {"size": 15 if finite else 0, "symbol": "circle-open" if result.why_nothing else "circle"}
    remarks = [
        result.bound.about,
        *(_wrapped(f"It says nothing: {why}.", 60) if (why := result.why_nothing) else ()),
    ]
    dot: Spec = dots(result.flags.worded("bound"), [end], [row], colour, showlegend=False, cliponaxis=False) | {
        "meta": {"rows": [result.bound.label], "x": [end if finite else fmt.VACUOUS]},
        "hovertemplate": f"{fmt.ratio(result.tightness)} its test risk<br>{'<br>'.join(remarks)}<extra></extra>",
    }
    dot["marker"] |= look | {"line": {"width": 2.5 if result.why_nothing else 0}}
    return bar | {"line": {"color": colour, "width": 5}, "opacity": 0.3 if result.why_nothing else 1}, dot


def _yardsticks(certificate: Certificate, rows: dict[str, int], low: float, high: float) -> list[Spec]:
    """The constant network's risk under each bound's own caps. One that is far off is an arrow at the edge."""
    results, margin = certificate.results.values(), max(high / low, 1.2) ** 0.08
    risks, labels = np.array([each.constant_risk for each in results]), [each.bound.label for each in results]
    under, over = risks < low / _SAME_AXIS, risks > high * _SAME_AXIS
    near = risks[~(under | over)]
    places = np.where(under, near.min(initial=low) / margin, np.where(over, near.max(initial=high) * margin, risks))
    name = f"{certificate.constant_name}, under the same caps"
    marks = dots(name, places, rows.values(), style.INK, size=11, cliponaxis=False, showlegend=False)
    symbols = np.where(under, "triangle-left-open", np.where(over, "triangle-right-open", "line-ns-open"))
    marks["marker"] |= {"symbol": symbols.tolist(), "line": {"width": 1.5}}
    marks |= {"meta": {"rows": labels, "x": risks.tolist()}, "hovertemplate": [fmt.number(risk, 2) for risk in risks]}
    listed = dots(name, [math.nan], [math.nan], style.INK, symbol=statistics.mode(symbols.tolist()))
    listed["marker"]["line"] = {"width": 1.5}
    return [marks, listed]


def _column(certificate: Certificate, rows: dict[str, int], cells: list[str], **place: object) -> Spec:
    """A cell for each bound, with the headline's in bold."""
    pairs = zip(certificate.results.values(), cells, strict=True)
    ticks = [f"<b>{cell}</b>" if result is certificate.headline else cell for result, cell in pairs]
    return style.column(ticks, rows.values(), max(rows.values()) + 0.7, 6, **place)


def overview(certificate: Certificate, pinned: Certificate | None = None) -> Figure:
    """A row per bound, from its test risk to its value."""
    results, (rows, notes) = certificate.results, _rows(certificate)
    labels = [f"{each.bound.label} †" if each.bound.constant else each.bound.label for each in results.values()]
    shown, hover = [result.test_risk for result in results.values()], "%{x:.3g}"
    tests = dots("test risk", shown, rows.values(), style.INK, symbol="diamond", size=9, hovertemplate=hover)
    traces, shapes = [tests | {"meta": {"rows": [each.bound.label for each in results.values()]}, "zorder": 2}], []
    for name, result in results.items():
        bar, dot = _value_marks(result, rows[name])
        shapes.append(bar)
        traces.append(dot)
        shown.append(bar["x1"])
    if pinned:
        before = [each for name, each in pinned.results.items() if name in rows and math.isfinite(each.value)]
        values, at = [each.value for each in before], [rows[each.bound.name] + 0.3 for each in before]
        marks = dots("pinned", values, at, style.GREY, symbol="triangle-up", size=12, hovertemplate=hover)
        traces.append(marks | {"meta": {"rows": [each.bound.label for each in before]}})
        shown += values

    low, high = max(min(shown), 1e-300), min(max(shown), 1e250) or 1e-300
    traces += _yardsticks(certificate, rows, low, high)
    shapes.append(room_for("x", high * max(high / low, 1.2) ** 0.03))
    x = axis("risk", log=True, nticks=6)
    y = _column(certificate, rows, labels)
    layout: Spec = {"legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}}
    numbers = [result.flags.signed(fmt.bound(result.value)) for result in results.values()]
    layout["yaxis2"] = _column(certificate, rows, numbers, overlaying="y", side="right", anchor="free", position=1)
    traces.append(dots("", [], [], style.INK, yaxis="y2", showlegend=False))  # an axis with no trace is not drawn
    title, height = "Every bound, beside the risk that it bounds", 375 if len(results) > 3 else 240
    return figure(title, traces, x, y, height=height, shapes=shapes, annotations=notes, showlegend=True, **layout)


def _bars(name: str, rows: list[str], amounts: Iterable[float], colour: str, hover: str) -> Spec:
    bars = {"y": rows, "x": style.values(amounts), "marker": {"color": colour}, "hovertemplate": hover}
    return {"type": "bar", "orientation": "h", "name": name, **bars}


def _stacked(title: str, traces: list[Spec], x: Spec, height: int) -> Figure:
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.01, "yanchor": "bottom", "traceorder": "normal"}
    y = axis("", autorange="reversed", type="category", ticksuffix=" ", fixedrange=True, dtick=1)
    height = max(height, 90 + 20 * len(traces[0]["y"]))  # so that every row keeps its label
    return figure(title, traces, x, y, height=height, barmode="stack", legend=legend)


def _shares(certificate: Certificate, first_part: int) -> list[Spec]:
    """The headline's parts from `first_part` on, as shares of their sum."""
    result, rows = certificate.headline, [certificate.problem.losses[name].label for name in certificate.losses]
    parts = zip(result.bound.part_names, result.parts, (style.GREY, style.BLUE, style.AMBER), strict=True)
    with np.errstate(all="ignore"):
        total = np.sum(result.parts[first_part:])
        return [_bars(name, rows, part / total, colour, "%{x:.2%}") for name, part, colour in parts][first_part:]


def decomposition(certificate: Certificate) -> Figure:
    return _stacked("By loss and by part", _shares(certificate, 0), axis("share of the bound", tickformat=".0%"), 320)


def gap_shares(certificate: Certificate) -> Figure:
    """The gap alone, enlarged. Within one square root these are shares of the gap's square."""
    return _stacked("The gap alone", _shares(certificate, 1), axis("share of the gap", tickformat=".0%"), 260)


def prior_and_posterior(certificate: Certificate) -> Figure:
    """Here even a Poincaré bound is evaluated at the posterior, which shows why it is otherwise left at the prior."""
    result, colour = certificate.headline, bound_colour(certificate.headline.bound)
    trained = result.evidence if result.weights.objective else certificate.evidence
    both = [result.untaught, replace(result, evidence=trained)]
    names = ("prior, U(π)", "posterior, U(ρ)")
    rows = [f"{name}<br>{each.flags.signed(fmt.bound(each.value))}" for name, each in zip(names, both, strict=True)]
    amounts = {
        "empirical risk": ([each.empirical_risk for each in both], style.GREY),
        "confidence": ([each.value - each.price_of_kl - each.empirical_risk for each in both], colour),
        "KL": ([each.price_of_kl for each in both], style.AMBER if colour == style.PINK else style.PINK),
    }
    traces = [_bars(name, rows, sizes, colour, "%{x:.3g}") for name, (sizes, colour) in amounts.items()]
    return _stacked("Before and after learning from the sample", traces, axis("risk", nticks=5), 260)


def _flagged(curves: list[Curve]) -> Iterator[Spec]:
    """A mark on each step at which a bound says nothing, and another where its constant was exceeded."""
    points = [point for curve in curves for point in zip(curve.steps, curve.values, curve.flags, strict=True)]
    for k, (name, symbol) in enumerate(zip(Flags(True, True).words, ("x-thin-open", "triangle-up-open"), strict=True)):
        if marked := [(step, value) for step, value, flags in points if flags[k]]:
            steps, values = zip(*marked, strict=True)
            yield dots(name, steps, values, style.INK, size=7, symbol=symbol, opacity=0.7, hoverinfo="skip")


def what_if(
    found: WhatIf,
    other: WhatIf | None = None,
    other_name: str = "",
    relative: bool = False,
) -> Figure:
    """`other` is drawn dashed: the pinned settings, or the other source of constants."""
    if relative:
        found, other = found.relative(), other.relative() if other else None
    traces, tests = [], {}
    for bound, curve in found.curves.items():
        colour, unlisted = bound_colour(bound), {"legendgroup": bound.name, "showlegend": False}
        traces.append(line(bound.label, curve.steps, curve.values, colour, legendgroup=bound.name))
        if other and (dashed := other.curves.get(bound)):
            label = f"{bound.label}, {other_name}"
            traces.append(line(label, dashed.steps, dashed.values, colour, dash="dash", width=1.5) | unlisted)
        if found.current in curve.steps:
            now = curve.values[curve.steps.index(found.current)]
            traces.append(dots(f"{bound.label}, now", [found.current], [now], colour, hoverinfo="skip") | unlisted)
        name, ink = ("test risk", style.INK) if curve.noisy else ("test risk, no noise", colour)
        if name not in tests:
            tests[name] = line(name, curve.steps, curve.test_risks, ink, dash="dot", width=2)
    x = axis(KNOB_TITLES[found.knob], log=True, dtick=1)
    y = axis("bound ÷ test risk" if relative else "bound", log=True, nticks=6)
    shapes = [style.current(found.current)]
    traces += _flagged([*found.curves.values(), *(other.curves.values() if other else ())])
    traces += tests.values()
    return figure(
        f"What if {_KNOB_NAMES[found.knob]} were different?",
        traces,
        x,
        y,
        height=320,
        shapes=shapes,
        hovermode="x unified",
    )
