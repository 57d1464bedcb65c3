"""The proved true risk, beside the held-out bound that aims at it."""

import math

from pacviz.bounds.held_out import HELD_OUT
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims.residuals import held_out_true_risk
from pacviz.common import formatting as fmt
from pacviz.problems.problem import DATA
from pacviz.report.figures import style
from pacviz.report.figures.style import INK, Chart, axis, dots, figure, room_for

_SMALLEST = 1e-300  # a log axis has no place for 0


def chart(certificate: Certificate) -> Chart | None:
    """A row each for the bound, its test risk and the truth, all of one network. None unless the truth is proved."""
    result = certificate.results.get(HELD_OUT.name)
    ends = held_out_true_risk(certificate)
    if not (result and ends and math.isfinite(result.value)):
        return None
    low, high = ends
    colour = style.bound_colour(HELD_OUT)
    physics = sum(test.histogram.mean() for name, test in result.measurement.test.items() if name != DATA)
    rows = [  # each has a label, a value, that value in words, a colour and a symbol
        (f"{HELD_OUT.label} bound", result.value, result.flags.signed(fmt.bound(result.value)), colour, "circle"),
        ("Its test risk, capped", result.test_risk, fmt.number(result.test_risk), INK, "diamond"),
        ("Physics test risk, no cap", physics, fmt.number(physics), INK, "diamond-open"),
        ("True physics risk, proved", high, f"{fmt.lower_bound(low)} to {fmt.bound(high)}", style.BLUE, "square"),
    ]
    labels, values, numbers, _, _ = map(list, zip(*rows, strict=True))
    traces = [
        dots(label, [value], [row], ink, symbol=symbol, cliponaxis=False, hoverinfo="skip", meta={"rows": [label]})
        for row, (label, value, _, ink, symbol) in enumerate(rows)
    ]
    shapes = [
        style.bar_between(low or high, high, len(rows) - 1, style.BLUE, width=5, opacity=1),
        room_for("x", max(min(values), _SMALLEST) / 2),
        room_for("x", max(values) * 2),
    ]
    left, right = style.text_columns(labels, numbers, range(len(rows)), bottom=len(rows) - 0.5, standoff=6)
    title = f"The {HELD_OUT.label} bound, and the truth that it aims at"
    x = axis("risk", log=True, nticks=5)
    traces.append(style.right_axis_trace())
    drawn = figure(title, traces, x, left, yaxis2=right, height=170, shapes=shapes, showlegend=False)
    reading = "All four are of the network as trained, with no weight noise."
    if certificate.settings.m_d:
        reading += " The first two include the observations."
    if low > result.value:
        reading += " The truth lies above the bound, which covers only the capped risk."
    return Chart(drawn, reading)
