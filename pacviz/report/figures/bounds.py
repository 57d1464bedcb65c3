"""The bounds side by side, taken apart, and over the range of a control."""

import math
from collections.abc import Iterable

import numpy as np

from pacviz.common import formatting as fmt
from pacviz.pipeline.certificate import Certificate, Result
from pacviz.pipeline.whatif import WhatIf
from pacviz.report.figures.style import (
    AMBER,
    BLUE,
    BOUND_COLOURS,
    FAINT,
    GREY,
    INK,
    PINK,
    Figure,
    Spec,
    axis,
    dots,
    figure,
    line,
    loss_label,
    room_for,
    rule,
    values,
)  # fmt: skip
from pacviz.settings import BOUNDS

KNOB_TITLES = {
    "delta": "δ, the chance of failure",
    "sigma": "σ, the weight noise",
    "m_d": "m<sub>d</sub>, the number of observations",
    "threshold_factor": "multiplier on every threshold",
}
_SAME_AXIS = 30  # a constant network this many times above the bounds, or fewer, shares their axis


def part_names(bound: str) -> tuple[str, str, str]:
    return (
        "empirical risk",
        *(("variance term", "cap term") if bound == "capped" else ("gradient term", "threshold term")),
    )


def constant_name(certificate: Certificate) -> str:
    return f"u = {certificate.run.prior.scaling.offset:g}"


def _heading(text: str, row: float) -> Spec:
    place = {"xref": "paper", "x": 0, "xanchor": "left", "y": row}
    return {"text": f"<i>{text}</i>", "showarrow": False, "opacity": 0.75, **place}


def overview(certificate: Certificate, pinned: Certificate | None = None) -> Figure:
    """A row per bound, from its test risk to its value."""
    results, headline, reference = certificate.results, certificate.headline.name, certificate.run.reference.risk
    rows = {name: index + bool(BOUNDS[name].in_paper) for index, name in enumerate(results)}
    labels = [BOUNDS[name].label + " †" * (name != "capped") for name in results]
    traces = [
        dots(
            "test risk",
            [r.test_risk for r in results.values()],
            rows.values(),
            INK,
            symbol="diamond",
            size=9,
            meta={"rows": labels},
            hovertemplate="%{x:.3g}",
            zorder=2,
        )
    ]
    shown = [result.test_risk for result in results.values()]
    shapes, notes = [], [_heading("Sharper bounds", -0.9), _heading("The paper's bounds", 2.1)]
    for name, result in results.items():
        colour, row, finite = BOUND_COLOURS[name], rows[name], math.isfinite(result.value)
        end = result.value if finite else result.test_risk
        text = f" {fmt.bound(result.value)}"
        shown.append(end)
        shapes.append(
            {
                "type": "line",
                "layer": "below",
                "x0": result.test_risk,
                "x1": end,
                "y0": row,
                "y1": row,
                "line": {"color": colour, "width": 5},
            }
        )
        traces.append(
            dots(
                "bound",
                [end],
                [row],
                colour,
                size=15 if finite else 0,
                mode="markers+text",
                showlegend=False,
                cliponaxis=False,
                textposition="middle right",
                text=[f"<b>{text}</b>" if name == headline else text],
                meta={"rows": [BOUNDS[name].label], "x": [end if finite else fmt.VACUOUS]},
                hovertemplate=f"{fmt.ratio(result.tightness)} its test risk<br>{BOUNDS[name].about}<extra></extra>",
            )
        )
    if pinned:
        before = {
            name: result.value
            for name, result in pinned.results.items()
            if name in rows and math.isfinite(result.value)
        }
        shown += before.values()
        meta = {"rows": [BOUNDS[name].label for name in before]}
        traces.append(
            dots(
                "pinned",
                before.values(),
                [rows[name] + 0.3 for name in before],
                GREY,
                symbol="triangle-up",
                size=12,
                meta=meta,
                hovertemplate="%{x:.3g}",
            )
        )

    low, high = max(min(shown), 1e-300), min(max(shown), 1e250) or 1e-300
    broken = reference > _SAME_AXIS * high
    high = high if broken else max(high, reference)
    mark = {"name": f"{constant_name(certificate)}, whose risk is {fmt.number(reference, 2)}", "showlegend": True}
    shapes.append(rule("x", reference, colour=INK, dash="dash") | mark | {"xref": "x2" if broken else "x"})
    shapes.append(room_for("x", high * max(high / low, 1.2) ** (0.18 if broken else 0.12)))  # for the labels
    x = axis("risk", log=True, domain=[0, 0.86 if broken else 1], nticks=6)
    ticks = [
        f"<b>{label}</b> " if name == headline else f"{label} " for name, label in zip(results, labels, strict=True)
    ]
    y = axis(
        "", tickvals=list(rows.values()), ticktext=ticks, range=[len(rows) + 0.7, -1.4], showgrid=False, fixedrange=True
    )
    extra = {}
    if broken:
        extra["xaxis2"] = axis("", domain=[0.88, 1], range=[0, 1.05 * reference], visible=False, fixedrange=True)
        traces.append(
            dots(
                constant_name(certificate),
                [reference],
                [0],
                INK,
                size=0,
                xaxis="x2",
                showlegend=False,
                opacity=0,
                meta={"rows": [""]},
            )
        )
        notes.append(
            {"text": "//", "xref": "paper", "yref": "paper", "x": 0.95, "y": 0, "yanchor": "top", "showarrow": False}
        )
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    return figure(
        "Every bound, beside the risk that it bounds",
        traces,
        x,
        y,
        height=365,
        shapes=shapes,
        annotations=notes,
        legend=legend,
        showlegend=True,
        **extra,
    )


