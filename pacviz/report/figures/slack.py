"""The climb from the test risk to a bound."""

import math
from functools import partial
from itertools import pairwise

from pacviz.certificate.result import Result
from pacviz.certificate.slack import Step, climb
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.report.figures import style
from pacviz.report.figures.style import Chart, axis, bound_colour, dots, figure, room_for

HOW_TO_READ = (
    "Each coloured row assumes less than the one above. Rings and ≈ mark estimates: only the last row is a bound. "
    "Earlier rows assume that every loss has the largest sample size."
)


def _reading(steps: list[Step]) -> str:
    if not math.isfinite(steps[-1].level):
        return "The bound is too large for a number, so some steps are not drawn."
    rise, step = max((fmt.divide(after.level, before.level), after) for before, after in pairwise(steps[1:]))
    return f"The costliest step is “{step.name}”, at {fmt.ratio(rise)} the row above. {step.about}"


def ladder(result: Result) -> Chart:
    steps = climb(result)
    colour, levels, names = bound_colour(result.bound), [step.level for step in steps], [step.name for step in steps]
    drawn = [level for level in levels if 0 < level < math.inf] or [1.0]
    marks = dots("level", levels, range(len(steps)), colour, size=13, showlegend=False, cliponaxis=False)
    marks["marker"] |= {
        "symbol": ["diamond", *("circle-open" if step.estimate else "circle" for step in steps[1:])],
        "color": [style.GREY, style.GREY, *[colour] * (len(steps) - 2)],
        "line": {"width": [2.5 * step.estimate for step in steps]},
    }
    marks |= {"meta": {"rows": names}, "hovertemplate": [f"{step.about}<extra></extra>" for step in steps]}
    bars = [
        {"type": "line", "layer": "below", "x0": start, "x1": end, "y0": row, "y1": row, "opacity": 0.45}
        | {"line": {"color": colour if row > 1 else style.GREY, "width": 7}}
        for row, (start, end) in enumerate(pairwise(levels), start=1)
        if start in drawn and end in drawn
    ]
    column = partial(style.column, rows=range(len(steps)), bottom=len(steps) - 0.5, standoff=8)
    numbers = [f"{'≈ ' * step.estimate}{fmt.number(step.level)}" for step in steps[:-1]]
    numbers.append(f"<b>{result.flags.signed(fmt.bound(result.value))}</b>")
    return Chart(
        figure(
            f"From the test risk to the {result.bound.label} bound",
            [marks, dots("", [], [], style.INK, yaxis="y2", showlegend=False)],  # an axis with no trace is not drawn
            axis("risk, on a log scale", log=True, nticks=4),
            column(names),
            height=250,
            shapes=[*bars, room_for("x", max(drawn) * max(max(drawn) / min(drawn), 1.02) ** 0.05)],
            yaxis2=column(numbers, overlaying="y", side="right", anchor="free", position=1),
        ),
        f"{_reading(steps)} {flags.key([result.flags])}".rstrip(),
    )