def _bars(name: str, rows: list[str], amounts: Iterable[float], colour: str, hover: str) -> Spec:
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "y": rows,
        "x": values(amounts),
        "marker": {"color": colour},
        "hovertemplate": hover,
    }


def _stacked(title: str, traces: list[Spec], x: Spec, height: int) -> Figure:
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.01, "yanchor": "bottom", "traceorder": "normal"}
    y = axis("", autorange="reversed", type="category", ticksuffix=" ", fixedrange=True)
    return figure(title, traces, x, y, height=height, barmode="stack", legend=legend)


def decomposition(certificate: Certificate) -> Figure:
    result, run = certificate.headline, certificate.run
    rows, parts = [loss_label(run.problem, name) for name in run.losses], result.parts
    amounts = zip(
        part_names(result.name), (parts.risk, parts.gradient, parts.threshold), (GREY, BLUE, AMBER), strict=True
    )
    with np.errstate(all="ignore"):
        traces = [_bars(name, rows, part / result.value, colour, "%{x:.2%}") for name, part, colour in amounts]
    return _stacked("By loss and by part", traces, axis("share of the bound", tickformat=".0%"), 320)


def gap_shares(certificate: Certificate) -> Figure:
    """The gap alone, enlarged. Within one square root these are shares of the gap's square."""
    result, run = certificate.headline, certificate.run
    rows, parts = [loss_label(run.problem, name) for name in run.losses], result.parts
    amounts = zip(part_names(result.name)[1:], (parts.gradient, parts.threshold), (BLUE, AMBER), strict=True)
    with np.errstate(all="ignore"):
        traces = [
            _bars(name, rows, part / (parts.gradient + parts.threshold).sum(), colour, "%{x:.2%}")
            for name, part, colour in amounts
        ]
    return _stacked("The gap alone", traces, axis("share of the gap", tickformat=".0%"), 260)


def prior_and_posterior(certificate: Certificate) -> Figure:
    """Here even a Poincaré bound is evaluated at the posterior, which shows why it is otherwise left at the prior."""
    result, trained = certificate.headline, certificate.evaluation
    both = [Result(result.name, evaluation, result.standing) for evaluation in (trained.at_prior, trained)]
    rows = [
        f"{name}<br>{fmt.bound(each.value)}"
        for name, each in zip(("prior, U(π)", "posterior, U(ρ)"), both, strict=True)
    ]
    traces = [
        _bars("empirical risk", rows, [each.empirical_risk for each in both], GREY, "%{x:.3g}"),
        _bars(
            "confidence",
            rows,
            [each.value - each.price_of_kl - each.empirical_risk for each in both],
            BOUND_COLOURS[result.name],
            "%{x:.3g}",
        ),
        _bars(
            "KL",
            rows,
            [each.price_of_kl for each in both],
            AMBER if result.name == "union_poincare" else PINK,
            "%{x:.3g}",
        ),
    ]
    return _stacked("Before and after training the posterior", traces, axis("risk", nticks=5), 260)


def what_if(
    curves: WhatIf,
    other: WhatIf | None = None,
    other_name: str = "",
    reference: tuple[str, float] | None = None,
    relative: bool = False,
) -> Figure:
    """`other` is drawn dashed: the pinned settings, or the other source of constants."""
    if relative:
        curves, other, reference = curves.relative(), other.relative() if other else None, None
    traces = []
    for name, curve in curves.bounds.items():
        colour, label = BOUND_COLOURS[name], BOUNDS[name].label
        traces.append(line(label, curves.steps, curve, colour, legendgroup=name))
        if other and name in other.bounds:
            traces.append(
                line(
                    f"{label}, {other_name}",
                    other.steps,
                    other.bounds[name],
                    colour,
                    dash="dash",
                    width=1.5,
                    legendgroup=name,
                    showlegend=False,
                )
            )
        if curves.current in curves.steps:
            now = curve[curves.steps.index(curves.current)]
            traces.append(
                dots(
                    f"{label}, now",
                    [curves.current],
                    [now],
                    colour,
                    legendgroup=name,
                    showlegend=False,
                    hoverinfo="skip",
                )
            )
    traces.append(line("test risk", curves.steps, next(iter(curves.test_risks.values())), INK, dash="dot", width=2))
    x, y = (
        axis(KNOB_TITLES[curves.knob], log=True, dtick=1),
        axis("bound ÷ test risk" if relative else "bound", log=True, nticks=6),
    )
    shapes = [rule("x", curves.current, colour=FAINT, dash="solid")]
    if reference and max(curve.max() for curve in curves.bounds.values()) * _SAME_AXIS > reference[1]:
        shapes.append(rule("y", reference[1], reference[0], dash="dash", side="start"))
        shapes.append(room_for("y", 2.5 * reference[1]))
    return figure("What if it were different?", traces, x, y, height=320, shapes=shapes, hovermode="x unified")
